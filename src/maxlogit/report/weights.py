"""A model's coefficients in one form, whatever kind of model it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.inference import tables
from maxlogit.inference.result import Fit
from maxlogit.models.base import require_fitted
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.maxent import weights as ranking

# Rows times coefficients cubed: a few seconds of profiling.
_MOST_PROFILE_WORK = 2e8


@dataclass(frozen=True)
class Weights:
    """Arrays are terms x `labels`, on the log-odds scale, without the intercept."""

    names: Sequence[str]
    labels: list[Any]
    """The class that each column speaks for."""
    values: Array
    are_log_odds: bool
    """Whether each is against one other class, so that its exponential is an odds ratio."""
    limits: tuple[Array, Array] | None = None

    def leading(self, most: int, column: int | None = None) -> Array:
        """Return the terms to show, in the model's order: all, or the `most` strongest.

        Strength is size, in units of its interval where there is one.
        """
        if len(self.values) <= most:
            return np.arange(len(self.values))
        strength = np.abs(self.values)
        if self.limits is not None:
            with np.errstate(all="ignore"):
                scaled = strength / (self.limits[1] - self.limits[0])
            strength = np.where(np.isinf(strength), np.inf, np.nan_to_num(scaled))
        strength = strength.max(axis=1) if column is None else strength[:, column]
        strongest = np.argpartition(-strength, most)[:most]
        return np.sort(strongest[strength[strongest] > 0])


def choose_intervals(fit: Fit, method: str | None) -> str:
    """Wald's intervals cover poorly where Firth's fit is needed, so it gets profiles if it can."""
    if method is not None:
        return method
    quick = fit.totals.n_rows * fit.rank**3 <= _MOST_PROFILE_WORK
    possible = fit.cov == "model" and fit.holds_training
    return "profile" if fit.firth and possible and quick else "wald"


def read_weights(model: Any, intervals: str | None = None) -> Weights:
    if isinstance(model, Fit):
        return _inferred(model, choose_intervals(model, intervals))
    refuse_intervals(model, intervals)
    if not isinstance(model, LinearClassifier):
        raise ValueError(
            f"A {type(model).__name__} has no coefficient for each column. "
            "Use maxlogit.plots.top_features."
        )
    require_fitted(model)
    binary = len(model.coef_) == 1
    labels = model.classes_.tolist()[binary:]
    return Weights(model.encoding_.coefficient_names(), labels, model.coef_.T, binary)


def refuse_intervals(model: Any, intervals: str | None) -> None:
    if intervals is not None:
        raise ValueError(f"A {type(model).__name__} has no intervals. Fit with maxlogit.logit.")


def _inferred(fit: Fit, intervals: str) -> Weights:
    labels = [label for label in fit.classes if label != fit.base]
    terms = [term for _, term in fit.labels()[: len(fit.estimates.coef) // len(labels)]]
    first = int(fit.estimates.status[-1].any())  # the intercept leads
    columns = (fit.estimates.coef, *tables.intervals(fit, intervals, 0.95).T)
    values, low, high = (column.reshape(len(labels), -1).T[first:] for column in columns)
    return Weights(terms[first:], labels, values, True, (low, high))


def top_features(model: Any, most: int) -> Any:
    """Return a frame of label, feature and weight: what speaks most for each class."""
    if hasattr(model, "most_informative"):
        return model.most_informative(most)
    weights = read_weights(model)
    labels, values = weights.labels, np.nan_to_num(weights.values.T, posinf=0, neginf=0)
    if len(labels) == 1:
        other = model.base if isinstance(model, Fit) else model.classes_.tolist()[0]
        labels, values = [other, *labels], np.vstack([-values, values])
    return ranking.top_features(sparse.csr_array(values), weights.names, np.array(labels), most)
