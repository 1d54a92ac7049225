"""Information measures of discrete distributions, with 0 log 0 = 0.

Probabilities or counts are both accepted, and scaled to sum to one. Results are in nats, or in
bits with `base=2`.
"""

import math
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


def self_information(p: Any, base: float | None = None) -> Any:
    """Return -log p, the surprise at an event of probability p."""
    p = np.asarray(p, np.float64)
    if not (valid := (p >= 0) & (p <= 1)).all():
        raise ValueError(f"p holds {p[~valid][0]:g}, but a probability lies between 0 and 1.")
    return in_base(0.0 - special.xlogy(1.0, p), base)


def entropy(p: Any, base: float | None = None) -> Any:
    """Return H(p) = -sum p log p. A table gives one value for each row."""
    return in_base(special.entr(normalised(p, "p")).sum(axis=-1), base)


def joint_entropy(joint: Any, base: float | None = None) -> float:
    """Return H(X, Y) from a table of P(x, y), with as many axes as there are variables."""
    return entropy(np.ravel(joint), base)


def conditional_entropy(joint: Any, base: float | None = None) -> float:
    """Return H(Y | X) = -sum P(x, y) log P(y | x), from a table with a row for each x."""
    if np.ndim(joint) != 2:
        raise ValueError("joint must be a table, with a row for each x and a column for each y.")
    table = normalised(np.ravel(joint), "joint").reshape(np.shape(joint))
    return in_base(0.0 - special.rel_entr(table, table.sum(axis=1, keepdims=True)).sum(), base)


def cross_entropy(p: Any, q: Any, base: float | None = None) -> Any:
    """Return H(p, q) = -sum p log q, the cost of coding p as if it were q; one value per row."""
    return in_base(0.0 - special.xlogy(*_matched(p, q)).sum(axis=-1), base)


def kl_divergence(p: Any, q: Any, base: float | None = None) -> Any:
    """Return D(p || q) = sum p log(p / q) = H(p, q) - H(p); one value per row."""
    return in_base(np.maximum(special.rel_entr(*_matched(p, q)).sum(axis=-1), 0.0), base)


def _matched(p: Any, q: Any) -> tuple[Array, Array]:
    if hasattr(p, "align") and hasattr(q, "align") and np.ndim(p) == np.ndim(q):
        p, q = p.align(q, fill_value=0)  # pandas objects are matched by label.
    p, q = normalised(p, "p"), normalised(q, "q")
    if p.shape[-1] != q.shape[-1]:
        raise ValueError(
            f"p has {p.shape[-1]} outcomes and q has {q.shape[-1]}. Give both the same outcomes."
        )
    return p, q


def normalised(values: Any, name: str) -> Array:
    """Scale probabilities or counts to sum to one along the last axis."""
    mass = np.asarray(values, np.float64)
    if not mass.ndim:
        raise ValueError(f"{name} is one number. Give every outcome's probability, as [p, 1 - p].")
    if not (valid := (mass >= 0) & (mass < np.inf)).all():
        raise ValueError(
            f"{name} holds {mass[~valid][0]:g}, but probabilities and counts are finite and "
            "not negative."
        )
    totals = mass.sum(axis=-1, keepdims=True)
    if not totals.all():
        raise ValueError(f"{name} sums to zero. Give some outcome a positive probability.")
    return mass / totals


def in_base(nats: Any, base: float | None) -> Any:
    if base is None:
        return nats
    if not 1 < base < math.inf:
        raise ValueError(f"base is {base!r}, but must be above 1: 2 for bits, None for nats.")
    return nats / math.log(base)
