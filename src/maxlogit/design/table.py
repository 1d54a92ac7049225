"""Numeric columns beside categorical ones, which stay integer codes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.sparse import Sparse


class Codes(Design):
    """One indicator column per level. A negative code is a row of zeros."""

    def __init__(self, codes: Array, n_levels: int, compiled: bool = False) -> None:
        self.codes = codes
        self.shape = (len(codes), n_levels)
        self.n_stored = len(codes)
        self.compiled = compiled

    def rows(self, index: RowIndex) -> Self:
        return type(self)(self.codes[index], self.shape[1], self.compiled)

    def columns(self, index: Array) -> Design:
        renumbered = np.full(self.shape[1] + 1, -1, self.codes.dtype)
        renumbered[index] = np.arange(len(index))
        return Codes(renumbered[self.codes], len(index), self.compiled)

    def add_scores(self, coef: Array, out: Array) -> None:
        if self.compiled:
            kernels.codes.gather(self.codes, coef, out)
        else:
            present = self.codes >= 0
            out[present] += coef[self.codes[present]]

    def add_totals(self, mass: Array, out: Array) -> None:
        if self.compiled:
            kernels.codes.scatter(self.codes, mass, out)
        else:
            present = self.codes >= 0
            np.add.at(out, self.codes[present], mass[present])

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        totals = np.zeros((self.shape[1], mass.shape[1]))
        self.add_totals(mass, totals)
        out += totals[:, None]

    def to_sparse(self) -> sparse.csr_array:
        present = self.codes >= 0
        starts = np.concatenate([[0], np.cumsum(present)])
        return sparse.csr_array((np.ones(starts[-1]), self.codes[present], starts), self.shape)

    def partitions(self) -> list[slice]:
        return [slice(0, self.shape[1])] if self.codes.min() >= 0 else []

    def pass_cost(self, n_scores: int) -> float:
        return self.n_stored * (1.0 if n_scores == 1 else 3.0 + 0.3 * n_scores)


class Table(Design):
    """Designs with the same rows, side by side."""

    def __init__(self, parts: Sequence[Design], compiled: bool | None = None) -> None:
        edges = [0, *accumulate(part.shape[1] for part in parts)]
        self._parts = list(zip(parts, (slice(*edge) for edge in pairwise(edges)), strict=True))
        self.shape = (parts[0].shape[0], edges[-1])
        self.n_stored = sum(part.n_stored for part in parts)
        self.compiled = self.n_stored > LARGE_STORED_VALUES if compiled is None else compiled
        for part in parts:
            part.compiled = self.compiled

    def rows(self, index: RowIndex) -> Self:
        return type(self)([part.rows(index) for part, _ in self._parts], self.compiled)

    def columns(self, index: Array) -> Design:
        parts = [
            part.columns(index[(index >= span.start) & (index < span.stop)] - span.start)
            for part, span in self._parts
        ]
        return Table([part for part in parts if part.shape[1]] or parts[:1], self.compiled)

    def add_scores(self, coef: Array, out: Array) -> None:
        for part, span in self._parts:
            part.add_scores(coef[span], out)

    def add_totals(self, mass: Array, out: Array) -> None:
        for part, span in self._parts:
            part.add_totals(mass, out[span])

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        for part, span in self._parts:
            part.add_moments(mass, origin[span], out[span])

    def to_sparse(self) -> sparse.csr_array:
        return sparse.hstack([part.to_sparse() for part, _ in self._parts], format="csr")

    def to_dense(self) -> Array:
        return np.hstack([part.to_dense() for part, _ in self._parts])

    def origin(self, row: int) -> Array:
        return np.concatenate([part.origin(row) for part, _ in self._parts])

    def partitions(self) -> list[slice]:
        return [span for part, span in self._parts if part.partitions()]

    def gram(self, weight: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
        if self._pair_cost() > super().gram_cost():
            return super().gram(weight, centre, dtype)
        # Numeric columns are centred before the products, so that they keep their digits.
        shift = np.zeros_like(centre)
        blocks = []
        for part, span in self._parts:
            if isinstance(part, Codes):
                blocks.append(part.to_sparse())
                shift[span] = centre[span]
            else:
                blocks.append(sparse.csr_array(part.to_dense() - centre[span]))
        return Sparse(sparse.hstack(blocks, format="csr"), self.compiled).gram(weight, shift)

    def pass_cost(self, n_scores: int) -> float:
        return sum(part.pass_cost(n_scores) for part, _ in self._parts)

    def gram_cost(self) -> float:
        return min(self._pair_cost(), super().gram_cost())

    def _pair_cost(self) -> float:
        width = self.n_stored / max(self.shape[0], 1)
        return 25 * width + 0.4 * width**2 if self.compiled else np.inf
