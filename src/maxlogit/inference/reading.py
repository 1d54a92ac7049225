"""From a formula and a data frame to a sample."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.inference import extras
from maxlogit.inference.factors import Factor
from maxlogit.inference.formula import Formula
from maxlogit.inference.frame import ModelFrame
from maxlogit.inference.layout import Layout, distinct_factors
from maxlogit.inference.record import LeftOut, Setup
from maxlogit.inference.response import Response
from maxlogit.inference.sample import Sample, choose_covariance, product_of
from maxlogit.inference.sets import gather_sets
from maxlogit.inference.source import Labels, Source
from maxlogit.objective.families import Binary, Family, Multinomial
from maxlogit.objective.likelihood import Likelihood


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `logit` and `conditional_logit`, as they were given."""

    weights: Any = None
    frequency: Any = None
    offset: Any = None
    cluster: Any = None
    group: Any = None
    cov: str = "auto"
    firth: bool | str = False
    event: Any = None
    base: Any = None

    def names(self) -> dict[str, Any]:
        """Return what a `Setup` records of the columns."""
        named = {key: extras.name_of(getattr(self, key)) for key in _SINGLE_COLUMNS}
        return named | {"offset": extras.offset_names(self.offset)}

    def reserved(self, source: Source) -> list[str]:
        """Return the columns that these options use, which a dot in a formula leaves out."""
        names = self.names()
        texts = filter(None, [*(names.pop("offset") or []), *names.values()])
        return [name for text in texts for name in extras.expression_of(text, source).variables]

    def setup(self, response: str, classes: list[Any], base: int, event_reason: str) -> Setup:
        cov = choose_covariance(self.cov, self.weights is not None, self.cluster is not None)
        return Setup(response, classes, base, event_reason, cov, **self.names())

    def read(self, source: Source) -> dict[str, Array]:
        """Return those of the columns that were given, on all the rows."""
        columns = {
            "weights": extras.read_weights("weights", self.weights, source),
            "frequency": extras.read_weights("frequency", self.frequency, source, whole=True),
            "offset": extras.read_offset(self.offset, source),
            "cluster": extras.read_groups("cluster", self.cluster, source),
            "group": extras.read_groups("group", self.group, source),
        }
        return {key: column for key, column in columns.items() if column is not None}


_SINGLE_COLUMNS = ("weights", "frequency", "cluster", "group")


def read_sample(formula: str | Formula, data: Any, options: Options) -> Sample:
    whole = Source(data)
    if not isinstance(formula, Formula):
        formula = Formula.parse(formula, list(whole.names), options.reserved(whole))
    _refuse_response_as_term(formula)
    if options.group is not None:
        formula = replace(formula, intercept=True)  # It cancels, but factors still lose a level.
    response, columns = Response(formula.response, whole), options.read(whole)
    frame, left_out = _usable_rows(formula, whole, response, columns, options)
    rows = slice(None) if frame.source.positions is None else frame.source.positions
    columns = {key: column[rows] for key, column in columns.items()}
    trials = None if response.trials is None else response.trials[rows]
    outcomes = response.outcomes(rows, options.event, options.base)
    setup = options.setup(response.name, outcomes.classes, outcomes.base, outcomes.event_reason)
    counts = product_of(columns.get("frequency"), trials)
    family = family_of(outcomes.target, product_of(columns.get("weights"), counts), setup)
    index, order = frame.source.index, None
    if options.group is not None:
        kept, family, left_out = gather_sets(family, columns, frame.source, left_out)
        if kept is not None:
            frame = ModelFrame(formula.terms, frame.factors, frame.source.rows(kept))
            columns = {key: column[kept] for key, column in columns.items()}
            counts, order = columns.get("frequency"), np.argsort(kept)
            index = kept[order] if index is None else index[kept[order]]
    for factor in frame.factors.values():
        if isinstance(value := frame.value(factor), Labels):
            factor.learn_levels(value)
        elif factor.column is not None:
            factor.holds = whole.frame.holds(whole.find(factor.column))
    layout = Layout(formula, dict(frame.factors))
    extras.check_offset(columns.get("offset"), setup.classes, family.n_scores)
    likelihood = Likelihood(layout.design(frame), family, columns.get("offset"))
    clusters = numbered(columns.get("cluster"))
    return Sample(
        layout, likelihood, setup, left_out, counts, trials, clusters, frame.source, index, order
    )


def family_of(target: Array, weight: Array | None, setup: Setup) -> Family:
    n_classes = len(setup.classes)
    return Binary(target, weight) if n_classes == 2 else Multinomial(target, weight, n_classes)


def numbered(clusters: Array | None) -> Array | None:
    if clusters is None:
        return None
    present = np.bincount(clusters) > 0
    if present.sum() < 2:
        raise ValueError("cluster has only one value. Clustered errors need at least two clusters.")
    return (np.cumsum(present) - 1)[clusters]


def missing_among(columns: dict[str, Array], options: Options) -> dict[str, Array]:
    """Mark the rows that lack each of the options' columns, under its name if it has one."""
    missing = {}
    for key, column in columns.items():
        given = getattr(options, key)
        lacking: Any = np.isnan(column) if column.dtype.kind == "f" else column < 0
        lacking = lacking.any(axis=1) if lacking.ndim > 1 else lacking
        if lacking.any():
            missing[given if isinstance(given, str) else key] = lacking
    return missing


def _usable_rows(
    formula: Formula, whole: Source, response: Response, columns: dict[str, Array], options: Options
) -> tuple[ModelFrame, LeftOut]:
    source, missing = whole, response.missing | missing_among(columns, options)
    weight = product_of(columns.get("weights"), columns.get("frequency"), response.trials)
    if weight is not None and not weight.all():
        source = whole.rows(np.flatnonzero(weight))
        missing = {name: rows[source.positions] for name, rows in missing.items()}
    if not source.n_rows:
        raise ValueError("Every weight is zero." if whole.n_rows else "The data has no rows.")
    factors = {expression: Factor(expression) for expression in distinct_factors(formula)}
    missing = {name: rows for name, rows in missing.items() if rows.any()}
    frame, lacking = ModelFrame(formula.terms, factors, source).complete(missing)
    if not frame.source.n_rows:
        worst = sorted(lacking, key=lacking.__getitem__, reverse=True)
        shown = listing((f"{name} in {lacking[name]:,}" for name in worst), len(worst))
        raise ValueError(f"No row is complete. Values are missing for {shown}. Drop such columns.")
    incomplete = source.n_rows - frame.source.n_rows
    return frame, LeftOut(incomplete, lacking, whole.n_rows - source.n_rows)


def _refuse_response_as_term(formula: Formula) -> None:
    for expression in formula.response:
        if (expression,) in formula.terms:
            raise ValueError(f"{expression.text} stands on both sides of the formula. Remove one.")
