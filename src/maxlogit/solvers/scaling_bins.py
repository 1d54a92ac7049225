"""Adding up, for each weight, the cases that have the same feature total."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.pairs import Pairs
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.scaling_equations import Bins

# Weights are binned and solved a run at a time, so the temporary arrays stay small.
_MOST_VALUES = 2**20
_VALUES_PER_THREAD = 10_000


@dataclass(frozen=True)
class Run:
    """The equations of some weights."""

    places: Array | slice
    """Their rows among the weights, when those are laid out as wide as the mass."""
    ridge: Array
    bins: Bins
    values: sparse.csr_array | None = None
    """A row for each bin and a column for each row of the mass. None if a weight has one bin."""


def cut(sizes: Array) -> list[slice]:
    """Cut items into runs of about equal size, as many for each thread that is worth waking."""
    ends = np.cumsum(sizes)
    total = int(ends[-1]) if len(ends) else 0
    threads = min(pool.thread_count(), total // _VALUES_PER_THREAD + 1)
    count = threads * (total // (threads * _MOST_VALUES) + 1)
    edges = np.unique([0, *ends.searchsorted(np.arange(1, count) * total // count), len(sizes)])
    return [slice(first, stop) for first, stop in pairwise(edges.tolist())]


def binned_runs(objective: Objective, totals: Array, ridge: Array) -> list[Run]:
    """Bin the movable weights' values. `totals` has a column for each label, or one for all."""
    design, width = objective.likelihood.design, totals.shape[1]
    places = np.flatnonzero(objective.movable[:, :width])
    pairs = design if isinstance(design, Pairs) else None
    if pairs is not None:
        predicates, labels = (index[places] for index in pairs.owners())
        by_column = pairs.contexts.tocsc()
    else:
        predicates, labels = np.divmod(places, width)
        ones = sparse.csc_array(np.ones((design.shape[0], 1)))
        by_column = sparse.hstack([design.to_sparse().tocsc(), ones], "csc")
    if (by_column.data == (single := by_column.data.astype(np.float32))).all():
        by_column.data = single
    # Rank zero is for a row that is absent, or whose total is zero.
    levels = np.unique(np.append(totals, 0.0))
    ranks = np.append(levels.searchsorted(totals), 0).astype(np.int32)

    def run(part: slice) -> Run:
        own = by_column[:, predicates[part]]
        cases, its_labels = own.indices.astype(np.int64), labels[part].repeat(np.diff(own.indptr))
        rows = cases * width + its_labels if pairs is None else pairs.row_of(cases, its_labels)
        used, bins, values = _split(own, rows, ranks.take(rows), levels, totals.size)
        return Run(places[part][used], ridge[places[part][used] // width], bins, values)

    return pool.map_items(run, cut(np.diff(by_column.indptr)[predicates]))


def _split(
    own: sparse.csc_array, rows: Array, ranks: Array, levels: Array, n_rows: int
) -> tuple[Array, Bins, sparse.csr_array]:
    """Return the columns that hold values, their bins, and each bin's values as a row."""
    keys = (np.arange(own.shape[1]) * len(levels)).repeat(np.diff(own.indptr)) + ranks
    kept = np.flatnonzero((ranks > 0) & (own.data != 0))
    order = kept[np.argsort(keys[kept], kind="stable")]
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    columns, level = np.divmod(keys[firsts], len(levels))
    used, starts = np.unique(columns, return_index=True)
    index = np.int32 if max(n_rows, len(keys)) < 2**31 else np.int64
    parts = (own.data[order], rows[order].astype(index), np.append(firsts, len(keys)).astype(index))
    values = sparse.csr_array(parts, (len(columns), n_rows))
    return used, Bins(np.append(starts, len(columns)), levels[level]), values
