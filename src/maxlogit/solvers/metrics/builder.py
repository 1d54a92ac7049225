"""How a rung's metric is built: from which rows, and in which precision."""

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.design.sparse import Sparse
from maxlogit.kernels import pool
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.sampling import draw_rows
from maxlogit.objective.summed import SummedCurvature
from maxlogit.solvers.metrics.factors import Factors
from maxlogit.solvers.metrics.kinds import (
    Cholesky,
    ClassBlocks,
    Diagonal,
    Metric,
    stiffen_common_shift,
)
from maxlogit.solvers.metrics.rungs import (
    Rung,
)

# Below this pivot, single precision's rounding would show in the step.
_SINGLE_PRECISION_PIVOT = 1e-4


class Builder:
    def __init__(self, objective: Objective, seed: int, dtype: DTypeLike) -> None:
        self.objective, self._seed, self.dtype = objective, seed, dtype
        self.lumpy = False
        """Whether there are signs that a few rows matter far more than the rest."""
        self._builds = 0
        self._last: Metric | None = None
        self._centre: Array | None = None
        self._diagonal: tuple[Array, Array] | None = None

    def _begin(self, rung: Rung, curvature: Curvature) -> Curvature:
        self._rung, self._builds = rung, self._builds + 1
        if isinstance(curvature, SummedCurvature):  # Each block draws its own rows.
            return curvature.thinned(rung.n_rows, self._probe(), self._seed + self._builds)
        return curvature

    def metric(self, rung: Rung, point: Point, curvature: Curvature) -> Metric:
        objective, curvature = self.objective, self._begin(rung, curvature)
        metric: Metric
        if self._rung.kind == "diagonal":
            metric = Diagonal(objective, point, curvature)
        elif self._rung.kind == "factors":
            mass, rng = curvature.diagonal.sum(axis=1), self._rng(1)
            sample = draw_rows(mass, self._rung.n_rows, rng, compiled=True)
            metric = Factors(objective, point, curvature, sample, rng)
        elif self._rung.kind == "full":
            metric = self._factorise(point, curvature, self._importance(curvature), None)
        else:
            metric = ClassBlocks(objective, self._class_blocks(point, curvature))
        self._last = metric
        return metric

    def _class_blocks(self, point: Point, curvature: Curvature) -> list[Cholesky]:
        classes = range(self.objective.shape[1])
        if not self._rung.at_once:
            importance = self._importance(curvature)
            return pool.map_items(
                lambda k: self._factorise(point, curvature, importance, k), classes
            )
        centre = self._sample(curvature, None, None)[1]
        for dtype in (self.dtype, np.float64):
            matrices = curvature.class_hessians(centre, dtype)
            blocks = [self._cholesky(point, matrices[k], centre, k, dtype) for k in classes]
            if None not in blocks:
                break
            self.dtype = np.float64
        return [block for block in blocks if block]

    def hessian(self, rung: Rung, point: Point, curvature: Curvature) -> tuple[Array, Array]:
        """Return the loss's full Hessian at this rung's accuracy, and the centre of its columns."""
        curvature = self._begin(rung, curvature)
        sample, centre = self._sample(curvature, self._importance(curvature), None)
        matrix = curvature.hessian(centre, sample, None, self.dtype)
        if self.dtype is np.float32 and not _fits_single_precision(matrix):
            self.dtype = np.float64
            matrix = curvature.hessian(centre, sample)
        self._diagonal = matrix.diagonal().reshape(point.coef.shape, order="F").copy(), centre
        return stiffen_common_shift(self.objective, matrix), centre

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self._builds, stream])

    def _probe(self) -> Array | None:
        """Return random coefficients that are large where the last matrix had little curvature.

        Finding the rows that they reach costs a pass, so wait for a sign that some rows matter.
        """
        if not self.lumpy:
            return None
        if self._diagonal is None:
            return None if self._last is None else self._last.draw(self._rng(0))
        diagonal, centre = self._diagonal
        probe = self._rng(0).standard_normal(diagonal.shape) / np.sqrt(np.maximum(diagonal, 1e-30))
        probe[-1] -= centre @ probe[:-1]
        return probe

    def _importance(self, curvature: Curvature) -> Array | None:
        exact = self._rung.n_rows == self.objective.likelihood.n_rows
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
            sample = draw_rows(mass, self._rung.n_rows, self._rng(1 + (only or 0)), compiled=True)
        if self.objective.has_intercept:
            # Sparse columns are summed about zero anyway, so the last centre will do for them.
            stays = sample is None and isinstance(self.objective.likelihood.at_hand.design, Sparse)
            if self._centre is None or not stays:
                self._centre = centre = curvature.centre(sample)
                return sample, centre
            return sample, self._centre
        return sample, np.zeros(self.objective.shape[0] - 1)

    def _factorise(
        self, point: Point, curvature: Curvature, importance: Array | None, only: int | None
    ) -> Cholesky:
        sample, centre = self._sample(curvature, importance, only)
        dtype = self.dtype
        while True:
            matrix = curvature.hessian(centre, sample, only, dtype)
            if metric := self._cholesky(point, matrix, centre, only, dtype):
                return metric
            dtype = np.float64
            if only is None:  # The classes' blocks are built at once, and must not race.
                self.dtype = dtype

    def _cholesky(
        self, point: Point, matrix: Array, centre: Array, only: int | None, dtype: DTypeLike
    ) -> Cholesky | None:
        """Add the ridge and factorise; None if single precision was not enough."""
        objective = self.objective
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
