"""A formula's fit applied to other rows, as cross-validation and scoring need."""

from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.api import fit_quietly
from maxlogit.inference.formula import Formula
from maxlogit.inference.layout import Layout
from maxlogit.inference.reading import Options
from maxlogit.inference.record import GIVEN_AS_ARRAY
from maxlogit.inference.response import Response
from maxlogit.inference.result import Fit
from maxlogit.inference.sample import product_of
from maxlogit.inference.source import Source


def refit(fit: Fit, data: Any) -> Fit:
    """Fit the same model to other rows, without warnings or clusters."""
    formula, columns = _specification(fit)
    labels: dict[str, Any] = {"base": fit.base} if len(formula.response) == 1 else {}
    return fit_quietly(formula, data, Options(**columns, **labels, firth=fit.firth))


def observed(fit: Fit, data: Any) -> tuple[Array, Array | None]:
    """Return each row's outcome and weight, either of which is NaN where it is unknown.

    An outcome is a place in `fit.classes` or, for counts, the share of successes.
    """
    formula, columns = _specification(fit)
    source = Source(data)
    response = Response(formula.response, source)
    weights = Options(weights=columns["weights"], frequency=columns["frequency"]).read(source)
    outcome = response.places_among(fit.classes).astype(np.float64)
    return outcome, product_of(*weights.values(), response.trials)


def _specification(fit: Fit) -> tuple[Formula, dict[str, Any]]:
    setup = fit.setup
    columns = {key: getattr(setup, key) for key in ("weights", "frequency", "offset", "group")}
    if not isinstance(fit.inputs, Layout):
        raise ValueError("This fit came from arrays and has no formula. Use its estimator.")
    for option, name in columns.items():
        if name in (GIVEN_AS_ARRAY, [GIVEN_AS_ARRAY]):
            raise ValueError(
                f"The fit took {option} as an array, which other rows do not have. Make it a "
                "column of the data, and fit with its name."
            )
    return fit.inputs.formula, columns
