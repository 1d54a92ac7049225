"""How well predictions match outcomes, on NumPy alone. Every measure takes row weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxlogit.arrays import Array


@dataclass(frozen=True)
class Ranking:
    """The rows flagged as a threshold falls. Entry i counts those scored `thresholds[i]` or more.

    The first threshold is infinite and flags nothing; the last flags every row.
    """

    thresholds: Array
    true_positives: Array
    false_positives: Array

    @classmethod
    def of(cls, outcome: Array, score: Array, weight: Array | None = None) -> Self:
        """`outcome` is each row's share of events, usually 0 or 1. Both kinds must occur."""
        weight = np.ones(len(score)) if weight is None else weight
        counted = np.flatnonzero(weight)
        order = counted[np.argsort(-score[counted])]
        score, weight, events = score[order], weight[order], (outcome * weight)[order]
        last_of_ties = np.append(score[1:] != score[:-1], True)
        return cls(
            np.append(np.inf, score[last_of_ties]),
            np.append(0.0, np.cumsum(events)[last_of_ties]),
            np.append(0.0, np.cumsum(weight - events)[last_of_ties]),
        )

    @property
    def recall(self) -> Array:
        return self.true_positives / self.true_positives[-1]

    @property
    def false_positive_rate(self) -> Array:
        return self.false_positives / self.false_positives[-1]

    @property
    def precision(self) -> Array:
        """Where nothing is flagged, it repeats the first value."""
        shares = self.true_positives[1:] / (self.true_positives + self.false_positives)[1:]
        return np.append(shares[0], shares)

    @property
    def f1(self) -> Array:
        hits = self.true_positives
        return 2 * hits / (hits + self.false_positives + hits[-1])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def auc_error(self) -> float:
        """The standard error of DeLong et al. (1988), Biometrics 44(3), if weights count rows."""
        variance, auc = 0.0, self.auc
        for counts, others_above, mean in (
            (self.true_positives, self.false_positive_rate, 1 - auc),
            (self.false_positives, self.recall, auc),
        ):
            placements = (others_above[1:] + others_above[:-1]) / 2
            n = counts[-1]
            variance += np.diff(counts) @ (placements - mean) ** 2 / (n * max(n - 1, 1))
        return float(np.sqrt(variance))


def calibration_bins(
    outcome: Array, probability: Array, weight: Array | None = None, bins: int = 10
) -> tuple[Array, Array, Array]:
    """Group rows by quantile of probability; return mean prediction, event rate and weight."""
    weight = np.ones(len(outcome)) if weight is None else weight
    shares = np.arange(1, bins) / bins
    edges = np.quantile(probability, shares, method="inverted_cdf", weights=weight)
    group = np.searchsorted(edges, probability)
    total = np.bincount(group, weight)
    used = total > 0
    predicted, observed = (np.bincount(group, weight * v)[used] for v in (probability, outcome))
    return predicted / total[used], observed / total[used], total[used]


def confusion_counts(
    actual: Array, predicted: Array, n_classes: int, weight: Array | None = None
) -> Array:
    """Return the weight of each pair of class numbers, actual by predicted."""
    pairs = actual.astype(np.intp) * n_classes + predicted
    return np.bincount(pairs, weight, n_classes**2).reshape(n_classes, n_classes)


def log_loss(chance_of_actual: Array, weight: Array | None = None) -> float:
    """Return the mean cross-entropy in nats, from the probability given to each row's class."""
    floor = np.finfo(np.float64).tiny
    return float(-np.average(np.log(np.maximum(chance_of_actual, floor)), weights=weight))
