"""Profile-likelihood intervals: how far a coefficient can go before the deviance rises by z^2.

Each limit is a point where the objective has risen by z^2 / 2 and its gradient points along that
one coefficient. All limits are sought at once by quasi-Newton steps on these two conditions.
Source: Venzon and Moolgavkar (1988), Appl. Statist. 37(1), who use exact Hessians.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.estimates import Status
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
_MOST_DOUBLINGS = 60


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
            rising = status[i] == Status.PLUS_INFINITY
            step = abs(optimum.coef.flat[flat[i]]) / (-8 if rising else 8)
            search = (optimum.outcome.objective, optimum.coef, peak.value + z**2 / 2)
            limits[i, 0 if rising else 1] = _bracketed(*search, flat[i], step, separated=True)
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
        found[i] = _bracketed(peak.objective, peak.coef, target, places[i], sides[i] * z * se[i])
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


def _bracketed(
    objective: Objective,
    coef: Array,
    target: float,
    place: int,
    step: float,
    separated: bool = False,
) -> float:
    """Find one limit the slow and sure way: refit at each trial value, and close in on the root."""
    from scipy.optimize import brentq

    held = np.zeros(objective.shape, bool)
    held.flat[place] = True
    objective, solved = objective.holding(held), [np.zeros_like(coef), coef]

    def excess(value: float) -> float:
        starts = [np.where(held, value, known) for known in solved]
        start = min(starts, key=lambda each: objective.evaluate(each).value)
        best, least = held_minimum(objective, start, separated)
        solved[2:] = [best]
        return least - target

    inner = coef.flat[place]
    for _ in range(_MOST_DOUBLINGS):
        if excess(inner + step) > 0:
            return float(brentq(excess, inner, inner + step, xtol=1e-9 * abs(step)))
        inner, step = inner + step, 2 * step
    return float(np.sign(step) * np.inf)
