"""Proximal Newton, for the lasso, the elastic net and bounds.

Each step minimises a quadratic model of the loss plus the exact penalty, which gives exact zeros.
Source: Lee, Sun and Saunders (2014), SIAM J. Optim. 24(3).
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Penalty, Point
from maxlogit.solvers.lasso.gram import GramLasso
from maxlogit.solvers.lasso.orthant import OrthantLasso
from maxlogit.solvers.lasso.secant import SecantLasso
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.metrics.ladder import Ladder
from maxlogit.solvers.metrics.rungs import factorising_cost

_MOST_GRAM_COEFFICIENTS = 4000
# A Hessian that costs more passes than this is not the first thing to try.
_GRAM_BUDGET = 60
# A way that has not finished in this many steps hands over: soon, if to the explicit Hessian.
_PATIENCE, _LONG_PATIENCE = 30, 200


class QuadraticSolver(Protocol):
    doubt: float
    """How many times the fall that its step promises may still be left."""

    def step(self, objective: Objective, point: Point) -> Array: ...

    def observe(self, objective: Objective, step: Step) -> None: ...

    def recover(self) -> bool: ...


Way = Callable[[Objective, Settings], QuadraticSolver]


def carries_hessian(objective: Objective) -> bool:
    """Whether an explicit Hessian is the quickest model of this objective."""
    likelihood, (width, n_scores) = objective.likelihood, objective.shape
    if width * n_scores > _MOST_GRAM_COEFFICIENTS:
        return False
    dense = likelihood.n_stored >= likelihood.n_rows * width / 2
    if (dense and n_scores == 1) or (not likelihood.compiled and width * n_scores < 600):
        return True
    return Ladder(objective, 0, only_full=True).rung.cost <= _GRAM_BUDGET * likelihood.pass_cost


def carries_ridges(objective: Objective) -> bool:
    """Whether it is so along a path of ridges too, where each step needs a factorisation."""
    cost = factorising_cost(objective.shape[0] * objective.shape[1])
    return cost < 6 * objective.likelihood.pass_cost and carries_hessian(objective)


def _elastic_net_ways(objective: Objective) -> list[Way]:
    if carries_hessian(objective):
        return [GramLasso]
    small = objective.shape[0] * objective.shape[1] <= _MOST_GRAM_COEFFICIENTS
    if objective.likelihood.at_hand is not objective.likelihood:
        return [SecantLasso, GramLasso] if small else [SecantLasso]
    return [OrthantLasso, GramLasso if small else SecantLasso]


WAYS: dict[type[Penalty], Callable[[Objective], list[Way]]] = {Penalty: _elastic_net_ways}
"""For each kind of penalty, the ways to take a step: the likely quickest first, the surest last."""


class ProximalNewton(Method):
    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ways = WAYS[type(objective.penalty)](objective)
        self._hand_over()

    def _hand_over(self) -> None:
        self._solver = self._ways.pop(0)(self.objective, self.settings)
        self._steps = 0

    def retargeted(self, objective: Objective) -> Method:
        self.objective, self._steps = objective, 0
        if isinstance(self._solver, GramLasso):
            self._solver.retarget(objective)
        return self

    def propose(self, point: Point) -> Proposal:
        if self._ways and self._steps >= (_PATIENCE if GramLasso in self._ways else _LONG_PATIENCE):
            self._hand_over()
        objective = self.objective
        step = self._solver.step(objective, point)
        shift_to_least_penalty(objective, point.coef, step)
        objective.balance(step)
        decrement = objective.penalty.decrement(point.coef, point.gradient, step)
        return Proposal(step, decrement, self._solver.doubt * decrement)

    def observe(self, step: Step) -> None:
        self._steps += 1
        self._solver.observe(self.objective, step)

    def recover(self) -> bool:
        recovered = self._solver.recover()
        if recovered or not self._ways:
            return recovered
        self._hand_over()
        return True


def shift_to_least_penalty(objective: Objective, coef: Array, step: Array) -> None:
    """Move the step, in place, along the directions that only the penalty can see.

    Those are a column's shift for all classes, and a factor's for all levels against the
    intercept. Any model of the likelihood is slow to find them.
    """
    penalty, n_scores = objective.penalty, objective.shape[1]
    if penalty.lasso is None:
        return
    shiftable = (penalty.lasso[:, 0] > 0) & objective.unconfined
    if n_scores > 1:
        rows = np.flatnonzero(shiftable & (2 * np.count_nonzero(coef + step, axis=1) >= n_scores))
        step[rows] = _shifted(coef[rows], step[rows], penalty.lasso[rows], penalty.ridge[rows])[0]
    for span in objective.likelihood.at_hand.design.partitions() if objective.has_intercept else []:
        lasso, ridge = penalty.lasso[span], penalty.ridge[span]
        if shiftable[span].all() and np.ptp(lasso) == 0 == np.ptp(ridge):
            levels, shift = _shifted(coef[span].T, step[span].T, lasso[0], ridge[0])
            step[span] = levels.T
            step[-1] += shift[:, 0]


def _shifted(coef: Array, step: Array, lasso: Array, ridge: Array) -> tuple[Array, Array]:
    """Lower each row of `step` by the amount that leaves the least penalty; return both.

    That amount is a median: Li and Osher (2009), Commun. Math. Sci. 7(3).
    """
    new, count = coef + step, coef.shape[1]
    balanced = new.mean(axis=1, keepdims=True) + lasso * np.arange(-count, count + 1, 2) / (
        count * ridge
    )
    # With no ridge an even count leaves a choice. Take the nearest end, which is a zero more.
    least = np.take_along_axis(new, np.abs(new).argmin(axis=1, keepdims=True), axis=1)
    shift = np.median(np.hstack([new, np.where(np.isnan(balanced), least, balanced)]), axis=1)[
        :, None
    ]
    return np.where(new == shift, -coef, step - shift), shift
