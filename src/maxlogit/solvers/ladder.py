"""Which metric to build: a ladder from cheap to exact, climbed when cheap proves slow."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.likelihood import Curvature
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.sampling import draw_rows
from maxlogit.objective.summed import SummedCurvature
from maxlogit.solvers.metrics import Cholesky, ClassBlocks, Diagonal, Metric, penalised_hessian

MOST_MATRIX_ENTRIES = 64_000_000
"""Half a gigabyte: a full Hessian for 8,000 coefficients."""

# With 8 rows per coefficient, a sampled Hessian's eigenvalues are within a factor 2 of the truth.
_ROWS_PER_COEFFICIENT = 8
# Beyond that, rows are added while they cost less than this share of a pass.
_SAMPLE_BUDGET = 0.35
# A first metric may cost this many passes.
_OPENING_BUDGET = 12
# Below this pivot, single precision's rounding would show in the step.
_SINGLE_PRECISION_PIVOT = 1e-4


@dataclass(frozen=True)
class Rung:
    kind: Literal["diagonal", "blocks", "full"]
    n_rows: int
    cost: float
    """Rough nanoseconds to build."""


def _rungs(objective: Objective, exact: bool) -> list[Rung]:
    likelihood = objective.likelihood
    family, design = likelihood.at_hand.family, likelihood.at_hand.design
    most_entries = min(MOST_MATRIX_ENTRIES, np.inf if exact else likelihood.most_matrix_entries)
    n, (width, n_scores) = likelihood.n_rows, objective.shape

    def rung(kind: Literal["blocks", "full"], growth: float) -> Rung:
        if kind == "full":
            size, copies = width * n_scores, 1
            row_cost = family.hessian_cost(design)
        else:
            size, copies, row_cost = width, n_scores, design.gram_cost()
        affordable = _SAMPLE_BUDGET * likelihood.pass_cost / (row_cost * copies)
        rows = int(growth * max(_ROWS_PER_COEFFICIENT * size, affordable, 1000))
        if 2 * rows > n or not (likelihood.compiled and family.independent_rows):
            rows = n
        return Rung(kind, rows, copies * (rows * row_cost + size**3 / 100 + 12 * size**2 + 1e5))

    rungs = [Rung("diagonal", n, 1.5 * likelihood.pass_cost)]
    if n_scores > 1 and n_scores * width**2 <= 2 * most_entries:
        rungs.append(rung("blocks", 1))
    if (width * n_scores) ** 2 <= most_entries:
        rungs.append(rung("full", 1))
        while rungs[-1].n_rows < n:
            rungs.append(rung("full", 4.0 ** len([r for r in rungs if r.kind == "full"])))
    return rungs


class Ladder:
    """Builds metrics for one objective, at its current rung."""

    def __init__(self, objective: Objective, seed: int, exact: bool = False) -> None:
        self._objective = objective
        self._seed = seed
        self._builds = 0
        self._last: Metric | None = None
        self._dtype: DTypeLike = np.float32 if objective.likelihood.compiled else np.float64
        rungs = _rungs(objective, exact)
        budget = max(_OPENING_BUDGET * objective.likelihood.pass_cost, rungs[0].cost)
        opening = max(
            place
            for place, rung in enumerate(rungs)
            if rung.cost <= budget and (place == 0 or rungs[place - 1].kind != rung.kind)
        )
        self._rungs = rungs[-1:] if exact else rungs[opening:]
        if exact:
            self._dtype = np.float64

    @property
    def rung(self) -> Rung:
        return self._rungs[0]

    @property
    def next_cost(self) -> float:
        return self._rungs[1].cost if len(self._rungs) > 1 else np.inf

    def climb(self) -> None:
        del self._rungs[0]

    def build(self, point: Point, curvature: Curvature | None = None) -> Metric:
        objective = self._objective
        curvature = curvature or objective.likelihood.curvature(point.scores)
        self._builds += 1
        if isinstance(curvature, SummedCurvature):  # Each block draws its own rows.
            curvature = curvature.thinned(
                self.rung.n_rows, self._probe(), self._seed + self._builds
            )
        metric: Metric
        if self.rung.kind == "diagonal":
            metric = Diagonal(objective, point, curvature)
        elif self.rung.kind == "full":
            metric = self._factorise(point, curvature, self._importance(curvature), None)
        else:
            importance = self._importance(curvature)
            blocks = pool.map_items(
                lambda k: self._factorise(point, curvature, importance, k),
                range(objective.shape[1]),
            )
            metric = ClassBlocks(objective, blocks)
        self._last = metric
        return metric

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._builds, stream])

    def _probe(self) -> Array | None:
        return None if self._last is None else self._last.draw(self._rng(0))

    def _importance(self, curvature: Curvature) -> Array | None:
        exact = self.rung.n_rows == self._objective.likelihood.n_rows
        if exact or isinstance(curvature, SummedCurvature):
            return None
        return curvature.importance(self._probe())

    def _factorise(
        self, point: Point, curvature: Curvature, importance: Array | None, only: int | None
    ) -> Cholesky:
        objective = self._objective
        classes = slice(None) if only is None else slice(only, only + 1)
        sample = None
        if importance is not None:
            mass = importance[:, classes]
            mass = np.ascontiguousarray(mass[:, 0]) if mass.shape[1] == 1 else mass.sum(axis=1)
            sample = draw_rows(mass, self.rung.n_rows, self._rng(1 + (only or 0)), compiled=True)
        if not objective.has_intercept:
            centre = np.zeros(objective.shape[0] - 1)
        else:
            centre = curvature.centre(sample)
        dtype = self._dtype
        while True:
            matrix = curvature.hessian(centre, sample, only, dtype)
            if only is None:
                penalised_hessian(objective, matrix)
            else:
                matrix.ravel()[:: len(matrix) + 1] += objective.penalty.ridge[:, 0]
            in_range = dtype is np.float64 or _fits_single_precision(matrix)
            metric = Cholesky(matrix, centre, objective.movable[:, classes], point, classes)
            if dtype is np.float64 or (in_range and metric.least_pivot > _SINGLE_PRECISION_PIVOT):
                return metric
            dtype = np.float64
            if only is None:  # The classes' blocks are built at once, and must not race.
                self._dtype = dtype


def _fits_single_precision(matrix: Array) -> bool:
    diagonal = matrix.diagonal()
    return bool(((diagonal > 1e-25) & (diagonal < 1e35)).all())
