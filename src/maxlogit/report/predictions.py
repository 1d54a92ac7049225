"""Predictions beside outcomes, with only what the report needs of each row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array

_MOST_CLASSES_KEPT = 8
_BY_ROW = ("actual", "predicted", "weight", "chance_of_actual", "confidence", "probabilities")


@dataclass(frozen=True)
class Predictions:
    """Classes are numbered as in `classes`. A model without probabilities leaves those None."""

    classes: list[Any]
    actual: Array
    predicted: Array
    weight: Array | None = None
    chance_of_actual: Array | None = None
    confidence: Array | None = None
    """The probability of the predicted class."""
    probabilities: Array | None = None
    """Kept only for a few classes."""
    n_rows: int = 0
    """The rows scored. One with a soft or grouped outcome has an entry above for each class."""
    n_unknown: int = 0
    """The rows left out, for want of a class that the fit knew."""
    in_sets: bool = False
    """Whether rows compete in sets, of each of which one is predicted to be the event."""
    threshold: float = 0.5
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        classes: list[Any],
        actual: Array,
        predicted: Array,
        probabilities: Array | None = None,
        weight: Array | None = None,
    ) -> Self:
        """`actual` is a class number, negative if unknown, or a row of weights by class."""
        counted = np.ones(len(actual), bool) if weight is None else weight > 0
        if actual.ndim == 2:
            known = actual.any(axis=1)
            rows, codes = np.nonzero(actual * counted[:, None] > 0)
            weight = actual[rows, codes] * (1.0 if weight is None else weight[rows])
        else:
            known = actual >= 0
            rows = np.flatnonzero(known & counted)
            codes, weight = actual[rows], None if weight is None else weight[rows]
        result = cls(
            classes,
            codes.astype(np.intp),
            predicted[rows].astype(np.intp),
            weight,
            n_rows=int(np.sum(known & counted)),
            n_unknown=int(np.sum(~known & counted)),
        )
        if probabilities is None:
            return result
        return replace(
            result,
            chance_of_actual=probabilities[rows, codes],
            confidence=probabilities[rows, result.predicted],
            probabilities=probabilities[rows] if len(classes) <= _MOST_CLASSES_KEPT else None,
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in _BY_ROW
            if getattr(parts[0], name) is not None
        }
        return replace(
            parts[0],
            n_rows=sum(part.n_rows for part in parts),
            n_unknown=sum(part.n_unknown for part in parts),
            **arrays,
        )


def class_numbers(labels: Any, classes: Sequence[Any]) -> Array:
    """Return each label's place in `classes`, or -1."""
    places = {label: place for place, label in enumerate(classes)}
    if isinstance(labels, list) and all(isinstance(label, Hashable) for label in labels):
        return np.array([places.get(label, -1) for label in labels], np.intp)
    from pandas import factorize

    labels = labels if hasattr(labels, "factorize") else np.asarray(labels)
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array of labels, but has shape {labels.shape}.")
    codes, values = factorize(labels)
    return np.array([*(places.get(value, -1) for value in values.tolist()), -1])[codes]


def group_numbers(groups: Any) -> Array:
    from pandas import factorize

    return factorize(np.asarray(groups))[0]
