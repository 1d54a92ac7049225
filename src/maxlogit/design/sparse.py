"""Compressed sparse rows, used where they lie."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import LARGE_STORED_VALUES, Design, dense_gram_cost


def _unsigned(indices: Array) -> Array:
    return indices.view(f"u{indices.itemsize}")


class Sparse(Design):
    """Rows `start` to `stop` of a canonical CSR matrix: columns ascending, none repeated."""

    def __init__(
        self, matrix: Any, compiled: bool | None = None, start: int = 0, stop: int | None = None
    ) -> None:
        self._whole = matrix
        self._start = start
        self._stop = matrix.shape[0] if stop is None else stop
        starts = matrix.indptr[start : self._stop + 1]
        self.arrays = (_unsigned(starts), _unsigned(matrix.indices), matrix.data)
        """Row starts, columns and values, as the kernels take them."""
        self.shape = (self._stop - start, matrix.shape[1])
        self.n_stored = int(starts[-1] - starts[0])
        self.compiled = self.n_stored > LARGE_STORED_VALUES if compiled is None else compiled
        whole = isinstance(matrix, sparse.csr_array) and self.shape == matrix.shape
        self._matrix: sparse.csr_array | None = matrix if whole else None

    def rows(self, index: RowIndex) -> Self:
        if not isinstance(index, slice):
            return type(self)(self._whole[index + self._start], self.compiled)
        start, stop, _ = index.indices(self.shape[0])
        return type(self)(self._whole, self.compiled, self._start + start, self._start + stop)

    def columns(self, index: Array) -> Design:
        return Sparse(self.to_sparse()[:, index], self.compiled)

    def add_scores(self, coef: Array, out: Array) -> None:
        if not self.compiled:
            out += self.to_sparse() @ coef
        elif out.shape[1] == 1:
            kernels.sparse.gather_one(*self.arrays, coef.ravel(), out.ravel())
        else:
            kernels.sparse.gather(*self.arrays, coef, out)

    def add_totals(self, mass: Array, out: Array) -> None:
        if not self.compiled:
            out += self._transposed @ mass
        elif out.shape[1] == 1:
            kernels.sparse.scatter_one(*self.arrays, mass.ravel(), out.ravel())
        else:
            kernels.sparse.scatter(*self.arrays, mass, out)

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        if self.compiled:
            kernels.sparse.scatter_moments(*self.arrays, mass, out)
            return
        out[:, 0] += self._transposed @ mass
        out[:, 1] += self._transposed_squares @ mass

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.to_sparse().T

    @cached_property
    def _transposed_squares(self) -> sparse.csc_array:
        matrix = self._transposed
        squares = np.square(matrix.data, dtype=np.float64)
        return sparse.csc_array((squares, matrix.indices, matrix.indptr), matrix.shape)

    def to_sparse(self) -> sparse.csr_array:
        if self._matrix is None:
            starts = self._whole.indptr[self._start : self._stop + 1]
            stored = slice(starts[0], starts[-1])
            parts = (self._whole.data[stored], self._whole.indices[stored], starts - starts[0])
            self._matrix = sparse.csr_array(parts, shape=self.shape)
        return self._matrix

    def gram(self, weight: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
        if not self._has_sparse_gram():
            return super().gram(weight, centre, dtype)
        gram = np.zeros((self.shape[1] + 1,) * 2)
        if self.compiled:
            kernels.sparse.add_gram(*self.arrays, weight, gram)
            diagonal = gram.diagonal().copy()
            gram = gram + gram.T
            np.fill_diagonal(gram, diagonal)
        else:
            gram[:-1, :-1] = (self._transposed @ (self.to_sparse() * weight[:, None])).toarray()
            gram[-1] = gram[:, -1] = np.append(self._transposed @ weight, weight.sum())
        # Centring afterwards keeps the zeros out of the sums.
        gram[:-1] -= np.outer(centre, gram[-1])
        gram[:, :-1] -= np.outer(gram[:, -1], centre)
        return gram

    def pass_cost(self, n_scores: int) -> float:
        return self.n_stored * (1.0 if n_scores == 1 else 3.0 + 0.3 * n_scores)

    def gram_cost(self) -> float:
        return self._pair_cost() if self._has_sparse_gram() else super().gram_cost()

    def _pair_cost(self) -> float:
        n = max(self.shape[0], 1)
        pairs = (self.n_stored / n + 2) ** 2
        return 0.4 * pairs if self.compiled else 5 * pairs + 3e5 / n

    def _has_sparse_gram(self) -> bool:
        return self._pair_cost() < dense_gram_cost(self.shape[1])
