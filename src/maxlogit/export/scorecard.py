"""A table model as every export sees it: what each input column adds to each score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.errors import warn
from maxlogit.files.tables.schema import Column as FileColumn
from maxlogit.files.tables.schema import Schema
from maxlogit.models.base import Model, require_fitted
from maxlogit.models.encoding import Column
from maxlogit.models.linear import LinearClassifier

MOST_WEIGHTS = 50_000_000
"""ONNX files end at 2 GB, and a query this long is past any database."""


@dataclass(frozen=True)
class Number:
    """Adds `weight` times its value. Every array here has one entry per score."""

    name: str
    holds: str
    """Its kind of value: "number", "boolean", or "time", which counts in days."""
    weight: Array
    missing: Array | None
    """What a missing value adds; None if the library refuses the row."""


@dataclass(frozen=True)
class Category:
    """Adds its level's row of `weights`."""

    name: str
    levels: list[Any]
    weights: Array
    missing: Array | None
    strict: bool
    """Whether the library refuses an unseen level. Otherwise that adds zero."""
    read_as: FileColumn | None
    """How the table reader matched labels, if the model was fitted on a file."""

    @property
    def is_text(self) -> bool:
        return all(isinstance(level, str) for level in self.levels)


@dataclass(frozen=True)
class Scorecard:
    classes: list[Any]
    intercept: Array
    terms: list[Number | Category]
    cut: float
    """The log-odds that the event must exceed, when there are two classes."""
    by_name: bool
    """Whether the inputs are named columns rather than one matrix."""

    @property
    def is_binary(self) -> bool:
        return len(self.intercept) == 1


def read_scorecard(model: Any, schema: Schema | None = None) -> Scorecard:
    """Take a model apart, or say why it cannot be exported."""
    model = _table_model(model)
    encoding, coef = model.encoding_, model.coef_.T
    columns = encoding.columns or [Column(name) for name in encoding.input_names()]
    read_as = {column.name: column for column in schema.columns} if schema else {}
    ends = np.cumsum(encoding.widths)
    terms = [
        _term(column, coef[end - column.width : end], encoding.allows_missing, read_as)
        for column, end in zip(columns, ends, strict=True)
    ]
    cut = 0.0 if model.threshold_ is None else special.logit(model.threshold_)
    return Scorecard(
        model.classes_.tolist(),
        model.intercept_,
        terms,
        float(np.clip(cut, -1e308, 1e308)),
        encoding.named or any(isinstance(term, Category) for term in terms),
    )


def _table_model(model: Any) -> LinearClassifier:
    if hasattr(model, "to_classifier"):
        model = model.to_classifier()
    if not isinstance(model, LinearClassifier):
        reason = (
            "its features are computed in Python, not read from a table's columns. "
            "Save it and predict with maxlogit instead"
            if isinstance(model, Model)
            else "it is not a maxlogit model. Open a model file with maxlogit.load first"
        )
        raise ValueError(f"A {type(model).__name__} cannot be exported: {reason}.")
    require_fitted(model)
    if model.uses_offset_:
        raise ValueError(
            "A model fitted with an offset cannot be exported, since the offset is not one of its "
            "columns. Refit with the offset as an ordinary column."
        )
    if model.coef_.size > MOST_WEIGHTS:
        raise ValueError(
            f"The model has {model.coef_.size:,} weights, and at most {MOST_WEIGHTS:,} can be "
            "exported. Use fewer columns, levels or classes."
        )
    if not model.converged_:
        warn("The exported model did not converge, so its weights are not the optimum.")
    return model


def _term(
    column: Column, coef: Array, allows_missing: bool, read_as: dict[str, FileColumn]
) -> Number | Category:
    source = read_as.get(column.name)
    flag = coef[-1] if column.flagged else np.zeros(coef.shape[1])
    if column.levels is None:
        holds = "time" if source and source.kind == "date" else column.holds
        missing = None if column.fill is None else column.fill * coef[0] + flag
        return Number(column.name, holds, coef[0], missing)
    levels, weights = list(column.levels), coef[: len(column.levels)]
    if column.base is not None:
        levels, weights = [column.base, *levels], np.vstack([np.zeros_like(flag), weights])
    if len({isinstance(level, str) for level in levels}) > 1:
        raise ValueError(
            f"Column {column.name!r} mixes text and numbers among its levels, which a typed "
            "column cannot hold. Make them all text and refit."
        )
    source = source if source and source.kind == "category" else None
    return Category(
        column.name, levels, weights, flag if allows_missing else None, column.strict, source
    )
