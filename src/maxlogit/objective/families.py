"""Losses as functions of the scores. A family holds the responses and weights, never X."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import special

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import Design, dense_gram_cost
from maxlogit.objective.links import Labels, softmax_hessian

ZERO_SCORE = -1
"""In `Family.contrasts`, the position of a score that is fixed at zero."""

# A row further than this on the wrong side has a steep slope and almost no curvature.
_GUARD_SCORE = 2.0


@dataclass(frozen=True)
class Family(ABC):
    """Responses and case weights. Scores, residuals and curvature states are all n x K."""

    target: Array
    weight: Array | None = None
    n_scores: int = 1

    independent_rows: ClassVar[bool] = True
    """Whether each row is a case of its own, so that rows can be sampled."""

    def rows(self, index: RowIndex) -> Self:
        weight = None if self.weight is None else self.weight[index]
        return replace(self, target=self.target[index], weight=weight)

    def reweighted(self, factor: Array) -> Self:
        return replace(self, weight=factor if self.weight is None else self.weight * factor)

    def weighted(self, values: Array) -> Array:
        return values if self.weight is None else values * self.weight[:, None]

    def aligned(self, edges: Array) -> Array:
        """Move the edges between blocks of rows so that no case is cut in two."""
        return edges

    @abstractmethod
    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        """Return the summed loss and its derivative by each score."""

    @abstractmethod
    def curvature(self, scores: Array, compiled: bool) -> Array:
        """Return the state from which `curve`, `diagonal` and `hessian` work."""

    @abstractmethod
    def curve(self, state: Array, change: Array) -> Array:
        """Multiply a change of the scores by the loss's second derivative."""

    @abstractmethod
    def diagonal(self, state: Array) -> Array:
        """Return the loss's second derivative by each score alone."""

    @abstractmethod
    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        """Return the Hessian for the columns [X - centre, 1]."""

    def guarded(self, scores: Array) -> Array:
        """Pull in the scores of badly wrong rows. Their curvature then keeps a step short."""
        return scores

    def hessian_cost(self, design: Design) -> float:
        """Return the rough nanoseconds that `hessian` takes per row."""
        return dense_gram_cost((design.shape[1] + 1) * self.n_scores)

    @abstractmethod
    def observed(self) -> Array:
        """Return each outcome's observed share of its case, unweighted."""

    @abstractmethod
    def contrasts(self) -> tuple[Array, Array]:
        """Return the flat positions of each observed outcome's score and of a rival's.

        The loss falls as any of these differences grows. Cases of zero weight have none.
        """

    def _plain_link(self, scores: Array) -> tuple[float, Array] | None:
        """Return what `link` does, the quick way, unless labels are soft or the odds overflow."""
        if self.target.dtype.kind == "f":
            return None
        with np.errstate(all="ignore"):
            link = self._labels.at(np.ascontiguousarray(scores.T))
            loss = link.loss()
        return (loss, np.ascontiguousarray(link.residual.T)) if loss < np.inf else None

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.target, self.weight, self.n_scores, np.float64)

    def _counted(self, flags: Array) -> Array:
        return flags if self.weight is None else flags & (self.weight > 0)[:, None]


class Binary(Family):
    """loss = log(1 + exp(s)) - y s, where the target y is 0, 1 or a share between."""

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        if compiled:
            residual = np.empty_like(scores)
            loss = kernels.binary.link(scores.ravel(), self.target, self.weight, residual.ravel())
            return loss, residual
        if found := self._plain_link(scores):
            return found
        losses, residual = self.link_by_row(scores)
        return float(losses.sum()), residual

    def link_by_row(self, scores: Array) -> tuple[Array, Array]:
        """Return each score's loss and derivative. Several columns are several sets of scores."""
        # Working from the less likely outcome keeps the digits of tiny losses and residuals.
        size = np.abs(scores)
        odds = np.exp(-size)
        positive = scores > 0
        missed = np.abs(np.subtract(positive, self.target[:, None], dtype=np.float64))
        residual = (missed - odds / (1 + odds)) * (2.0 * positive - 1)
        return self.weighted(missed * size + np.log1p(odds)), self.weighted(residual)

    def curvature(self, scores: Array, compiled: bool) -> Array:
        if compiled:
            state = np.empty_like(scores)
            kernels.binary.curvature(scores.ravel(), self.weight, state.ravel())
            return state
        odds = np.exp(-np.abs(scores))
        return self.weighted(odds / (1 + odds) ** 2)

    def curve(self, state: Array, change: Array) -> Array:
        return state * change

    def diagonal(self, state: Array) -> Array:
        return state

    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        return design.gram(state[:, 0], centre, dtype)

    def guarded(self, scores: Array) -> Array:
        wrong = (scores > 0) != (self.target > 0.5)[:, None]
        return np.where(wrong, np.clip(scores, -_GUARD_SCORE, _GUARD_SCORE), scores)

    def hessian_cost(self, design: Design) -> float:
        return design.gram_cost()

    def observed(self) -> Array:
        return self.target[:, None].astype(np.float64)

    def contrasts(self) -> tuple[Array, Array]:
        events = np.flatnonzero(self._counted(self.target[:, None] > 0))
        others = np.flatnonzero(self._counted(self.target[:, None] < 1))
        return (
            np.concatenate([events, np.full(len(others), ZERO_SCORE)]),
            np.concatenate([np.full(len(events), ZERO_SCORE), others]),
        )


class Multinomial(Family):
    """loss = log sum_k exp(s_k) - s_y. The target holds class numbers, or n x K shares.

    A score of minus infinity, given through the offset, rules a class out for that row.
    """

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        if compiled and self.target.ndim == 1:
            residual = np.empty_like(scores)
            return kernels.softmax.link(scores, self.target, self.weight, residual), residual
        if found := self._plain_link(scores):
            return found
        log_prob, shares = special.log_softmax(scores, axis=1), self.observed()
        loss = -self.weighted(shares * np.where(shares > 0, log_prob, 0.0)).sum()
        residual, top = np.exp(log_prob) - shares, (np.arange(len(scores)), scores.argmax(axis=1))
        residual[top] -= residual.sum(axis=1)  # Keeps the digits of a probability near 1.
        return float(loss), self.weighted(residual)

    def curvature(self, scores: Array, compiled: bool) -> Array:
        if not compiled:
            odds = np.exp(_shifted_by_class(scores))
            return (odds / odds.sum(axis=0)).T.copy()
        prob = np.empty_like(scores)
        kernels.softmax.probabilities(scores, prob)
        return prob

    def curve(self, state: Array, change: Array) -> Array:
        return self.weighted(state * (change - np.einsum("ik,ik->i", state, change)[:, None]))

    def diagonal(self, state: Array) -> Array:
        return self.weighted(state * (1 - state))

    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        if self._pairwise_cost(design) < super().hessian_cost(design):
            return self._pairwise_hessian(design, state, centre, dtype)
        scale = np.ones(len(state)) if self.weight is None else np.sqrt(self.weight)
        columns = np.ascontiguousarray(design.centred(centre, scale, dtype).T)
        # Products of smaller probabilities would be denormal numbers, which are very slow.
        prob = np.where(state > np.finfo(columns.dtype).tiny ** 0.4, state, 0)
        return softmax_hessian(prob.T.astype(dtype, order="C"), columns)

    def _pairwise_hessian(
        self, design: Design, state: Array, centre: Array, dtype: DTypeLike
    ) -> Array:
        """Take a Gram matrix for each pair of classes, which sparse columns make cheap."""
        count, width, weighted = self.n_scores, design.shape[1] + 1, self.weighted(state)
        blocks = np.zeros((count, width, count, width))
        for first, second in combinations(range(count), 2):
            gram = design.gram(weighted[:, first] * state[:, second], centre, dtype)
            blocks[first, :, second] = blocks[second, :, first] = -gram
            blocks[first, :, first] += gram
            blocks[second, :, second] += gram
        return blocks.reshape(count * width, -1)

    def _pairwise_cost(self, design: Design) -> float:
        cost = design.gram_cost()
        is_sparse = cost < dense_gram_cost(design.shape[1])
        return math.comb(self.n_scores, 2) * (cost + 10) if is_sparse else math.inf

    def hessian_cost(self, design: Design) -> float:
        return min(self._pairwise_cost(design), super().hessian_cost(design))

    def guarded(self, scores: Array) -> Array:
        labels = self.target if self.target.ndim == 1 else self.target.argmax(axis=1)
        own, guarded = (np.arange(len(scores)), labels), scores.copy()
        guarded[own] = np.maximum(scores[own], scores.max(axis=1) - _GUARD_SCORE)
        return guarded

    def observed(self) -> Array:
        if self.target.ndim == 2:
            return self.target
        return (self.target[:, None] == np.arange(self.n_scores)).astype(np.float64)

    def contrasts(self) -> tuple[Array, Array]:
        better = np.repeat(np.flatnonzero(self._counted(self.observed() > 0)), self.n_scores)
        classes = np.arange(len(better)) % self.n_scores
        worse = better - better % self.n_scores + classes
        return better[better != worse], worse[better != worse]


def _shifted_by_class(scores: Array) -> Array:
    """Return K x n scores less each row's largest. NumPy is slow along a short last axis."""
    shifted = scores.T.copy()
    shifted -= shifted.max(axis=0)
    return shifted
