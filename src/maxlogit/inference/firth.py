"""Firth's fit: the likelihood times Jeffreys' prior, whose maximum is always finite.

    loss(b) - log det I(b) / 2

Source: Firth (1993), Biometrika 80(1). For several classes, Bull, Mak and Greenwood (2002),
Comput. Statist. Data Anal. 39(1).
"""

from dataclasses import replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.cases import Cases, per_case
from maxlogit.inference.information import Information, information
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.descent import Solution, descend
from maxlogit.solvers.history import History
from maxlogit.solvers.method import Proposal, Settings
from maxlogit.solvers.quasi_newton import LBFGS
from maxlogit.solvers.registry import minimise
from maxlogit.solvers.stopping import Accuracy

_MOST_STEPS = 1000


def pseudo_counts(cases: Cases) -> Array:
    """Return the counts per outcome whose likelihood has the same gradient as the penalty.

    A binary row gets half its leverage as successes, and as much again as failures.
    """
    prob, parts = cases.outcome_leverages()
    return (parts + prob * parts.sum(axis=1, keepdims=True) / (prob.shape[1] - 1)) / 2


class Jeffreys(Likelihood):
    """The penalised loss. Only `evaluate` differs from the plain one."""

    def __init__(self, plain: Likelihood, basis: Array) -> None:
        """`basis` marks the coefficients whose information is penalised, held or not."""
        super().__init__(plain.design, plain.family, plain.offset)
        self.plain, self._basis = plain, basis
        self.at_even_odds = information(plain, basis, np.zeros((self.n_rows, self.shape[1])))
        """The greatest information there can be. Measured from it, the penalty is positive."""
        self._last: tuple[Array | None, Information] = (None, self.at_even_odds)

    def information(self, free: Array, scores: Array) -> Information:
        """Return the information of the `free` coefficients; the last evaluation left it."""
        last_scores, last = self._last
        if scores is last_scores and np.array_equal(free, self._basis):
            return last
        return information(self.plain, free, scores)

    def counts(self, scores: Array, known: Information) -> Array:
        return per_case(self.plain, scores, known.root, pseudo_counts, max(2, self.shape[1]))

    def evaluate(self, coef: Array) -> tuple[float, Array, Array]:
        loss, gradient, scores = self.plain.evaluate(coef)
        known = information(self.plain, self._basis, scores)
        self._last = (scores, known)
        if not np.isfinite(known.log_det):
            return np.inf, gradient, scores

        def pull(cases: Cases) -> Array:
            counts = pseudo_counts(cases)
            return counts.sum(axis=1, keepdims=True) * cases.prob - counts[:, -self.shape[1] :]

        gradient += self.totals(per_case(self.plain, scores, known.root, pull, self.shape[1]))
        return loss + (self.at_even_odds.log_det - known.log_det) / 2, gradient, scores


class _Scoring(LBFGS):
    """Fisher scoring, with BFGS updates for the penalty's own curvature.

    Each evaluation needs the exact information anyway, so no cheaper metric would save time.
    """

    def propose(self, point: Point) -> Proposal:
        likelihood: Any = self.objective.likelihood
        metric = likelihood.information(self.objective.movable, point.scores)
        proposal = Proposal.along(point, self._direction(metric, point.gradient))
        return replace(proposal, gap=proposal.decrement)

    def recover(self) -> bool:
        had_updates = bool(self._pairs)
        self._pairs.clear()
        return had_updates


def minimise_penalised(objective: Objective, settings: Settings, start: Point) -> Solution:
    method, accuracy = _Scoring(objective, settings), Accuracy.of(objective, settings.tol)
    return descend(method, start, accuracy, settings.max_iter or _MOST_STEPS, History(settings))


def with_jeffreys(objective: Objective) -> tuple[Objective, Array]:
    """Return the penalised objective, and a start: the plain fit with pseudo-counts added."""
    plain = objective.likelihood
    penalised = Jeffreys(plain, objective.movable)
    counts = penalised.counts(np.zeros((plain.n_rows, plain.shape[1])), penalised.at_even_odds)
    observed = plain.family.observed()
    binary = plain.shape[1] == 1
    counts += plain.family.weighted(np.hstack([1 - observed, observed]) if binary else observed)
    weight = counts.sum(axis=1)
    shares = counts / weight[:, None]
    family = (
        Binary(shares[:, 1].copy(), weight)
        if binary
        else Multinomial(shares, weight, plain.shape[1])
    )
    padded = replace(objective, likelihood=Likelihood(plain.design, family, plain.offset))
    return replace(objective, likelihood=penalised), minimise(padded, Settings()).coef
