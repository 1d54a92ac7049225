"""Which metric to build, and when: a ladder from cheap to exact, climbed when cheap proves slow."""

import math

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import DEFAULT_TOL, Step
from maxlogit.solvers.metrics.builder import Builder
from maxlogit.solvers.metrics.kinds import (
    Metric,
)
from maxlogit.solvers.metrics.rungs import (
    MOST_MATRIX_ENTRIES,
    Rung,
    factorising_cost,
    list_rungs,
    opening_rung,
)
from maxlogit.solvers.stopping import Accuracy

# Once some score has moved this far, the curvature that a metric was built on is out of date.
_STALE_SCORE_CHANGE = 0.3
# Python's rough nanoseconds for a step.
_STEP_OVERHEAD = 2e5
# However dear the next rung is, it is better than running out of iterations.
_MOST_STEPS_ON_RUNG = 600


class Ladder:
    """Schedules the metrics for one objective.

    One is rebuilt when it is out of date and the steps since have cost as much as building it,
    and gives way to a better one on the same terms. So no mistake much more than doubles the time.
    """

    def __init__(
        self,
        objective: Objective,
        seed: int,
        exact: bool = False,
        only_full: bool = False,
        tol: float = DEFAULT_TOL,
    ) -> None:
        self._objective = objective
        # The fit will end with a decrement near this share of the objective.
        loose = tol > 100 * DEFAULT_TOL or Accuracy.of(objective, tol).wanted_score == math.inf
        self._final = tol / 10 if loose else tol / 1e5
        self._is_dense = isinstance(objective.likelihood.at_hand.design, Dense)
        self._steps_on_metric = self._steps_on_rung = 0
        self._drift, self._last_change, self._overshot = 0.0, 0.0, False
        self._decrements: list[tuple[int, float]] = []
        single = objective.likelihood.compiled and not exact
        self._builder = Builder(objective, seed, np.float32 if single else np.float64)
        most = np.inf if exact or only_full else objective.likelihood.most_matrix_entries
        rungs = list_rungs(objective, min(most, MOST_MATRIX_ENTRIES))
        # A caller that solves with the bare matrix spends about a factorisation on every step.
        self._solving_cost = factorising_cost(math.prod(objective.shape)) if only_full else 0.0
        if exact or only_full:
            self._rungs = [rung for rung in rungs[-1 if exact else 0 :] if rung.kind == "full"]
        else:
            self._rungs = rungs[opening_rung(rungs, objective.likelihood.pass_cost) :]

    @property
    def rung(self) -> Rung:
        return self._rungs[0]

    @property
    def rounding(self) -> float:
        """A bound on a Hessian's rounding error, relative to its diagonal."""
        return 1e-6 if self._builder.dtype is np.float32 else 1e-14

    def retarget(self, objective: Objective) -> None:
        """Go on with another penalty on the same likelihood."""
        self._objective, self._steps_on_rung, self._decrements = objective, 0, []
        self._builder.objective = objective

    def observe(self, step: Step, passes: int = 0) -> None:
        """`passes` counts those that the method made itself to find the step."""
        passes += 2 if step.overshot else 1
        self._steps_on_metric += passes
        self._steps_on_rung += passes
        self._drift += step.score_change
        self._last_change = step.score_change
        self._overshot = step.overshot
        self._builder.lumpy |= step.overshot or self._steps_on_rung > 12
        self._decrements = [*self._decrements[-3:], (passes, step.decrement)]

    def is_due(self, value: float, least_steps: int = 1) -> bool:
        """Whether to build anew before the next step. It climbs first, if that is due too."""
        pass_cost = self._objective.likelihood.pass_cost + self._solving_cost
        if self._steps_on_metric < least_steps and not self._overshot:
            return False
        ahead = self._steps_ahead(value) * pass_cost
        spent = self._steps_on_rung * (pass_cost + _STEP_OVERHEAD)
        if self._steps_on_rung > _MOST_STEPS_ON_RUNG and ahead > spent and self._climb():
            return True
        if self._steps_on_rung > 8 and min(spent / 2, ahead) > self._next_cost() and self._climb():
            return True
        # A diagonal that is slow on dense columns will stay slow: they are correlated.
        slow = self._steps_on_rung > 3 and math.inf > ahead > max(25 * pass_cost, self._next_cost())
        if slow and self.rung.kind == "diagonal" and self._is_dense and self._climb():
            return True
        # A diagonal is cheap but changes little, so it is renewed ever more rarely.
        wait = {"diagonal": 0.5, "factors": 0.7}.get(self.rung.kind, 0) * self._steps_on_rung
        wait = max(wait, 8) if self.rung.kind == "factors" else wait
        # The Hessian itself repays a rebuild sooner than an estimate of it does.
        exact = self.rung.kind == "full" and self.rung.n_rows == self._objective.likelihood.n_rows
        share = 0.5 if exact and not (self._solving_cost or self._builder.lumpy) else 0.8
        paid = self._steps_on_metric >= max(share * self.rung.cost / pass_cost, wait)
        stale = self._overshot or self._drift > _STALE_SCORE_CHANGE
        return paid and stale and ahead > 2 * self.rung.cost + pass_cost

    def _steps_ahead(self, value: float) -> float:
        """Estimate the passes still to go at the recent rate."""
        recent = self._decrements[-max(2, self._steps_on_metric) :]
        if len(recent) < 2 or not 0 < recent[-1][1] < recent[0][1]:
            return math.inf
        rate = math.log(recent[0][1] / recent[-1][1]) / sum(passes for passes, _ in recent[:-1])
        if recent[-1][1] < self._final * value and self._last_change > 0.01:
            return math.inf  # Rows too faint to show in the objective are still on their way.
        return math.log(max(recent[-1][1] / (self._final * value + 1e-300), 1.0)) / rate - 1

    def _next_cost(self) -> float:
        if len(self._rungs) > 1:
            return self._rungs[1].cost
        return 2 * self.rung.cost if self._may_gain_precision() else math.inf

    def _may_gain_precision(self) -> bool:
        return self._builder.dtype is np.float32 and self.rung.kind in ("blocks", "full")

    def _climb(self) -> bool:
        if self._next_cost() == math.inf:
            return False
        if len(self._rungs) == 1 or self.rung.kind == "full":
            self._builder.dtype = np.float64
        self._rungs = self._rungs[1:] or self._rungs
        self._steps_on_rung = 0
        return True

    def retry(self) -> bool:
        """After a useless step, say whether a new metric would differ; climb if only that helps."""
        return self._steps_on_metric > 0 or self._climb()

    def _begin(self, point: Point, curvature: Curvature | None) -> Curvature:
        likelihood = self._objective.likelihood
        if self._overshot:
            curvature = likelihood.curvature(likelihood.guarded(point.scores))
        # A cautious metric is out of date as soon as it has done its work.
        self._steps_on_metric, self._drift = 0, 2 * _STALE_SCORE_CHANGE * self._overshot
        self._overshot = False
        return curvature or likelihood.curvature(point.scores)

    def build(self, point: Point, curvature: Curvature | None = None) -> Metric:
        return self._builder.metric(self.rung, point, self._begin(point, curvature))

    def hessian(self, point: Point) -> tuple[Array, Array]:
        return self._builder.hessian(self.rung, point, self._begin(point, None))
