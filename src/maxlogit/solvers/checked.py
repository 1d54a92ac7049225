"""Minimise, and find out whether the minimum is finite and unique."""

from dataclasses import dataclass, replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise
from maxlogit.solvers.rank import MOST_FACTORISED_COLUMNS, dependent_columns
from maxlogit.solvers.registry import choose
from maxlogit.solvers.separation import Separation, can_separate, certifies_itself, find_separation


@dataclass(frozen=True)
class Outcome:
    solution: Solution
    objective: Objective
    """The objective as it was solved: dependent columns may have been held at zero."""
    dependent: dict[int, list[int]]
    """Each dependent column, and the earlier ones that it is made of; p is the intercept."""
    separation: Separation | None


def solve(objective: Objective, settings: Settings, start: Array | None = None) -> Outcome:
    """Fit; a model whose slopes are all penalised needs neither check and pays for none."""
    if not can_separate(objective):
        return Outcome(minimise(objective, settings, start), objective, {}, None)
    with pool.threads(), np.errstate(all="ignore"):
        dependent = dependent_columns(objective)
        # First-order methods cope with dependent columns, and keep their textbook iterates.
        factorised = objective.penalty.unpenalised.sum() <= MOST_FACTORISED_COLUMNS + 1
        if dependent and factorised and choose(objective, settings)[1].second_order:
            held = np.zeros((objective.shape[0], 1), bool)
            held[list(dependent)] = True
            objective = objective.holding(held)
            start = None if start is None else start * ~held
        verdicts: list[Separation | None] = []

        def is_separated(point: Point) -> bool:
            verdicts.append(find_separation(objective, point))
            return verdicts[0] is not None

        solution = minimise(objective, settings, start, is_separated)
        if not verdicts and not (
            solution.converged and certifies_itself(objective, solution.point)
        ):
            is_separated(solution.point)
    separation = verdicts[0] if verdicts else None
    if separation is not None:
        solution = replace(solution, stop="separated")
    return Outcome(solution, objective, dependent, separation)
