"""A formula model's data frame, as `validation` uses it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference import again
from maxlogit.inference.record import GIVEN_AS_ARRAY
from maxlogit.inference.result import Fit
from maxlogit.inference.source import Source
from maxlogit.report.predictions import Predictions, class_numbers, group_numbers
from maxlogit.report.samples import take_rows


@dataclass(frozen=True)
class Grouped:
    """A data frame, with a number for each row. Rows that share one stay in one fold."""

    data: Any
    groups: Array


class FormulaRows:
    unit = "rows"

    def __init__(self, fit: Fit, data: Any, option: str) -> None:
        data, groups = (data.data, data.groups) if isinstance(data, Grouped) else (data, None)
        if isinstance(data, Mapping):
            from pandas import DataFrame

            data = DataFrame(data)
        self._fit, self._data = fit, data
        self._source = Source(self._data)
        outcome, weight = again.observed(fit, self._data)
        self._weight = None if weight is None else np.nan_to_num(weight)
        self.strata = self._actual = np.nan_to_num(outcome, nan=-1).round().astype(np.intp)
        if (outcome % 1 > 0).any():  # shares of successes
            self._actual = np.nan_to_num(np.column_stack([1 - outcome, outcome]))
        cluster = fit.setup.cluster if option == "training" else None
        if cluster == GIVEN_AS_ARRAY:
            raise ValueError(
                "The fit took cluster as an array, so folds cannot keep clusters whole. "
                "Make it a column of the data, and fit with its name."
            )
        self._sets = self._numbered(fit.setup.group)
        self.groups = self._sets if cluster is None else self._numbered(cluster)
        if groups is not None:
            self.groups = groups

    def _numbered(self, column: str | None) -> Array | None:
        return None if column is None else group_numbers(self._source.groups(column))

    def refit(self, rows: Array) -> Fit:
        return again.refit(self._fit, take_rows(self._data, rows))

    def predict(self, fitted: Fit, rows: Array | None = None) -> Predictions:
        rows = np.arange(len(self.strata)) if rows is None else rows
        classes, usable = self._fit.classes, self._has_known_levels(fitted, rows)
        known = class_numbers(fitted.classes, classes)
        chances = np.zeros((len(rows), len(classes)))
        if usable.any():
            found = fitted.predict_proba(take_rows(self._data, rows[usable]))
            chances[np.ix_(usable, known[known >= 0])] = found[:, known >= 0]
        usable &= ~np.isnan(chances).any(axis=1)
        actual, predicted = self._actual[rows], chances.argmax(axis=1)
        if self._fit.threshold is not None:
            predicted = chances[:, 1] > self._fit.threshold
        if self._sets is not None:
            predicted, usable = _choices(self._sets[rows], chances[:, 1], actual, usable)
        if actual.ndim == 1:
            actual = np.where(usable & np.isin(actual, known), actual, -1)
        else:
            actual = actual * usable[:, None]
        weight = None if self._weight is None else self._weight[rows]
        result = Predictions.of(classes, actual, predicted, chances, weight)
        return replace(result, in_sets=self._sets is not None)

    def _has_known_levels(self, fitted: Fit, rows: Array) -> Array:
        """An unpenalised fit has no weight for a level that it never saw."""
        known = np.ones(len(rows), bool)
        for name, levels in fitted.inputs.variables.items():
            if levels is not None:
                codes, present = self._source.labels(name)
                known &= np.append(class_numbers(present, levels), -1)[codes[rows]] >= 0
        return known


def _choices(sets: Array, chance: Array, actual: Array, usable: Array) -> tuple[Array, Array]:
    """Mark each set's likeliest row, and the rows of the sets that offer a real choice."""
    usable = usable & (actual >= 0)
    sets = np.unique(sets, return_inverse=True)[1]
    events, sizes = np.bincount(sets, usable & (actual == 1)), np.bincount(sets, usable)
    # Cases often stand first in their sets, so the order of rows must not break ties.
    lots = np.random.default_rng(0).random(len(sets))
    order = np.lexsort((lots, np.where(usable, -chance, 1.0), sets))
    predicted = np.zeros(len(sets), np.intp)
    predicted[order[np.searchsorted(sets[order], np.arange(len(sizes)))]] = 1
    return predicted, usable & ((events > 0) & (events < sizes))[sets]
