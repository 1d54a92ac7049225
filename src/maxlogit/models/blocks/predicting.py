"""Predictions and accuracy, a block at a time."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.blocks.rows import Rows, RowSource
from maxlogit.models.encoding import Encoding

Predictor = Callable[[Any, Any], Array]
"""Takes X and the offset of rows in memory."""


def predict(source: RowSource, encoding: Encoding, predictor: Predictor, like: Array) -> Any:
    """Return a lazy Dask array for Dask, else a NumPy array. `like` is the result for no rows."""
    return source.predict(encoding, partial(_predict, predictor, like), like)


def _predict(predictor: Predictor, like: Array, rows: Rows) -> Array:
    if not len(rows):
        return like
    with rows.locating_errors():
        return predictor(rows.X, rows.offset)


def mean_score(source: RowSource, score: Callable[..., float]) -> float:
    """Average `score(X, y, weight, offset)` over the blocks, by their weight."""
    sums = source.fold(partial(_weighted_score, score), operator.add)
    if sums is None:
        raise ValueError("The data has no rows of positive weight.")
    return float(sums[0] / sums[1])


def _weighted_score(score: Callable[..., float], rows: Rows) -> Array | None:
    total = len(rows) if rows.weight is None else np.sum(rows.weight)
    if not total:
        return None
    with rows.locating_errors():
        return np.array([score(rows.X, rows.y, rows.weight, rows.offset), 1.0]) * total
