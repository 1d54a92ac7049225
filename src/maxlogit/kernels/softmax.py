"""The multinomial link. Exponentials are taken in one flat loop, which vectorises for any K."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel
from maxlogit.kernels.elementary import exp_negative, log1p_positive


@kernel
def _exponentiate(scores: Array, out: Array, largest: Array) -> None:
    """Write each row's largest score, and exp(score - largest)."""
    for i in range(scores.shape[0]):
        top = scores[i, 0]
        for k in range(1, scores.shape[1]):
            top = scores[i, k] if scores[i, k] > top else top
        largest[i] = top
        for k in range(scores.shape[1]):
            out[i, k] = scores[i, k] - top
    flat = out.reshape(-1)
    for i in range(flat.size):
        flat[i] = exp_negative(flat[i])


@kernel
def probabilities(scores: Array, out: Array) -> None:
    _exponentiate(scores, out, np.empty(scores.shape[0]))
    for i in range(out.shape[0]):
        total = 0.0
        for k in range(out.shape[1]):
            total += out[i, k]
        scale = 1.0 / total
        for k in range(out.shape[1]):
            out[i, k] *= scale


@kernel
def link(scores: Array, labels: Array, weight: Array | None, residual: Array) -> float:
    """Return the summed loss, and write its derivative by each score."""
    n, n_classes = scores.shape
    shortfall, excess = np.empty(n), np.empty(n)
    _exponentiate(scores, residual, shortfall)
    for i in range(n):
        label = labels[i]
        own = residual[i, label]
        # Summing the rivals alone keeps their digits when the label's probability is near 1.
        rivals = 0.0
        for k in range(n_classes):
            rivals += 0.0 if k == label else residual[i, k]
        scale = (1.0 if weight is None else weight[i]) / (own + rivals)
        for k in range(n_classes):
            residual[i, k] *= scale
        residual[i, label] = -rivals * scale
        shortfall[i] -= scores[i, label]
        excess[i] = rivals if own == 1.0 else abs(own + rivals - 1.0)
    loss = 0.0
    for i in range(n):
        loss += (1.0 if weight is None else weight[i]) * (shortfall[i] + log1p_positive(excess[i]))
    return loss
