"""The exact conditional likelihood of sets with several events.

Given that a set has m events, the chance of the observed ones is exp(sum of their scores) / B(m),
where B(m) sums that numerator over every choice of m rows. Among a set's first j rows,

    B_j(r) = B_{j-1}(r) + exp(s_j) B_{j-1}(r - 1)

Source: Gail, Lubin and Rubinstein (1981), Biometrika 68(3). Read backwards this is a Markov chain:
with r events among the first j rows, row j is one of them with a chance of the second summand over
the sum. Every derivative below is an expectation over that chain.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import expit

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.objective.choice import Choice

_LOG_OF_NONE = -1e300  # Finite, so that the difference of two is not NaN.
_CELLS_PER_CHAIN = 2**21


class _Chain:
    """Some sets, longest first, so that those which have a row j come first."""

    def __init__(self, scores: Array, starts: Array, sizes: Array, events: Array) -> None:
        counts = np.searchsorted(-sizes, -np.arange(sizes[0]))
        self.rows = [starts[:count] + j for j, count in enumerate(counts.tolist())]
        self.shape = (len(starts), events.max() + 1)
        self.last = (np.arange(len(starts)), events)
        log_sums = np.full(self.shape, _LOG_OF_NONE)
        log_sums[:, 0] = 0.0
        self.takes = []
        """For each j, the chance that row j is an event, by set and for r = 1, 2, ..."""
        for rows in self.rows:
            sums = log_sums[: len(rows)]
            taken = sums[:, :-1] + scores[rows]
            self.takes.append(expit(taken - sums[:, 1:]))
            np.logaddexp(taken, sums[:, 1:], out=sums[:, 1:])
        self.log_totals = log_sums[self.last]

    def flows(self) -> list[Array]:
        """Return for each j the chance that the first j rows hold r events, row j among them."""
        held, flows = np.zeros(self.shape), []
        held[self.last] = 1.0
        for take in reversed(self.takes):
            flows.append(held[: len(take), 1:] * take)
            held[: len(take), 1:] -= flows[-1]
            held[: len(take), :-1] += flows[-1]
        return flows[::-1]

    def surprises(self, values: Array) -> Iterator[tuple[Array, Array]]:
        """Yield for each j the variance of its step, and what taking row j adds to the mean total.

        The steps are uncorrelated, so the variances times these squared sum to the total's own.
        """
        means = np.zeros((*self.shape, values.shape[1]))
        for rows, take, flow in zip(self.rows, self.takes, self.flows(), strict=True):
            mean = means[: len(rows)]
            gain = values[rows, None] + mean[:, :-1] - mean[:, 1:]
            mean[:, 1:] += take[:, :, None] * gain
            yield np.maximum(flow * (1 - take), 0.0)[:, :, None], gain

    def write_covariances(self, values: Array, out: Array) -> None:
        """Write each row's covariance of being an event with its set's total of `values`."""
        pulls = [variance * gain for variance, gain in self.surprises(values)]
        held = np.zeros((*self.shape, values.shape[1]))
        for rows, take, pull in zip(self.rows[::-1], self.takes[::-1], pulls[::-1], strict=True):
            flow = held[: len(rows), 1:] * take[:, :, None] + pull
            held[: len(rows), 1:] -= flow
            held[: len(rows), :-1] += flow
            out[rows] = flow.sum(axis=1)


class Matched(Choice):
    """Sets whose `target` marks any number of events with 1. A curvature's state is the scores."""

    def _centred(self, values: Array) -> Array:
        """Measure from each set's mean event, which changes nothing but keeps the digits."""
        events = self.target[:, None].astype(np.float64)
        return values - self._within(np.add, events * values) / self._within(np.add, events)

    def _chains(self, scores: Array) -> Iterator[tuple[Array, _Chain]]:
        """Yield chains of sets with like numbers of events, each with the sets' first rows."""
        starts, sizes, scores = self.edges[:-1], self._sizes, self._centred(scores)
        events = np.add.reduceat(self.target, starts, dtype=np.int64)
        octave = np.ceil(np.log2(events))
        for each in np.unique(octave):
            sets = np.flatnonzero(octave == each)
            sets = sets[np.argsort(-sizes[sets], kind="stable")]
            batch = np.cumsum(sizes[sets] * events[sets]) // _CELLS_PER_CHAIN
            for some in np.split(sets, np.flatnonzero(np.diff(batch)) + 1):
                yield starts[some], _Chain(scores, starts[some], sizes[some], events[some])

    def losses_and_chances(self, scores: Array) -> tuple[Array, Array]:
        losses, chances = np.zeros((2, *scores.shape))
        for starts, chain in self._chains(scores):
            losses[starts, 0] = np.maximum(chain.log_totals, 0.0)
            for rows, flow in zip(chain.rows, chain.flows(), strict=True):
                chances[rows, 0] = flow.sum(axis=1)
        return losses, np.clip(chances, 0.0, 1.0)

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        losses, chances = self.losses_and_chances(scores)
        return float(self.weighted(losses).sum()), self.weighted(chances - self.target[:, None])

    def curvature(self, scores: Array, compiled: bool) -> Array:
        return scores

    def curve(self, state: Array, change: Array) -> Array:
        out, change = np.empty(change.shape), self._centred(change)
        for _, chain in self._chains(state):
            chain.write_covariances(change, out)
        return self.weighted(out)

    def diagonal(self, state: Array) -> Array:
        chances = self.losses_and_chances(state)[1]
        return self.weighted(chances * (1 - chances))

    def hessian(self, design: Design, state: Array, centre: Array, dtype: DTypeLike) -> Array:
        values = self._centred(design.to_dense())
        if self.weight is not None:
            values *= np.sqrt(self.weight)[:, None]
        total = np.zeros((values.shape[1],) * 2)
        for _, chain in self._chains(state):
            for variance, gain in chain.surprises(values):
                spread = (np.sqrt(variance) * gain).reshape(variance.size, -1)
                total += spread.T @ spread
        return np.pad(total, (0, 1))

    def contrasts(self) -> tuple[Array, Array]:
        better, worse = super().contrasts()
        rival = self.target[worse] == 0
        return better[rival], worse[rival]
