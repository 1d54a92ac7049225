"""Coefficient tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.fitted import Fitted, text_index
from maxlogit.inference.profile import profile_intervals
from maxlogit.inference.ratio_tests import coefficient_tests

if TYPE_CHECKING:
    from pandas import DataFrame


def frame(fit: Fitted, columns: dict[str, Array]) -> "DataFrame":
    import pandas as pd

    values = np.column_stack(list(columns.values()))
    return pd.DataFrame(values, fit.index_of(fit.labels()), text_index(*columns))


def intervals(fit: Fitted, method: str, level: float) -> Array:
    if method == "wald":
        return fit.estimates.intervals(level)
    if method != "profile":
        raise ValueError(f"method={method!r} is unknown. Choose 'wald' or 'profile'.")
    fit.require_model_covariance("A profile interval", "Use method='wald'")
    optimum = fit.training("A profile interval")[1]
    z = fit.estimates.quantile(level)
    return fit.remembered(z, lambda: profile_intervals(optimum, fit.estimates.places, z))


def coefficients(fit: Fitted, method: str, level: float) -> dict[str, Array]:
    estimates = fit.estimates
    low, high = intervals(fit, method, level).T
    if method == "wald":
        p = estimates.p_values(estimates.z)
    else:
        p = fit.remembered("p", lambda: coefficient_tests(fit))
    return {
        "coef": estimates.coef,
        "se": estimates.se,
        "z": estimates.z,
        "p": p,
        "low": low,
        "high": high,
    }


def lines(fit: Fitted) -> list[tuple[Any, str, int | None]]:
    """Return the class, label and coefficient number of each line; None for a reference level."""
    references = {reference.before: reference.name for reference in fit.inputs.references}
    found: list[tuple[Any, str, int | None]] = []
    for number, (label, term) in enumerate(fit.labels()):
        if (column := int(fit.estimates.places[0][number])) in references:
            found.append((label, f"{references[column]} (reference)", None))
        found.append((label, term, number))
    return found


def exponentiated(columns: dict[str, Array]) -> Array:
    """Return the odds ratio and its limits for each coefficient."""
    with np.errstate(over="ignore"):
        return np.exp(np.column_stack([columns["coef"], columns["low"], columns["high"]]))


def odds_ratios(fit: Fitted, method: str, level: float) -> "DataFrame":
    import pandas as pd

    columns, shown = coefficients(fit, method, level), lines(fit)
    values = np.column_stack([exponentiated(columns), columns["p"]])
    values = np.vstack([values, [1.0, np.nan, np.nan, np.nan]])
    rows = [-1 if number is None else number for _, _, number in shown]
    index = fit.index_of([(label, term) for label, term, _ in shown])
    return pd.DataFrame(values[rows], index, text_index("odds_ratio", "low", "high", "p"))
