"""From a design and coefficients to scores, probabilities and decisions."""

from collections.abc import Callable

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.kernels import pool

_BLOCK_VALUES = 2**19
# One pass rarely repays loading Numba: SciPy and NumPy are nearly as fast.
_COMPILED_VALUES = 50_000_000
_SIGNS = np.array([-1.0, 1.0])


def probabilities(scores: Array) -> Array:
    """Return n x classes probabilities; one score per row is the log-odds of the last of two."""
    if scores.shape[1] > 1:
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= (odds @ np.ones(odds.shape[1]))[:, None]
        return odds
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
    shifted = scores - scores.max(axis=1, keepdims=True)
    rivals = np.exp(shifted)
    rivals[np.arange(len(scores)), scores.argmax(axis=1)] = 0.0
    return shifted - np.log1p(rivals.sum(axis=1, keepdims=True))


def decisions(scores: Array, threshold: float | None = None) -> Array:
    """Return class numbers. Ties go to the first class, so the event must exceed the threshold."""
    if scores.shape[1] > 1:
        return scores.argmax(axis=1)
    return (scores[:, 0] > (0.0 if threshold is None else special.logit(threshold))).view(np.uint8)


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
        scores = np.empty((block.shape[0], coef.shape[1]))
        scores[:] = intercept
        with np.errstate(invalid="ignore", over="ignore"):
            block.add_scores(coef, scores)
        if not np.isfinite(scores).all():
            return None
        return finish(scores if offset is None else scores + offset[span])

    count = min(n, (design.n_stored + 8 * n * coef.shape[1]) // _BLOCK_VALUES // design.block_scale)
    if count < 2:
        return finished(design.rows(slice(None)), slice(None))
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
