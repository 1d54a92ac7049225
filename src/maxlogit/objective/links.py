"""The two losses for hard labels, in as few NumPy calls as keep small numbers' digits.

Scores are K x n, since NumPy is slow along a short last axis, and in either precision. Odds are
taken against the observed outcome, so a hopelessly wrong row makes the loss infinite.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array

# On more rows, and a loss that is not tiny, the quicker logarithm is worth trying.
_MANY_ROWS, _TINY_LOSS = 300, 1e-2


class Labels:
    """Class numbers and weights, prepared for `at`."""

    def __init__(
        self, target: Array, weight: Array | None, n_scores: int, dtype: DTypeLike
    ) -> None:
        n = len(target)
        self.weight = np.ones(n, dtype) if weight is None else weight.astype(dtype, copy=False)
        self.n_scores, self.total_weight = n_scores, n if weight is None else weight.sum()
        if n_scores == 1:
            self.against = 1 - 2 * target[None].astype(dtype)
            self.signed_weight = self.against * self.weight
        else:
            self.own = target * n + np.arange(n)
            self.observed = np.zeros((n_scores, n), dtype)
            self.observed.ravel()[self.own] = 1.0
            self.unobserved, self.ones = 1 - self.observed, np.ones(n_scores, dtype)

    def at(self, scores: Array) -> "Link":
        return (_Logistic if self.n_scores == 1 else _Softmax)(self, scores)


class Link(ABC):
    """The loss and its derivatives at some scores."""

    labels: Labels
    residual: Array
    """The derivative by each score."""
    _odds: Array
    """Against the observed outcome."""
    _total: Array

    def loss(self) -> float:
        weight = self.labels.weight
        if len(weight) > _MANY_ROWS:
            loss = float(np.vdot(np.log(self._total), weight))
            if not loss < _TINY_LOSS * self.labels.total_weight:
                return loss
        return float(np.vdot(np.log1p(self._odds), weight))

    @abstractmethod
    def mass(self) -> Array:
        """Return the second derivative by each score alone."""

    @abstractmethod
    def curve(self, change: Array) -> Array:
        """Multiply a change of the scores by the second derivative."""

    @abstractmethod
    def hessian(self, columns: Array) -> Array:
        """Return the Hessian for (p + 1) x n `columns`."""


class _Logistic(Link):
    def __init__(self, labels: Labels, scores: Array) -> None:
        self.labels, self._odds = labels, np.exp(labels.against * scores)
        self._total = self._odds + 1
        self._missed = self._odds / self._total
        self.residual = self._missed * labels.signed_weight

    def mass(self) -> Array:
        return self._missed / self._total * self.labels.weight

    def curve(self, change: Array) -> Array:
        return self.mass() * change

    def hessian(self, columns: Array) -> Array:
        scaled = columns * np.sqrt(self.mass())
        return scaled.dot(scaled.T)


class _Softmax(Link):
    def __init__(self, labels: Labels, scores: Array) -> None:
        self.labels, rivals = labels, np.exp(scores - scores.take(labels.own))
        rivals *= labels.unobserved
        self._rivals, self._odds = rivals, labels.ones.dot(rivals)
        self._total = self._odds + 1
        self.residual = rivals - labels.observed * self._odds
        self.residual *= labels.weight / self._total
        self._prob: Array | None = None

    @property
    def prob(self) -> Array:
        if self._prob is None:
            self._prob = (self._rivals + self.labels.observed) / self._total
        return self._prob

    def mass(self) -> Array:
        return self.prob * (1 - self.prob) * self.labels.weight

    def curve(self, change: Array) -> Array:
        curved = self.prob * change
        curved -= self.prob * self.labels.ones.dot(curved)
        return np.multiply(curved, self.labels.weight, out=curved)

    def hessian(self, columns: Array) -> Array:
        return softmax_hessian(self.prob * np.sqrt(self.labels.weight), columns)


def softmax_hessian(prob: Array, columns: Array) -> Array:
    """Off the diagonal, block (k, l) is -Z diag(p_k p_l) Z', and each row of blocks sums to 0."""
    (width, n), count = columns.shape, len(prob)
    crossed = (prob[:, None] * columns).reshape(-1, n)
    blocks = np.negative(crossed.dot(crossed.T)).reshape(count, width, count, width)
    diagonal = np.einsum("kikj->kij", blocks)
    diagonal[:] = 0.0
    diagonal -= blocks.sum(axis=2)
    return blocks.reshape(count * width, -1)
