"""Honest predictions: on held-out rows, or from refits that left each row out."""

import warnings
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.result import Fit
from maxlogit.report.blocks import Notes, Section
from maxlogit.report.performance import performance_section
from maxlogit.report.predictions import Predictions

FOLDS = 5
# Past these counts more folds would only cost time: an AUC is then known to about 0.01.
_ENOUGH_ROWS, _ENOUGH_OUTSIDE_COMMONEST = 20_000, 1000
_ENOUGH_FOR_FIRTH = 2000  # whose refits cost many times more
_UNMEASURED = (
    "Not measured: this report was given neither held-out rows nor training rows to "
    "cross-validate on."
)


class Sample(Protocol):
    """Data that suits one model: a table with labels, sentences with tags, and so on."""

    unit: str
    """What is predicted, in the plural."""
    strata: Array
    """A number for each row. Every fold gets its share of each."""
    groups: Array | None
    """A number for each row, if those that share one must stay in one fold."""

    def refit(self, rows: Array) -> Any:
        """Fit the model afresh on some rows, with the same options."""

    def predict(self, fitted: Any, rows: Array | None = None) -> Predictions: ...


def performance(model: Any, sample: Sample | None, option: str) -> Section:
    """`option` says which rows the sample holds: "held_out" or "training"."""
    if sample is None:
        return Section("Performance", [], _UNMEASURED)
    return (_held_out if option == "held_out" else _cross_validated)(model, sample)


def _held_out(model: Any, sample: Sample) -> Section:
    result = sample.predict(model)
    _require_rows(result, "held_out")
    lead = f"Measured on {result.n_rows:,} {sample.unit} given as held out from the fit."
    return performance_section(_annotated(result, model, sample), "Held out", lead)


def _cross_validated(model: Any, sample: Sample) -> Section:
    # A refit would accept any data, so first check that this is the kind that the model takes.
    _require_rows(sample.predict(model, np.arange(min(len(sample.strata), 500))), "training")
    folds = _folds(sample)
    n_folds, parts, unfinished = folds.max() + 1, list[Predictions](), 0
    enough = _ENOUGH_FOR_FIRTH if getattr(model, "firth", False) else _ENOUGH_ROWS
    for fold in range(n_folds):
        # What a refit would warn of, the model's own fit did too, or else the notes say.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                fitted = sample.refit(np.flatnonzero(folds != fold))
                parts.append(sample.predict(fitted, np.flatnonzero(folds == fold)))
            except (IndexError, ValueError) as error:  # fixed splits do not suit fewer rows
                note = f"Cross-validation failed in fold {fold + 1}. {error}"
                return Section("Performance", [Notes([note], alarming=True)])
        unfinished += not (fitted.converged if isinstance(fitted, Fit) else fitted.converged_)
        result = Predictions.joined(parts)
        rarer = len(result.actual) - np.bincount(result.actual, minlength=1).max()
        if result.n_rows >= enough and rarer >= _ENOUGH_OUTSIDE_COMMONEST:
            break
    if not result.n_rows:
        return Section("Performance", [], "Cross-validation needs classes with more than one row.")
    lead = (
        f"Each of {result.n_rows:,} {sample.unit} was predicted by a refit that never saw it, made "
        f"with the same options on the other {n_folds - 1} of {n_folds} folds."
    )
    if len(parts) < n_folds:
        lead += f" With this much data, only {len(parts)} of the folds had to be scored."
    result = _annotated(result, model, sample)
    if unfinished:
        result.notes.append(
            f"{unfinished} of the {len(parts)} refits did not converge to a finite optimum."
        )
    return performance_section(result, "Cross-validated", lead)


def _require_rows(result: Predictions, option: str) -> None:
    if result.n_unknown and not result.n_rows:
        raise ValueError(
            f"No label in {option} is one of the model's classes, {result.classes[:20]}. "
            "Give the labels as they were in training."
        )


def _folds(sample: Sample) -> Array:
    """Deal the rows, or their groups, into folds: shuffled with a fixed seed, and stratified."""
    groups = np.arange(len(sample.strata)) if sample.groups is None else sample.groups
    strata = np.zeros(groups.max() + 1, np.intp)
    strata[groups] = sample.strata
    shuffled = np.random.default_rng(0).permutation(len(strata))
    folds = np.empty(len(strata), np.intp)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % FOLDS
    return folds[groups]


def _annotated(result: Predictions, model: Any, sample: Sample) -> Predictions:
    notes = []
    if result.n_unknown:
        sets = "a set without a choice, " * result.in_sets
        notes.append(
            f"Left out of these figures: {result.n_unknown:,} of the {sample.unit}, for a missing "
            f"value, {sets}or a class or level that the fit had not seen."
        )
    if result.weight is not None:
        notes.append("The figures and counts are weighted.")
    threshold = model.threshold if isinstance(model, Fit) else getattr(model, "threshold_", None)
    return replace(result, notes=notes, threshold=0.5 if threshold is None else threshold)
