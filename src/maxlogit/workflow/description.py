"""A model as plain values: what it is, why it was chosen, and what it learnt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.files.libsvm import LibsvmSchema
from maxlogit.workflow.bundle import Bundle

# A model of text has millions of weights. Past this many, only each class's largest are listed.
_MOST_LISTED, _LISTED_PER_CLASS = 100_000, 100
_TITLES = {
    "maxent": "Maximum-entropy classifier",
    "tagger": "Maximum-entropy tagger",
    "text": "Logistic regression on word and character n-grams",
}


def describe(bundle: Bundle) -> dict[str, Any]:
    """Return everything but the coefficients. What a model from Python does not hold is None."""
    model, schema = bundle.model, bundle.table_schema
    own = _of_inference(model) if model.kind == "logit" else _of_estimator(model)
    record: dict[str, Any] = {
        "kind": model.kind,
        "reason": None,
        "target": schema and schema.target,
    }
    record |= {"n_rows": None, "loglik": None, "notes": [], **bundle.facts, **own}
    if len(record["classes"]) == 2 and model.kind != "tagger":
        record["event"] = record["classes"][1]
    if schema is not None:
        record["left_out_columns"] = schema.left_out
    return record


def _of_estimator(model: Any) -> dict[str, Any]:
    classes = model.classes_.tolist()
    searched = not isinstance(getattr(model, "C", None), Real)
    C = float(model.C_ if searched else model.C)
    l1_ratio = float(model.l1_ratio_ if hasattr(model, "l1_ratio_") else model.l1_ratio)
    penalty = "ridge" if l1_ratio == 0 else "lasso" if l1_ratio == 1 else "elastic net"
    penalty = "none" if math.isinf(C) else penalty
    title = "Logistic regression" if len(classes) == 2 else "Multinomial logistic regression"
    ending = "no penalty" if math.isinf(C) else f"the {penalty} penalty"
    return {
        "model": f"{_TITLES.get(model.kind, title)}, with {ending}",
        "classes": classes,
        "converged": bool(model.converged_),
        "penalty": penalty,
        "C": C,
        "l1_ratio": l1_ratio,
        "cross_validated": searched,
        "standardized": bool(getattr(model, "standardize", False)),
        "class_weight": getattr(model, "class_weight", None),
        "threshold": getattr(model, "threshold_", None),
        "n_coefficients": model.coef_.size,
        "n_nonzero": np.count_nonzero(model.coef_),
    }


def _of_inference(fit: Any) -> dict[str, Any]:
    from maxlogit.inference import notes

    setup, left_out = fit.setup, fit.left_out
    record = {
        "model": notes.title(fit),
        "formula": fit.formula,
        "target": setup.response,
        "classes": fit.classes,
        "base": fit.base,
        "event_reason": setup.event_reason,
        "n_rows": fit.totals.n_rows,
        "n_observations": fit.n,
        "n_incomplete_rows": left_out.incomplete,
        "missing_by_column": left_out.missing,
        "converged": fit.converged,
        "firth": fit.firth,
        "separated_by": fit.totals.separating,
        "aliased": fit.aliased,
        "covariance": fit.cov,
        "threshold": fit.threshold,
        "loglik": fit.loglik,
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "pseudo_r2": fit.pseudo_r2,
    }
    return record | ({"aic": fit.aic, "bic": fit.bic} if fit.has_information_criteria else {})


def coefficients(bundle: Bundle, top: int | None = None, profile: bool = False) -> dict[str, Any]:
    """Return `coefficients` by term, and by class first if there are several; errors likewise.

    `top` keeps each class's largest, and 0 keeps all however many there are.
    """
    if bundle.model.kind == "logit":
        return _with_errors(bundle.model, "profile" if profile else "wald")
    if top is None and bundle.model.coef_.size > _MOST_LISTED:
        top = _LISTED_PER_CLASS
    by_class = {each.label: dict(each.items(top or None)) for each in weights_of(bundle)}
    return {"top": top or None, "coefficients": by_class.get(None, by_class)}


def _with_errors(fit: Any, method: str) -> dict[str, Any]:
    from maxlogit.inference import tables

    columns = tables.coefficients(fit, method, 0.95)
    ratios, low, high = tables.exponentiated(columns).T
    figures = {
        "coefficients": columns["coef"],
        "standard_errors": columns["se"],
        "p_values": columns["p"],
        "odds_ratios": ratios,
        "odds_ratios_low": low,
        "odds_ratios_high": high,
    }
    record: dict[str, Any] = {name: {} for name in figures}
    for name, values in figures.items():
        for (label, term), value in zip(fit.labels(), values.tolist(), strict=True):
            (record[name].setdefault(label, {}) if fit.multinomial else record[name])[term] = value
    return {"intervals": method, **record}


@dataclass(frozen=True)
class Weights:
    """Those of one class, or else the only ones: a binary model's, or of feature functions."""

    label: Any
    names: Sequence[Any]
    values: Array
    intercept: float | None

    def largest(self, count: int, favouring: bool = False) -> list[tuple[str, float]]:
        """Return those of greatest size or, if `favouring`, those most in favour."""
        places = np.flatnonzero(self.values > 0 if favouring else self.values)
        sizes = np.abs(self.values[places])
        if len(places) > count:
            kept = np.sort(np.argpartition(-sizes, count)[:count])
            places, sizes = places[kept], sizes[kept]
        places = places[np.argsort(-sizes, kind="stable")].tolist()
        return [(str(self.names[j]), float(self.values[j])) for j in places]

    def items(self, top: int | None = None) -> list[tuple[str, float]]:
        """Return the intercept, and then all the weights in order or the `top` largest."""
        if top is None:
            items = list(zip(map(str, self.names), self.values.tolist(), strict=True))
        else:
            items = self.largest(top)
        if self.intercept is None:
            return items
        is_taken = any(name == "Intercept" for name, _ in items)
        return [("(Intercept)" if is_taken else "Intercept", self.intercept), *items]


def weights_of(bundle: Bundle) -> list[Weights]:
    model, labels = bundle.model, bundle.model.classes_.tolist()
    intercepts = model.intercept_.tolist()
    if not getattr(model, "fit_intercept", True):
        intercepts = [None] * len(intercepts)
    if model.kind in ("maxent", "tagger"):
        return _of_features(model.weights(), labels, intercepts)
    names: Sequence[Any]
    if isinstance(schema := bundle.schema, LibsvmSchema):
        names = range(schema.first_index, schema.first_index + model.coef_.shape[1])
    else:
        names = model.coef_names_
    labels = labels if len(labels) > 2 else [None]
    return [Weights(label, names, model.coef_[k], intercepts[k]) for k, label in enumerate(labels)]


def _of_features(series: Any, labels: list[Any], intercepts: list[Any]) -> list[Weights]:
    values, index = series.to_numpy(), series.index
    if index.nlevels == 1:
        return [Weights(None, index.to_numpy(), values, None)]
    predicates, (rows, columns) = index.levels[0].to_numpy(), index.codes
    order = np.argsort(columns, kind="stable")
    by_label = np.split(order, np.cumsum(np.bincount(columns, minlength=len(labels)))[:-1])
    return [
        Weights(label, predicates[rows[own]], values[own], intercept)
        for label, own, intercept in zip(labels, by_label, intercepts, strict=True)
    ]
