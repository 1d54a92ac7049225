"""Many points near a peak, sought at once: the refits behind likelihood-ratio tests and limits.

In coordinates u with coef = peak + root u, the Hessian starts as the identity and a unit is a
standard error. So BFGS needs a few steps and no line search. Where it fails the answer is NaN,
and the caller takes a slower way.
"""

from collections.abc import Callable, Iterator

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.optimum import Peak
from maxlogit.objective.families import Binary
from maxlogit.objective.likelihood import Likelihood

# In standard errors. What is left after such a step is far smaller than the step.
_SETTLED_STEP = 1e-6
_LONGEST_STEP = 3.0
_MOST_STEPS = 30
_BATCH_VALUES = 2**22

Rule = Callable[[Array, Array, Array, Array], Array]
"""From the searches' numbers, values, gradients and inverse Hessians to their steps."""


def least_values(peak: Peak, zeroed: list[Array]) -> Array:
    """Return the objective's minimum with each set of coefficients at zero."""
    root, found = _flat_root(peak), np.empty(len(zeroed))
    for batch in _batches(peak, len(zeroed)):
        starts, inverses = [], []
        for held in (zeroed[number].ravel() for number in batch):
            axes, lengths = np.linalg.qr(root[held].T)
            starts.append(axes @ np.linalg.solve(lengths.T, -peak.coef.ravel()[held]))
            inverses.append(np.eye(len(axes)) - axes @ axes.T)  # It keeps those zeros as they are.
        found[batch] = _search(peak, np.array(starts), np.array(inverses), _downhill)[1]
    return found


def _downhill(_: Array, values: Array, gradients: Array, inverses: Array) -> Array:
    return -np.matvec(inverses, gradients)


def limits(peak: Peak, places: Array, sides: Array, z: float) -> Array:
    """Return how far each coefficient can go to its side before the objective rises by z^2 / 2.

    There the gradient points along that one coefficient.
    Source: Venzon and Moolgavkar (1988), Appl. Statist. 37(1), who use exact Hessians.
    """
    found = peak.coef.flat[places]
    for batch in _batches(peak, len(places)):
        rows = _flat_root(peak)[places[batch]]
        axes = rows * (sides[batch] / np.linalg.norm(rows, axis=1))[:, None]
        inverses = np.tile(np.eye(rows.shape[1]), (len(rows), 1, 1))
        ends = _search(peak, z * axes, inverses, _along_profile(axes, peak.value + z**2 / 2))[0]
        found[batch] += np.vecdot(ends, rows)
    return found


def _along_profile(axes: Array, target: float) -> Rule:
    def steps(numbers: Array, values: Array, gradients: Array, inverses: Array) -> Array:
        """Go to the quadratic model's minimum, then along its profile up to the target."""
        down, along = np.matvec(inverses, gradients), np.matvec(inverses, axes[numbers])
        room = 2 * (target - values) + np.vecdot(gradients, down)
        room[(room <= 0) & (np.vecdot(down, down) < _SETTLED_STEP**2)] = np.nan
        reach = np.sqrt(np.maximum(room, 0.0) / np.vecdot(axes[numbers], along))
        return reach[:, None] * along - down

    return steps


def _flat_root(peak: Peak) -> Array:
    return peak.information.root.reshape(peak.coef.size, -1)


def _batches(peak: Peak, count: int) -> Iterator[Array]:
    size = max(1, _BATCH_VALUES // max(peak.information.root.shape[2] ** 2, 1))
    return (np.arange(first, min(first + size, count)) for first in range(0, count, size))


def _search(peak: Peak, at: Array, inverses: Array, rule: Rule) -> tuple[Array, Array]:
    """Return where each search settles, and the objective there."""
    root, numbers = _flat_root(peak), np.arange(len(at))
    ends, found = np.full(at.shape, np.nan), np.full(len(at), np.nan)
    longest = np.maximum(_LONGEST_STEP, np.linalg.norm(at, axis=1) / 2)
    steps = previous = np.zeros_like(at)
    for _ in range(_MOST_STEPS):
        values, gradients = _evaluate(peak, peak.coef.ravel() + at @ root.T)
        gradients = gradients @ root
        _update(inverses, steps, gradients - previous)
        steps, previous = rule(numbers, values, gradients, inverses), gradients
        lengths = np.linalg.norm(steps, axis=1)
        steps /= np.maximum(lengths / longest[numbers], 1.0)[:, None]
        at = at + steps
        done = lengths < _SETTLED_STEP
        going = ~done & np.isfinite(lengths + values)
        if not going.all():
            ends[numbers[done]], found[numbers[done]] = at[done], values[done]
            numbers, at, steps, inverses, previous = (
                each[going] for each in (numbers, at, steps, inverses, previous)
            )
        if not len(numbers):
            break
    return ends, found


def _update(inverses: Array, steps: Array, turns: Array) -> None:
    """Apply BFGS's update to each inverse Hessian whose step met positive curvature."""
    bend = np.vecdot(steps, turns)
    rate = np.where(bend > 0, 1 / bend, 0.0)
    image = np.matvec(inverses, turns)
    half = rate[:, None] * (steps * ((1 + rate * np.vecdot(turns, image)) / 2)[:, None] - image)
    inverses += np.stack([half, steps], axis=2) @ np.stack([steps, half], axis=1)


def _evaluate(peak: Peak, coefs: Array) -> tuple[Array, Array]:
    """Return the value and the flat gradient at each row of `coefs`."""
    likelihood = peak.objective.likelihood
    family = likelihood.family
    if type(likelihood) is not Likelihood or likelihood.compiled or not isinstance(family, Binary):
        results = [likelihood.evaluate(coef)[:2] for coef in coefs.reshape(-1, *peak.coef.shape)]
        return np.array([r[0] for r in results]), np.array([r[1].ravel() for r in results])
    # A small binary problem takes all the points as the columns of one product.
    scores = likelihood.scores(np.ascontiguousarray(coefs.T))
    losses, residual = family.link_by_row(scores)
    return losses.sum(axis=0), likelihood.totals(residual).T
