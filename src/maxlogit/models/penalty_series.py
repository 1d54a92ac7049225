"""Fitting one objective at a series of penalties, for paths and cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.diagnostics import warn_about, warn_if_short
from maxlogit.models.options import check_number
from maxlogit.models.targets import refuse_oversized
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.checked import Outcome, solve
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise_path
from maxlogit.solvers.separation import can_separate


def read_Cs(Cs: Any, grid: Callable[[int], Array]) -> Array:
    """Return the penalties asked for: those given, or a grid of that many."""
    if isinstance(Cs, Integral):
        check_number("Cs", Cs, 1)
        return grid(int(Cs))
    values = np.asarray(Cs, np.float64)
    if values.ndim != 1 or not len(values) or not ((values > 0) & (values < np.inf)).all():
        raise ValueError(f"Cs is {Cs!r}, but must be a count or a list of finite positive numbers.")
    return values


def fit_unpenalised(unit: Objective) -> Outcome:
    """Fit with every penalised coefficient at zero."""
    return solve(unit.holding(~unit.penalty.unpenalised[:, None]), Settings(tol=1e-10))


def fit_path(
    unit: Objective, Cs: Array, settings: Settings, names: Callable[[], Sequence[str]] | None
) -> tuple[Array, Array, Array]:
    """Fit `unit`, the objective at C = 1, at each C from the smallest up.

    Returns the coefficients, iterations and whether each converged, in the order of `Cs`.
    Given the columns' `names`, it warns of separation and dependence among the unpenalised ones.
    """
    refuse_oversized(1, unit.shape[0], unit.shape[1] * len(Cs))
    order = np.argsort(Cs)
    coefs = np.empty((len(Cs), *unit.shape))
    n_iter, converged = np.zeros(len(Cs), int), np.ones(len(Cs), bool)
    places = iter(order)
    # Whether the unpenalised columns have one finite optimum does not depend on the others.
    if can_separate(unit):
        outcome = fit_unpenalised(unit)
        if names is not None:
            warn_about(outcome, names, "Give it a positive penalty_factor.")
        unit = unit.holding(unit.penalty.unpenalised[:, None] & ~outcome.objective.movable)
        converged[:] = outcome.separation is None

    def keep(solution: Solution) -> None:
        if converged.all():
            warn_if_short(solution)
        i = next(places)
        coefs[i], n_iter[i] = solution.coef, solution.history.n_iter
        converged[i] &= solution.converged

    minimise_path(
        [replace(unit, penalty=unit.penalty.scaled(1 / C)) for C in Cs[order]], settings, keep
    )
    return coefs, n_iter, converged
