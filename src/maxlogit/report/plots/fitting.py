"""Plots of how a model was fitted: convergence, the path, cross-validation and a race."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from maxlogit.arrays import Array
from maxlogit.models.base import require_fitted
from maxlogit.models.options import check_choice
from maxlogit.report.plots import style

_MOST_PATHS = 100
_MOST_POINTS = 300
_C_LABEL = "C (the penalty weakens to the right)"


def history_of(model: Any) -> dict[str, Array]:
    """Return the solver's record, which a result of `logit` has only while it holds its rows."""
    if getattr(model, "holds_training", False):
        return model.training("")[1].outcome.solution.history.to_dict()
    return getattr(model, "history_", {})


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the gradient's norm at each iteration of a fit."""
    if not (history := history_of(model)):
        raise ValueError("This model has no record of iterations. Fit it, on data in memory.")
    norms = np.asarray(history["gradient_norm"])
    ax = style.prepare(ax, "Iteration", "Norm of the gradient")
    kept = _spread(len(norms))
    floor = max(norms.max(initial=0.0) * 1e-16, 1e-300)
    marker = "o" if len(norms) <= 40 else ""
    ax.semilogy(kept, np.maximum(norms[kept], floor), color=style.BLUE, marker=marker, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    style.log_ticks(ax.yaxis)
    return ax


def path(fitted: Any, *, ax: Axes | None = None) -> Axes:
    """Plot coefficients against C, naming the largest.

    Takes the result of `logistic_path`, or a `LogisticRegressionCV`, whose folds are averaged.
    """
    chosen = getattr(fitted, "C_", None)
    if chosen is None:
        Cs, coefs, names, classes = (
            fitted.Cs,
            np.asarray(fitted.coefs),
            fitted.names,
            fitted.classes,
        )
    else:
        Cs, names, classes = fitted.Cs_, fitted.coef_names_, fitted.classes_
        coefs = np.nanmean(fitted.coefs_paths_[:, _chosen_ratio(fitted), ..., : len(names)], axis=0)
    curves = coefs.reshape(len(Cs), -1)
    place = np.argmax(Cs) if chosen is None else np.abs(np.log(Cs / chosen)).argmin()
    order = np.lexsort((-np.abs(curves[np.argmax(Cs)]), -np.abs(curves[place])))[:_MOST_PATHS]
    named, others = order[: len(style.COLOURS)], order[len(style.COLOURS) :]

    ax = style.prepare(ax, _C_LABEL, "Coefficient")
    segments = [np.column_stack([Cs, curves[:, j]]) for j in others]
    ax.set_xscale("log")
    # Rare terms run wild under a weak penalty; they must not flatten the chosen model's curves.
    ax.add_collection(
        LineCollection(segments, colors="#c5ccd3", linewidths=0.7, zorder=1), autolim=chosen is None
    )
    lines = [
        ax.plot(Cs, curves[:, j], color=colour, linewidth=1.3)[0]
        for j, colour in zip(named, style.COLOURS, strict=False)
    ]
    labels = [
        names[j] if coefs.shape[1] == 1 else f"{classes[k]}: {names[j]}"
        for k, j in zip(*np.divmod(named, len(names)), strict=True)
    ]
    style.legend(ax, lines, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    if chosen is not None:
        ax.axvline(chosen, **style.GUIDE)
    style.log_ticks(ax.xaxis)
    return ax


def cross_validation(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot a `LogisticRegressionCV`'s mean score against C, with one standard error each way."""
    require_fitted(model, "scores_")
    scoring = getattr(model, "scoring", None)
    name = scoring if isinstance(scoring, str) else "score"
    scored = ~np.isnan(model.scores_).any(axis=(1, 2))
    scores = model.scores_[scored] * (-1 if name.startswith("neg_") else 1)
    name = name.removeprefix("neg_").replace("_", " ")
    ax = style.prepare(ax, _C_LABEL, f"Cross-validated {name}")
    means, errors = scores.mean(axis=0), scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    lines = []
    for i, (mean, error) in enumerate(zip(means, errors, strict=True)):
        colour = style.COLOURS[i % len(style.COLOURS)]
        ax.fill_between(model.Cs_, mean - error, mean + error, color=colour, alpha=0.15, lw=0)
        lines += ax.semilogx(model.Cs_, mean, "o-", color=colour, markersize=3, linewidth=1.2)
    if len(lines) > 1:
        style.legend(ax, lines, [f"l1_ratio {ratio:g}" for ratio in model.l1_ratios_], loc="best")
    ax.axvline(model.C_, **style.GUIDE)
    style.log_ticks(ax.xaxis)
    return ax


def race(
    result: Any, *, against: str = "iteration", gap: bool = True, ax: Axes | None = None
) -> Axes:
    """Plot each solver of `race_solvers` against "iteration" or "time".

    The height is the loss's relative distance from its minimum, or with `gap=False` the loss.
    """
    check_choice("against", against, ("iteration", "time"))
    ax = style.prepare(
        ax,
        "Iteration" if against == "iteration" else "Seconds",
        "Loss above its minimum (relative)" if gap else "Loss",
    )
    lines = []
    for i, run in enumerate(result.runs):
        kept = _spread(len(run.loss))
        heights = np.clip(result.gap(run.loss), 1e-16, 1e16) if gap else np.minimum(run.loss, 1e99)
        places = kept if against == "iteration" else run.time[kept]
        colour = style.COLOURS[i % len(style.COLOURS)]
        dashes = "--" if run.solver in ("iis", "lbfgs") else "-"  # each may hide its sibling
        lines += ax.plot(places, heights[kept], dashes, color=colour, linewidth=1.4)
    if against == "iteration":
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(left=0)
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.set_xscale("log")
        style.log_ticks(ax.xaxis)
    if gap:
        ax.set_yscale("log")
        style.log_ticks(ax.yaxis)
    elif ax.get_ylim()[1] > (ceiling := 2 * result.runs[0].loss[0]):
        ax.set_ylim(0, ceiling)  # a diverging run must not flatten the rest
    style.legend_above(ax, lines, [run.title for run in result.runs], 3)
    return ax


def _chosen_ratio(model: Any) -> int:
    return int(np.abs(np.asarray(model.l1_ratios_) - model.l1_ratio_).argmin())


def _spread(length: int) -> Array:
    """Return the iterations to draw: every early one, and ever fewer of the later."""
    if length <= _MOST_POINTS:
        return np.arange(length)
    return np.unique(np.geomspace(1, length, _MOST_POINTS).round().astype(int) - 1)
