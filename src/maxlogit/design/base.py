"""What every storage format provides."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit.arrays import Array, RowIndex

# Loading Numba and its cached kernels takes half a second; NumPy finishes smaller jobs sooner.
LARGE_STORED_VALUES = 100_000


def is_large(n_stored: int, n_columns: int) -> bool:
    """On a few columns, NumPy keeps up with the kernels for longer."""
    return n_stored > LARGE_STORED_VALUES * (5 if n_columns <= 64 else 1)


class Design(ABC):
    """An n x p matrix X, without the intercept's column of ones.

    Coefficients are p x K and scores n x K, C-ordered float64, with K = 1 for a binary model.
    Methods are serial: callers cut the rows into blocks and spread those over threads.
    """

    shape: tuple[int, int]
    n_stored: int
    compiled: bool
    """Whether to use Numba's kernels rather than the plain array form."""
    block_scale = 1
    """How many times larger than the processor's cache a block of rows should be."""

    @abstractmethod
    def rows(self, index: RowIndex) -> Self:
        """Return some rows: a view for a slice, a copy for an integer array."""

    @abstractmethod
    def columns(self, index: Array) -> "Design":
        """Return a copy of some columns, given in ascending order."""

    @abstractmethod
    def add_scores(self, coef: Array, out: Array) -> None:
        """Add X coef to `out`."""

    @abstractmethod
    def add_totals(self, mass: Array, out: Array) -> None:
        """Add X' mass to `out`: the adjoint of `add_scores`."""

    @abstractmethod
    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        """Add Z' mass to `out[:, 0]` and (Z * Z)' mass to `out[:, 1]`, for Z = X - origin.

        `origin` must come from the `origin` method.
        """

    @abstractmethod
    def to_sparse(self) -> sparse.csr_array: ...

    def to_dense(self) -> Array:
        return self.to_sparse().toarray()

    def origin(self, row: int) -> Array:
        """Return a point near a row, to measure from; zero where a shift would fill in zeros."""
        return np.zeros(self.shape[1])

    def partitions(self) -> list[slice]:
        """Return the runs of columns that are known to sum to one in every row."""
        return []

    def centred(self, centre: Array, scale: Array, dtype: DTypeLike = np.float64) -> Array:
        """Return diag(scale) [X - centre, 1] as a dense array."""
        out = np.empty((self.shape[0], self.shape[1] + 1), dtype)
        out[:, :-1] = self.to_dense() - centre
        out[:, -1] = 1.0
        out *= scale[:, None]
        return out

    def gram(self, weight: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
        """Return Z' diag(weight) Z for Z = [X - centre, 1], at least as precise as `dtype`."""
        scaled = self.centred(centre, np.sqrt(weight), dtype)
        return scaled.T @ scaled

    @abstractmethod
    def pass_cost(self, n_scores: int) -> float:
        """Return the rough nanoseconds that scores and totals take together."""

    def gram_cost(self) -> float:
        """Return the rough nanoseconds that `gram` takes per row."""
        return dense_gram_cost(self.shape[1])


def dense_gram_cost(n_columns: int) -> float:
    return 2.0 * max(n_columns, 1) + n_columns**2 / 150
