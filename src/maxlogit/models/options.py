"""Estimators' options, checked and turned into solver settings and penalties."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.models.diagnostics import progress_printer
from maxlogit.models.encoding import Encoding
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.method import Settings

_HUGE = 1e6


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, above: bool = False
) -> None:
    """Require low <= value <= high, or low < value if `above`."""
    if not (isinstance(value, Real) and low <= float(value) <= high) or (above and value == low):
        wanted = f"above {low:g}" if above else f"at least {low:g}"
        wanted += f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} is {value!r}, but must be a number {wanted}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if isinstance(value, np.ndarray | list) or value not in choices:
        raise ValueError(
            f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}."
        )


def read_settings(estimator: Any) -> Settings:
    """Read `solver`, `tol` and `max_iter`, and those of the other solver options that it has."""
    rate, n_jobs = getattr(estimator, "learning_rate", None), getattr(estimator, "n_jobs", None)
    check_number("tol", estimator.tol, 0, 1)
    if rate is not None:
        check_number("learning_rate", rate, 0, above=True)
    if estimator.max_iter is not None:
        check_number("max_iter", estimator.max_iter, 0)
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise ValueError(f"n_jobs is {n_jobs!r}, but must be None or a nonzero integer.")
    return Settings(
        solver=estimator.solver,
        tol=estimator.tol,
        max_iter=estimator.max_iter,
        learning_rate=rate,
        seed=_seed(getattr(estimator, "random_state", None)),
        report=progress_printer(getattr(estimator, "verbose", 0)),
    )


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**32)
    if random_state is not None:
        check_number("random_state", random_state, 0)
    return int(random_state or 0)


def _per_coefficient(name: str, value: Any, encoding: Encoding, default: float) -> Array:
    """Spread one number, one per input column or a dict by column name over the coefficients."""
    names = encoding.input_names() if hasattr(value, "items") else []
    # A pandas series goes by its labels, unless they only count its places.
    if hasattr(value, "to_dict") and list(value.index) != list(range(encoding.n_inputs)):
        value = value.to_dict()
    if isinstance(value, Mapping):
        by_name = {str(key): item for key, item in value.items()}
        if strays := sorted(set(by_name) - set(names)):
            raise ValueError(f"{name} names {strays}, which are not columns of X.")
        value = [by_name.get(column) for column in names]
    if not isinstance(value, np.ndarray) or value.dtype == object:
        value = np.array(value, object)
        value = np.where(np.equal(value, np.array(None)), default, value)
    numbers = value.astype(np.float64)
    if numbers.shape not in ((), (encoding.n_inputs,)) or np.isnan(numbers).any():
        raise ValueError(
            f"{name} needs one number, one for each of X's {encoding.n_inputs} columns, "
            "or a dict by column name."
        )
    return np.repeat(np.broadcast_to(numbers, encoding.n_inputs), encoding.widths)


def penalty_factors(value: Any, encoding: Encoding) -> Array | float:
    if value is None:
        return 1.0
    factors = _per_coefficient("penalty_factor", value, encoding, 1.0)
    if factors.min(initial=0) < 0:
        raise ValueError(f"penalty_factor is negative ({factors.min():g}). Use 0 for no penalty.")
    return factors


def _gives_sides(bounds: Any, n_inputs: int) -> bool:
    """Tell (lower, upper) from two columns' pairs; with two of each, only their types can."""
    if n_inputs != 2 or any(np.ndim(part) == 0 for part in bounds):
        return True
    pairs = all(isinstance(part, tuple) for part in bounds)
    if pairs == isinstance(bounds, tuple):
        raise ValueError
    return not pairs


def _read_bounds(bounds: Any, encoding: Encoding) -> tuple[Array, Array]:
    """Take a tuple (lower, upper), a list of such pairs by column, or a dict of them by name."""
    sides: Any
    try:
        if isinstance(bounds, Mapping):
            sides = [{name: pair[side] for name, pair in bounds.items()} for side in (0, 1)]
        elif len(bounds) == 2 and _gives_sides(bounds, encoding.n_inputs):
            sides = bounds
        else:
            sides = [[low for low, _ in bounds], [high for _, high in bounds]]
    except (TypeError, ValueError, IndexError):
        raise ValueError(
            f"bounds is {bounds!r}, which is unclear. Give a tuple (lower, upper) of numbers or "
            "arrays, a list with such a tuple for each column, or a dict of them by column name. "
            "None leaves a side open."
        ) from None
    lower = np.append(_per_coefficient("bounds", sides[0], encoding, -np.inf), -np.inf)
    upper = np.append(_per_coefficient("bounds", sides[1], encoding, np.inf), np.inf)
    if (crossed := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        j = crossed.argmax()
        raise ValueError(
            f"bounds on {encoding.coefficient_names()[j]!r} leave no room: "
            f"lower is {lower[j]:g} and upper {upper[j]:g}."
        )
    return lower[:, None], upper[:, None]


def build_objective(
    options: Any, likelihood: Likelihood, encoding: Encoding, C: float, l1_ratio: float
) -> Objective:
    """Apply the options `penalty_factor`, `standardize`, `bounds` and `fit_intercept`."""
    p = likelihood.shape[0] - 1
    factors = penalty_factors(options.penalty_factor, encoding)
    held = np.zeros((p + 1, 1), bool)
    held[:-1, 0] = np.isinf(factors)
    held[-1] = not options.fit_intercept
    if held[:-1].any():
        factors = np.where(held[:-1, 0], 1.0, factors)
    penalty = Penalty.elastic_net(p, C, l1_ratio, factors)
    if options.standardize and np.inf > C:
        spread = np.append(_standard_deviations(likelihood), 1.0)[:, None]
        lasso = None if penalty.lasso is None else penalty.lasso * spread
        penalty = Penalty(penalty.ridge * spread**2, lasso)
    if options.bounds is not None:
        lower, upper = _read_bounds(options.bounds, encoding)
        lower[held], upper[held] = -np.inf, np.inf
        if np.isfinite(lower).any() or np.isfinite(upper).any():
            penalty = replace(penalty, lower=lower, upper=upper)
    elif options.fit_intercept and len(constant := _huge_constants(likelihood)):
        held[constant, 0] |= ~penalty.unpenalised[constant]
    objective = Objective(likelihood, penalty)
    return objective.holding(held) if held.any() else objective


def _huge_constants(likelihood: Likelihood) -> Array:
    """Find columns such as a snapshot's timestamp: their weight is zero, their gradient noise."""
    design, weight = likelihood.at_hand.design, likelihood.at_hand.family.weight
    first = design.origin(0 if weight is None else int(weight.argmax()))
    (columns,) = (np.abs(first) > _HUGE).nonzero()
    if not len(columns) or likelihood.at_hand is not likelihood:
        return columns[:0]
    counted = np.arange(likelihood.n_rows) if weight is None else np.flatnonzero(weight)
    for row in counted[:: -(len(counted) // 8 + 1)]:
        columns = columns[design.origin(row)[columns] == first[columns]]
    if not len(columns):
        return columns
    return columns[(design.columns(columns).to_dense()[counted] == first[columns]).all(axis=0)]


def _standard_deviations(likelihood: Likelihood) -> Array:
    """Return the columns' weighted deviations, as glmnet takes them; 1 for a constant column."""
    probe = likelihood.unlabelled()
    with np.errstate(all="ignore"):  # The solver reports values that are not finite.
        total, mean, squares = probe.curvature(probe.zero_scores()).moments()
    variance, mean = squares[:, 0] / total, mean[:, 0]
    # Sparse columns are summed about zero, which loses a spread that is tiny beside the mean.
    doubtful = np.flatnonzero(variance < 1e-8 * mean**2)
    if len(doubtful) and not probe.at_hand.design.origin(0)[doubtful].all():
        probe = probe.mapped(partial(_densely, doubtful))
        variance[doubtful] = probe.curvature(probe.zero_scores()).moments()[2][:, 0] / total
    return np.sqrt(np.where(variance > 1e-30 * mean**2, variance, 1.0))


def _densely(columns: Array, rows: Likelihood) -> Likelihood:
    return Likelihood(Dense(rows.design.columns(columns).to_dense()), rows.family)
