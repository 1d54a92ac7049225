"""BFGS and its limited-memory form, started from a metric rather than the identity."""

from collections import deque

import numpy as np
from scipy.linalg.blas import daxpy

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.ladder import Ladder
from maxlogit.solvers.method import Method, Proposal, Settings
from maxlogit.solvers.metrics import Diagonal, Metric

# Once some score has moved this far, the curvature that a metric was built on is out of date.
_STALE_SCORE_CHANGE = 0.3
# A decrement that shrinks by less than this per step is worth a new metric.
_SLOW_CONTRACTION = 0.02


class LBFGS(Method):
    """The two-loop recursion of Nocedal (1980), Math. Comp. 35(151).

    The initial matrix is rebuilt when it is out of date and the steps since have cost as much as
    building it; likewise it gives way to a better one. So no mistake more than doubles the time.
    """

    least_steps_per_metric = 4

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed)
        self._metric: Metric | None = None
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=self._memory())
        self._steps_on_metric = self._steps_on_rung = 0
        self._drift = 0.0
        self._decrements = [np.inf, np.inf]
        self._scale = 1.0

    def _memory(self) -> int:
        """Keep as many pairs as cost no more than about half a pass."""
        size = self.objective.shape[0] * self.objective.shape[1]
        return int(np.clip(self.objective.likelihood.pass_cost / (2 * size + 8000), 5, 30))

    def _needs_metric(self) -> bool:
        ladder, pass_cost = self._ladder, self.objective.likelihood.pass_cost
        before, last = self._decrements
        if last < _SLOW_CONTRACTION * before < np.inf or (
            self._steps_on_metric < self.least_steps_per_metric
        ):
            return False
        if self._steps_on_rung > 8 and self._steps_on_rung * pass_cost > 3 * ladder.next_cost:
            ladder.climb()
            self._steps_on_rung = 0
            return True
        # A diagonal is cheap but changes little, so it is renewed ever more rarely.
        wait = self._steps_on_rung / 2 if isinstance(self._metric, Diagonal) else 0
        paid = self._steps_on_metric >= max(ladder.rung.cost / pass_cost, wait)
        return paid and self._drift > _STALE_SCORE_CHANGE

    def propose(self, point: Point) -> Proposal:
        if self._metric is None or self._needs_metric():
            self._metric = self._ladder.build(point)
            self._steps_on_metric, self._drift = 0, 0.0
            if not isinstance(self._metric, Diagonal):
                self._pairs.clear()
                self._scale = 1.0
        step = self.objective.balance(self._direction(self._metric, point.gradient))
        decrement = -float(np.vdot(point.gradient, step))
        self._decrements = [self._decrements[1], decrement]
        near = decrement < 100 * self.settings.tol * point.value
        gap = self._metric.gap(point.gradient, decrement) if near else decrement
        return Proposal(step, decrement, gap)

    def _direction(self, metric: Metric, gradient: Array) -> Array:
        vector = -gradient.ravel()
        shares = []
        for move, turn, bend in reversed(self._pairs):
            shares.append(move @ vector / bend)
            daxpy(turn, vector, a=-shares[-1])
        vector = metric.solve(vector.reshape(gradient.shape)).ravel()
        vector *= self._scale
        for move, turn, bend in self._pairs:
            daxpy(move, vector, a=shares.pop() - turn @ vector / bend)
        return vector.reshape(gradient.shape)

    def observe(self, old: Point, new: Point, score_change: float) -> None:
        self._steps_on_metric += 1
        self._steps_on_rung += 1
        self._drift += score_change
        move, turn = (new.coef - old.coef).ravel(), new.gradient - old.gradient
        bend = float(move @ turn.ravel())
        if bend > 1e-290:
            self._pairs.append((move, turn.ravel(), bend))
            if self._metric is not None and self._rescales():
                self._scale = bend / max(float(np.vdot(turn, self._metric.solve(turn))), 1e-300)

    def _rescales(self) -> bool:
        return self._ladder.rung.kind != "full"

    def recover(self) -> bool:
        if self._steps_on_metric == 0:
            if self._ladder.next_cost == np.inf:
                return False
            self._ladder.climb()
        self._metric, self._scale = None, 1.0
        self._pairs.clear()
        return True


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
