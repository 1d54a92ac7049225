"""Row samples that sorted, periodic or lopsided data cannot fool."""

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array


def draw_rows(
    importance: Array, size: int, rng: np.random.Generator, compiled: bool
) -> tuple[Array, Array]:
    """Draw about `size` rows in proportion to `importance`; return them and their weights.

    One row is drawn at random from each stretch of equal importance, so every part of the data
    is covered. A row's weight is one over its chance: weighted sums are unbiased.
    """
    scale = size / max(float(importance.sum()), np.finfo(float).tiny * size)
    if scale * importance.max() > 2:
        # Rows that are certain anyway must not use up the others' share.
        for _ in range(4):
            scale *= size / max(float(np.minimum(1.0, scale * importance).sum()), 1.0)
            scale = min(scale, 1e300)
    jitter = rng.random(size + 3)
    if compiled:
        rows = np.empty(len(jitter), np.intp)
        rows = rows[: kernels.rows.draw(importance, scale, jitter, rows)]
    else:
        reach = np.cumsum(np.minimum(1.0, scale * importance))
        marks = np.arange(len(jitter)) + jitter
        rows = np.searchsorted(reach, marks[marks < reach[-1]], side="right")
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return rows, 1 / np.minimum(1.0, scale * importance[rows])
