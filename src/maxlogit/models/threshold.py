"""Choosing the probability above which the event is predicted."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.models.performance import Ranking

# Each takes the events and non-events above the threshold, and the totals of both.
_METRICS: dict[str, Callable[[Array, Array, float, float], Array]] = {
    "f1": lambda hits, alarms, events, others: 2 * hits / (hits + alarms + events),
    "balanced_accuracy": lambda hits, alarms, events, others: hits / events - alarms / others,
    "accuracy": lambda hits, alarms, events, others: hits - alarms,
}


def check_threshold(threshold: Any, n_classes: int) -> None:
    if threshold is None:
        return
    if not (
        0 <= float(threshold) <= 1 if isinstance(threshold, Real) else threshold in [*_METRICS]
    ):
        raise ValueError(
            f"threshold is {threshold!r}, but must be a probability or one of {[*_METRICS]}."
        )
    if n_classes != 2:
        raise ValueError(f"A threshold needs two classes, and y has {n_classes}. Leave it out.")


def best_threshold(scores: Array, event: Array, weight: Array | None, metric: str) -> float:
    """Return the best cut on log-odds `scores` as a probability, midway between two rows."""
    # A threshold is a probability, which cannot tell log-odds apart beyond this.
    ranking = Ranking.of(event, np.minimum(scores, 30.0), weight)
    hits, alarms = ranking.true_positives, ranking.false_positives
    if not (hits[-1] and alarms[-1]):
        raise ValueError("Tuning a threshold needs held-out rows of both classes.")
    above, below = ranking.thresholds, np.append(ranking.thresholds[1:], -np.inf)
    merit = _METRICS[metric](hits, alarms, hits[-1], alarms[-1])
    best = merit.argmax()
    return float(special.expit((above[best] + below[best]) / 2))
