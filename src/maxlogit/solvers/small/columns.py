"""The working copy of [X - centre, 1], which maps K x (p + 1) coefficients to K x n scores."""

from functools import cached_property

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective

# With more classes, SciPy's product with a matrix beats one for each class.
_FEW_CLASSES = 5


class DenseColumns:
    def __init__(self, objective: Objective, dtype: type[np.floating]) -> None:
        values, self.dtype = objective.likelihood.design.to_dense(), dtype
        n, p = values.shape
        self.centre = np.full(n, objective.has_intercept / n).dot(values)
        self.values = np.empty((p + 1, n), dtype)
        np.subtract(values.T, self.centre[:, None], out=self.values[:-1])
        self.values[-1] = 1.0

    def scores(self, coef: Array) -> Array:
        return coef.dot(self.values)

    def totals(self, mass: Array) -> Array:
        return mass.dot(self.values.T)


class SparseColumns:
    """Not centred, which would fill in the zeros."""

    def __init__(self, objective: Objective, dtype: type[np.floating]) -> None:
        matrix, self.dtype = objective.likelihood.design.to_sparse(), dtype
        parts = (matrix.data.astype(dtype, copy=False), matrix.indices, matrix.indptr)
        self.centre = np.zeros(matrix.shape[1])
        # The last column is left empty, and its ones are added apart.
        self._matrix = sparse.csr_array(parts, shape=(matrix.shape[0], matrix.shape[1] + 1))
        self._transposed = self._matrix.T
        self._balanced = objective.shape[1] > 1 and bool(objective.movable[:-1].all())

    def scores(self, coef: Array) -> Array:
        scores = self._products(self._matrix, coef)
        return np.add(scores, coef[:, -1:], out=scores)

    def totals(self, mass: Array) -> Array:
        totals = self._products(self._transposed, mass)
        totals[:, -1] = mass.sum(axis=1)
        return totals

    def moments(self, mass: Array) -> tuple[Array, Array]:
        """Return the columns' sums and sums of squares, for one mass per row."""
        sums, squares = self._transposed @ mass, self._squares @ mass
        sums[-1] = squares[-1] = mass.sum()
        return sums, squares

    @cached_property
    def _squares(self) -> sparse.csc_array:
        matrix = self._transposed
        return sparse.csc_array((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)

    def _products(self, matrix: sparse.sparray, vectors: Array) -> Array:
        if len(vectors) == 1:
            return (matrix @ vectors[0])[None]
        if len(vectors) > _FEW_CLASSES or not self._balanced:
            return np.ascontiguousarray((matrix @ vectors.T).T)
        products = [matrix @ vector for vector in vectors[1:]]  # The classes sum to zero.
        return np.array([-sum(products[1:], products[0]), *products])


Columns = DenseColumns | SparseColumns
