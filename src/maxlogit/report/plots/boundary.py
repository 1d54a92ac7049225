"""The decision boundary of a model with two inputs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from maxlogit.models.base import require_fitted
from maxlogit.models.frames import as_frame
from maxlogit.report.plots import style

_GRID = 150
_MOST_POINTS = 1000
_MARKERS = "os^Dv"


def has_two_numbers(model: Any) -> bool:
    encoding = model.encoding_
    return encoding.n_inputs == 2 and all(c.levels is None for c in encoding.columns or [])


def decision_boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the rows (a thousand at most) over the region that the model gives each class."""
    require_fitted(model, "encoding_")
    if not has_two_numbers(model):
        raise ValueError("A decision boundary needs a model with exactly two numeric columns.")
    names, frame = model.encoding_.input_names(), as_frame(X)
    model.decision_function(X)  # for its checks of X
    if frame is None:
        points = X.toarray() if hasattr(X, "toarray") else np.asarray(X, np.float64)
    else:
        points = frame.numbers(names if model.encoding_.named else frame.names)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.08 * np.where(high > low, high - low, 1.0)
    across, up = np.meshgrid(*np.linspace(low - margin, high + margin, _GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    chances = model.predict_proba(grid).T.reshape(-1, _GRID, _GRID)
    if len(chances) == 2:
        threshold = 0.5 if model.threshold_ is None else model.threshold_
        chances += np.array([threshold, 1 - threshold])[:, None, None]

    ax = style.prepare(ax, names[0], names[1], grid=None)
    shown = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    points, labels, handles = points[shown], np.asarray(y)[shown], []
    second, first = np.sort(chances, axis=0)[-2:]
    for k, label in enumerate(model.classes_):
        colour = style.COLOURS[k % len(style.COLOURS)]
        lead = chances[k] - np.where(chances[k] == first, second, first)
        if lead.max() > 0:
            ax.contourf(across, up, lead, [0, 3], colors=[colour], alpha=0.1)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors="#333333", linewidths=1)
        size, marker = 6 if len(points) < 100 else 3, _MARKERS[k % len(_MARKERS)]
        handles += ax.plot(*points[labels == label].T, marker, color=colour, ms=size, mew=0)
    style.legend(ax, handles[:12], model.classes_[:12], loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
