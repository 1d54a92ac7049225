"""The one-dimensional equation that iterative scaling solves for each weight."""

from dataclasses import dataclass

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array

_MOST_STEPS = 100
# Newton's method squares its error, so a step this small leaves one of about 1e-12.
_PRECISION = 1e-6
# The kernel adds a term for curvature, which cubes it.
_CUBIC_PRECISION = 3e-4
# Larger exponents are shifted down to this, far below where exp overflows.
_LARGEST_EXPONENT = 200.0


@dataclass(frozen=True)
class Bins:
    """For each feature, the distinct feature totals of the cases in which it fires."""

    starts: Array
    """Each feature's first bin, and then the number of bins. No feature is without one."""
    totals: Array
    """Ascending within a feature."""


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
    out, limits = np.empty_like(target), (_MOST_STEPS, _CUBIC_PRECISION, _LARGEST_EXPONENT)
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
