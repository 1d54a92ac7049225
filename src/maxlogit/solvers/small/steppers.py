"""Ways to turn a gradient into a step, from the curvature at some recent scores."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas, lapack

from maxlogit.arrays import Array
from maxlogit.objective.links import Link
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.metrics.kinds import solve_by_roots, stiffen_common_shift
from maxlogit.solvers.secants import Secants
from maxlogit.solvers.small.columns import Columns, DenseColumns, SparseColumns

_PAIRS = 8
# With more, two triangular solves are quicker than LAPACK's one call.
_FEW_COEFFICIENTS = 40
_MOST_ROUNDING = 0.01
# A diagonal says nothing of nearly dependent columns, so the ridge must be this share of it.
_LEAST_RIDGE = 1e-4


class UnreliableError(ArithmeticError):
    """Rounding could spoil the step, or the steps are too many."""


class Stepper(ABC):
    """A measured curvature, with BFGS updates since."""

    exact = False
    """Whether what is measured is the Hessian itself."""

    def __init__(self, objective: Objective, columns: Columns) -> None:
        self._columns, self._secants = columns, Secants(_PAIRS)
        self._epsilon = 1e-7 if columns.dtype is np.float32 else 1e-16
        self._rounding: float | None = None
        self.retarget(objective)

    def retarget(self, objective: Objective) -> None:
        """Go on with another penalty."""
        self._objective, self._ready = objective, False
        self._free = None if objective.free is None else objective.free.T
        self._secants.clear()

    def measure(self, link: Link) -> None:
        self._measure(link)
        self._ready = False
        if self.exact:
            self._secants.clear()

    def learn(self, step: Array, turn: Array) -> None:
        self._secants.add(step, turn)

    def step(self, gradient: Array, coef: Array) -> Array:
        """The gradient leaves out the lasso term."""
        if not self._ready:
            self._add_penalty()
            self._ready, self._rounding = True, None
        return self._step(gradient, coef)

    def _step(self, gradient: Array, coef: Array) -> Array:
        return self._secants.direction(self._solve, gradient, rescale=True)

    def rounding(self) -> float:
        """Return the share of a step that may be rounding error, which must be small."""
        if self._rounding is None:
            self._rounding = 10 * self._epsilon * self._amplification()
        if not 0 <= self._rounding < _MOST_ROUNDING:
            raise UnreliableError
        return self._rounding

    @abstractmethod
    def _amplification(self) -> float:
        """Return by how much a solve may amplify rounding."""

    @abstractmethod
    def _measure(self, link: Link) -> None:
        """Take the loss's curvature."""

    @abstractmethod
    def _add_penalty(self) -> None:
        """Make ready to solve with that and the ridge."""

    @abstractmethod
    def _solve(self, gradient: Array) -> Array: ...


class Factorised(Stepper):
    exact = True

    def _measure(self, link: Link) -> None:
        assert isinstance(self._columns, DenseColumns)
        self._hessian = stiffen_common_shift(self._objective, link.hessian(self._columns.values))

    def retarget(self, objective: Objective) -> None:
        super().retarget(objective)
        self._ridge = objective.penalty.ridge.T.repeat(objective.shape[1], axis=0).ravel()

    def _with_ridge(self, dtype: type[np.floating]) -> Array:
        matrix = self._hessian.astype(dtype)
        matrix.ravel()[:: len(matrix) + 1] += self._ridge
        return matrix

    def _factorise(self, matrix: Array) -> None:
        factorise = lapack.spotrf if matrix.dtype == np.float32 else lapack.dpotrf
        self._factorised, (self._factor, failed) = matrix, factorise(matrix.T, 0, 0)
        if failed or not len(matrix):
            raise UnreliableError

    def _amplification(self) -> float:
        return float(max((self._factorised.diagonal() / self._factor.diagonal() ** 2).tolist()))

    def _substitute(self, values: Array) -> Array:
        factor, single = self._factor, self._factor.dtype == np.float32
        if len(factor) <= _FEW_COEFFICIENTS:
            return (lapack.spotrs if single else lapack.dpotrs)(factor, values)[0]
        solve = blas.strsv if single else blas.dtrsv
        return solve(factor, solve(factor, values, trans=1))

    def _add_penalty(self) -> None:
        matrix = self._with_ridge(self._columns.dtype)
        if self._free is not None:
            matrix = matrix[self._free.ravel()][:, self._free.ravel()]
        self._factorise(matrix)

    def _solve(self, gradient: Array) -> Array:
        if self._free is None:
            return self._substitute(gradient.ravel()).reshape(gradient.shape)
        step = np.zeros_like(gradient)
        step[self._free] = self._substitute(gradient[self._free])
        return step


class ClassBlocks(Stepper):
    """For dense columns and several classes: the Hessian without what couples the classes."""

    def _measure(self, link: Link) -> None:
        assert isinstance(self._columns, DenseColumns)
        values, mass = self._columns.values, link.mass()

        def gram(weight: Array) -> Array:
            scaled = values * np.sqrt(weight)
            return scaled.dot(scaled.T)

        shares = mass[:, :1] / mass[0, 0]
        if np.allclose(mass[:, :99], shares * mass[0, :99]):  # As at the start.
            self._blocks = shares[:, :, None] * gram(mass[0])
        else:
            self._blocks = np.array([gram(weight) for weight in mass])

    def _add_penalty(self) -> None:
        blocks, dtype = self._blocks.astype(np.float64), self._columns.dtype
        diagonals = np.einsum("kii->ki", blocks)
        diagonals += self._objective.penalty.ridge.T
        kept = slice(None if self._objective.has_intercept else -1)
        self._roots = np.zeros(blocks.shape, dtype)
        for block, root in zip(blocks[:, kept, kept], self._roots[:, kept, kept], strict=True):
            factor, failed = lapack.dpotrf(block)
            root[:] = np.nan if failed else lapack.dtrtri(factor)[0]
        self._diagonals = diagonals

    def _amplification(self) -> float:
        return float((np.einsum("kii->ki", self._roots) ** 2 * self._diagonals).max())

    def _solve(self, gradient: Array) -> Array:
        step = solve_by_roots(self._roots, gradient)
        return step - np.add.reduce(step) / len(step)


class CentredDiagonal(Stepper):
    """For sparse columns with a ridge. The classes share it."""

    def _measure(self, link: Link) -> None:
        assert isinstance(self._columns, SparseColumns)
        sums, squares = self._columns.moments(link.mass().mean(axis=0))
        self._mean = sums * (self._objective.has_intercept / sums[-1])
        self._mean[-1] = 0.0
        self._squares = np.maximum(squares - self._mean * sums, self._epsilon * squares)

    def _add_penalty(self) -> None:
        ridge = self._objective.penalty.ridge[:, 0]
        self._inverse = (1 / (self._squares + ridge)).astype(self._columns.dtype)
        if not (ridge * self._inverse)[:-1].min() > _LEAST_RIDGE:
            raise UnreliableError

    def _amplification(self) -> float:
        return float(1 + self._mean**2 @ self._inverse * self._squares[-1])

    def _solve(self, gradient: Array) -> Array:
        step = gradient - self._mean * gradient[:, -1:]
        step *= self._inverse
        if self._free is not None:
            step *= self._free
        step[:, -1] -= step.dot(self._mean)
        return step
