"""Information measures of discrete distributions, with 0 log 0 = 0.

Probabilities or counts are both accepted, also by outcome as in a `Counter`, and scaled to sum
to one. Results are in nats, or in bits with `base=2`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, ValuesView
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array

__all__ = [
    "conditional_entropy",
    "cross_entropy",
    "entropy",
    "joint_entropy",
    "kl_divergence",
    "self_information",
]

# Larger inputs are cut into blocks that fit in cache, and spread over the threads.
_BLOCK = 2**15


def self_information(p: Any, base: float | None = None) -> Any:
    """Return -log p, the surprise at an event of probability p."""
    p = np.asarray(p, np.float64)
    if not (valid := (p >= 0) & (p <= 1)).all():
        raise ValueError(f"p holds {p[~valid][0]:g}, but a probability lies between 0 and 1.")
    return in_base(0.0 - special.xlogy(1.0, p), base)


def entropy(p: Any, base: float | None = None) -> Any:
    """Return H(p) = -sum p log p. A table gives one value for each row."""
    return in_base(0.0 - _summed(_plogp, _read(p, "p")), base)


def joint_entropy(joint: Any, base: float | None = None) -> float:
    """Return H(X, Y) from a table of P(x, y), with as many axes as there are variables."""
    return entropy(_as_array(joint, "joint").ravel(), base)


def conditional_entropy(joint: Any, base: float | None = None) -> float:
    """Return H(Y | X) = -sum P(x, y) log P(y | x), from a table with a row for each x."""
    table = _as_array(joint, "joint")
    if table.ndim != 2:
        raise ValueError("joint must be a table, with a row for each x and a column for each y.")
    table = normalised(table.ravel(), "joint").reshape(table.shape)
    return in_base(0.0 - special.rel_entr(table, table.sum(axis=1, keepdims=True)).sum(), base)


def cross_entropy(p: Any, q: Any, base: float | None = None) -> Any:
    """Return H(p, q) = -sum p log q, the cost of coding p as if it were q; one value per row."""
    return in_base(0.0 - _summed(special.xlogy, *_matched(p, q)), base)


def kl_divergence(p: Any, q: Any, base: float | None = None) -> Any:
    """Return D(p || q) = sum p log(p / q) = H(p, q) - H(p); one value per row."""
    return in_base(np.maximum(_summed(special.rel_entr, *_matched(p, q)), 0.0), base)


def _plogp(p: Array) -> Array:
    return p * np.log(np.maximum(p, 5e-324))


def _summed(term: Callable[..., Array], *masses: tuple[Array, Array]) -> Any:
    """Sum a function of the probabilities along the last axis, given counts and their totals."""
    if max(mass.size for mass, _ in masses) <= 4 * _BLOCK:
        return term(*(mass / totals for mass, totals in masses)).sum(axis=-1)
    from maxlogit.kernels import pool

    arrays = np.broadcast_arrays(*(array for pair in masses for array in pair))
    *rows, width = arrays[0].shape
    by_row = bool(rows) and rows[0] > width
    length = rows[0] if by_row else width
    size = max(1, _BLOCK * length // arrays[0].size)

    def block(first: int) -> Any:
        span = slice(first, first + size)
        parts = [array[span] if by_row else array[..., span] for array in arrays]
        return np.einsum("...k->...", term(*map(np.divide, parts[::2], parts[1::2])))

    with pool.threads():
        sums = pool.map_items(block, range(0, length, size))
    return np.concatenate(sums) if by_row else np.sum(sums, axis=0)


def _matched(p: Any, q: Any) -> list[tuple[Array, Array]]:
    """Read two distributions. Outcomes and rows that have names are matched by them."""
    if hasattr(p, "iloc") and hasattr(q, "iloc") and p.ndim == q.ndim == 2:
        q = p.align(q, join="left", axis=0)[1]
    masses = [_read(p, "p"), _read(q, "q")]
    if hasattr(p, "keys") and hasattr(q, "keys") and list(p.keys()) != list(q.keys()):
        places = {name: i for i, name in enumerate(dict.fromkeys([*p.keys(), *q.keys()]))}
        for i, (given, (mass, totals)) in enumerate(zip((p, q), masses, strict=True)):
            spread = np.zeros((*mass.shape[:-1], len(places)))
            np.add.at(spread.T, list(map(places.__getitem__, given.keys())), mass.T)
            masses[i] = spread, totals
    first, second = (mass.shape for mass, _ in masses)
    rows = zip(first[-2::-1], second[-2::-1], strict=False)
    if first[-1] != second[-1] or any(a != b and 1 not in (a, b) for a, b in rows):
        raise ValueError(
            f"p has shape {first} and q {second}. Give both the same outcomes and rows."
        )
    return masses


def _as_array(values: Any, name: str) -> Array:
    values = values.values() if isinstance(values, Mapping) else values
    values = list(values) if isinstance(values, ValuesView | Iterator) else values
    try:
        return np.asarray(values.toarray() if hasattr(values, "toarray") else values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold probabilities or counts ({error}). Count labels first, as "
            "collections.Counter does."
        ) from None


def _read(values: Any, name: str) -> tuple[Array, Array]:
    """Return probabilities or counts, and their totals along the last axis."""
    mass = _as_array(values, name)
    if not mass.ndim:
        raise ValueError(f"{name} is one number. Give every outcome's probability, as [p, 1 - p].")
    totals = np.einsum("...k->...", mass)[..., None]
    if not (mass.min(initial=0.0) >= 0 and totals.max(initial=0.0) < np.inf):
        if (valid := (mass >= 0) & (mass < np.inf)).all():
            return _read(mass / mass.max(axis=-1, keepdims=True), name)  # The totals overflowed.
        raise ValueError(
            f"{name} holds {mass[~valid][0]:g}, but probabilities and counts are finite and "
            "not negative."
        )
    if not totals.all():
        raise ValueError(f"{name} sums to zero. Give some outcome a positive probability.")
    return mass, totals


def normalised(values: Any, name: str) -> Array:
    """Scale probabilities or counts to sum to one along the last axis."""
    return np.divide(*_read(values, name))


def in_base(nats: Any, base: float | None) -> Any:
    if base is None:
        return nats
    if not (isinstance(base, Real) and 1 < float(base) < math.inf):
        raise ValueError(f"base is {base!r}, but must be above 1: 2 for bits, None for nats.")
    return nats / math.log(base)
