"""Which metric to build, and when: a ladder from cheap to exact, climbed when cheap proves slow."""

import math

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.kernels import pool
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.sampling import draw_rows
from maxlogit.objective.summed import SummedCurvature
from maxlogit.solvers.factors import Factors
from maxlogit.solvers.method import DEFAULT_TOL, Step
from maxlogit.solvers.metrics import (
    Cholesky,
    ClassBlocks,
    Diagonal,
    Metric,
    stiffen_common_shift,
)
from maxlogit.solvers.rungs import (
    MOST_MATRIX_ENTRIES,
    Rung,
    factorising_cost,
    list_rungs,
    opening_rung,
)
from maxlogit.solvers.stopping import Accuracy

# Below this pivot, single precision's rounding would show in the step.
_SINGLE_PRECISION_PIVOT = 1e-4
# Once some score has moved this far, the curvature that a metric was built on is out of date.
_STALE_SCORE_CHANGE = 0.3
_STEP_OVERHEAD = 2e5
# However dear the next rung is, it is better than running out of iterations.
_MOST_STEPS_ON_RUNG = 600


class Ladder:
    """Builds metrics for one objective.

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
        self._seed = seed
        # The fit will end with a decrement near this share of the objective.
        loose = tol > 100 * DEFAULT_TOL or Accuracy.of(objective, tol).wanted_score == math.inf
        self._final = tol / 10 if loose else tol / 1e5
        self._lumpy = False
        self._is_dense = isinstance(objective.likelihood.at_hand.design, Dense)
        self._builds = self._steps_on_metric = self._steps_on_rung = 0
        self._drift, self._last_change, self._overshot = 0.0, 0.0, False
        self._decrements: list[tuple[int, float]] = []
        self._last: Metric | None = None
        self._centre: Array | None = None
        self._diagonal: tuple[Array, Array] | None = None
        single = objective.likelihood.compiled and not exact
        self._dtype: DTypeLike = np.float32 if single else np.float64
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
        return 1e-6 if self._dtype is np.float32 else 1e-14

    def retarget(self, objective: Objective) -> None:
        """Go on with another penalty on the same likelihood."""
        self._objective, self._steps_on_rung, self._decrements = objective, 0, []

    def observe(self, step: Step, passes: int = 0) -> None:
        """`passes` counts those that the method made itself to find the step."""
        passes += 2 if step.overshot else 1
        self._steps_on_metric += passes
        self._steps_on_rung += passes
        self._drift += step.score_change
        self._last_change = step.score_change
        self._overshot = step.overshot
        self._lumpy |= step.overshot or self._steps_on_rung > 12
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
        paid = self._steps_on_metric >= max(0.8 * self.rung.cost / pass_cost, wait)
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
        return self._dtype is np.float32 and self.rung.kind in ("blocks", "full")

    def _climb(self) -> bool:
        if self._next_cost() == math.inf:
            return False
        if len(self._rungs) == 1 or self.rung.kind == "full":
            self._dtype = np.float64
        self._rungs = self._rungs[1:] or self._rungs
        self._steps_on_rung = 0
        return True

    def retry(self) -> bool:
        """After a useless step, say whether a new metric would differ; climb if only that helps."""
        return self._steps_on_metric > 0 or self._climb()

    def _begin(self, point: Point, curvature: Curvature | None) -> Curvature:
        self._builds += 1
        likelihood = self._objective.likelihood
        if self._overshot:
            curvature = likelihood.curvature(likelihood.guarded(point.scores))
        # A cautious metric is out of date as soon as it has done its work.
        self._steps_on_metric, self._drift = 0, 2 * _STALE_SCORE_CHANGE * self._overshot
        self._overshot = False
        curvature = curvature or likelihood.curvature(point.scores)
        if isinstance(curvature, SummedCurvature):  # Each block draws its own rows.
            return curvature.thinned(self.rung.n_rows, self._probe(), self._seed + self._builds)
        return curvature

    def build(self, point: Point, curvature: Curvature | None = None) -> Metric:
        objective, curvature = self._objective, self._begin(point, curvature)
        metric: Metric
        if self.rung.kind == "diagonal":
            metric = Diagonal(objective, point, curvature)
        elif self.rung.kind == "factors":
            mass, rng = curvature.diagonal.sum(axis=1), self._rng(1)
            sample = draw_rows(mass, self.rung.n_rows, rng, compiled=True)
            metric = Factors(objective, point, curvature, sample, rng)
        elif self.rung.kind == "full":
            metric = self._factorise(point, curvature, self._importance(curvature), None)
        else:
            metric = ClassBlocks(objective, self._class_blocks(point, curvature))
        self._last = metric
        return metric

    def _class_blocks(self, point: Point, curvature: Curvature) -> list[Cholesky]:
        classes = range(self._objective.shape[1])
        if not self.rung.at_once:
            importance = self._importance(curvature)
            return pool.map_items(
                lambda k: self._factorise(point, curvature, importance, k), classes
            )
        centre = self._sample(curvature, None, None)[1]
        for dtype in (self._dtype, np.float64):
            matrices = curvature.class_hessians(centre, dtype)
            blocks = [self._cholesky(point, matrices[k], centre, k, dtype) for k in classes]
            if None not in blocks:
                break
            self._dtype = np.float64
        return [block for block in blocks if block]

    def hessian(self, point: Point) -> tuple[Array, Array]:
        """Return the loss's full Hessian at this rung's accuracy, and the centre of its columns."""
        curvature = self._begin(point, None)
        sample, centre = self._sample(curvature, self._importance(curvature), None)
        matrix = curvature.hessian(centre, sample, None, self._dtype)
        if self._dtype is np.float32 and not _fits_single_precision(matrix):
            self._dtype = np.float64
            matrix = curvature.hessian(centre, sample)
        self._diagonal = matrix.diagonal().reshape(point.coef.shape, order="F").copy(), centre
        return stiffen_common_shift(self._objective, matrix), centre

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._builds, stream])

    def _probe(self) -> Array | None:
        """Return random coefficients that are large where the last matrix had little curvature.

        Finding the rows that they reach costs a pass, so wait for a sign that some rows matter.
        """
        if not self._lumpy:
            return None
        if self._diagonal is None:
            return None if self._last is None else self._last.draw(self._rng(0))
        diagonal, centre = self._diagonal
        probe = self._rng(0).standard_normal(diagonal.shape) / np.sqrt(np.maximum(diagonal, 1e-30))
        probe[-1] -= centre @ probe[:-1]
        return probe

    def _importance(self, curvature: Curvature) -> Array | None:
        exact = self.rung.n_rows == self._objective.likelihood.n_rows
        if exact or isinstance(curvature, SummedCurvature):
            return None
        return curvature.importance(self._probe())

    def _sample(
        self, curvature: Curvature, importance: Array | None, only: int | None
    ) -> tuple[tuple[Array, Array] | None, Array]:
        """Return rows with their weights, or None for all, and a centre for the columns."""
        sample = None
        if importance is not None:
            if only is None and importance.shape[1] > 1:
                mass = importance @ np.ones(importance.shape[1])
            else:
                mass = np.ascontiguousarray(importance[:, only or 0])
            sample = draw_rows(mass, self.rung.n_rows, self._rng(1 + (only or 0)), compiled=True)
        if self._objective.has_intercept:
            # Sparse columns are summed about zero anyway, so the last centre will do for them.
            stays = sample is None and isinstance(self._objective.likelihood.at_hand.design, Sparse)
            if self._centre is None or not stays:
                self._centre = centre = curvature.centre(sample)
                return sample, centre
            return sample, self._centre
        return sample, np.zeros(self._objective.shape[0] - 1)

    def _factorise(
        self, point: Point, curvature: Curvature, importance: Array | None, only: int | None
    ) -> Cholesky:
        sample, centre = self._sample(curvature, importance, only)
        dtype = self._dtype
        while True:
            matrix = curvature.hessian(centre, sample, only, dtype)
            if metric := self._cholesky(point, matrix, centre, only, dtype):
                return metric
            dtype = np.float64
            if only is None:  # The classes' blocks are built at once, and must not race.
                self._dtype = dtype

    def _cholesky(
        self, point: Point, matrix: Array, centre: Array, only: int | None, dtype: DTypeLike
    ) -> Cholesky | None:
        """Add the ridge and factorise; None if single precision was not enough."""
        objective = self._objective
        classes = slice(None) if only is None else slice(only, only + 1)
        if only is None:
            stiffen_common_shift(objective, matrix)
        ridge = objective.penalty.ridge.T.repeat(len(matrix) // objective.shape[0], axis=0)
        matrix.ravel()[:: len(matrix) + 1] += ridge.ravel()
        in_range = dtype is np.float64 or _fits_single_precision(matrix)
        metric = Cholesky(matrix, centre, objective.movable[:, classes], point, classes)
        precise = dtype is np.float64 or metric.least_pivot > _SINGLE_PRECISION_PIVOT
        return metric if in_range and precise else None


def _fits_single_precision(matrix: Array) -> bool:
    diagonal = matrix.diagonal()
    return bool(((diagonal > 1e-25) & (diagonal < 1e35)).all())
