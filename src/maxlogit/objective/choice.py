"""The softmax within sets of rows: conditional logit, and maxent with feature functions."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import Design
from maxlogit.objective.families import Family


@dataclass(frozen=True)
class Choice(Family):
    """Each row is an alternative, and each set of consecutive rows a case.

    `target` sums to one within a set, and `weight` repeats the set's weight on its rows.
    An intercept would cancel, so fits must hold it fixed.
    """

    edges: Array = field(kw_only=True)
    """The first row of each set, and then the number of rows."""

    independent_rows: ClassVar[bool] = False

    @cached_property
    def _sizes(self) -> Array:
        return np.diff(self.edges)

    def _within(self, reduce: np.ufunc, values: Array) -> Array:
        """Reduce each set's rows, and give the result back to every row of the set."""
        return np.repeat(reduce.reduceat(values, self.edges[:-1], axis=0), self._sizes, axis=0)

    def rows(self, index: RowIndex) -> Self:
        assert isinstance(index, slice), "sets are taken whole and in order"
        first, last = np.searchsorted(self.edges, index.indices(len(self.target))[:2])
        return replace(super().rows(index), edges=self.edges[first : last + 1] - self.edges[first])

    def aligned(self, edges: Array) -> Array:
        return np.unique(self.edges[np.searchsorted(self.edges, edges)])

    def log_probabilities(self, scores: Array) -> Array:
        shifted = scores - self._within(np.maximum, scores)
        return shifted - np.log(self._within(np.add, np.exp(shifted)))

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        if compiled:
            residual = np.empty(scores.shape)
            flat = (scores.ravel(), self.edges, self.target, self.weight, residual.ravel())
            return kernels.sets.link(*flat), residual
        log_prob, target = self.log_probabilities(scores), self.target[:, None]
        loss = -self.weighted(target * np.where(target > 0, log_prob, 0.0)).sum()
        return float(loss), self.weighted(np.exp(log_prob) - target)

    def curvature(self, scores: Array, compiled: bool) -> Array:
        return self.expected(scores, compiled)

    def expected(self, scores: Array, compiled: bool) -> Array:
        """Return each row's chance of being chosen."""
        if not compiled:
            return np.exp(self.log_probabilities(scores))
        prob = np.empty(scores.shape)
        kernels.sets.probabilities(scores.ravel(), self.edges, prob.ravel())
        return prob

    def curve(self, state: Array, change: Array) -> Array:
        return self.weighted(state * (change - self._within(np.add, state * change)))

    def diagonal(self, state: Array) -> Array:
        return self.weighted(state * (1 - state))

    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        """Sum the sets' covariances of the features, which no centre affects."""
        values, scale = design.to_dense(), np.sqrt(self.weighted(state))
        if design.compiled:
            spread = np.empty(values.shape, order="F")
            kernels.sets.deviations(values.T, self.edges, state.ravel(), scale.ravel(), spread.T)
        else:
            spread = (values - self._within(np.add, state * values)) * scale
        return np.pad(spread.T @ spread, (0, 1))

    def observed(self) -> Array:
        return self.target[:, None].astype(np.float64)

    def contrasts(self) -> tuple[Array, Array]:
        chosen = np.flatnonzero(self._counted(self.target[:, None] > 0))
        sets = np.searchsorted(self.edges, chosen, side="right") - 1
        sizes = self._sizes[sets]
        better = np.repeat(chosen, sizes)
        worse = np.arange(len(better)) + np.repeat(self.edges[sets + 1] - np.cumsum(sizes), sizes)
        return better[better != worse], worse[better != worse]
