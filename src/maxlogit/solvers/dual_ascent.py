"""Stochastic dual coordinate ascent, for wide sparse multinomial models with a ridge.

Each row keeps a distribution a_i over the classes, and coef = sum_i w_i x_i (y_i - a_i) / ridge.
At the optimum a_i is the row's prediction, and sum_i w_i KL(a_i, prediction_i) bounds the gap.
Source: Shalev-Shwartz and Zhang (2013), JMLR 14.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.method import Settings
from maxlogit.solvers.stopping import is_wide
from maxlogit.solvers.sweepers import sweeper_for

# Every row keeps this chance of a visit, however settled it looked.
_LEAST_CHANCE = 0.05
# A rate that would need more sweeps than this is left to a quasi-Newton method.
_MOST_SWEEPS = 1500
_VALUES_PER_CALL = 2**26  # About a tenth of a second, so that Ctrl-C is heard.


def suits(objective: Objective) -> bool:
    likelihood, penalty = objective.likelihood, objective.penalty
    return (
        likelihood.at_hand is likelihood
        and likelihood.design.compiled
        and is_wide(objective)
        and penalty.smooth
        and not penalty.unpenalised[:-1].any()
        and sweeper_for(objective) is not None
    )


def ascend(objective: Objective, settings: Settings, wanted_gap: float) -> tuple[Array, float]:
    """Return coefficients and their relative gap, which is above the one wanted if it was slow."""
    kind = sweeper_for(objective)
    assert kind is not None
    sweeper, ridge, coef = kind(objective), objective.penalty.ridge[:, 0], np.zeros(objective.shape)
    weight, loose, n = sweeper.weight, sweeper.loose, len(sweeper.weight)
    anchor, gaps, losses, need = coef[loose].copy(), *np.zeros((3, n))
    rng = np.random.default_rng(settings.seed)
    rows_per_call = max(
        1, _VALUES_PER_CALL * n // (objective.likelihood.design.n_stored * coef.shape[1])
    )
    order = everyone = np.flatnonzero(weight)
    trail: list[float] = []
    while True:
        rng.shuffle(order)
        for part in np.array_split(order, len(order) // rows_per_call + 1):
            sweeper.sweep(part, coef, gaps, losses)
        pull = coef[loose] - anchor
        anchor = coef[loose].copy()
        coef[loose] += pull
        if (len(trail) + 1).bit_count() == 1:
            penalty = ridge @ np.einsum("jk,jk->j", coef, coef) / 2
        value = losses.sum() + penalty
        # The pull is the intercept's own step, and this is what that step gains.
        trail.append((gaps.sum() + np.vdot(pull, pull) / max(sweeper.slack, 1e-300)) / value)
        if settings.report is not None:
            settings.report(len(trail), value, np.nan)
        if not np.isfinite(value):
            return np.zeros(objective.shape), np.inf
        # Rows are judged as they are visited, which flatters a slow ascent the more.
        trail[-1] *= max(1.0, len(trail) / 30)
        close = trail[-1] <= wanted_gap
        if (close and order is everyone) or _too_slow(trail, wanted_gap):
            return objective.balance(coef), trail[-1]
        # Most rows settle early, so visits go where the gap is. All rows confirm the end.
        np.maximum(0.55 * need, np.sqrt(gaps), out=need)
        chance = _LEAST_CHANCE * (weight > 0) + need / need.mean()
        order = everyone if trail[-1] <= 3 * wanted_gap else np.flatnonzero(rng.random(n) < chance)


def _too_slow(trail: list[float], wanted_gap: float) -> bool:
    window = len(trail) // 2
    if window < 20:
        return False
    gained = np.log(min(trail[:-window]) / min(trail[-window:]))
    return np.log(trail[-1] / wanted_gap) * window > gained * (_MOST_SWEEPS - len(trail))
