"""Profile-likelihood intervals: how far a coefficient can go before the deviance rises by z^2."""

import math
from dataclasses import replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference import nearby
from maxlogit.inference.estimates import Status
from maxlogit.inference.limit import find_limit
from maxlogit.inference.optimum import Optimum, Peak, held_minimum
from maxlogit.kernels import pool

_FIRST_SCORE_CHANGE = 20.0
_MOST_DOUBLINGS = 50
_MOST_EXCESS = 0.01


def profile_intervals(optimum: Optimum, places: tuple[Array, Array], z: float) -> Array:
    status, peak = optimum.status[places], optimum.peak
    flat = np.ravel_multi_index(places, optimum.status.shape)
    limits = np.where((status == Status.ALIASED)[:, None], np.nan, [-np.inf, np.inf])
    with pool.threads(), np.errstate(all="ignore"):
        regular = np.flatnonzero(status == Status.ESTIMATED)
        sides = np.tile([-1.0, 1.0], len(regular))
        limits[regular] = nearby.limits(peak, flat[regular].repeat(2), sides, z).reshape(-1, 2)
        for i, end in np.argwhere(np.isnan(limits) & (status == Status.ESTIMATED)[:, None]):
            limits[i, end] = _far_limit(peak, flat[i], 2.0 * end - 1, z)
        for i in np.flatnonzero(np.isin(status, [Status.PLUS_INFINITY, Status.MINUS_INFINITY])):
            falling = int(status[i] == Status.MINUS_INFINITY)
            limits[i, falling] = _finite_limit(optimum, flat[i], 1.0 if falling else -1.0, z)
    return limits


def _far_limit(peak: Peak, place: int, side: float, z: float) -> float:
    root = peak.information.root
    row = root.reshape(peak.coef.size, -1)[place]
    step = root @ row * (side * z / np.linalg.norm(row))
    # Where the likelihood is nearly flat, Wald's limit is much too far to start from.
    reach = np.abs(peak.objective.likelihood.scores(step, with_offset=False)).max()
    step *= min(1.0, _FIRST_SCORE_CHANGE / reach)
    held = peak.objective.holding(_only(place, step.shape))
    return _bracketed(replace(peak, objective=held), place, step, z)


def _only(place: int, shape: tuple[int, ...]) -> Array:
    return np.arange(math.prod(shape)).reshape(shape) == place


def _finite_limit(optimum: Optimum, place: int, side: float, z: float) -> float:
    """Come back from infinity, where a separated coefficient's profile is flat."""
    held, far = _only(place, optimum.coef.shape), optimum.coef
    # Whatever its value, the same rows stay separated by the other coefficients.
    rest = find_limit(optimum.outcome.objective.holding(held), far * ~held).objective
    if rest is None:
        return side * np.inf
    far = far * (rest.movable | held)
    step = far / 8 * np.sign(far.flat[place]) * side
    return _bracketed(replace(optimum.peak, objective=rest, coef=far), place, step, z)


def _bracketed(peak: Peak, place: int, step: Array, z: float) -> float:
    """Find one limit the slow and sure way: refit ever further along `step`, then close in.

    The peak's objective holds the coefficient at `place`.
    """
    from scipy.optimize import brentq

    free = peak.objective.movable
    solved, known = {0.0: peak.coef}, {0.0: -z}

    def excess(length: float) -> float:
        if length not in known:
            near, *others = sorted(solved, key=lambda other: abs(other - length))
            slope = (solved[others[0]] - solved[near]) / (others[0] - near) if others else step
            guesses = (solved[near] + (length - near) * slope, solved[near], 0 * step)
            starts = [np.where(free, guess, peak.coef + length * step) for guess in guesses]
            solved[length], least = held_minimum(peak.objective, starts)
            known[length] = np.sqrt(2 * max(least - peak.value, 0.0)) - z
        return known[length]

    for doublings in range(_MOST_DOUBLINGS):
        inner, outer = 2.0**doublings - 1, 2.0 ** (doublings + 1) - 1
        if excess(outer) > 0:
            length = brentq(excess, inner, outer, xtol=1e-9, rtol=1e-9, maxiter=40, disp=False)
            found = float(peak.coef.flat[place] + length * step.flat[place])
            # A refit that stopped short makes a jump, which is no limit.
            return found if abs(excess(length)) < _MOST_EXCESS else np.nan
    return float(np.sign(step.flat[place]) * np.inf)
