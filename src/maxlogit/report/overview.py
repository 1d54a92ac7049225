"""The report's first section: which model, on which data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxlogit.errors import listing
from maxlogit.models.linear import LinearClassifier
from maxlogit.report.blocks import Facts, Notes, Section

Fact = tuple[str, str]

_NOT_CONVERGED = (
    "The fit did not converge: it stopped short, or some columns separate the classes. "
    "Its weights are not a finite optimum, so do not interpret them."
)


def overview_section(
    facts: Sequence[Fact], notes: Sequence[str], alarms: Sequence[str] = ()
) -> Section:
    return Section("Model and data", [Notes(alarms, alarming=True), Facts(facts), Notes(notes)])


def estimator_overview(model: Any, notes: Sequence[str], labels: Any = None) -> Section:
    """`labels` holds the training rows' class numbers, if they are known."""
    facts = class_facts(model.classes_.tolist())
    if labels is not None:
        share = f", {np.mean(labels == 1):.1%} events" if len(model.classes_) == 2 else ""
        facts.append(("Training rows", f"{len(labels):,}{share}"))
    if isinstance(model, LinearClassifier):
        facts += _column_facts(model)
        notes = [*notes, *_column_notes(model)]
    zeros = model.coef_.size - np.count_nonzero(model.coef_)
    facts.append(
        ("Weights", f"{model.coef_.size:,}" + f", of which {zeros:,} are zero" * bool(zeros))
    )
    facts += _penalty_facts(model)
    if getattr(model, "class_weight", None) is not None:
        notes = [*notes, "Classes were reweighted, so probabilities do not follow the base rates."]
    return overview_section(facts, notes, [] if model.converged_ else [_NOT_CONVERGED])


def class_facts(classes: list[Any]) -> list[Fact]:
    if len(classes) == 2:
        return [("Event", f"{classes[1]} (against {classes[0]})")]
    return [(f"{len(classes):,} classes", listing(map(str, classes), len(classes), 6))]


def _column_facts(model: LinearClassifier) -> list[Fact]:
    encoding = model.encoding_
    categorical = sum(column.levels is not None for column in encoding.columns or [])
    kinds = {"numeric": encoding.n_inputs - categorical, "categorical": categorical}
    facts = [("Columns", ", ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n))]
    if model.threshold_ is not None:
        facts.append(("Threshold", f"{model.threshold_:.3g}"))
    return facts


def _column_notes(model: LinearClassifier) -> list[str]:
    columns, notes = model.encoding_.columns or [], []
    if flagged := [column.name for column in columns if column.flagged]:
        notes.append(
            f"Missing values have a coefficient of their own in {listing(flagged, len(flagged))}. "
            "A missing number is also filled with the training mean."
        )
    if times := [column.name for column in columns if column.holds == "time"]:
        notes.append(f"Dates and durations count in days: {listing(times, len(times))}.")
    return notes + ["The model has an offset."] * model.uses_offset_


def _penalty_facts(model: Any) -> list[Fact]:
    C = getattr(model, "C_", getattr(model, "C", None))
    if C is None:
        return []
    if np.isinf(C):
        return [("Penalty", "none")]
    ratio: Any = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 0.0))
    kind = {0: "ridge", 1: "lasso"}.get(ratio, f"elastic net (l1_ratio {ratio:g})")
    scale = ", on standardised columns" * bool(getattr(model, "standardize", False))
    return [("Penalty", f"{kind}, C = {C:.3g}{scale}")]
