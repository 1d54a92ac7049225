"""Where to begin: at the base rates, or at the fit of a sample."""

from dataclasses import replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.objective.families import Binary, Family
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty, Point
from maxlogit.objective.sampling import draw_rows
from maxlogit.objective.summed import Summed

_SAMPLE_SHARE = 1 / 12
# Fewer rows per coefficient give a start no better than the base rates.
_LEAST_ROWS_PER_COEFFICIENT = 8
# Below this many nanoseconds a pass is cheaper than setting up a sample.
_LEAST_PASS_COST = 6e5


def class_totals(family: Family) -> Array:
    """Return each class's total weight; for a binary family, the other class's and the event's."""
    target, weight = family.target, family.weight
    if isinstance(family, Binary):
        if weight is None:
            events = np.count_nonzero(target) if target.dtype.kind in "bu" else target.sum()
            return np.array([len(target) - events, events], np.float64)
        events = weight @ target
        return np.array([weight.sum() - events, events])
    if target.ndim == 2:
        return family.weighted(target).sum(axis=0)
    return np.bincount(target, weight, family.n_scores).astype(np.float64)


def _all_class_totals(rows: Likelihood) -> Array:
    return rows.census.class_totals if isinstance(rows, Summed) else class_totals(rows.family)


def base_rates(objective: Objective) -> tuple[Array, float]:
    """Return the best coefficients that ignore X, and their loss (infinite if not known)."""
    whole, coef = objective.likelihood, np.zeros(objective.shape)
    if not (objective.free is None or (objective.has_intercept and objective.free[-1].any())):
        return objective.penalty.clip(coef), np.inf
    likelihood = whole.at_hand
    totals = _all_class_totals(whole)
    logs = np.log(np.maximum(totals / sum(totals.tolist()), 1e-15))
    if objective.shape[1] == 1:
        coef[-1] = logs[1] - logs[0]
    else:
        held = ~objective.movable[-1]
        coef[-1] = (logs - (logs[held] if held.any() else logs).mean()) * ~held
    if likelihood.offset is not None:
        sums = whole.fewest.fold(_median_offsets)
        typical = sums[:-1] / sums[-1]
        coef[-1] -= np.where(np.isfinite(typical), typical, 0.0) * objective.movable[-1]
    start = objective.penalty.clip(objective.balance(coef))
    return start, float(-totals @ logs) if likelihood.offset is None else np.inf


def is_plain(objective: Objective) -> bool:
    """Whether it is an unbounded model of rows in memory, each with one label."""
    likelihood = objective.likelihood
    if (type(likelihood), type(objective.penalty)) != (Likelihood, Penalty):
        return False
    if objective.penalty.lower is not None:
        return False
    return likelihood.family.independent_rows and likelihood.family.target.dtype.kind != "f"


def base_point(objective: Objective, coef: Array, loss: float) -> Point:
    """Return the point of `base_rates`. All its rows predict alike, which spares the link."""
    likelihood = objective.likelihood
    if not is_plain(objective) or loss == np.inf or objective.free is not None:
        return objective.evaluate(coef)
    # The kernels' own pass is no dearer on dense rows, and needs less memory for many classes.
    if likelihood.compiled and (isinstance(likelihood.design, Dense) or len(coef[-1]) > 1):
        return objective.evaluate(coef)
    family, odds = likelihood.family, np.exp(coef[-1])
    residual = odds / (odds.sum() + (len(odds) == 1)) - family.observed()
    scores = coef[-1:].repeat(likelihood.n_rows, axis=0)
    return objective.point(coef, loss, likelihood.totals(family.weighted(residual)), scores)


def _median_offsets(block: Likelihood) -> Array:
    """Return each score's median offset and a 1, all times the number of rows."""
    assert block.offset is not None
    medians = np.median(block.offset[:: max(1, block.n_rows // 1000)], axis=0)
    return np.append(medians, 1.0) * block.n_rows


def sampled(objective: Objective, seed: int) -> Objective | None:
    """Return the objective on a twelfth of the rows, if fitting that first would save time.

    Half the sample is shared equally among the classes, so a rare class is kept whole.
    """
    likelihood = objective.likelihood
    if isinstance(likelihood, Summed):
        sample = likelihood.sample
        least = _LEAST_ROWS_PER_COEFFICIENT * objective.shape[0] * objective.shape[1]
        if sample is None or sample.n_rows < least or not _all_class_totals(sample).all():
            return None
        return replace(objective, likelihood=sample)
    family = likelihood.family
    size = int(likelihood.n_rows * _SAMPLE_SHARE)
    if (
        not family.independent_rows
        or likelihood.pass_cost < _LEAST_PASS_COST
        or size < _LEAST_ROWS_PER_COEFFICIENT * objective.shape[0] * objective.shape[1]
    ):
        return None
    totals = class_totals(family)
    rng = np.random.default_rng(seed)
    if family.weight is None and totals.min() > 0.1 * totals.mean():
        stride = round(1 / _SAMPLE_SHARE)
        rows = np.arange(size) * stride + rng.integers(stride, size=size)
        factor = np.full(size, likelihood.n_rows / size)
    else:
        shares = 1 / totals.sum() + 1 / (len(totals) * np.maximum(totals, 1e-300))
        if family.target.ndim == 2:
            importance = family.target @ shares
        elif family.target.dtype.kind == "f":
            importance = shares[0] + family.target * (shares[1] - shares[0])
        else:
            importance = shares[family.target]
        if family.weight is not None:
            importance *= family.weight
        rows, factor = draw_rows(importance, size, rng, likelihood.compiled)
    return replace(objective, likelihood=likelihood.rows(rows, factor))
