"""Each input column's part in each row's score."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Codes


def contributions(model: Any, parts: list[Design], offset: Array | None, index: Any) -> Any:
    """Implement `LinearClassifier.explain`, given the parts that its encoding makes of X."""
    coef, classes, n = model.coef_, model.classes_, parts[0].shape[0]
    if isinstance(parts[0], Sparse):
        tables = _of_sparse(parts[0].to_sparse(), model, offset)
        return tables[0] if len(coef) == 1 else dict(zip(classes.tolist(), tables, strict=True))
    extras = {"intercept": model.intercept_[None]} | ({} if offset is None else {"offset": offset})
    names = model.encoding_.input_names()
    names += [f"({extra})" if extra in names else extra for extra in extras]
    table = np.empty((len(coef), len(names), n))
    _write_parts(parts, coef, model.encoding_.widths, table)
    for place, extra in enumerate(extras.values(), -len(extras)):
        table[:, place] = extra.T
    columns = names
    if len(coef) > 1:
        codes = np.divmod(np.arange(len(coef) * len(names)), len(names))
        columns = pd.MultiIndex([classes.tolist(), names], codes, verify_integrity=False)
    index = index if isinstance(index, pd.Index) else None
    return pd.DataFrame(table.reshape(-1, n).T, index, columns, copy=False)


def _write_parts(parts: list[Design], coef: Array, widths: Array, out: Array) -> None:
    """Fill `out`, which is classes x input columns x rows."""
    starts, first, column = np.append(0, np.cumsum(widths)), 0, 0
    for part in parts:
        own = coef[:, first : first + part.shape[1]]
        if isinstance(part, Codes):
            with_absent = np.hstack([own, np.zeros((len(own), 1))])
            out[:, column] = with_absent.take(part.codes, axis=1, mode="wrap")
            stop = column + 1
        else:
            stop = int(np.searchsorted(starts, first + part.shape[1]))
            values, own = part.to_dense().T, own[..., None]
            if stop - column == part.shape[1]:
                np.multiply(own, values, out=out[:, column:stop])
            else:  # Some numbers have a second coefficient, for being missing.
                out[:, column:stop] = np.add.reduceat(own * values, starts[column:stop] - first, 1)
            out[:, column:stop] += 0.0  # No -0.0 in the table.
        first, column = first + part.shape[1], stop


def _of_sparse(values: sparse.csr_array, model: Any, offset: Array | None) -> list[Any]:
    ones = sparse.csr_array(np.ones((values.shape[0], 1 if offset is None else 2)))
    values, tables = sparse.hstack([values, ones], "csr"), []
    for k, coef in enumerate(model.coef_):
        table = values.copy()
        table.data *= np.append(coef, [model.intercept_[k], 1.0]).take(values.indices)
        if offset is not None:
            table.data[values.indptr[1:] - 1] = offset[:, k]
        table.eliminate_zeros()
        tables.append(table)
    return tables
