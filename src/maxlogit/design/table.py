"""Numeric columns beside categorical ones, which stay integer codes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import Design, dense_gram_cost, is_large
from maxlogit.design.dense import Dense


class Codes(Design):
    """One indicator column per level. The code -1 is a row of zeros."""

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
            out += np.vstack([coef, np.zeros(coef.shape[1])]).take(self.codes, axis=0, mode="wrap")

    def add_totals(self, mass: Array, out: Array) -> None:
        if self.compiled:
            kernels.codes.scatter(self.codes, mass, out)
        else:
            bins = np.add(self.codes, 1, dtype=np.intp)
            for k in range(mass.shape[1]):
                out[:, k] += np.bincount(bins, mass[:, k], len(out) + 1)[1:]

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        totals = np.zeros((self.shape[1], mass.shape[1]))
        self.add_totals(mass, totals)
        out += totals[:, None]

    def to_sparse(self) -> sparse.csr_array:
        present = self.codes >= 0
        starts = np.concatenate([[0], np.cumsum(present)])
        return sparse.csr_array((np.ones(starts[-1]), self.codes[present], starts), self.shape)

    def to_dense(self) -> Array:
        return (self.codes[:, None] == np.arange(self.shape[1])).astype(np.float64)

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
        self.compiled = is_large(self.n_stored, self.shape[1]) if compiled is None else compiled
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

    def centred(self, centre: Array, scale: Array, dtype: DTypeLike = np.float64) -> Array:
        out = np.empty((self.shape[1] + 1, self.shape[0]), dtype)
        for part, span in self._parts:
            if isinstance(part, Codes):
                values = part.codes == np.arange(part.shape[1])[:, None]
            else:
                values = part.to_dense().T
            np.subtract(values, centre[span, None], out=out[span])
        out[-1] = 1.0
        out *= scale
        return out.T

    def gram(self, weight: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
        """Multiply the numeric columns densely, and add up everything else by level."""
        if self._by_level_cost() > super().gram_cost():
            return super().gram(weight, centre, dtype)
        width, root = self.shape[1], np.sqrt(weight)
        factors = [(part, span) for part, span in self._parts if isinstance(part, Codes)]
        numeric = np.ones(width + 1, bool)
        # Absent levels are sent to the intercept's column, which is written afterwards.
        columns = np.empty((len(factors), self.shape[0]), np.int32)
        for row, (part, span) in zip(columns, factors, strict=True):
            numeric[span] = False
            np.append(np.arange(span.start, span.stop), width).take(
                part.codes, out=row, mode="wrap"
            )
        gram = np.zeros((width + 1, width + 1))
        kernels.codes.add_crossed(columns, weight, gram)
        gram += gram.T

        others = [part for part, _ in self._parts if not isinstance(part, Codes)]
        others = others or [Dense(np.empty((self.shape[0], 0)))]
        scaled = Table(others, True).centred(centre[numeric[:-1]], root, dtype)
        mass = np.multiply(scaled, root[:, None], order="C", dtype=np.float64)
        mixed = np.zeros((width + 1, mass.shape[1]))
        mixed[numeric] = scaled.T @ scaled
        for part, span in factors:
            part.add_totals(mass, mixed[span])
        gram[:, numeric], gram[numeric] = mixed, mixed.T
        levels = np.flatnonzero(~numeric)
        gram[levels, levels] = mixed[levels, -1]
        # Indicators are centred last, which keeps their zeros out of the sums.
        shift = np.append(centre, 0.0) * ~numeric
        gram -= np.outer(shift, gram[-1])
        gram -= np.outer(gram[:, -1], shift)
        return gram

    def pass_cost(self, n_scores: int) -> float:
        return sum(part.pass_cost(n_scores) for part, _ in self._parts)

    def gram_cost(self) -> float:
        return min(self._by_level_cost(), super().gram_cost())

    def _by_level_cost(self) -> float:
        factors = [part.shape[1] for part, _ in self._parts if isinstance(part, Codes)]
        numeric = self.shape[1] - sum(factors)
        by_level = len(factors) * (4 + 0.3 * numeric + 0.5 * len(factors))
        return 1.5 * dense_gram_cost(numeric) + by_level if self.compiled else np.inf


def is_mostly_dense(design: Design) -> bool:
    return (
        isinstance(design, Dense | Table)
        and 2 * design.n_stored > design.shape[0] * design.shape[1]
    )
