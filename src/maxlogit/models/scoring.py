"""From a design and coefficients to scores, probabilities and decisions."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.kernels import pool

_BLOCK_VALUES = 2**19
# One pass rarely repays loading Numba: SciPy and NumPy are nearly as fast.
_COMPILED_VALUES = 50_000_000
_FEW_CLASSES, _FEW_ROWS = 32, 500
_SIGNS = np.array([-1.0, 1.0])


def _order(shape: tuple[int, ...]) -> Literal["C", "F"]:
    """NumPy is slow along a short last axis, so a few classes' scores are kept class by class."""
    return "F" if shape[1] <= _FEW_CLASSES and shape[0] > _FEW_ROWS else "C"


def _shifted(scores: Array) -> Array:
    scores = np.asarray(scores, order=_order(scores.shape))
    return scores - scores.max(axis=1, keepdims=True)


def probabilities(scores: Array) -> Array:
    """Return n x classes probabilities; one score per row is the log-odds of the last of two."""
    if scores.shape[1] > 1:
        odds = _shifted(scores)
        np.exp(odds, out=odds)
        odds *= (1 / (odds @ np.ones(odds.shape[1])))[:, None]
        return np.ascontiguousarray(odds)
    if len(scores) < 500:
        return special.expit(scores * _SIGNS)
    out = np.empty((len(scores), 2))
    odds = np.exp(np.minimum(scores[:, 0], 700.0))
    against = np.divide(1.0, 1.0 + odds, out=out[:, 0])
    np.multiply(odds, against, out=out[:, 1])
    return out


def log_probabilities(scores: Array) -> Array:
    if scores.shape[1] == 1:
        return special.log_expit(scores * _SIGNS)
    shifted = _shifted(scores)
    rivals = np.exp(shifted)
    rivals[np.arange(len(scores)), decisions(shifted)] = 0.0
    return np.subtract(shifted, np.log1p(rivals.sum(axis=1, keepdims=True)), order="C")


def decisions(scores: Array, threshold: float | None = None) -> Array:
    """Return class numbers. Ties go to the first class, so the event must exceed the threshold."""
    if (count := scores.shape[1]) == 1:
        cut = 0.0 if threshold is None else special.logit(threshold)
        return (scores[:, 0] > cut).view(np.uint8)
    if _order(scores.shape) == "C":
        return scores.argmax(axis=1)
    scores = np.asfortranarray(scores)
    beaten = (scores < scores.max(axis=1, keepdims=True)).view(np.uint8)
    return (beaten * np.uint8(count) + np.arange(count, dtype=np.uint8)).min(axis=1).astype(np.intp)


def _scores(design: Design, coef: Array, intercept: Array) -> Array:
    shape = (design.shape[0], coef.shape[1])
    if isinstance(design, Dense) and not design.compiled:
        scores = np.matmul(design.to_dense(), coef, out=np.empty(shape, order=_order(shape)))
    elif isinstance(design, Sparse) and not design.compiled:
        scores = design.to_sparse() @ coef
    else:
        design.add_scores(coef, scores := np.zeros(shape))
    scores = np.asarray(scores, order=_order(shape))
    scores += intercept
    return scores


def map_scores(
    design: Design,
    coef: Array,
    intercept: Array,
    offset: Array | None,
    finish: Callable[[Array], Array],
    n_jobs: int | None = None,
) -> Array | None:
    """Return `finish(scores)`, worked out block by block; None if a score is not finite.

    `coef` is p x K.
    """
    n = design.shape[0]
    design.compiled = design.n_stored > _COMPILED_VALUES
    coef = np.ascontiguousarray(coef, np.float64)

    def finished(block: Design, span: slice) -> Array | None:
        with np.errstate(invalid="ignore", over="ignore"):
            scores = _scores(block, coef, intercept)
        if not np.isfinite(scores).all():
            return None
        if offset is not None:
            scores += offset[span]
        return finish(scores)

    count = min(n, (design.n_stored + 8 * n * coef.shape[1]) // _BLOCK_VALUES // design.block_scale)
    if count < 2:
        result = finished(design.rows(slice(None)), slice(None))
        return None if result is None else np.ascontiguousarray(result)
    sample = finish(np.zeros((1, coef.shape[1])))
    out = np.empty((n, *sample.shape[1:]), sample.dtype)

    def write(part: int) -> bool:
        span = slice(n * part // count, n * (part + 1) // count)
        result = finished(design.rows(span), span)
        if result is not None:
            out[span] = result
        return result is not None

    with pool.threads(n_jobs):
        return out if all(pool.map_items(write, range(count))) else None
