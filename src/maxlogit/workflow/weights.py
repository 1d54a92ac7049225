"""An estimator's weights by name, whatever its kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.files.libsvm import LibsvmSchema
from maxlogit.workflow.bundle import Bundle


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
