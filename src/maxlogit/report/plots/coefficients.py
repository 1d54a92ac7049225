"""Plots of a model's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from maxlogit.arrays import Array
from maxlogit.models.options import check_number
from maxlogit.report import weights as reading
from maxlogit.report.plots import style

# An odds ratio beyond a million either way is drawn at the edge, as an arrow.
_WIDEST_LOG_ODDS = np.log(1e6)


def forest(
    model: Any,
    *,
    label: Any = None,
    top: int = 30,
    intervals: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot odds ratios, with 95% intervals if the model has them, for the `top` strongest terms.

    A multinomial model shows every class, or just `label`. Without a base class, it shows weights.
    `intervals` is as for `write_report`.
    """
    check_number("top", top, 1)
    weights = reading.read_weights(model, intervals)
    if label is not None and label not in weights.labels:
        raise ValueError(
            f"label is {label!r}, but the model has weights for {weights.labels[:20]}."
        )
    if label is None and len(weights.labels) > len(style.COLOURS):
        raise ValueError(f"{len(weights.labels)} classes are too many to draw. Choose a label=.")
    column = None if label is None else weights.labels.index(label)
    return draw_forest(weights, weights.leading(top, column), column, ax)


def top_features(model: Any, *, label: Any = None, top: int = 15, ax: Axes | None = None) -> Axes:
    """Plot the `top` features that speak most for `label`, or share `top` among all the classes."""
    check_number("top", top, 1)
    table = reading.top_features(model, top)
    labels = table["label"].drop_duplicates().tolist()
    if label is not None:
        if label not in labels:
            raise ValueError(f"label is {label!r}, but there are features for {labels[:20]}.")
        table, labels = table[table["label"] == label], [label]
    elif len(labels) > len(style.COLOURS):
        raise ValueError(f"{len(labels)} classes are too many to draw. Choose a label=.")
    table = table.groupby("label", dropna=False, sort=False).head(-(-top // max(len(labels), 1)))
    colours = dict(zip(labels, style.COLOURS, strict=False))
    bars = [colours[name] for name in table["label"]]
    ax = draw_bars(table["feature"].tolist(), table["weight"].to_numpy(), "Weight", ax, bars)
    if len(labels) > 1:
        patches = [Patch(color=colour) for colour in colours.values()]
        style.legend(ax, patches, labels, loc="lower right")
    return ax


def draw_bars(
    names: Sequence[Any], values: Array, measure: str, ax: Axes | None, colour: Any = style.BLUE
) -> Axes:
    ax = style.prepare(ax, measure, grid="x")
    ax.barh(range(len(names)), values, 0.7, color=colour)
    _name_rows(ax, names, 28)
    return ax


def draw_forest(
    weights: reading.Weights, terms: Array, column: int | None, ax: Axes | None
) -> Axes:
    odds = weights.are_log_odds
    measure = "Odds ratio (log scale)" if odds else "Weight in the class's score"
    ax = style.prepare(ax, measure, grid="x")
    columns = list(range(len(weights.labels))) if column is None else [column]
    values, low, high = (
        array[terms][:, columns]
        for array in (weights.values, *(weights.limits or (weights.values, weights.values)))
    )
    left, right = _span(np.concatenate([values, low, high]), _WIDEST_LOG_ODDS if odds else np.inf)

    def placed(log_odds: Array) -> Array:
        clipped = np.clip(log_odds, left, right)
        return np.exp(clipped) if odds else clipped

    handles = []
    for k, colour in zip(range(len(columns)), style.COLOURS, strict=False):
        rows = np.arange(len(terms)) + 0.7 * ((k + 0.5) / len(columns) - 0.5)
        ends = (low[:, k], high[:, k]) if weights.limits else (0 * rows, values[:, k])
        opacity = 1 if weights.limits else 0.25
        ax.hlines(rows, placed(ends[0]), placed(ends[1]), colour, alpha=opacity, lw=1.4)
        inside = np.where((left <= values[:, k]) & (values[:, k] <= right), values[:, k], np.nan)
        handles += ax.plot(placed(inside), rows, "o", color=colour, markersize=4.5)
        for edge, marker, beyond in (
            (left, "<", np.fmin(low, values) < left),
            (right, ">", np.fmax(high, values) > right),
        ):
            cut = rows[beyond[:, k]]
            ax.plot(placed(np.full(len(cut), edge)), cut, marker, color=colour, markersize=6)
    ax.axvline(1 if odds else 0, **style.GUIDE)
    margin = 0.02 * (right - left)
    if odds:
        ax.set(xscale="log", xlim=np.exp([left - margin, right + margin]))
        style.log_ticks(ax.xaxis)
    else:
        ax.set_xlim(left - margin, right + margin)
    _name_rows(ax, [weights.names[j] for j in terms], 48)
    if len(columns) > 1:
        for row in range(0, len(terms), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f8fb", zorder=0)
        style.legend(ax, handles, weights.labels, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _span(values: Array, widest: float) -> tuple[float, float]:
    """Return a range that holds zero and every value that can be drawn."""
    drawn = values[np.abs(values) < widest]
    low, high = drawn.min(initial=0.0), drawn.max(initial=0.0)
    margin = 0.05 * (high - low) or 0.5
    if (np.abs(values) >= widest).any():
        margin *= 3
    return low - margin, high + margin


def _name_rows(ax: Axes, names: Sequence[Any], most: int) -> None:
    style.name_ticks(ax.yaxis, names, most)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.spines["left"].set_visible(False)
