"""The softmax within runs of rows. `edges` holds each run's first row, and then the row count."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel
from maxlogit.kernels.elementary import exp_negative, log1p_positive


@kernel
def probabilities(scores: Array, edges: Array, out: Array) -> Array:
    """Write each row's probability, and return each set's log-sum of exponentials."""
    largest, excess = np.empty(edges.size - 1), np.empty(edges.size - 1)
    for s in range(largest.size):
        start, stop = np.uintp(edges[s]), np.uintp(edges[s + 1])
        top = scores[start]
        for i in range(start, stop):
            top = max(top, scores[i])
        for i in range(start, stop):
            out[i] = scores[i] - top
        largest[s] = top
    for i in range(out.size):
        out[i] = exp_negative(out[i])
    for s in range(largest.size):
        start, stop = np.uintp(edges[s]), np.uintp(edges[s + 1])
        total = 0.0
        for i in range(start, stop):
            total += out[i]
        scale = 1.0 / total
        for i in range(start, stop):
            out[i] *= scale
        excess[s] = abs(total - 1.0)
    for s in range(largest.size):
        largest[s] += log1p_positive(excess[s])
    return largest


@kernel
def link(
    scores: Array, edges: Array, target: Array, weight: Array | None, residual: Array
) -> float:
    """Return the summed loss, and write its derivative by each score."""
    log_sums, loss = probabilities(scores, edges, residual), 0.0
    for s in range(log_sums.size):
        for i in range(np.uintp(edges[s]), np.uintp(edges[s + 1])):
            own = 1.0 if weight is None else weight[i]
            loss += own * target[i] * (log_sums[s] - scores[i]) if target[i] > 0 else 0.0
            residual[i] = own * (residual[i] - target[i])
    return loss


@kernel
def deviations(columns: Array, edges: Array, prob: Array, scale: Array, out: Array) -> None:
    """Write scale * (column - its mean in the set). Each row of `columns` is a column of X."""
    for j in range(columns.shape[0]):
        for s in range(edges.size - 1):
            start, stop = np.uintp(edges[s]), np.uintp(edges[s + 1])
            mean = 0.0
            for i in range(start, stop):
                mean += prob[i] * columns[j, i]
            for i in range(start, stop):
                out[j, i] = scale[i] * (columns[j, i] - mean)
