"""An estimator's data, as `validation` uses it."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from inspect import signature
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.targets import read_weights, shares_of
from maxlogit.report.predictions import Predictions, class_numbers, group_numbers

_BLOCK_CELLS = 2**24


def read_arguments(model: Any, data: Any, option: str) -> dict[str, Any]:
    """Return `data` as a dict of X, y and whatever else the model's `fit` takes for each row."""
    import narwhals.stable.v2 as nw

    if option == "training" and not hasattr(model, "fit"):
        raise ValueError("This model keeps no options to refit with. Give held_out= instead.")
    extras = list(signature(model.fit).parameters)[2:] if hasattr(model, "fit") else []
    allowed = {"X", "y", "sample_weight", "groups", *extras} - {"column"}
    if isinstance(data, tuple | list) and len(data) in (2, 3):
        data = dict(zip(("X", "y", "sample_weight"), data, strict=False))
    if not (isinstance(data, Mapping) and {"X", "y"} <= data.keys() <= allowed):
        raise ValueError(
            f"{option} must be a pair (X, y), or a dict with X, y and any of "
            f"{', '.join(sorted(allowed - {'X', 'y'}))}."
        )
    given = {name: values for name, values in data.items() if values is not None}
    if isinstance(frame := nw.from_native(given["X"], pass_through=True), nw.LazyFrame):
        given["X"] = frame.collect().to_native()
    if sparse.issparse(given["X"]):
        given["X"] = given["X"].tocsr()
    lengths = {name: v.shape[0] if hasattr(v, "shape") else len(v) for name, v in given.items()}
    if len(set(lengths.values())) > 1 or not lengths["X"]:
        raise ValueError(f"{option} needs rows, as many in each part, but has {lengths}.")
    return given


def take_rows(values: Any, rows: Array) -> Any:
    if hasattr(values, "take") and not isinstance(values, np.ndarray):  # pandas or Arrow
        return values.take(rows)
    return values[rows] if hasattr(values, "shape") else [values[row] for row in rows]


class Examples:
    """Rows, contexts or texts, each with a label."""

    unit = "rows"

    def __init__(self, model: Any, arguments: dict[str, Any]) -> None:
        self._model, self._arguments = model, arguments
        self._classes = model.classes_.tolist()
        groups = arguments.get("groups")
        self.groups = None if groups is None else group_numbers(groups)
        self._actual = self._read_outcomes(arguments["y"])
        self.strata = self._actual.argmax(axis=1) if self._actual.ndim == 2 else self._actual
        self._weight = read_weights(arguments.get("sample_weight"), len(self.strata))
        # A fit sorts its classes, so an event that is not the last of them is passed as a number.
        self._renumbered = len(self._classes) == 2 and self._classes[0] > self._classes[1]

    def _read_outcomes(self, y: Any) -> Array:
        if getattr(self._model, "soft_labels", False):
            return shares_of(y, self._model.classes_)
        return class_numbers(y, self._classes)

    def refit(self, rows: Array) -> Any:
        given = self._select(rows)
        if "groups" not in signature(self._model.fit).parameters:
            given.pop("groups", None)
        X, y = given.pop("X"), given.pop("y")
        fresh = copy(self._model)  # `fit` replaces every fitted attribute, and changes none
        fresh.warm_start = fresh.verbose = False
        fitted = fresh.fit(X, self._actual[rows] if self._renumbered else y, **given)
        if self._renumbered:
            fitted.classes_ = self._model.classes_
        if isinstance(fitted, LinearClassifier) and fitted.encoding_.columns:
            # A rare level may fall wholly in the fold left out. It then counts as the base level.
            columns = [replace(column, strict=False) for column in fitted.encoding_.columns]
            fitted.encoding_ = replace(fitted.encoding_, columns=columns)
        return fitted

    def predict(self, fitted: Any, rows: Array | None = None) -> Predictions:
        step = _BLOCK_CELLS // len(self._classes)
        if rows is None and len(self.strata) <= step:
            return self._predict(fitted, slice(None))
        rows = np.arange(len(self.strata)) if rows is None else rows
        blocks = np.split(rows, range(step, len(rows), step))
        return Predictions.joined([self._predict(fitted, block) for block in blocks])

    def _predict(self, fitted: Any, rows: Array | slice) -> Predictions:
        given = self._select(rows)
        extras = {name: given[name] for name in ("offset", "candidates") if name in given}
        known = class_numbers(fitted.classes_, self._classes)
        probabilities = np.zeros((len(self.strata[rows]), len(self._classes)))
        found = fitted.predict_proba(given["X"], **extras)
        probabilities[:, known[known >= 0]] = found[:, known >= 0]
        predicted, actual = probabilities.argmax(axis=1), self._actual[rows]
        if (threshold := getattr(fitted, "threshold_", None)) is not None:
            predicted = probabilities[:, 1] > threshold
        if actual.ndim == 1:
            actual = np.where(np.isin(actual, known), actual, -1)
        weight = None if self._weight is None else self._weight[rows]
        return Predictions.of(self._classes, actual, predicted, probabilities, weight)

    def _select(self, rows: Array | slice) -> dict[str, Any]:
        if isinstance(rows, slice):
            return dict(self._arguments)
        return {name: take_rows(values, rows) for name, values in self._arguments.items()}


class Sentences(Examples):
    """A tagger's data: folds hold whole sentences, and each token is scored."""

    unit = "tokens"

    def _read_outcomes(self, y: Any) -> Array:
        if "sample_weight" in self._arguments:
            raise ValueError("A Tagger's report takes no sample_weight. Leave it out.")
        return np.zeros(len(y), np.intp)

    def _predict(self, fitted: Any, rows: Array | slice) -> Predictions:
        given = self._select(rows)
        if list(map(len, given["X"])) != list(map(len, given["y"])):
            raise ValueError("Each sentence needs as many tags as it has tokens.")
        actual, predicted = (
            class_numbers(list(chain.from_iterable(tags)), self._classes)
            for tags in (given["y"], fitted.predict(given["X"]))
        )
        return Predictions.of(self._classes, actual, predicted)
