"""Tilting a prior by exp(coef . excess) until each feature's mean excess over its target is zero.

The coefficients minimise the convex function log sum_x prior(x) exp(coef . excess(x)), whose
gradient is the mean excess and whose Hessian is its covariance.
"""

from dataclasses import dataclass

import numpy as np

from maxlogit.arrays import Array

MET = 1e-9
"""A mean this close to its target, as a share of the feature's range, has met it."""

# Features whose Gram matrix is no worse conditioned than this need no orthogonal basis.
_WELL_CONDITIONED = 1e-5
# With this much variance in every direction, the targets cannot be on the boundary.
_INSIDE = 1e-6
_MOST_STEPS = 200
# With more features, the covariance costs many passes, and BFGS updates stand in while they gain.
_FEW_FEATURES = 4
# Decrements below the first are rounding error; below the second, they are if they stop falling.
_NEGLIGIBLE, _NOISY = 1e-28, 1e-17
# A step moves no score by more than this plus the scores' own range.
_LONGEST_STEP = 30.0
_BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class Tilt:
    prob: Array
    coef: Array
    miss: float
    """The largest mean excess, as a share of its feature's range."""
    inside: bool
    """Whether the targets are certainly not on the boundary of what is possible."""


def tilt(excess: Array, prior: Array) -> Tilt:
    """`excess` has a row for each feature. Constraints that repeat others are left out."""
    n = len(prior)
    ranges = np.maximum(excess.max(axis=1, initial=1e-290), -excess.min(axis=1, initial=0.0))
    tame = len(ranges) and ranges.min() > 1e-100 and ranges.max() < 1e100
    if tame:
        squares, axes = np.linalg.eigh(excess @ excess.T / ranges / ranges[:, None])
    if tame and squares[0] > _WELL_CONDITIONED * squares[-1]:
        to_coef = axes / ranges[:, None] * np.sqrt(n / squares)
        values, whiten = excess, to_coef
    else:
        triangle = np.linalg.qr(excess.T / ranges, "r")
        _, sizes, axes = np.linalg.svd(triangle, full_matrices=False)
        distinct = sizes > MET * sizes.max(initial=0.0)
        to_coef = axes[distinct].T / ranges[:, None] * (np.sqrt(n) / sizes[distinct])
        values, whiten = to_coef.T @ excess, np.eye(distinct.sum())
    weights, prob = _minimise(values, whiten, np.log(prior))
    miss = np.abs(excess @ prob / ranges).max(initial=0.0)
    # The least probability bounds the variances from below, and usually spares finding them.
    inside = miss <= MET and (
        n * prob.min() > _INSIDE
        or np.linalg.eigvalsh(_moments(values, whiten, prob)).min(initial=1.0) > _INSIDE
    )
    return Tilt(prob, to_coef @ weights, miss, inside)


def _minimise(values: Array, whiten: Array, scores: Array) -> tuple[Array, Array]:
    """Return weights on the features `whiten.T @ values`, and the probabilities that they give."""
    # No distribution is further than this from the prior, so a lower loss means there is none.
    floor, weights, last = scores.min() - 1, np.zeros(whiten.shape[1]), np.inf
    loss, prob = _normalise(scores)
    gradient, inverse = values @ prob @ whiten, None
    for _ in range(_MOST_STEPS if len(weights) else 0):
        if inverse is None:
            inverse = _inverse_covariance(_moments(values, whiten, prob), gradient)
        step = -inverse @ gradient
        decrement = -gradient @ step
        if not decrement > _NEGLIGIBLE or last / 2 < decrement < _NOISY or loss < floor:
            break
        change = whiten @ step @ values
        length = 1.0
        if decrement > 1e-6:
            length = min(1.0, (_LONGEST_STEP + np.ptp(scores)) / np.ptp(change))
        while (found := _normalise(moved := scores + length * change))[0] > (
            loss - 0.1 * length * decrement + 1e-13 * (1 + abs(loss))
        ):
            length /= 2
        (loss, prob), scores, step = found, moved, length * step
        before, gradient = gradient, values @ prob @ whiten
        weights, rise = weights + step, gradient - before
        gains = length == 1 and decrement < last / 4 and step @ rise > 0
        inverse = _bfgs(inverse, step, rise) if gains and len(step) > _FEW_FEATURES else None
        last = decrement
    return weights, prob


def _normalise(scores: Array) -> tuple[float, Array]:
    top = scores.max()
    odds = np.exp(scores - top)
    total = odds.sum()
    odds /= total
    return top + np.log(total), odds


def _moments(values: Array, whiten: Array, prob: Array) -> Array:
    moments, size = np.zeros((len(values),) * 2), max(1024, _BLOCK_VALUES // (len(values) + 1))
    for first in range(0, len(prob), size):
        block = values[:, first : first + size] * np.sqrt(prob[first : first + size])
        moments += block @ block.T
    return whiten.T @ moments @ whiten


def _inverse_covariance(moments: Array, mean: Array) -> Array:
    """Variances that are lost in rounding are taken as the least that is not."""
    variances, axes = np.linalg.eigh(moments - mean[:, None] * mean)
    return axes / np.maximum(variances, 1e-15 * moments.trace() + 1e-250) @ axes.T


def _bfgs(inverse: Array, step: Array, rise: Array) -> Array:
    curvature, bent = step @ rise, inverse @ rise
    half = np.outer(step, step * (1 + rise @ bent / curvature) / 2 - bent) / curvature
    return inverse + half + half.T
