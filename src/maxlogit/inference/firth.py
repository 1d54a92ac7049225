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
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.descent import Solution, descend
from maxlogit.solvers.history import History
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.secants import Secants
from maxlogit.solvers.stopping import Accuracy

_MOST_STEPS = 1000
_MOST_SECANTS = 5
_FALL_ON_A_LINE = 3.0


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


class _Scoring(Method):
    """Fisher scoring, with BFGS updates for the penalty's own curvature.

    Each evaluation needs the exact information anyway, so no cheaper metric would save time.
    """

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._secants = Secants(_MOST_SECANTS)

    def propose(self, point: Point) -> Proposal:
        likelihood: Any = self.objective.likelihood
        metric = likelihood.information(self.objective.movable, point.scores)
        step = self._secants.direction(metric.solve, point.gradient, rescale=False)
        decrement = -float(np.vdot(point.gradient, step))
        if decrement > 2 * point.value:
            # Where a row's information has all but vanished, the penalty is a straight line, and
            # the step is millions of times too long for a line search to mend.
            step *= min(1.0, max(_FALL_ON_A_LINE, point.value / 200) / decrement)
        return replace(Proposal.along(point, step), gap=decrement)

    def observe(self, step: Step) -> None:
        self._secants.add(*step.secant)

    def recover(self) -> bool:
        return self._secants.clear()


def minimise_penalised(objective: Objective, settings: Settings, start: Point) -> Solution:
    method, accuracy = _Scoring(objective, settings), Accuracy.of(objective, settings.tol)
    return descend(method, start, accuracy, settings.max_iter or _MOST_STEPS, History(settings))
