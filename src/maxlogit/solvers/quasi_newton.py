"""BFGS and its limited-memory form, started from a metric rather than the identity."""

import numpy as np

from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.metrics.kinds import Metric
from maxlogit.solvers.metrics.ladder import Ladder
from maxlogit.solvers.secants import Secants


class LBFGS(Method):
    """BFGS over the last few steps."""

    least_steps_per_metric = 4

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed, tol=settings.tol)
        self._metric: Metric | None = None
        self._secants = Secants(self._memory())

    def _memory(self) -> int:
        """Keep as many pairs as cost no more than about half a pass."""
        size = self.objective.shape[0] * self.objective.shape[1]
        return max(5, min(30, int(self.objective.likelihood.pass_cost / (3 * size + 8000))))

    def propose(self, point: Point) -> Proposal:
        if self._metric is None or self._ladder.is_due(point.value, self.least_steps_per_metric):
            self._metric = self._ladder.build(point)
            if self._ladder.rung.kind != "diagonal":
                self._secants.clear()
        step = self._secants.direction(self._metric.solve, point.gradient, rescale=True)
        step = self.objective.balance(step)
        decrement = -float(np.vdot(point.gradient, step))
        near = decrement < 100 * self.settings.tol * point.value
        gap = self._metric.gap(point.gradient, decrement) if near else decrement
        return Proposal(step, decrement, gap)

    def observe(self, step: Step) -> None:
        self._ladder.observe(step)
        self._secants.add(*step.secant)

    def recover(self) -> bool:
        self._metric = None
        self._secants.clear()
        return self._ladder.retry()


class BFGS(LBFGS):
    """BFGS proper: the same recursion over every pair since the initial matrix was built.

    The pairs stand for the dense matrix exactly, up to a gigabyte of them.
    """

    least_steps_per_metric = 12

    def _memory(self) -> int:
        return max(5, 2**26 // (self.objective.shape[0] * self.objective.shape[1]))


class RefreshedNewton(LBFGS):
    """Newton's method while Hessians are cheap, with BFGS updates between them when not."""

    least_steps_per_metric = 1
