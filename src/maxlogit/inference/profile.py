"""Profile-likelihood intervals: how far a coefficient can go before the deviance rises by z^2.

Each limit is a point where the objective has risen by z^2 / 2 and its gradient points along that
one coefficient. All limits are sought at once by quasi-Newton steps on these two conditions.
Source: Venzon and Moolgavkar (1988), Appl. Statist. 37(1), who use exact Hessians.
"""

import math
from dataclasses import replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.estimates import Status
from maxlogit.inference.limit import find_limit
from maxlogit.inference.optimum import Optimum, Peak, held_minimum
from maxlogit.kernels import pool
from maxlogit.objective.families import Binary
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective

# In standard errors. The limit's own error is far smaller than the last step towards it.
_SETTLED_STEP = 1e-6
_MOST_STEPS = 30
_LONGEST_STEP = 3.0
_BATCH_VALUES = 2**22
_FIRST_SCORE_CHANGE = 20.0
_MOST_DOUBLINGS = 50


def profile_intervals(optimum: Optimum, places: tuple[Array, Array], z: float) -> Array:
    status, peak = optimum.status[places], optimum.peak
    flat = np.ravel_multi_index(places, optimum.status.shape)
    limits = np.where((status == Status.ALIASED)[:, None], np.nan, [-np.inf, np.inf])
    with pool.threads(), np.errstate(all="ignore"):
        regular = np.flatnonzero(status == Status.ESTIMATED)
        size = max(peak.information.root.shape[2] ** 2, 1)
        for batch in np.array_split(regular, len(regular) * size // _BATCH_VALUES + 1):
            if len(batch):
                sides = np.tile([-1.0, 1.0], len(batch))
                limits[batch] = _limits(peak, flat[batch].repeat(2), sides, z).reshape(-1, 2)
        for i in np.flatnonzero(np.isin(status, [Status.PLUS_INFINITY, Status.MINUS_INFINITY])):
            falling = int(status[i] == Status.MINUS_INFINITY)
            limits[i, falling] = _finite_limit(optimum, flat[i], 1.0 if falling else -1.0, z)
    return limits


def _limits(peak: Peak, places: Array, sides: Array, z: float) -> Array:
    """Work in coordinates u with coef = peak + root u, where the Hessian starts as the identity."""
    root = peak.information.root.reshape(peak.coef.size, -1)
    se = np.linalg.norm(root[places], axis=1)
    axes, target = root[places] * (sides / se)[:, None], peak.value + z**2 / 2
    found = np.full(len(places), np.nan)
    active = np.arange(len(places))
    at = step = z * axes
    inverse = np.tile(np.eye(root.shape[1]), (len(places), 1, 1))
    previous = np.zeros_like(at)
    for _ in range(_MOST_STEPS):
        values, gradients = _evaluate(peak.objective, peak.coef.ravel() + at @ root.T)
        gradients = gradients @ root
        _update(inverse, step, gradients - previous)
        # Go to the quadratic model's minimum, then along its profile up to the target.
        down, along = np.matvec(inverse, gradients), np.matvec(inverse, axes[active])
        room = 2 * (target - values) + np.vecdot(gradients, down)
        reach = np.sqrt(np.maximum(room, 0.0) / np.vecdot(axes[active], along))
        step = reach[:, None] * along - down
        length = np.linalg.norm(step, axis=1)
        step /= np.maximum(length / _LONGEST_STEP, 1.0)[:, None]
        at = at + step
        done = (length < _SETTLED_STEP) & (room > 0)
        found[active[done]] = np.vecdot(at, root[places[active]])[done]
        going = ~done & np.isfinite(length)
        previous = gradients
        if not going.all():
            active, at, step, inverse, previous = (
                a[going] for a in (active, at, step, inverse, previous)
            )
        if not len(active):
            break
    found += peak.coef.flat[places]
    for i in np.flatnonzero(np.isnan(found)):
        step = (root @ axes[i] * z).reshape(peak.coef.shape)
        # Where the likelihood is nearly flat, Wald's limit is much too far to start from.
        reach = np.abs(peak.objective.likelihood.scores(step, with_offset=False)).max()
        step *= min(1.0, _FIRST_SCORE_CHANGE / reach)
        held = peak.objective.holding(_only(places[i], step.shape))
        found[i] = _bracketed(replace(peak, objective=held), places[i], step, z)
    return found


def _update(inverse: Array, step: Array, turn: Array) -> None:
    """Apply BFGS's update to each inverse Hessian whose step met positive curvature."""
    bend = np.vecdot(step, turn)
    rate = np.where(bend > 0, 1 / bend, 0.0)
    image = np.matvec(inverse, turn)
    half = rate[:, None] * (step * ((1 + rate * np.vecdot(turn, image)) / 2)[:, None] - image)
    change = half[:, :, None] * step[:, None, :]
    inverse += change
    inverse += change.swapaxes(1, 2)


def _evaluate(objective: Objective, coefs: Array) -> tuple[Array, Array]:
    """Return the value and the flat gradient at each row of `coefs`."""
    likelihood = objective.likelihood
    family = likelihood.family
    if type(likelihood) is not Likelihood or likelihood.compiled or not isinstance(family, Binary):
        shaped = coefs.reshape(-1, *objective.shape)
        results = [likelihood.evaluate(coef)[:2] for coef in shaped]
        return np.array([r[0] for r in results]), np.array([r[1].ravel() for r in results])
    # A small binary problem takes all the points as the columns of one product.
    scores = likelihood.scores(np.ascontiguousarray(coefs.T))
    losses, residual = family.link_by_row(scores)
    return losses.sum(axis=0), likelihood.totals(residual).T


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
            return float(peak.coef.flat[place] + length * step.flat[place])
    return float(np.sign(step.flat[place]) * np.inf)
