"""The exact conditional likelihood of sets with several events, in time linear in the rows.

Let the rows of a set be independent events, with log-odds s_j + a for any a. Given m events in all,

    P(these rows | m) = P(these rows) / P(m)

and P(m) is a Fourier coefficient of the count's distribution. Over the K-th roots of unity w,

    P(m) + P(m - K) + P(m + K) + ... = mean of w^-m prod_j (q_j + p_j w)

Source: Hong (2013), Comput. Statist. Data Anal. 59, who takes all n + 1 roots. With the a that
makes m the expected count, P(m) is large, and thirty roots or fewer give it to rounding error.

Each root's term is like a set of independent rows with the complex chances p w / (q + p w). So the
conditional means and covariances are those of a mixture, weighted by the terms.
"""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Binary

# A term this many nats below 1 is lost in rounding.
_NEGLIGIBLE = 39.0
# Enough bisections to cross any range of scores that keeps its digits.
_MOST_SHIFTS = 100
_MOST_CONTRASTS = 50_000_000


class _Mixture:
    """Sets at some scores. Arrays have a row per root in the upper half of the circle."""

    def __init__(self, scores: Array, edges: Array, events: Array) -> None:
        self._starts, self._sizes = edges[:-1], np.diff(edges)
        self.log_odds, self.prob = self._levelled(scores, events)
        self._variance = self.prob * (1 - self.prob)
        period, angles = self._angles(events)
        turns = np.expm1(1j * angles)
        self._turns = turns[:, :1] if (period == period[0]).all() else self._each_row(turns)
        self._factors = 1 + self.prob * self._turns
        terms = np.multiply.reduceat(self._factors, self._starts, axis=1)
        terms *= 2 * np.exp(-1j * angles * events)  # Each stands for its conjugate too.
        total = 1 + terms.real.sum(axis=0)
        self.log_chance_of_count = np.log(total / period)
        self._shares = terms / total

    def _each_set(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts, axis=-1)

    def _each_row(self, values: Array) -> Array:
        return values.repeat(self._sizes, axis=-1)

    def _levelled(self, scores: Array, events: Array) -> tuple[Array, Array]:
        """Shift each set until it expects its own count, by Newton's method within a bracket."""
        even = np.log(events / (self._sizes - events))
        low, high = (even - end.reduceat(scores, self._starts) for end in (np.maximum, np.minimum))
        shift = even - self._each_set(scores) / self._sizes
        for _ in range(_MOST_SHIFTS):
            log_odds = scores + self._each_row(shift)
            prob = 1 / (1 + np.exp(-log_odds))
            excess = self._each_set(prob) - events
            if not (far := np.abs(excess) > 0.5).any():
                break
            low, high = np.where(excess < 0, shift, low), np.where(excess > 0, shift, high)
            newton = shift - excess / self._each_set(prob * (1 - prob))
            inside = (low < newton) & (newton < high)
            shift = np.where(far, np.where(inside, newton, (low + high) / 2), shift)
        else:
            log_odds[self._each_row(far)] = np.nan
        return log_odds, prob

    def _angles(self, events: Array) -> tuple[Array, Array]:
        """Return each set's K, and the angles of the roots that matter.

        Counts K away from m are impossible, or negligible by Bernstein's inequality. A term's size
        is at most exp(-variance (1 - cos angle)). An odd K keeps every factor away from zero.
        """
        variance, third = np.fmax(self._each_set(self._variance), 1e-9), _NEGLIGIBLE / 3
        reach = third + np.sqrt(third**2 + 2 * _NEGLIGIBLE * variance)
        half = np.ceil(np.minimum(reach, np.maximum(events, self._sizes - events)) / 2)
        widest = np.arccos(np.maximum(1 - _NEGLIGIBLE / variance, -1.0))
        count = np.minimum(half, np.ceil(widest / np.pi * (half + 0.5))).max()
        period = 2 * np.maximum(half, count) + 1
        return period, np.arange(1, count + 1)[:, None] * (2 * np.pi / period)

    @cached_property
    def _gains(self) -> Array:
        """Each row's complex chance, less its real one."""
        return self._variance * self._turns / self._factors

    @cached_property
    def gain(self) -> Array:
        """What knowing the count adds to each row's chance."""
        return (self._each_row(self._shares) * self._gains).real.sum(axis=0)

    def covariance(self) -> tuple[Array, sparse.csr_array, Array]:
        """Return d, G and signs, such that the rows' covariance is diag(d) + G' diag(signs) G."""
        gains, n = self._gains, len(self.prob)
        scaled = self._each_row(np.sqrt(self._shares)) * gains
        own = self._variance + self.gain * (1 - 2 * self.prob) - (scaled**2).real.sum(axis=0)
        parts = np.vstack([scaled.real, scaled.imag, self.gain])
        starts = np.append(self._starts + n * np.arange(len(parts))[:, None], parts.size)
        matrix = sparse.csr_array((parts.ravel(), np.tile(np.arange(n), len(parts)), starts))
        signs = np.where(np.arange(len(parts)) < len(gains), 1.0, -1.0).repeat(len(self._starts))
        return own[:, None], matrix, signs[:, None]


class Matched(Choice):
    """Sets whose `target` marks any number of events with 1. A curvature's state is the scores."""

    @cached_property
    def _events(self) -> Array:
        return np.add.reduceat(self.target, self.edges[:-1], dtype=np.float64)

    def _mixture(self, scores: Array) -> _Mixture:
        with np.errstate(all="ignore"):
            return _Mixture(scores[:, 0], self.edges, self._events)

    def _centred(self, values: Array) -> Array:
        """Measure from each set's first row, which changes nothing but keeps the digits."""
        return values - values[self.edges[:-1]].repeat(self._sizes, axis=0)

    def expected(self, scores: Array, compiled: bool) -> Array:
        mixture = self._mixture(scores)
        return np.clip(mixture.prob + mixture.gain, 0.0, 1.0)[:, None]

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        mixture = self._mixture(scores)
        loss, residual = Binary(self.target, self.weight).link(mixture.log_odds[:, None], compiled)
        counts = mixture.log_chance_of_count
        loss += counts.sum() if self.weight is None else counts @ self.weight[self.edges[:-1]]
        return max(float(loss), 0.0), residual + self.weighted(mixture.gain[:, None])

    def curvature(self, scores: Array, compiled: bool) -> Array:
        return scores

    def curve(self, state: Array, change: Array) -> Array:
        (own, shared, signs), change = self._mixture(state).covariance(), self._centred(change)
        return self.weighted(own * change + shared.T @ (signs * (shared @ change)))

    def diagonal(self, state: Array) -> Array:
        return super().diagonal(self.expected(state, False))

    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        own, shared, signs = self._mixture(state).covariance()
        values = self._centred(design.to_dense())
        if self.weight is not None:
            values *= np.sqrt(self.weight)[:, None]
        sums = shared @ values
        return np.pad(values.T @ (own * values) + sums.T @ (signs * sums), (0, 1))

    def contrasts(self) -> tuple[Array, Array]:
        if self._events @ self._sizes > _MOST_CONTRASTS:
            raise ValueError(
                "The data may be separated, and the sets are too large to compare each event with "
                "each other row. Use logit with C(group) as a term, which gives nearly the same."
            )
        better, worse = super().contrasts()
        rival = self.target[worse] == 0
        return better[rival], worse[rival]
