"""One sweep of dual coordinate ascent for a ridge on sets of alternatives.

`rows` holds a sparse row for each alternative; or, given `crossing`, one for each case, whose
predicates are crossed with the alternatives' labels.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel
from maxlogit.kernels.dual import move_case
from maxlogit.kernels.elementary import prefetch

Rows = tuple[Array, Array, Array]
"""Row starts, columns and values."""
Crossing = tuple[Array, Array, int, Array]
"""Each predicate's first pair, each pair's label, the number of labels, and each row's label."""


@kernel
def overlaps(rows: Rows, edges: Array, variance: Array) -> Array:
    """Bound each set's Gram matrix by a diagonal: the sums of its absolute rows."""
    starts, columns, values = rows
    out, in_set = np.zeros(edges[-1]), np.zeros(variance.size)
    for i in range(edges.size - 1):
        first, stop = starts[edges[i]], starts[edges[i + 1]]
        for entry in range(first, stop):
            in_set[columns[entry]] += abs(values[entry]) * variance[columns[entry]]
        for row in range(edges[i], edges[i + 1]):
            for entry in range(starts[row], starts[row + 1]):
                out[row] += abs(values[entry]) * in_set[columns[entry]]
        for entry in range(first, stop):
            in_set[columns[entry]] = 0.0
    return out


@kernel
def sweep(
    rows: Rows,
    crossing: Crossing | None,
    edges: Array,
    order: Array,
    weight: Array,
    variance: Array,
    stiffness: Array,
    dual: Array,
    coef: Array,
    gaps: Array,
    losses: Array,
) -> None:
    """Do what `dual.sweep` does. `stiffness` and `dual` have an entry for each alternative."""
    starts, columns, values = rows
    most = np.diff(edges).max() if crossing is None else crossing[2]
    scores, spare, by_label = np.empty(most), np.empty(most), np.zeros(most)
    for turn in range(order.size):
        # Cases come in random order, so memory is asked for what a later one will need.
        if turn + 2 < order.size:
            ahead = order[turn + 2]
            top, end = (edges[ahead], edges[ahead + 1]) if crossing is None else (ahead, ahead + 1)
            for entry in range(np.intp(starts[top]), np.intp(starts[end]) + 7, 8):
                prefetch(columns, entry)
                prefetch(values, entry)
            for row in range(edges[ahead], edges[ahead + 1] + 7, 8):
                prefetch(dual, row)
                prefetch(stiffness, row)
        i = order[turn]
        first, stop = edges[i], edges[i + 1]
        work = scores[: stop - first]
        if crossing is None:
            for k in range(work.size):
                total = 0.0
                for entry in range(starts[first + k], starts[first + k + 1]):
                    total += values[entry] * coef[columns[entry]]
                work[k] = total
        else:
            firsts, paired, _, labels = crossing
            by_label[:] = 0.0
            for entry in range(starts[i], starts[i + 1]):
                predicate, value = columns[entry], values[entry]
                for pair in range(firsts[predicate], firsts[predicate + 1]):
                    by_label[paired[pair]] += value * coef[pair]
            for k in range(work.size):
                work[k] = by_label[labels[first + k]]
        gap, loss = move_case(work, spare, dual[first:stop], stiffness[first:stop])
        gaps[i], losses[i] = weight[i] * gap, weight[i] * loss
        if crossing is None:
            for k in range(work.size):
                move = work[k] * weight[i]
                for entry in range(starts[first + k], starts[first + k + 1]):
                    coef[columns[entry]] -= values[entry] * variance[columns[entry]] * move
        else:
            firsts, paired, _, labels = crossing
            by_label[:] = 0.0
            for k in range(work.size):
                by_label[labels[first + k]] = work[k] * weight[i]
            for entry in range(starts[i], starts[i + 1]):
                predicate, value = columns[entry], values[entry]
                for pair in range(firsts[predicate], firsts[predicate + 1]):
                    coef[pair] -= value * variance[pair] * by_label[paired[pair]]
