"""Stand-ins for the inverse Hessian, which turn a gradient into a step.

All work on centred columns. That frees the slopes from the intercept without filling in a sparse
matrix, and makes every solver blind to units and offsets.
"""

from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from maxlogit.arrays import Array, column_sums
from maxlogit.kernels import pool
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.penalised import Objective, Point

_TINY = 1e-290
_SECOND_LONG_FACTORISATION = 2500
# Blocks up to this width are solved all at once, as a call for each would cost more.
_NARROW_BLOCK = 100
_DAMPINGS = [10.0**power for power in range(-15, 4, 2)]
# Where no ridge bounds the curvature from below, trust it down to this share of the diagonal.
_LEAST_CURVATURE = 1e-6


class Metric(Protocol):
    def solve(self, gradient: Array) -> Array:
        """Return about H^-1 gradient."""

    def gap(self, gradient: Array, decrement: float) -> float:
        """Bound how far the objective can still fall; `decrement` is -gradient . step."""

    def draw(self, rng: np.random.Generator) -> Array:
        """Return random coefficients with covariance about H^-1."""


def curvature_floor(centred_gradient: Array, value: float) -> Array:
    """Return the least believable curvature: with less, a step would promise a negative loss."""
    return np.maximum(centred_gradient**2 / (2 * max(value, _TINY)), _TINY)


class Diagonal:
    """The exact diagonal of the centred Hessian. It costs one pass, at any size."""

    def __init__(self, objective: Objective, point: Point, curvature: Curvature) -> None:
        self._objective = objective
        self._total, self._mean, squares = curvature.moments()
        if not objective.has_intercept:
            squares += self._total * self._mean**2
            self._mean = np.zeros_like(self._mean)
        ridge = objective.penalty.ridge[:-1]
        squares += ridge
        if objective.penalty.unpenalised[:-1].any() or not objective.penalty.smooth:
            pull = self._centred(objective.penalty.steepest(point.coef, point.gradient))
            squares = np.maximum(squares, curvature_floor(pull, point.value))
        self._total = np.maximum(self._total, curvature_floor(point.gradient[-1], point.value))
        self.squares = squares
        self._inverse = 1 / squares
        if objective.free is not None:
            self._inverse *= objective.free[:-1]
        self._partitions = [
            span
            for span in objective.likelihood.at_hand.design.partitions()
            if objective.has_intercept
            and objective.penalty.smooth
            and objective.movable[span].all()
            and np.ptp(ridge[span]) == 0 < ridge[span.start]
        ]

    def _centred(self, gradient: Array) -> Array:
        centred = self._mean * -gradient[-1]
        return np.add(centred, gradient[:-1], out=centred)

    def solve(self, gradient: Array, loose: Array | None = None) -> Array:
        """`loose` marks the coefficients that may move, if not all that are free."""
        # Raising all levels of a factor and lowering the intercept changes no score. The ridge
        # settles that direction at levels summing to zero, so steps are kept out of it.
        if self._partitions:
            gradient = gradient.copy()
        for span in self._partitions:
            levels = gradient[span]
            levels -= (column_sums(levels) - gradient[-1]) / len(levels)
        step = np.empty_like(gradient)
        slopes = self._solve_slopes(self._centred(gradient), step[:-1])
        if loose is not None:
            slopes *= loose[:-1]
        step[-1] = gradient[-1] / self._total
        if self._objective.has_intercept:
            step[-1] -= np.einsum("jk,jk->k", self._mean, slopes)
        for span in self._partitions:
            shift = column_sums(step[span]) / len(step[span])
            step[span] -= shift
            step[-1] += shift
        return self._objective.balance(step)

    def _solve_slopes(self, centred: Array, out: Array) -> Array:
        return np.multiply(centred, self._inverse, out=out)

    def recentred(self, step: Array, cut: Array) -> Array:
        """Return `cut`, a shortened `step`, with intercepts that make up for what was cut."""
        if self._objective.has_intercept:
            cut[-1] += np.einsum("jk,jk->k", self._mean, (step - cut)[:-1])
        return self._objective.masked(cut)

    def gap(self, gradient: Array, decrement: float) -> float:
        """A diagonal says nothing of nearly dependent columns, so rely on the ridge alone."""
        least = np.maximum(self._objective.penalty.ridge[:-1], _LEAST_CURVATURE * self.squares)
        centred = self._centred(gradient) * (self._inverse > 0)
        bound = np.vdot(centred, centred / least) + np.sum(gradient[-1] ** 2 / self._total)
        return float(max(bound, decrement) / 2)

    def draw(self, rng: np.random.Generator) -> Array:
        shape = self._objective.shape
        return self.solve(
            rng.standard_normal(shape) * np.sqrt(np.vstack([self.squares, self._total]))
        )


def inverse_root(matrix: Array) -> Array:
    """Return R with R R' the pseudo-inverse of a semidefinite matrix."""
    scale = np.maximum(matrix.diagonal(), _TINY) ** -0.5
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    kept = values > 1e-10
    return scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])


class Cholesky:
    """A factorised Hessian of the columns [X - centre, 1], for some classes together."""

    def __init__(
        self, matrix: Array, centre: Array, free: Array, point: Point, classes: slice = slice(None)
    ) -> None:
        """`matrix` includes the ridge, and is overwritten."""
        self._centre = centre
        self._shape = free.shape
        self._kept = None if free.all() else np.flatnonzero(free.ravel("F"))
        if self._kept is not None:
            matrix = matrix[np.ix_(self._kept, self._kept)]
        floor = curvature_floor(self._flat(point.gradient[:, classes]), point.value)
        self._scale = np.maximum(matrix.diagonal(), floor) ** -0.5
        matrix *= self._scale
        matrix *= self._scale[:, None]
        self._factor = _factorise(matrix)

    @property
    def least_pivot(self) -> float:
        """The least share of a column's curvature that the columns before it leave unexplained."""
        return float(self._factor.diagonal().min(initial=1.0) ** 2)

    def _flat(self, gradient: Array) -> Array:
        centred = gradient.copy()
        centred[:-1] -= self._centre[:, None] * gradient[-1]
        flat = centred.ravel("F")
        return flat if self._kept is None else flat[self._kept]

    def _step(self, whitened: Array) -> Array:
        flat = self._triangular_solve(whitened, trans=0) * self._scale
        if self._kept is not None:
            flat, kept = np.zeros(self._shape[0] * self._shape[1]), flat
            flat[self._kept] = kept
        step = np.ascontiguousarray(flat.reshape(self._shape, order="F"))
        step[-1] -= self._centre @ step[:-1]
        return step

    def _triangular_solve(self, values: Array, trans: int) -> Array:
        return lapack.dtrtrs(self._factor, values, trans=trans)[0] if len(values) else values

    def solve(self, gradient: Array) -> Array:
        return self._step(self._triangular_solve(self._flat(gradient) * self._scale, trans=1))

    def root(self) -> Array:
        """Return R with R R' the inverse, in uncentred columns. For one class only."""
        root, kept = (
            np.zeros((self._shape[0],) * 2),
            slice(None) if self._kept is None else self._kept,
        )
        if size := len(self._scale):
            root[kept, :size] = lapack.dtrtri(self._factor)[0] * self._scale[:, None]
        root[-1] -= self._centre @ root[:-1]
        return root

    def gap(self, gradient: Array, decrement: float) -> float:
        """Allow tenfold for a matrix that is sampled or out of date."""
        return 5 * decrement

    def draw(self, rng: np.random.Generator) -> Array:
        return self._step(rng.standard_normal(len(self._scale)))


class ClassBlocks:
    """One factorised block per class, leaving out what couples the classes."""

    def __init__(self, objective: Objective, blocks: list[Cholesky]) -> None:
        self._objective = objective
        self._blocks = blocks
        narrow = objective.shape[0] <= _NARROW_BLOCK
        self._roots = np.array([block.root() for block in blocks]) if narrow else None

    def solve(self, gradient: Array) -> Array:
        if self._roots is not None:
            return self._objective.balance(solve_by_roots(self._roots, gradient.T).T.copy())
        steps = [block.solve(gradient[:, k : k + 1]) for k, block in enumerate(self._blocks)]
        return self._objective.balance(np.hstack(steps))

    def gap(self, gradient: Array, decrement: float) -> float:
        return 5 * decrement

    def draw(self, rng: np.random.Generator) -> Array:
        return np.hstack([block.draw(rng) for block in self._blocks])


def solve_by_roots(roots: Array, vectors: Array) -> Array:
    """Return R R' v for each matrix R and row v."""
    return (roots @ (vectors[:, None] @ roots).transpose(0, 2, 1))[:, :, 0]


def _factorise(matrix: Array) -> Array:
    """Return the upper factor of a matrix with a unit diagonal, damped no more than it must be."""
    for damping in _DAMPINGS:
        np.fill_diagonal(matrix, 1 + damping)
        try:
            # NumPy's, because it releases the GIL.
            if len(matrix) > _SECOND_LONG_FACTORISATION:
                return pool.interruptibly(lambda: np.linalg.cholesky(matrix).T)
            return np.linalg.cholesky(matrix).T
        except np.linalg.LinAlgError:
            continue
    return np.eye(len(matrix))


def stiffen_common_shift(objective: Objective, hessian: Array) -> Array:
    """Add to a full Hessian, in place, curvature along the shift that all classes share.

    The gradient has no part along that shift, so the step is unchanged and the matrix invertible.
    """
    width, n_scores = objective.shape
    if n_scores > 1 and objective.shiftable.any():
        blocks = hessian.reshape(n_scores, width, n_scores, width)
        both = np.outer(objective.shiftable, objective.shiftable)
        blocks += (np.einsum("kikj->ij", blocks) * both / n_scores**2)[None, :, None, :]
    return hessian
