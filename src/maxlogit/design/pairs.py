"""Predicates crossed with labels, when only some (predicate, label) pairs have a weight."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.sparse import Sparse

_LOOKUPS_AT_ONCE = 2**20


class Pairs(Design):
    """A row for each case and label, and a column for each pair; only the contexts are stored.

    Row r belongs to row `cases[r]` of `contexts` and to label `labels[r]`. `pairs` has a row for
    each predicate and a column for each label, and its entries, in order, are the columns here.
    """

    def __init__(
        self, contexts: sparse.csr_array, pairs: sparse.csr_array, cases: Array, labels: Array
    ) -> None:
        self.contexts, self._pairs, self._cases, self._labels = contexts, pairs, cases, labels
        self._visits = int(np.diff(pairs.indptr)[contexts.indices].sum())
        self._lookups = int(np.diff(contexts.indptr) @ np.bincount(cases, None, contexts.shape[0]))
        self.shape = (len(cases), pairs.nnz)
        self.n_stored = min(self._visits, self._lookups)
        self.compiled = self._lookups > 10 * LARGE_STORED_VALUES

    def cheapest(self) -> Design:
        """Return the matrix written out if it is small or the cases have few labels each."""
        few = not self.compiled or self._lookups < self._visits / 2
        return Sparse(self.to_sparse()) if few else self

    def rows(self, index: RowIndex) -> Self:
        part = copy(self)
        part._cases, part._labels = self._cases[index], self._labels[index]
        part.shape = (len(part._cases), self.shape[1])
        part.n_stored = self.n_stored * part.shape[0] // max(self.shape[0], 1)
        part._arrays = self._arrays
        return part

    def columns(self, index: Array) -> Design:
        kept = self._pairs.copy()
        kept.data = np.isin(np.arange(kept.nnz), index)
        kept.eliminate_zeros()
        return Pairs(self.contexts, kept, self._cases, self._labels)

    @cached_property
    def _arrays(self) -> tuple[tuple[Array, Array, Array], tuple[Array, Array, int]]:
        starts, labels, _ = Sparse(self._pairs).arrays
        return Sparse(self.contexts).arrays, (starts, labels, self._pairs.shape[1])

    def crossing(self) -> tuple[Array, Array, int, Array]:
        return *self._arrays[1], self._labels

    def owners(self) -> tuple[Array, Array]:
        """Return each column's predicate and label."""
        return self._pairs.nonzero()

    def row_of(self, cases: Array, labels: Array) -> Array:
        """Return each case's row for that label, or -1. The rows must be in order."""
        keys = cases * self._pairs.shape[1] + labels
        if self.shape[0] == self.contexts.shape[0] * self._pairs.shape[1]:
            return keys
        rows = self._keys.searchsorted(keys)
        return np.where(self._keys.take(rows, mode="clip") == keys, rows, -1)

    @cached_property
    def _keys(self) -> Array:
        return self._cases.astype(np.int64) * self._pairs.shape[1] + self._labels

    def squared(self) -> "Pairs":
        return Pairs(self.contexts.power(2), self._pairs, self._cases, self._labels)

    def add_scores(self, coef: Array, out: Array) -> None:
        if not self.compiled or out.shape[1] > 1:
            out += self.to_sparse() @ coef
        else:
            kernels.pairs.gather(
                *self._arrays, self._cases, self._labels, coef.ravel(), out.ravel()
            )

    def add_totals(self, mass: Array, out: Array) -> None:
        if not self.compiled or out.shape[1] > 1:
            out += self.to_sparse().T @ mass
        else:
            self._scatter(mass, False, out.ravel())

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        if not self.compiled or mass.shape[1] > 1:
            Sparse(self.to_sparse()).add_moments(mass, origin, out)
        else:
            self._scatter(mass, False, out[:, 0, 0])
            self._scatter(mass, True, out[:, 1, 0])

    def _scatter(self, mass: Array, squared: bool, out: Array) -> None:
        kernels.pairs.scatter(*self._arrays, self._cases, self._labels, mass.ravel(), squared, out)

    def to_sparse(self) -> sparse.csr_array:
        pairs, n_rows = self._pairs, self.shape[0]
        numbered = (
            np.arange(1, pairs.nnz + 1, dtype=pairs.indptr.dtype),
            pairs.indices,
            pairs.indptr,
        )
        numbers = sparse.csr_array(numbered, shape=pairs.shape)
        step = max(1, _LOOKUPS_AT_ONCE * self.contexts.shape[0] // max(self.contexts.nnz, 1))
        if n_rows <= step:
            return self._written_out(slice(None), numbers)
        spans = (slice(first, first + step) for first in range(0, n_rows, step))
        return sparse.vstack([self._written_out(span, numbers) for span in spans], "csr")

    def _written_out(self, span: slice, numbers: sparse.csr_array) -> sparse.csr_array:
        """Return some rows. `numbers` counts the pairs from one."""
        repeated = self.contexts[self._cases[span]]
        labels = np.repeat(self._labels[span], np.diff(repeated.indptr))
        columns = (numbers[repeated.indices, labels] if repeated.nnz else labels) - 1
        found = columns >= 0
        starts = np.append(0, np.cumsum(found))[repeated.indptr].astype(repeated.indptr.dtype)
        parts = (repeated.data[found], columns[found], starts)
        return sparse.csr_array(parts, (repeated.shape[0], self.shape[1]))

    def pass_cost(self, n_scores: int) -> float:
        return 1.5 * self.n_stored + 3.0 * self.shape[0]
