"""What each independent case, a row or a set, contributes to a fit.

Coefficients are measured in units of a root of the inverse information, where the Hessian is the
identity. There a case's gradient is its influence, and its share of the Hessian its leverage.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.information import project
from maxlogit.kernels import pool
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood

_BLOCK_VALUES = 2**17


@dataclass(frozen=True)
class Cases:
    """S cases, each with K scores: one if binary, else one per class or alternative."""

    numbers: Array | slice
    """Their places among all cases."""
    places: Array
    """S x K: the places of their scores among all the scores, flattened."""
    slopes: Array
    """S x K x r: each score's derivative by the coefficients."""
    residual: Array
    """S x K: the weighted loss's derivative by each score."""
    observed: Array
    weight: Array
    """S x 1."""

    @cached_property
    def prob(self) -> Array:
        return np.clip(self.observed + self.residual / self.weight, 0.0, 1.0)

    @property
    def binary(self) -> bool:
        return self.slopes.shape[1] == 1

    def gradients(self, residual: Array | None = None) -> Array:
        residual = self.residual if residual is None else residual
        return np.einsum("ik,ikr->ir", residual, self.slopes)

    def score_variances(self) -> Array:
        return _squared_lengths(self.slopes)

    def outcome_gradients(self) -> Array:
        """S x outcomes x r: the log-likelihood's gradient if each outcome had been observed."""
        if self.binary:
            return self.slopes * np.hstack([-self.prob, 1 - self.prob])[:, :, None]
        return self.slopes - self.gradients(self.prob)[:, None]

    def outcome_leverages(self) -> tuple[Array, Array]:
        """Return each outcome's probability, and its part in the case's leverage."""
        if self.binary:
            prob = np.hstack([1 - self.prob, self.prob])
            lengths = self.score_variances() * prob[:, ::-1] ** 2
        else:
            prob, lengths = self.prob, _squared_lengths(self.outcome_gradients())
        return prob, self.weight * prob * lengths

    def inflated(self, residual: Array, weight: Array) -> Array:
        """Return residuals as a fit without that much of the case would have them: r / (1 - h)."""
        prob = self.prob
        if self.binary:
            left = 1 - weight * prob * (1 - prob) * self.score_variances()
            return residual / np.where(left > 1e-10, left, np.nan)
        bent = (weight * prob)[:, :, None] * self.outcome_gradients()
        left = (1 + 1e-12) * np.eye(prob.shape[1]) - bent @ self.slopes.swapaxes(1, 2)
        return np.linalg.solve(left, residual[:, :, None])[:, :, 0]


def _squared_lengths(vectors: Array) -> Array:
    return np.einsum("ikr,ikr->ik", vectors, vectors)


def add_up_cases(
    likelihood: Likelihood,
    scores: Array,
    root: Array,
    add: Callable[[Cases, Array], None],
    shape: tuple[int, ...] = (),
) -> Array:
    """Call `add(cases, out)` on every block of cases, on threads; return the sum of the `out`s."""

    def run(spans: Iterator[slice]) -> Array:
        out = np.zeros(shape)
        with np.errstate(all="ignore"):
            for span in spans:
                for cases in _cases(likelihood, span, scores[span], root):
                    add(cases, out)
        return out

    with pool.threads():
        most_rows = max(32, _BLOCK_VALUES // max(root[0].size, 1))
        return sum(pool.fan_out(run, likelihood.spans(most_rows)), np.zeros(shape))


def per_case(
    likelihood: Likelihood,
    scores: Array,
    root: Array,
    function: Callable[[Cases], Array],
    width: int,
) -> Array:
    """Return `width` numbers for every case."""
    family = likelihood.family
    values = np.empty((len(family.edges) - 1 if isinstance(family, Choice) else len(scores), width))

    def write(cases: Cases, _: Array) -> None:
        values[cases.numbers] = function(cases).reshape(-1, width)

    add_up_cases(likelihood, scores, root, write)
    return values


def _cases(likelihood: Likelihood, span: slice, scores: Array, root: Array) -> Iterator[Cases]:
    family = likelihood.family.rows(span)
    slopes = project(likelihood.design.rows(span), root)
    residual, observed = family.link(scores, likelihood.compiled)[1], family.observed()
    weight = family.weighted(np.ones((len(scores), 1)))
    if not isinstance(family, Choice) or not isinstance(likelihood.family, Choice):
        places = np.arange(scores.size).reshape(scores.shape) + span.start * scores.shape[1]
        yield Cases(span, places, slopes, residual, observed, weight)
        return
    first, sizes = np.searchsorted(likelihood.family.edges, span.start), np.diff(family.edges)
    for size in np.unique(sizes):
        sets = np.flatnonzero(sizes == size)
        rows = family.edges[sets, None] + np.arange(size)
        yield Cases(
            first + sets,
            rows + span.start,
            slopes[rows, 0],
            residual[rows, 0],
            observed[rows, 0],
            weight[rows[:, 0]],
        )
