"""A made-up row that is stored as the real ones are. Solvers read layout and costs from it."""

from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy import sparse

from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Codes, Table
from maxlogit.models.blocks.survey import Survey
from maxlogit.models.encoding import Encoding
from maxlogit.objective.families import Family
from maxlogit.objective.likelihood import Likelihood


def outline(survey: Survey, encoding: Encoding, family: Family) -> Likelihood:
    target = np.ones((1, *family.target.shape[1:]), family.target.dtype)
    offset = np.zeros((1, family.n_scores)) if survey.has_offset else None
    design = _design(survey, encoding, survey.n_stored > LARGE_STORED_VALUES)
    return Likelihood(design, replace(family, target=target, weight=None), offset)


def _design(survey: Survey, encoding: Encoding, compiled: bool) -> Design:
    if survey.is_sparse:
        row, count = np.zeros((1, survey.width)), -(-survey.n_stored // survey.n_rows)
        row[0, np.linspace(0, survey.width - 1, count, dtype=np.intp)] = 1.0
        return Sparse(sparse.csr_array(row), compiled)
    if encoding.columns is None or all(column.levels is None for column in encoding.columns):
        return Dense(np.ones((1, encoding.widths.sum())), compiled)
    parts: list[Design] = []
    for numeric, columns in groupby(encoding.columns, lambda column: column.levels is None):
        if numeric:
            parts.append(Dense(np.ones((1, sum(column.width for column in columns)))))
        else:
            # The row has the base level, where there is one, to show that rows may be all zeros.
            parts += [Codes(np.array([0 if c.base is None else -1]), c.width) for c in columns]
    return Table(parts, compiled)
