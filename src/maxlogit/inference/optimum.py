"""The maximum of a sample's likelihood: plain, Firth's, or in the limit under separation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.inference.estimates import Status, statuses
from maxlogit.inference.firth import Jeffreys, minimise_penalised
from maxlogit.inference.firth_peaks import fit_firth
from maxlogit.inference.information import Information, information
from maxlogit.inference.limit import find_limit
from maxlogit.models import scoring
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.checked import Outcome, solve
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise
from maxlogit.solvers.rank import dependent_columns

# The Hessian is taken where the solver stops, so standard errors are as exact as its scores.
SETTINGS = Settings(tol=1e-8)
_REFIT = replace(SETTINGS, max_iter=200)
# A solver that rounding stops this near the optimum, in standard errors, has done enough.
_CLOSE_IN_ERRORS = 1e-4


@dataclass(frozen=True)
class Peak:
    """A minimum that is finite and unique."""

    objective: Objective
    coef: Array
    value: float
    information: Information
    converged: bool = True


@dataclass(frozen=True)
class Optimum:
    outcome: Outcome
    """On all the rows, with dependent columns held, and with Firth's penalty if there is one."""
    peak: Peak
    """Under separation, that of the unseparated rows."""
    coef: Array
    """Finite weights that predict."""
    status: Array
    unseen: Array | None = None
    """Under separation, a random direction of the coefficients that `peak` cannot see."""
    n_separated: int = 0

    @property
    def plain(self) -> Likelihood:
        likelihood = self.outcome.objective.likelihood
        return likelihood.plain if isinstance(likelihood, Jeffreys) else likelihood

    @cached_property
    def scores(self) -> Array:
        return self.plain.scores(self.coef)

    @cached_property
    def expected(self) -> Array:
        """The fitted chance of each class or, with one score, of the event."""
        family, scores = self.plain.family, self.scores
        if isinstance(family, Choice):
            return family.expected(scores, self.plain.compiled)
        return special.expit(scores) if family.n_scores == 1 else scoring.probabilities(scores)


def without_dependent(objective: Objective) -> tuple[Objective, dict[int, list[int]]]:
    dependent = dependent_columns(objective)
    held = np.zeros((objective.shape[0], 1), bool)
    held[list(dependent)] = True
    return objective.holding(held) if dependent else objective, dependent


def plain_outcome(objective: Objective, start: Array | None = None) -> Outcome:
    return solve(objective, SETTINGS, start)


def firth_outcome(objective: Objective) -> Outcome:
    objective, dependent = without_dependent(objective)
    penalised, solution = fit_firth(objective, SETTINGS)
    return Outcome(solution, penalised, dependent, None)


def optimum_of(outcome: Outcome, asked: Array) -> Optimum:
    """`asked` marks the model's coefficients, aliased ones included."""
    status = statuses(asked, outcome.objective.movable)
    if outcome.separation is not None:
        return _in_the_limit(outcome, status)
    peak = _peak(outcome.objective, outcome.solution)
    return Optimum(outcome, peak, peak.coef, status)


def _peak(objective: Objective, solution: Solution) -> Peak:
    point = solution.point
    if isinstance(objective.likelihood, Jeffreys):
        known = objective.likelihood.information(objective.movable, point.scores)
    else:
        known = information(objective.likelihood, objective.movable, point.scores)
    step = known.solve(-point.gradient)
    decrement = -float(np.vdot(point.gradient, step))
    converged = solution.converged or decrement < _CLOSE_IN_ERRORS**2
    if isinstance(objective.likelihood, Jeffreys) or not solution.converged:
        return Peak(objective, solution.coef, point.value, known, converged)
    # With the exact Hessian at hand, one more step of Newton's is free.
    return Peak(objective, point.coef + step, point.value - decrement / 2, known)


def _in_the_limit(outcome: Outcome, status: Array) -> Optimum:
    objective = outcome.objective
    limit = find_limit(objective, outcome.solution.point.coef)
    unseen = np.random.default_rng(0).uniform(1, 2, objective.shape) * limit.unidentified
    unseen /= limit.spread
    if limit.objective is None:
        nothing = Information(np.zeros((*objective.shape, 0)), 0.0, np.zeros(0), False)
        peak = Peak(objective, np.zeros(objective.shape), 0.0, nothing)
    else:
        solution = minimise(limit.objective, SETTINGS, np.zeros(objective.shape))
        peak = _peak(limit.objective, solution)
        unseen = limit.unseen_part(unseen, peak.information, solution.point.coef)
        outcome = outcome if solution.converged else replace(outcome, solution=solution)
    signs = limit.forced_signs()
    status[limit.unidentified] = Status.NOT_ESTIMABLE
    status[signs > 0], status[signs < 0] = Status.PLUS_INFINITY, Status.MINUS_INFINITY
    return Optimum(outcome, peak, limit.far_along(peak.coef), status, unseen, limit.n_rows)


def held_minimum(objective: Objective, guesses: list[Array]) -> tuple[Array, float]:
    """Minimise from the best of some guesses, which agree on the coefficients that are held."""
    points = [objective.evaluate(guess) for guess in guesses]
    point = min(points, key=lambda each: np.nan_to_num(each.value, nan=np.inf))
    if objective.movable.any():
        penalised = isinstance(objective.likelihood, Jeffreys)
        point = (minimise_penalised if penalised else minimise)(objective, _REFIT, point).point
    return point.coef, point.value
