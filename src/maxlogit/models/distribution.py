"""The distribution of greatest entropy, or nearest a prior, whose features have given means.

It is p(x) = prior(x) exp(coef . f(x)) / Z, where coef minimises the convex function
log sum_x prior(x) exp(coef . (f(x) - targets)). Source: Jaynes (1957), Phys. Rev. 106(4).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, special

from maxlogit import information
from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.errors import listing
from maxlogit.kernels import pool
from maxlogit.models.matrices import LARGEST_VALUE
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.cone import GAIN, Cone, UndecidedError
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise

MOST_CELLS = 2**28
"""The most outcomes times features: 2 GB for one copy."""

# A mean this close to its target, as a share of the feature's range, has met it.
_MET = 1e-9
# With this much variance in every direction, the targets cannot be on the boundary.
_INSIDE = 1e-6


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
    start = information.normalised(np.ones(len(values)) if prior is None else prior, "prior")
    if start.shape != (len(values),):
        raise ValueError(f"prior has shape {start.shape}, but there are {len(values)} outcomes.")
    excess = values - wanted
    # 0.1 + 0.2 is meant to be 0.3, and not just beyond it.
    excess[np.abs(excess) <= 4 * np.finfo(float).eps * np.abs(wanted)] = 0.0
    possible = np.flatnonzero(start)
    with pool.threads(), np.errstate(all="ignore"):
        fit = _fit(excess[possible], start[possible])
        if not (fit.miss <= _MET and fit.least_variance > _INSIDE):
            allowed = possible[_reachable(excess[possible])]
            if not len(allowed):
                raise ValueError(_describe_conflict(excess[possible], wanted, names))
            if len(allowed) < len(possible):
                possible, fit = allowed, _fit(excess[allowed], start[allowed])
    if not fit.miss <= 10 * _MET:
        raise ValueError(
            f"The targets for {listing(names, len(names))} cannot be met to rounding error: they "
            "are just outside what is possible. Give them more digits, or drop one."
        )
    prob = np.zeros(len(values))
    prob[possible] = fit.prob
    entropy, divergence = information.entropy(prob), information.kl_divergence(prob, start)
    return Distribution(prob, fit.coef, float(entropy), float(divergence))


def _read(features: Any, targets: Any) -> tuple[Array, Array, list[str]]:
    """Return the features' values, their targets, and their names for messages."""
    if np.prod(np.shape(features), dtype=float) > MOST_CELLS:
        raise ValueError(f"features is past the limit of {MOST_CELLS:,} outcomes times features.")
    columns = list(features if isinstance(features, Mapping) else getattr(features, "columns", ()))
    if isinstance(features, Mapping):
        features = np.column_stack(list(features.values()))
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
        if not (sound := (np.abs(table) < LARGEST_VALUE).all(axis=0)).all():
            raise ValueError(f"{what} of {names[sound.argmin()]} is NaN, infinite or too large.")
    return values, wanted, names


@dataclass(frozen=True)
class _LogPartition(Choice):
    """loss = log sum exp(scores), over one set that holds every outcome."""

    floor: float = field(kw_only=True)
    """Below the least loss that feasible targets allow. Solvers need losses above zero."""

    def link(self, scores: Array, compiled: bool) -> tuple[float, Array]:
        log_total = special.logsumexp(scores)
        return float(log_total) - self.floor, np.exp(scores - log_total)


def _unpenalised(values: Array, family: Choice, offset: Array | None = None) -> Objective:
    free = np.append(np.ones(values.shape[1], bool), False)[:, None]
    likelihood = Likelihood(Dense(values, compiled=False), family, offset)
    return Objective(likelihood, Penalty.elastic_net(values.shape[1], np.inf), free)


@dataclass(frozen=True)
class _Fit:
    prob: Array
    coef: Array
    miss: float
    least_variance: float


def _fit(excess: Array, prior: Array) -> _Fit:
    """Minimise in an orthogonal basis, which leaves out the constraints that repeat others."""
    n, log_prior = len(excess), np.log(prior)[:, None]
    ranges = np.maximum(np.abs(excess).max(axis=0), 1e-290)
    _, sizes, axes = np.linalg.svd(np.linalg.qr(excess / ranges, "r"), full_matrices=False)
    distinct = sizes > _MET * sizes.max(initial=0.0)
    to_coef = axes[distinct].T / ranges[:, None] * (np.sqrt(n) / sizes[distinct])
    basis, weights = excess @ to_coef, np.zeros(distinct.sum())
    if len(weights):
        family = _LogPartition(prior, edges=np.array([0, n]), floor=log_prior.min() - 1)
        settings = Settings("newton", tol=1e-11, max_iter=200)
        weights = minimise(_unpenalised(basis, family, log_prior), settings).coef[:-1, 0]
    prob = special.softmax(basis @ weights + log_prior[:, 0])
    variances = np.linalg.eigvalsh((basis.T * np.nan_to_num(prob)) @ basis)
    miss = np.abs(prob @ excess / ranges).max(initial=0.0)
    return _Fit(prob, to_coef @ weights, miss, variances.min(initial=1.0))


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
    objective = _unpenalised(np.pad(excess, ((0, 1), (0, 0))), family)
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
