"""How far to go along a step."""

import numpy as np

from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Proposal

_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant, as in Nocedal and Wright.
# Below this share of the objective, a difference may be rounding, and the slope decides instead.
_NOISE = 1e-8
_MOST_TRIALS = 40


def search(objective: Objective, point: Point, proposal: Proposal) -> tuple[Point | None, float]:
    """Return a point along the step that lowers the objective, if any, and how far along."""
    step, decrement = proposal.step, proposal.decrement
    if not decrement > 0:
        return None, 0.0
    # The objective cannot fall below zero, which bounds any step worth trying.
    length = min(1.0, 4 * point.value / decrement) if point.value > 0 else 1.0
    for _ in range(_MOST_TRIALS):
        trial = objective.evaluate(objective.penalty.clip(point.coef + length * step))
        rise = trial.value - point.value
        if rise <= -_SUFFICIENT_DECREASE * length * decrement:
            return trial, length
        slope = _slope(objective, trial, proposal)
        # Hager and Zhang's (2005) test, which works where values no longer differ.
        if rise <= _NOISE * abs(point.value) and slope <= 0.8 * decrement:
            return trial, length
        length *= _shrinkage(decrement * length, slope * length, rise)
    return None, 0.0


def _slope(objective: Objective, trial: Point, proposal: Proposal) -> float:
    """Return the objective's derivative along the step, on arriving at `trial`."""
    slope = np.vdot(trial.gradient, proposal.step)
    if objective.penalty.lasso is not None:
        signs = np.where(trial.coef == 0, -np.sign(proposal.step), np.sign(trial.coef))
        slope += np.vdot(objective.penalty.lasso * signs, proposal.step)
    return float(slope)


def _shrinkage(descent: float, ascent: float, rise: float) -> float:
    """Guess the minimum's place on [0, 1] from the slopes at both ends and the rise between."""
    if not np.isfinite(rise + ascent):
        return 0.01
    if not ascent > 0:
        return 0.5
    parabola = descent / (2 * (rise + descent))
    # Far out the loss is a straight line, and the minimum is where the two tangents meet.
    tangents = (ascent - rise) / (ascent + descent)
    return min(0.6, max(1e-4, min(parabola, tangents), 0.3 * tangents))
