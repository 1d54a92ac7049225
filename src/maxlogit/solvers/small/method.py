"""The method: each proposal is a whole walk, which the objective itself then checks."""

from collections.abc import Callable

import numpy as np

from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.lasso.proximal import shift_to_least_penalty
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.small.plan import Plan
from maxlogit.solvers.small.steppers import UnreliableError
from maxlogit.solvers.small.walk import Walk
from maxlogit.solvers.stopping import Accuracy

_MOST_WALKS = 6


class SmallNewton(Method):
    """Whenever its steps cannot be trusted, it turns to double precision, and then to `general`."""

    def __init__(
        self,
        objective: Objective,
        settings: Settings,
        accuracy: Accuracy,
        plan: Plan,
        general: Callable[[Objective], Method],
    ) -> None:
        super().__init__(objective, settings)
        self._plan, self._make_general = plan, general
        self._general: Method | None = None
        self._wanted = min(accuracy.wanted_score, 100 * accuracy.gap, 1e-2)
        # The last walk's end is not evaluated, so that walk must be short.
        self._longest_last = max(30 * self._wanted, min(3000 * self._wanted, 3e-6))
        self._walk = Walk(objective, plan, np.float32 if plan.single else np.float64)
        self._walks = 0

    def retargeted(self, objective: Objective) -> Method:
        if self._general is not None:
            return self._general.retargeted(objective)
        self.objective, self._walks = objective, 0
        self._walk.retarget(objective)
        return self

    def propose(self, point: Point) -> Proposal:
        self._walks += 1
        if self._walks > _MOST_WALKS and self._general is None:
            self.recover()
        while self._general is None:
            try:
                return self._proposal(point)
            except UnreliableError:
                self.recover()
        return self._general.propose(point)

    def _proposal(self, point: Point) -> Proposal:
        objective = self.objective
        trip = self._walk.run(point, self._wanted / 2, self._longest_last / 3)
        shift_to_least_penalty(objective, point.coef, trip.step)
        step = objective.balance(trip.step)
        # A walk may promise more than the whole objective, and the line search would cut that.
        decrement = min(objective.penalty.decrement(point.coef, point.gradient, step), point.value)
        error = trip.left if trip.length < self._longest_last else np.inf
        return Proposal(step, decrement, abs(decrement), error)

    def observe(self, step: Step) -> None:
        if self._general is not None:
            self._general.observe(step)

    def recover(self) -> bool:
        if self._general is not None:
            return self._general.recover()
        if self._walk.dtype is np.float32:
            self._walk, self._walks = Walk(self.objective, self._plan, np.float64), 0
        else:
            self._general = self._make_general(self.objective)
        return True
