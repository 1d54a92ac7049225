"""The one-dimensional equation that iterative scaling solves for each weight."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array
from maxlogit.kernels import pool

_MOST_STEPS = 100
# Newton's method squares its error, so a step this small leaves one of about 1e-12.
_PRECISION = 1e-6
# Larger exponents are shifted down to this, far below where exp overflows.
_LARGEST_EXPONENT = 200.0
_BINS_PER_THREAD = 5000


@dataclass(frozen=True)
class Bins:
    """For each feature, the distinct feature totals of the cases in which it fires."""

    starts: Array
    """Each feature's first bin, and then the number of bins. No feature is without one."""
    totals: Array
    """Ascending within a feature."""

    def shares(self, n_classes: int) -> list[slice]:
        """Cut the features into a run for each thread that is worth waking."""
        count = min(pool.thread_count(), len(self.totals) * n_classes // _BINS_PER_THREAD + 1)
        edges = np.searchsorted(self.starts, np.arange(count + 1) * len(self.totals) // count)
        return [slice(first, stop) for first, stop in pairwise(edges.tolist()) if first < stop]

    def part(self, features: slice) -> tuple["Bins", slice]:
        """Return the bins of a run of features, and where they lie among all the bins."""
        starts = self.starts[features.start : features.stop + 1]
        span = slice(starts[0], starts[-1])
        return Bins(starts - starts[0], self.totals[span]), span


def split_by_total(
    values: sparse.csr_array, row_totals: Array
) -> tuple[Array, Bins, sparse.csr_array]:
    """Return the columns that hold values, their bins, and each bin's values as a row.

    Rows whose total is zero are left out.
    """
    order = np.argsort(row_totals, kind="stable")[np.count_nonzero(row_totals <= 0) :]
    totals, order = row_totals[order], order.astype(values.indices.dtype)
    # With the rows in order of their totals, each bin is a run of one column's entries.
    by_column = values[order].tocsc()
    by_column.eliminate_zeros()
    columns = np.flatnonzero(np.diff(by_column.indptr))
    opens = np.diff(totals[by_column.indices], prepend=0.0) != 0
    opens[by_column.indptr[columns]] = True
    firsts = np.append(np.flatnonzero(opens), len(opens)).astype(by_column.indptr.dtype)
    starts = np.searchsorted(firsts, np.append(by_column.indptr[columns], len(opens)))
    parts = (by_column.data, order[by_column.indices], firsts)
    binned = sparse.csr_array(parts, shape=(len(firsts) - 1, len(row_totals)))
    return columns, Bins(starts, totals[by_column.indices[firsts[:-1]]]), binned


def roots(bins: Bins, expected: Array, target: Array, ridge: Array, compiled: bool) -> Array:
    """For each feature and class, return the step that solves

        sum_b expected_b * exp(step * total_b) = target - ridge * step

    over the feature's bins b. `expected` must be positive, as must `target` where ridge is zero.

    The equation is convex both as it stands and in logarithms, so Newton's method on either form
    never lands below the root. The lower of the two is taken: the first suits a strong ridge,
    and the second long documents, whose exponentials would overflow.
    """
    if not compiled:
        return _plain_roots(bins, expected, target, ridge)
    out, limits = np.empty_like(target), (_MOST_STEPS, _PRECISION, _LARGEST_EXPONENT)
    kernels.scaling.roots(bins.starts, bins.totals, expected, target, ridge, limits, out)
    return out


def _plain_roots(bins: Bins, expected: Array, target: Array, ridge: Array) -> Array:
    firsts, sizes, totals = bins.starts[:-1], np.diff(bins.starts), bins.totals[:, None]
    top, ridge, step = totals[bins.starts[1:] - 1], ridge[:, None], np.zeros_like(target)
    for _ in range(_MOST_STEPS):
        shift = np.maximum(step * top - _LARGEST_EXPONENT, 0.0)
        terms = expected * np.exp(step.repeat(sizes, 0) * totals - shift.repeat(sizes, 0))
        value, slope = np.add.reduceat(terms, firsts), np.add.reduceat(terms * totals, firsts)
        left, scale = target - ridge * step, np.exp(-shift)
        with np.errstate(all="ignore"):  # Where the logarithm is undefined, fmin passes it over.
            in_logs = (np.log(left / value) - shift) / (slope / value + ridge / left)
        move = np.fmin(in_logs, (left * scale - value) / (slope + ridge * scale))
        step += move
        if not (np.abs(move) * top > _PRECISION).any():
            break
    return step
