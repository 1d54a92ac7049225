"""One sweep of dual coordinate ascent for the multinomial ridge on sparse rows."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import inlined_kernel, kernel
from maxlogit.kernels.elementary import exp_negative, prefetch


@kernel
def row_norms(starts: Array, columns: Array, values: Array, variance: Array) -> Array:
    norms = np.zeros(starts.size - 1)
    for i in range(norms.size):
        for entry in range(starts[i], starts[i + 1]):
            norms[i] += np.float64(values[entry]) ** 2 * variance[columns[entry]]
    return norms


@inlined_kernel
def move_case(work: Array, damping: Array, dual: Array, stiffness: Array) -> tuple[float, float]:
    """Move one dual distribution toward the softmax of the scores in `work`; leave the move there.

    Returns the case's duality gap and the least that its loss can be, both before the move.
    """
    top = work[0]
    for k in range(work.size):
        top = work[k] if work[k] > top else top
    total = 0.0
    for k in range(work.size):
        work[k] = exp_negative(work[k] - top)
        total += work[k]
    # One Newton step on dual' = softmax(scores - stiffness * (dual' - dual)), class by class.
    scale, gap, kept, offered = 1.0 / total, 0.0, 0.0, 0.0
    for k in range(work.size):
        prob, old = work[k] * scale, dual[k]
        middle = 0.5 * (prob + old) + 1e-200
        shared = 1.0 / (middle * (1.0 + stiffness[k] * middle))
        gap += (prob - old) ** 2 * shared * (1.0 + stiffness[k] * middle)
        damping[k], work[k] = shared * middle, prob
        kept += old * damping[k]
        offered += prob * damping[k]
    balance = kept / offered
    for k in range(work.size):
        work[k] = (work[k] * balance - dual[k]) * damping[k]
        dual[k] += work[k]
    return gap / 2, np.log(total)


@kernel
def sweep(
    starts: Array,
    columns: Array,
    values: Array,
    order: Array,
    weight: Array,
    offset: Array | None,
    variance: Array,
    stiffness: Array,
    dual: Array,
    coef: Array,
    gaps: Array,
    losses: Array,
) -> None:
    """Move each row's dual distribution toward its prediction, keeping `coef` in step.

    Writes into `gaps` each row's share of the duality gap, and into `losses` the least that its
    loss can be, both as they were before the move.
    """
    n_classes, last = coef.shape[1], coef.shape[0] - 1
    work, damping, stiff = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    for turn in range(order.size):
        # Rows come in random order, so memory is asked for what the next few will need.
        if turn + 8 < order.size:
            prefetch(starts, np.intp(order[turn + 8]))
            ahead = np.intp(order[turn + 4])
            for entry in range(np.intp(starts[ahead]), np.intp(starts[ahead + 1]) + 7, 8):
                prefetch(columns, entry)
                prefetch(values, entry)
            for k in range(0, n_classes + 7, 8):
                prefetch(dual, ahead * n_classes + k)
            prefetch(weight, ahead)
            prefetch(stiffness, ahead)
            ahead = np.intp(order[turn + 1])
            for entry in range(starts[ahead], starts[ahead + 1]):
                for k in range(0, min(n_classes + 7, 32), 8):
                    prefetch(coef, np.intp(columns[entry]) * n_classes + k)
        i = order[turn]
        for k in range(n_classes):
            work[k] = coef[last, k] if offset is None else coef[last, k] + offset[i, k]
        for entry in range(starts[i], starts[i + 1]):
            column, value = columns[entry], values[entry]
            for k in range(n_classes):
                work[k] += value * coef[column, k]
        stiff[:] = stiffness[i]
        gap, loss = move_case(work, damping, dual[i], stiff)
        gaps[i], losses[i] = weight[i] * gap, weight[i] * loss
        for k in range(n_classes):
            work[k] *= weight[i]
            coef[last, k] -= variance[last] * work[k]
        for entry in range(starts[i], starts[i + 1]):
            column = columns[entry]
            value = values[entry] * variance[column]
            for k in range(n_classes):
                coef[column, k] -= value * work[k]
