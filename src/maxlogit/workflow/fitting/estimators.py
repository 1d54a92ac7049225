"""Fitting the models that predict: penalised logistic regression, text and maximum entropy."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.encoding import Encoding
from maxlogit.models.fitting import LinearFit
from maxlogit.models.searching import LinearSearch
from maxlogit.models.splits import HoldOut
from maxlogit.models.targets import refuse_oversized
from maxlogit.workflow.bundle import Bundle, Fitted
from maxlogit.workflow.fitting.sample import Sample
from maxlogit.workflow.labels import ClassIndex
from maxlogit.workflow.options import SOLVER_OPTIONS, ModelOptions, check_threshold

_SEARCH_OPTIONS = ("cv", "rule", "scoring")
_LINEAR_OPTIONS = (*SOLVER_OPTIONS, "C", "l1_ratio", "threshold", "standardize", "learning_rate")
_TEXT_OPTIONS = (*SOLVER_OPTIONS, "C", "l1_ratio", "threshold", "cv")
_MAXENT_OPTIONS = (*SOLVER_OPTIONS, "C", "l1_ratio", "cutoff", "pairs")
_FOLDS = 5
_MOST_ON_A_PATH = 20_000  # weights; the fits of a search would make a file fifty times larger
_MOST_SCORES_FOR_ALL_FOLDS = 200_000  # rows times classes but one
_FEW_CS, _FEW_TEXT_CS = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0), (3.0, 20.0, 100.0)
# Hashed features have large indices. Past this many, columns that no row has stay out of the fit.
_MANY_COLUMNS = 100_000


def fit_linear(sample: Sample, options: ModelOptions, reason: str, imputes: bool = False) -> Fitted:
    """Fit with the given C, or else with one chosen by cross-validation."""
    allowed = (*_LINEAR_OPTIONS, *_SEARCH_OPTIONS, "event", "missing", "class_weight", "memory")
    options.allow_only((*allowed, "no_intercept"), f"a penalised model, chosen because {reason}")
    settings = linear_settings(options, imputes)
    model: Any
    if options.C is None:
        options.refuse(["learning_rate"], "a search for C. Give --C too")
        settings |= options.given(_SEARCH_OPTIONS) | {"cv": _folds(sample, options)}
        settings |= {"Cs": _FEW_CS} if _is_costly(sample, options) else {}
        model = LinearSearch(l1_ratios=(settings.pop("l1_ratio", 0.0),), **settings)
    else:
        options.refuse(_SEARCH_OPTIONS, "a fit with a given --C, which needs no search")
        model = LinearFit(**settings)
    used = _used_columns(sample.features)
    narrow = sample if used is None else replace(sample, features=sample.features[:, used])
    fitted = _fit(model, narrow, options, reason)
    model = fitted.bundle.model
    if options.C is None and (used is not None or model.coef_.size > _MOST_ON_A_PATH):
        model.coefs_paths_ = None
    if used is None:
        return fitted
    _widen(model, used, sample.features.shape[1])
    return replace(fitted, training=fitted.training | {"X": sample.features})


def linear_settings(options: ModelOptions, imputes: bool) -> dict[str, Any]:
    missing = "indicator" if imputes else "error"
    return options.given(_LINEAR_OPTIONS) | {
        "fit_intercept": not options.no_intercept,
        "missing": missing,
    }


def fit_text(sample: Sample, options: ModelOptions, column: str) -> Fitted:
    from maxlogit.models.language.text_fitting import TextFit

    options.allow_only((*_TEXT_OPTIONS, "event", "class_weight"), "a model of text")
    settings = options.given(_TEXT_OPTIONS)
    if options.C is None:
        Cs = _FEW_TEXT_CS if _is_costly(sample, options) else "cv"
        settings |= {"C": Cs, "cv": _folds(sample, options)}
    else:
        options.refuse(["cv"], "a fit with a given --C, which needs no search")
    model = TextFit(column=column, **settings)
    return _fit(model, sample, options, f"{column!r} is free text")


def fit_maxent(sample: Sample, options: ModelOptions) -> Fitted:
    from maxlogit.models.maxent.fitting import MaxEntFit

    options.allow_only((*_MAXENT_OPTIONS, "event", "no_intercept"), "a maximum-entropy model")
    model = MaxEntFit(fit_intercept=not options.no_intercept, **options.given(_MAXENT_OPTIONS))
    return _fit(model, sample, options, "the file holds events")


def _is_costly(sample: Sample, options: ModelOptions) -> bool:
    """Whether to try fewer values of C, and on one fold. Any option of the search overrules it."""
    n_scores = len(sample.outcome.codes) * (len(sample.outcome.classes) - 1)
    return n_scores > _MOST_SCORES_FOR_ALL_FOLDS and not options.given(_SEARCH_OPTIONS)


def _folds(sample: Sample, options: ModelOptions) -> Any:
    if _is_costly(sample, options):
        sample.notes.append("With this much data, C was chosen on one fold. --cv 5 uses five.")
        return HoldOut(1 / _FOLDS)
    most = int(np.bincount(sample.outcome.codes).max())
    folds = min(_FOLDS, most) if options.cv is None else options.cv
    if not 2 <= folds <= most:
        raise ValueError(
            f"Cannot cross-validate in {folds} fold(s): it takes at least 2, and at most the "
            f"{most:,} row(s) of the largest class. Change --cv, or give --C."
        )
    return folds


def _fit(model: Any, sample: Sample, options: ModelOptions, reason: str) -> Fitted:
    classes, codes = sample.outcome.classes, sample.outcome.codes
    check_threshold(options.threshold, len(classes))
    labels = stand_ins(classes)
    weigh_classes(model, options.class_weight, classes, labels)
    given = {"sample_weight": sample.weights, "offset": sample.offset}
    extras = {name: values for name, values in given.items() if values is not None}
    if isinstance(model, LinearSearch) and (found := sample.subjects()):
        extras["groups"] = found[0]
        sample.notes.append(found[1])
    model.fit(sample.features, labels[codes], **extras)
    own_codes = ClassIndex(model.classes_).numbers(labels)[codes]
    facts = {
        "reason": reason,
        "event_reason": sample.outcome.event_reason or "",
        "n_rows": len(codes),
        "loglik": log_likelihood(model, sample.features, own_codes, sample.weights, sample.offset),
        "notes": sample.notes,
    }
    bundle = Bundle(with_classes(model, classes, options.class_weight), sample.schema, facts)
    return Fitted(bundle, {"X": sample.features, "y": classes[codes], **extras}, sample.subjects)


def stand_ins(classes: Array) -> Array:
    """An estimator's event is its last class in sorted order, so two classes go in as 0 and 1."""
    return np.arange(2) if len(classes) == 2 else classes


def with_classes(model: Any, classes: Array, class_weight: str | None) -> Any:
    """Return a model that was fitted on `stand_ins`, with the real classes in their place."""
    if len(classes) > 2:
        return model
    weigh_classes(model, class_weight, classes, classes)
    return type(model).from_state(model.to_state() | {"classes": classes})


def weigh_classes(model: Any, text: str | None, classes: Array, labels: Array) -> None:
    """Read "balanced", or weights such as "yes=5,no=1". The model calls the classes `labels`."""
    if text is None:
        return
    model.class_weight = text if text == "balanced" else {}
    for part in () if text == "balanced" else text.split(","):
        name, _, number = part.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not (name and 0 < weight < math.inf):
            raise ValueError(
                f"--class-weight is {text!r}. Give balanced, or weights above 0 as in yes=5,no=1."
            )
        place = ClassIndex(classes).named_by("--class-weight", name)
        model.class_weight[labels.tolist()[place]] = weight


def log_likelihood(
    model: Any, features: Any, codes: Array, weights: Array | None, offset: Array | None
) -> float:
    logs = model.predict_log_proba(features, *([] if offset is None else [offset]))
    each = logs[np.arange(len(codes)), codes]
    return float(each.sum() if weights is None else weights @ each)


def _used_columns(features: Any) -> Array | None:
    if not hasattr(features, "indices") or features.shape[1] < _MANY_COLUMNS:
        return None
    used = np.zeros(features.shape[1], bool)
    used[features.indices] = True
    return np.flatnonzero(used) if 2 * np.count_nonzero(used) < len(used) else None


def _widen(model: Any, used: Array, width: int) -> None:
    """Give a weight of zero to each column that the fit did not see."""
    refuse_oversized(1, width, len(model.coef_))
    coef = np.zeros((len(model.coef_), width), order="F")
    coef[:, used] = model.coef_
    model.coef_, model.encoding_ = coef, Encoding(width)
