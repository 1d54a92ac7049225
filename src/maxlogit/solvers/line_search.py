"""How far to go along a step."""

from typing import NamedTuple

import numpy as np

from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Proposal

_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant, as in Nocedal and Wright.
# Below this share of the objective, a difference may be rounding, and the slope decides instead.
_NOISE = 1e-8
_MOST_TRIALS, _MOST_REFINING_TRIALS = 40, 7


class _Trial(NamedTuple):
    length: float
    value: float
    slope: float


def search(objective: Objective, point: Point, proposal: Proposal) -> tuple[Point | None, float]:
    """Return a point along the step that lowers the objective, if any, and how far along."""
    step, decrement = proposal.step, proposal.decrement
    if not decrement > 0:
        return None, 0.0
    # The objective cannot fall below zero, which bounds any step worth trying.
    length = min(1.0, 4 * point.value / decrement) if point.value > 0 else 1.0
    short, long, best = _Trial(0.0, point.value, -decrement), None, None
    for count in range(_MOST_TRIALS):
        trial = objective.evaluate(objective.penalty.clip(point.coef + length * step))
        rise = trial.value - point.value
        falls = rise <= -_SUFFICIENT_DECREASE * length * decrement
        if falls and long is None:
            return trial, length
        here = _Trial(
            length, trial.value, objective.penalty.slope(trial.coef, trial.gradient, step)
        )
        # Hager and Zhang's (2005) test, which works where values no longer differ.
        falls |= rise <= _NOISE * abs(point.value) and here.slope <= 0.8 * decrement
        if not falls:
            long = here
        elif long is None or here.slope > -0.5 * decrement:
            return trial, length
        else:
            # An outlier is a wall. Stopping well short of it would hide it from the next Hessian.
            short, best = here, trial
        if best is not None and count >= _MOST_REFINING_TRIALS:
            break
        assert long is not None
        length = _between(short, long)
    return best, short.length


def _between(short: _Trial, long: _Trial) -> float:
    """Guess where the minimum lies, from the values and slopes on both sides of it."""
    width, rise = long.length - short.length, long.value - short.value
    descent, ascent = -short.slope * width, long.slope * width
    if not np.isfinite(rise + ascent):
        return short.length + 0.01 * width
    if not (ascent > 0 and rise + descent > 0):
        return short.length + 0.5 * width
    parabola = descent / (2 * (rise + descent))
    # Far out the loss is a straight line, and the minimum is where the two tangents meet.
    tangents = (ascent - rise) / (ascent + descent)
    if short.length:
        return short.length + width * min(0.999, max(1e-9, tangents))
    return width * min(0.6, max(1e-4, min(parabola, tangents), 0.3 * tangents))
