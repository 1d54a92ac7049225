"""The distribution of greatest entropy, or nearest a prior, whose features have given means.

It is p(x) = prior(x) exp(coef . f(x)) / Z. Source: Jaynes (1957), Phys. Rev. 106(4).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit import information
from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.errors import listing
from maxlogit.kernels import pool
from maxlogit.models.matrices import LARGEST_VALUE
from maxlogit.models.tilting import MET, tilt
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.cone import GAIN, Cone, UndecidedError

MOST_CELLS = 2**28
"""The most outcomes times features: 2 GB for one copy."""

_ROUNDING = 1e-10


@dataclass(frozen=True)
class Distribution:
    prob: Array
    coef: Array
    """Finite even on the boundary, where it describes the outcomes that remain possible."""
    entropy: float
    """In nats, as is `kl_divergence`."""
    kl_divergence: float
    """From the prior, or from the uniform distribution."""


def maxent_distribution(features: Any, targets: Any, prior: Any = None) -> Distribution:
    """Return the least committal distribution under which each feature's mean is its target.

    `features` has a row for each outcome and a column for each feature. Given a `prior`, the
    result has the least KL divergence from it. Outcomes that the targets rule out get exactly zero.
    """
    values, wanted, names = _read(features, targets)
    if prior is None:
        start = np.full(len(values), 1 / len(values))
    else:
        start = information.normalised(_by_outcome(prior, features), "prior")
    if start.shape != (len(values),):
        raise ValueError(f"prior has shape {start.shape}, but there are {len(values)} outcomes.")
    possible = np.flatnonzero(start)
    values = values if len(possible) == len(start) else values[possible]
    excess = np.subtract(values.T, wanted[:, None], order="C")
    with np.errstate(all="ignore"):
        fit = tilt(excess, start[possible])
        if not fit.inside:
            # 0.1 + 0.2 is meant to be 0.3, and not just beyond it.
            excess[np.abs(excess) <= 4 * np.finfo(float).eps * np.abs(wanted)[:, None]] = 0.0
            with pool.threads():
                allowed = _reachable(excess.T)
                # Targets that were computed can lie outside by rounding error, and are met anyway.
                if not len(allowed) and not fit.miss <= _ROUNDING:
                    raise ValueError(_describe_conflict(excess.T, wanted, names))
            if len(allowed):
                possible, fit = (
                    possible[allowed],
                    tilt(excess[:, allowed], start[possible[allowed]]),
                )
    if not fit.miss <= 10 * MET:
        raise ValueError(
            f"The targets for {listing(names, len(names))} cannot be met to rounding error: they "
            "are just outside what is possible. Give them more digits, or drop one."
        )
    prob = np.zeros(len(start))
    prob[possible] = fit.prob
    log_prob = np.log(np.maximum(fit.prob, 5e-324))
    divergence = max(0.0, fit.prob @ (log_prob - np.log(start[possible])))
    return Distribution(prob, fit.coef, float(0.0 - fit.prob @ log_prob), float(divergence))


def _by_outcome(prior: Any, features: Any) -> Any:
    """Put a prior that names its outcomes in the order of the features' rows."""
    names = list(prior.keys()) if hasattr(prior, "keys") else None
    rows = list(features.index) if hasattr(features, "iloc") else None
    if names is None or rows is None or names == rows:
        return prior
    if len(names) == len(set(names)) == len(rows) and set(names) == set(rows):
        return [prior[row] for row in rows]
    if list(range(len(rows))) not in (names, rows):
        raise ValueError("prior names other outcomes than the index of features. Make them match.")
    return prior


def _read(features: Any, targets: Any) -> tuple[Array, Array, list[str]]:
    """Return the features' values, their targets, and their names for messages."""
    if np.prod(np.shape(features), dtype=float) > MOST_CELLS:
        raise ValueError(f"features is past the limit of {MOST_CELLS:,} outcomes times features.")
    columns = list(getattr(features, "column_names", None) or getattr(features, "columns", ()))
    if isinstance(features, Mapping):
        columns = list(features)
        if len(lengths := set(map(np.size, features.values()))) > 1:
            raise ValueError(f"features has {sorted(lengths)} values. Give one for each outcome.")
        features = np.array(list(features.values())).T
    values = np.asarray(features.toarray() if sparse.issparse(features) else features, np.float64)
    values = values[:, None] if values.ndim == 1 else values
    keys = list(targets.keys()) if hasattr(targets, "keys") else []
    if columns and set(keys) == set(columns):
        targets = [targets[column] for column in columns]
    elif isinstance(targets, Mapping) or (columns and keys != list(range(len(keys)))):
        raise ValueError(f"targets names {keys}, but features has {columns}. Make them the same.")
    wanted = np.atleast_1d(np.asarray(targets, np.float64))
    if values.ndim != 2 or not len(values) or wanted.shape != values.shape[1:]:
        raise ValueError(
            f"features has shape {values.shape} and targets {wanted.shape}. Give features a row "
            "for each outcome, and a column for each target."
        )
    names = [repr(column) for column in columns] or [f"feature {j}" for j in range(len(wanted))]
    for what, table in (("A value", values), ("The target", wanted[None])):
        if not -LARGEST_VALUE < table.min(initial=0.0) <= table.max(initial=0.0) < LARGEST_VALUE:
            sound = (np.abs(table) < LARGEST_VALUE).all(axis=0)
            raise ValueError(f"{what} of {names[sound.argmin()]} is NaN, infinite or too large.")
    return values, wanted, names


def _reachable(excess: Array) -> Array:
    """Return the outcomes that some distribution meeting the targets gives a chance.

    If a combination of the features is never above its target, it must never be below it either.
    """
    kept = np.arange(len(excess))
    while len(kept):
        rows = excess[kept]
        lopsided = (rows.min(axis=0) >= 0) | (rows.max(axis=0) <= 0)
        ruled_out = rows[:, lopsided].any(axis=1)
        if not ruled_out.any() and (~lopsided).sum() > 1:
            ruled_out = _margins(rows[:, ~lopsided]) > GAIN
        if not ruled_out.any():
            break
        kept = kept[~ruled_out]
    return kept


def _margins(excess: Array) -> Array:
    """Return how far below its target such a combination is; it separates target from outcomes."""
    n = len(excess) + 1
    family = Choice(1.0 * (np.arange(n) == n - 1), edges=np.array([0, n]))
    rows = Dense(np.pad(excess, ((0, 1), (0, 0))), compiled=False)
    free = np.append(np.ones(excess.shape[1], bool), False)[:, None]
    objective = Objective(
        Likelihood(rows, family), Penalty.elastic_net(rows.shape[1], np.inf), free
    )
    cone = Cone(objective, np.zeros((n, 1)))
    try:
        return cone.maximise(cone.total())[1]
    except UndecidedError:
        return np.zeros(n - 1)


def _describe_conflict(excess: Array, wanted: Array, names: list[str]) -> str:
    low, high = excess.min(axis=0), excess.max(axis=0)
    if len(alone := np.flatnonzero((low > 0) | (high < 0))):
        faults = (
            f"{names[j]} has the target {wanted[j]:.12g} but lies between "
            f"{low[j] + wanted[j]:.12g} and {high[j] + wanted[j]:.12g}"
            for j in alone
        )
        return f"The targets cannot be met: {listing(faults, len(alone), 5)}. Correct them."
    culprits, run = list(range(len(names))), len(names)
    while run > 1:
        run = (run + 1) // 2
        for first in reversed(range(0, len(culprits), run)):
            others = culprits[:first] + culprits[first + run :]
            if not len(_reachable(excess[:, others])):
                culprits = others
    shown = listing((f"{names[j]} = {wanted[j]:.12g}" for j in culprits), len(culprits))
    return f"The targets cannot be met together: {shown}. Correct one of them, or drop it."
