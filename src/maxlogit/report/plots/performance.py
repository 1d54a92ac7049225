"""Plots of predictions against outcomes. Give them rows that the model was not fitted on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from maxlogit.arrays import Array
from maxlogit.models.performance import Ranking, calibration_bins, confusion_counts
from maxlogit.models.targets import read_labels, read_weights
from maxlogit.report import text
from maxlogit.report.plots import style

_MOST_POINTS = 400
MOST_CLASSES_DRAWN = 25
_UNIT = (-0.01, 1.01)


def roc(
    y: Any,
    probability: Any,
    *,
    event: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the ROC curve. `probability` is that of `event`: by default the last class, sorted."""
    return draw_roc(Ranking.of(*_binary(y, probability, event, sample_weight)), ax)


def precision_recall(
    y: Any,
    probability: Any,
    *,
    event: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot precision against recall, above the event's base rate. Arguments are as for `roc`."""
    return draw_precision_recall(Ranking.of(*_binary(y, probability, event, sample_weight)), ax)


def trade_off(
    y: Any,
    probability: Any,
    *,
    threshold: float | None = None,
    event: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot precision, recall, specificity and F1 against the threshold, and mark `threshold`."""
    return draw_trade_off(Ranking.of(*_binary(y, probability, event, sample_weight)), threshold, ax)


def calibration(
    y: Any,
    probability: Any,
    *,
    event: Any = None,
    sample_weight: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the observed rate against the predicted one, in groups of equal size."""
    return draw_calibration(*_binary(y, probability, event, sample_weight), ax)


def confusion(y: Any, predicted: Any, *, sample_weight: Any = None, ax: Axes | None = None) -> Axes:
    """Plot the confusion matrix, shaded by each actual class's shares."""
    y, predicted = np.asarray(y), np.asarray(predicted)
    _check_lengths(y, predicted)
    classes, codes = read_labels(np.concatenate([y, predicted]))
    if len(classes) > 4 * MOST_CLASSES_DRAWN:
        raise ValueError(
            f"{len(classes):,} classes are too many to draw; the limit is "
            f"{4 * MOST_CLASSES_DRAWN}. Select the rows of some, or merge the rare ones."
        )
    weight = read_weights(sample_weight, len(y))
    counts = confusion_counts(codes[: len(y)], codes[len(y) :], len(classes), weight)
    return draw_confusion(counts, classes.tolist(), ax)


def draw_roc(ranking: Ranking, ax: Axes | None) -> Axes:
    return draw_rocs({"": ranking}, ax)


def draw_rocs(rankings: Mapping[Any, Ranking], ax: Axes | None) -> Axes:
    ax = style.prepare(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    lines = [
        ax.plot(*_thinned(ranking.false_positive_rate, ranking.recall), color=colour)[0]
        for ranking, colour in zip(rankings.values(), style.COLOURS, strict=False)
    ]
    names = [f"AUC {ranking.auc:.3f}  {name}".strip() for name, ranking in rankings.items()]
    style.legend(ax, lines, names, loc="lower right")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return ax


def draw_precision_recall(ranking: Ranking, ax: Axes | None) -> Axes:
    ax = style.prepare(ax, "Recall", "Precision")
    ax.axhline(ranking.precision[-1], **style.GUIDE)
    lines = ax.step(*_thinned(ranking.recall, ranking.precision), where="pre", color=style.BLUE)
    style.legend(ax, lines, [f"Average precision {ranking.average_precision:.3f}"], loc="best")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return ax


def draw_trade_off(ranking: Ranking, threshold: float | None, ax: Axes | None) -> Axes:
    ax = style.prepare(ax, "Threshold on the probability", "Rate")
    curves = {
        "Recall": ranking.recall,
        "Precision": ranking.precision,
        "Specificity": 1 - ranking.false_positive_rate,
        "F1": ranking.f1,
    }
    cuts, *rates = _thinned(ranking.thresholds[1:], *(rate[1:] for rate in curves.values()))
    lines = [
        ax.step(cuts, rate, where="post", color=colour, linewidth=1.3)[0]
        for rate, colour in zip(rates, style.COLOURS, strict=False)
    ]
    if threshold is not None:
        ax.axvline(threshold, **style.GUIDE)
    style.legend_above(ax, lines, list(curves), 4)
    ax.set(xlim=(0, min(1.0, 1.1 * max(cuts[0], threshold or 0.0)) or 1.0), ylim=_UNIT)
    return ax


def draw_calibration(
    outcome: Array, probability: Array, weight: Array | None, ax: Axes | None
) -> Axes:
    ax = style.prepare(ax, "Predicted probability", "Observed rate")
    bins = int(np.clip(len(outcome) // 15, 3, 10))
    predicted, observed, _ = calibration_bins(outcome, probability, weight, bins)
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    ax.plot(predicted, observed, "o-", color=style.BLUE, markersize=4.5, linewidth=1.2)
    top = min(1.0, 1.25 * max(predicted.max(), observed.max())) or 1.0
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    return ax


def draw_confusion(counts: Array, classes: Sequence[Any], ax: Axes | None) -> Axes:
    ax = style.prepare(ax, "Predicted", "Actual", grid=None)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    edges, few = np.arange(len(classes) + 1) - 0.5, len(classes) <= 5
    shades = LinearSegmentedColormap.from_list("shades", ["#f6f9fc", style.BLUE])
    ax.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", lw=0.5)
    for (row, column), value in np.ndenumerate(counts):
        if few or (value and len(classes) <= MOST_CLASSES_DRAWN):
            share = shares[row, column]
            label = text.count(value) + (f"\n{share:.1%}" if few else "")
            colour = "white" if share > 0.7 else "#1f2933"
            size = "medium" if len(classes) <= 12 else "x-small"
            ax.text(column, row, label, ha="center", va="center", color=colour, size=size)
    crowded = len(classes) * max(len(str(label)) for label in classes) > 36
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    style.name_ticks(ax.xaxis, classes, 20, **slant)
    style.name_ticks(ax.yaxis, classes, 20)
    ax.set_ylim(edges[-1], edges[0])
    ax.spines[:].set_visible(False)
    return ax


def _binary(
    y: Any, probability: Any, event: Any, sample_weight: Any
) -> tuple[Array, Array, Array | None]:
    probability = np.asarray(probability, np.float64)
    _check_lengths(y, probability)
    weight = read_weights(sample_weight, len(probability))
    classes, codes = read_labels(y, weight)
    labels = classes.tolist()
    if event is None and len(labels) > 2:
        raise ValueError(f"y has {len(labels)} classes. Give event= to plot one against the rest.")
    if event is not None and event not in labels:
        raise ValueError(f"event is {event!r}, but the classes in y are {labels[:20]}.")
    place = 1 if event is None else labels.index(event)
    if probability.shape[1:] == (len(labels),):
        probability = probability[:, place]
    if probability.ndim != 1 or not ((probability >= 0) & (probability <= 1)).all():
        raise ValueError(
            "probability needs a number from 0 to 1 in each row, or a column for each class of y, "
            "as predict_proba gives."
        )
    return codes == place, probability, weight


def _check_lengths(y: Any, predictions: Array) -> None:
    if len(y) != len(predictions):
        raise ValueError(f"y has {len(y):,} rows, but the predictions have {len(predictions):,}.")


def _thinned(*coordinates: Array) -> list[Array]:
    """Keep points evenly along a curve, so that a million rows draw as quickly as a thousand."""
    if len(coordinates[0]) <= _MOST_POINTS:
        return list(coordinates)
    travelled = np.append(0.0, np.cumsum(sum(np.abs(np.diff(values)) for values in coordinates)))
    marks = np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS))
    kept = np.union1d(marks, [len(travelled) - 1])
    return [values[kept] for values in coordinates]
