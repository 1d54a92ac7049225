"""A float32 or float64 array in either order, used where it lies."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import Design, is_large
from maxlogit.kernels import pool

_FEW_CLASSES, _LONG_ROW = 24, 8
_CACHED_COEFFICIENTS = 2**15


class Dense(Design):
    def __init__(self, values: Array, compiled: bool | None = None) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1])
        self.n_stored = values.size
        self.compiled = is_large(values.size, self.shape[1]) if compiled is None else compiled

    def rows(self, index: RowIndex) -> Self:
        if isinstance(index, slice) or not self.values.flags.c_contiguous:
            return type(self)(self.values[index], self.compiled)
        return type(self)(self.values.take(index, axis=0), self.compiled)

    def columns(self, index: Array) -> Design:
        if not self.values.flags.c_contiguous:
            return Dense(self.values.T[index].T, self.compiled)
        out, step = (
            np.empty((self.shape[0], len(index)), self.values.dtype),
            2**20 // self.shape[1] + 1,
        )

        def copy(first: int) -> None:
            rows = slice(first, first + step)
            self.values[rows].take(index, axis=1, out=out[rows], mode="clip")

        pool.map_items(copy, range(0, len(out), step))
        return Dense(out, self.compiled)

    def _has_kernel(self, n_scores: int) -> bool:
        """BLAS is as fast for many classes or short rows, unless it needs a float64 copy."""
        suited = 1 < n_scores <= _FEW_CLASSES and self.shape[1] >= _LONG_ROW
        single = self.values.dtype == np.float32 and n_scores <= _FEW_CLASSES
        in_cache = n_scores * self.shape[1] <= _CACHED_COEFFICIENTS
        return (
            self.compiled and self.values.flags.c_contiguous and ((suited and in_cache) or single)
        )

    def add_scores(self, coef: Array, out: Array) -> None:
        if self._has_kernel(coef.shape[1]):
            kernels.dense.add_scores(self.values, np.ascontiguousarray(coef.T), out)
        else:
            out += self.to_dense() @ coef

    def add_totals(self, mass: Array, out: Array) -> None:
        if self._has_kernel(mass.shape[1]):
            out += kernels.dense.totals(self.values, mass).T
        else:
            out += self.to_dense().T @ mass

    def totals_by_columns(self, mass: Array) -> Array:
        """Return X' mass with the threads sharing columns, which suits X wider than it is long."""
        width, transposed = max(256, 2**19 // self.shape[0]), np.ascontiguousarray(mass.T)
        starts = range(0, self.shape[1], width)
        parts = pool.map_items(lambda j: transposed @ self.values[:, j : j + width], starts)
        return np.hstack(parts).T

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        if self.compiled and mass.shape[1] == 1 and self.values.flags.c_contiguous:
            out[..., 0] += kernels.dense.moments(self.values, mass.ravel(), origin).T
            return
        shifted = np.subtract(self.values, origin, order="K")
        out[:, 0] += shifted.T @ mass
        shifted *= shifted
        out[:, 1] += shifted.T @ mass

    def to_sparse(self) -> sparse.csr_array:
        return sparse.csr_array(self.to_dense())

    def to_dense(self) -> Array:
        return self.values.astype(np.float64, copy=False)

    def origin(self, row: int) -> Array:
        return self.values[row].astype(np.float64)

    def centred(self, centre: Array, scale: Array, dtype: DTypeLike = np.float64) -> Array:
        if not (self.compiled and self.values.flags.c_contiguous):
            return super().centred(centre, scale, dtype)
        out = np.empty((self.shape[0], self.shape[1] + 1), dtype)
        kernels.dense.centre_and_scale(self.values, centre, scale, out)
        return out

    def pass_cost(self, n_scores: int) -> float:
        return self.n_stored * (0.2 if n_scores == 1 else 0.3 + 0.04 * n_scores)
