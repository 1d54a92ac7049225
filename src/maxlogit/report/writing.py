"""The report on a fitted model."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from maxlogit.errors import UnseenLevelWarning
from maxlogit.inference.result import Fit
from maxlogit.models.base import Model, require_fitted
from maxlogit.models.linear import LinearClassifier
from maxlogit.report import validation
from maxlogit.report.blocks import Section
from maxlogit.report.coefficients import feature_blocks, linear_section
from maxlogit.report.fitting import convergence_section, tuning_section
from maxlogit.report.inference_report import inference_report
from maxlogit.report.overview import estimator_overview
from maxlogit.report.page import write_page
from maxlogit.report.samples import Examples, Sentences, read_arguments
from maxlogit.report.weights import refuse_intervals

_TITLES = {
    "maxent": "Maximum-entropy classifier",
    "tagger": "Maximum-entropy tagger",
    "text": "Text classifier",
}
_NGRAMS = "Features are words, pairs of words, and runs of characters (chars:), where _ is a space."


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    *,
    held_out: Any = None,
    training: Any = None,
    notes: Sequence[str] = (),
    title: str | None = None,
    intervals: str | None = None,
) -> None:
    """Write one self-contained HTML page about a fitted model.

    Performance is shown only given data, and the keyword says which rows they are.

    Parameters
    ----------
    held_out : data
        Rows that the fit never saw. The model is scored on them.
    training : data
        The rows that it was fitted on. It is refitted on folds, and scored on the rows left out.
        Data is `(X, y)`, or a dict that may add `sample_weight`, `offset`, `candidates` and
        `groups`. For a formula model it is the data frame.
    notes : sentences
        Shown at the top, such as where the data came from.
    title : str
        The page's heading.
    intervals : "wald" or "profile"
        For a `logit` result. By default Wald's, or profiles for a small Firth fit.
    """
    if not isinstance(model, Model):
        raise ValueError(f"A report needs a fitted maxlogit model, not a {type(model).__name__}.")
    if held_out is not None and training is not None:
        raise ValueError("Give held_out or training, not both: a report has one measure.")
    notes = [notes] if isinstance(notes, str) else list(notes)
    option, data = ("training", training) if held_out is None else ("held_out", held_out)
    if isinstance(model, Fit):
        kind, sections = inference_report(model, option, data, notes, intervals)
    else:
        refuse_intervals(model, intervals)
        kind, sections = _estimator_report(model, option, data, notes)
    write_page(path, kind if title is None else title, "" if title is None else kind, sections)


def _estimator_report(
    model: Any, option: str, data: Any, notes: list[str]
) -> tuple[str, list[Section]]:
    require_fitted(model, "classes_")
    sample, X, labels = None, None, None
    if data is not None:
        arguments = read_arguments(model, data, option)
        sample = (Sentences if model.kind == "tagger" else Examples)(model, arguments)
        X = arguments["X"]
        if option == "training" and model.kind != "tagger":
            labels = sample.strata
    performance = validation.performance(model, sample, option)
    if isinstance(model, LinearClassifier):
        kind = "Logistic regression" if len(model.coef_) == 1 else "Multinomial logistic regression"
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):  # said above
            learned = linear_section(model, X)
    else:
        lead = _NGRAMS if model.kind == "text" else ""
        kind, learned = _TITLES[model.kind], Section("Top features", feature_blocks(model), lead)
    overview = estimator_overview(model, notes, labels)
    return kind, [overview, performance, learned, tuning_section(model), convergence_section(model)]
