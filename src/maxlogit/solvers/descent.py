"""The one loop that every method runs in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.history import History
from maxlogit.solvers.line_search import search
from maxlogit.solvers.method import Method, Proposal, Step
from maxlogit.solvers.newton import NewtonCG
from maxlogit.solvers.stopping import Accuracy, Progress

Stop = Literal["converged", "max_iter", "stalled", "diverged", "separated"]

# A second-order method that needs more iterations than this may be chasing an infinite optimum.
_SUSPICIOUS_ITERATIONS = 100
_MOST_RECOVERIES = 10
_NEGLIGIBLE = 1e-17


@dataclass(frozen=True)
class Solution:
    coef: Array
    stop: Stop
    gap: float
    """An estimate of how far the objective is above its minimum, relative to it."""
    point: Point
    """The last point evaluated. `coef` may be one tiny step further, which is not worth a pass."""
    history: History

    @property
    def converged(self) -> bool:
        return self.stop == "converged"


Run = Callable[[Sequence[Objective], Array | Point | None, Accuracy], Iterator[Solution]]
"""Fits objectives in turn: from a start, or from the best that it can find."""


def descend(
    method: Method,
    point: Point,
    accuracy: Accuracy,
    max_iter: int,
    history: History,
    is_separated: Callable[[Point], bool] | None = None,
) -> Solution:
    """Step from `point` until the accuracy is met. `is_separated` is asked once, on suspicion."""
    objective, progress, separated = method.objective, Progress(accuracy), False
    weight = objective.likelihood.at_hand.family.weight
    lightest_loss = 0.0 if is_separated is None else point.value * _lightest_share(weight)
    next_check, recoveries, last_move = 0.0, 0, 0.0

    def finish(stop: Stop, coef: Array, decrement: float) -> Solution:
        return Solution(coef, stop, abs(decrement) / 2 / max(point.value, 1e-300), point, history)

    history.record(objective, point)
    while True:
        proposal = method.propose(point)
        arrived = progress.arrived(point.value, proposal)
        if arrived and method.second_order:
            # The last step is not worth a pass, provided that it is as tiny as it claims to be.
            if proposal.score_error is not None or np.abs(proposal.step).max() <= last_move:
                coef = objective.penalty.clip(point.coef + proposal.step)
                return finish("converged", coef, proposal.decrement)
            if proposal.decrement <= _NEGLIGIBLE * point.value:
                return finish("converged", point.coef, proposal.decrement)
        stuck = progress.stalled(point.value, proposal)
        spent = history.n_iter >= max_iter
        if not method.second_order and (spent or (arrived and history.n_iter >= next_check)):
            decrement, close = _check(method, point, accuracy)
            if close or spent:
                return finish("converged" if close else "max_iter", point.coef, decrement)
            next_check = 1.2 * history.n_iter
        if spent:
            return finish("max_iter", point.coef, max(proposal.decrement, proposal.gap))
        new, length = (None, 0.0) if stuck else _advance(method, point, proposal)
        if new is None and not method.searches and not stuck:
            return finish("diverged", point.coef, np.inf)
        if new is None:
            decrement, close = proposal.decrement, progress.keeps_promise(point.value, proposal)
            if not close and recoveries < _MOST_RECOVERIES and method.recover():
                recoveries += 1
                progress.forget()
                continue
            if not method.second_order:
                decrement, close = _check(method, point, accuracy)
            return finish("converged" if close else "stalled", point.coef, decrement)
        change = objective.likelihood.score_change(point.scores, new.scores)
        progress.record(proposal, point.value - new.value, change / length)
        method.observe(Step(point, new, proposal.decrement, change, length < 0.5))
        point, last_move = new, length * np.abs(proposal.step).max()
        history.record(objective, point)
        drifting = progress.drifting(max(point.value, lightest_loss))
        suspicious = drifting or history.n_iter > _SUSPICIOUS_ITERATIONS
        if suspicious and is_separated is not None and method.second_order:
            separated, is_separated = is_separated(point), None
        if separated and drifting:
            return finish("separated", point.coef, proposal.decrement)


def _lightest_share(weight: Array | None) -> float:
    """Return the least weight over the mean. Heavy rows settle long before the light ones do."""
    if weight is None:
        return 1.0
    counted = weight[weight > 0]
    return max(counted.min() / counted.mean(), 1e-12)


def _advance(method: Method, point: Point, proposal: Proposal) -> tuple[Point | None, float]:
    if method.searches:
        return search(method.objective, point, proposal)
    new = method.objective.evaluate(point.coef + proposal.step)
    return new if np.isfinite(new.value) else None, 1.0


def _check(method: Method, point: Point, accuracy: Accuracy) -> tuple[float, bool]:
    """Measure the way left with a Newton step; return its decrement and whether it is short."""
    newton = NewtonCG(method.objective, method.settings)
    newton.precision = 1e-3
    proposal = newton.propose(point)
    likelihood = method.objective.likelihood
    change = likelihood.score_change(point.scores, likelihood.scores(point.coef + proposal.step))
    close = proposal.decrement <= accuracy.gap * point.value
    return proposal.decrement, close and change <= accuracy.promised_score / 2
