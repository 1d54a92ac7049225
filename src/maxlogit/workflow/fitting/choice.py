"""Which model a file gets when the user names none, and the reason to tell them."""

import math
from dataclasses import dataclass

from maxlogit.workflow.options import ColumnOptions, ModelOptions, flag

INFERENCE_ONLY = ("base", "firth", "cov", "profile", "cluster", "group")
_PENALTY_ONLY = ("C", "l1_ratio", "cv", "rule", "scoring", "standardize", "class_weight")
# Past this, nobody reads a table of odds ratios, and its covariance takes seconds.
_MOST_COEFFICIENTS = 1000
_MISSING_RULES = ("drop", "indicator", "error")


@dataclass(frozen=True)
class Shape:
    """What the choice needs to know of a table's features."""

    n_rows: int
    levels: list[int | None]
    """How many each column has; None for a number."""
    n_incomplete: int
    missing: dict[str, int]
    """How many rows lack each column that any row lacks."""


@dataclass(frozen=True)
class Choice:
    infers: bool
    """Whether the fit has no penalty and gives odds ratios with their errors."""
    reason: str
    standardize: bool = False


def penalty_asked_by(options: ModelOptions) -> str | None:
    """Return the option that asks for an estimator in place of inference, if one does."""
    given = options.given(_PENALTY_ONLY)
    if given.get("C") == math.inf:
        del given["C"]
    if isinstance(options.threshold, str):
        return f"--threshold {options.threshold}"
    return next(map(flag, given), None)


def choose_model(
    shape: Shape | None, n_classes: int, columns: ColumnOptions, options: ModelOptions
) -> Choice:
    """`shape` is None for sparse data."""
    if asker := penalty_asked_by(options):
        return Choice(False, f"{asker} was given")
    if shape is None:
        return Choice(False, "the data are sparse" if options.C is None else "--C was given")
    for name in columns.given(("formula", *INFERENCE_ONLY)) | options.given((*INFERENCE_ONLY, "C")):
        return Choice(True, f"{flag(name)} was given")
    width = 1 + sum(1 if count is None else count - 1 for count in shape.levels)
    size = width * (n_classes - 1)
    if size <= _MOST_COEFFICIENTS and width <= shape.n_rows:
        return Choice(True, "a table gets the plain fit, unless --C or --cv asks for a penalty")
    reason = f"{size:,} coefficients are too many to fit to {shape.n_rows:,} rows without a penalty"
    # A penalty must not depend on the columns' units, but rare levels need it at full strength.
    return Choice(False, reason, standardize=2 * shape.levels.count(None) > width)


def check_missing_rule(rule: str | None) -> None:
    if rule not in (None, *_MISSING_RULES):
        raise ValueError(f"--missing is {rule!r}, but must be one of {', '.join(_MISSING_RULES)}.")


def imputes(shape: Shape, rule: str | None, infers: bool) -> bool:
    """Inference drops incomplete rows, as R does, unless most are. Prediction keeps them."""
    if rule is not None:
        return rule == "indicator"
    return shape.n_incomplete > (shape.n_rows / 2 if infers else 0)


def imputation_notes(shape: Shape) -> list[str]:
    note = (
        f"Kept {shape.n_incomplete:,} row(s) with missing values: each such column has a "
        "coefficient for being missing, and a missing number counts as the mean."
    )
    return [note] if shape.n_incomplete else []
