"""Average marginal effects on the probabilities, with errors by the delta method."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.inference.estimates import Status
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.inputs import Variation
from maxlogit.inference.matched import Matched
from maxlogit.inference.sets import set_numbers
from maxlogit.kernels import pool
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood

if TYPE_CHECKING:
    from pandas import DataFrame


class _Outcome:
    """The probability of one class in each row, as a function of the scores."""

    def __init__(self, scores: Array, place: int) -> None:
        self.scores, self.place = scores, place

    def at(self, change: Array | float) -> tuple[Array, Array]:
        """Return the probability after a change of the row's own scores, and its gradient."""
        scores = self.scores + change
        if scores.shape[1] == 1:
            prob = 1 / (1 + np.exp(-scores))
            return prob, prob * (1 - prob)
        prob = special.softmax(scores, axis=1)
        own = prob[:, [self.place]]
        return own, own * (np.eye(prob.shape[1])[self.place] - prob)

    @cached_property
    def fitted(self) -> tuple[Array, Array]:
        return self.at(0.0)

    def bend(self, slopes: Array) -> Array:
        """Return the gradient, by the scores, of the probability's derivative along `slopes`."""
        own, gradient = self.fitted
        if slopes.shape[1] == 1:
            return gradient * (1 - 2 * own) * slopes
        prob = special.softmax(self.scores, axis=1)
        relative = slopes - (prob * slopes).sum(axis=1, keepdims=True)
        return gradient * relative[:, [self.place]] - own * prob * relative

    def through_rivals(self, mass: Array) -> Array:
        """Turn a gradient by these scores into one by the model's own."""
        return mass


class _Alternative(_Outcome):
    """An alternative's chance while its rivals stay as they are: binary in its log-odds."""

    def __init__(self, scores: Array, family: Choice) -> None:
        self._prob, self._sets = family.curvature(scores, False), set_numbers(family.edges)
        self._rest = np.maximum(1 - self._prob, 1e-16)
        super().__init__(family.log_probabilities(scores) - np.log(self._rest), 0)

    def through_rivals(self, mass: Array) -> Array:
        shares = mass / self._rest
        return mass - self._prob * (
            np.bincount(self._sets, shares[:, 0])[self._sets, None] - shares
        )


def marginal_effects(fit: Fitted, level: float) -> "DataFrame":
    import pandas as pd

    sample, optimum = fit.training("marginal_effects")
    likelihood, estimates, scores = sample.likelihood, fit.estimates, optimum.scores
    family, reach = likelihood.family, estimates.quantile(level)
    if isinstance(family, Matched):
        raise ValueError("Marginal effects need sets with one event each. Use odds_ratios.")
    outcomes = [_Outcome(scores, place) for place in range(scores.shape[1])]
    outcomes = [_Alternative(scores, family)] if isinstance(family, Choice) else outcomes
    shares = family.weighted(np.ones((likelihood.n_rows, 1)))
    shares /= shares.sum()
    keys, kinds, rows = [], [], []
    with pool.threads(), np.errstate(all="ignore"):
        for variation in sample.inputs.variations(sample.data, likelihood.design):
            status = estimates.status[variation.columns]
            for label, outcome in zip(fit.classes[-len(outcomes) :], outcomes, strict=True):
                effect, gradient = _effect(
                    likelihood, estimates.weights, shares, variation, outcome
                )
                se = float(np.linalg.norm(np.tensordot(gradient, estimates.root, 2)))
                if _moves(variation, (status > Status.ALIASED).any(axis=1)):
                    # At the edge of the model a derivative vanishes, and the delta method fails.
                    effect, se = np.nan if variation.before is None else effect, np.nan
                if _moves(variation, (status == Status.ALIASED).any(axis=1)) and len(status) == 1:
                    effect = se = np.nan
                keys.append((label, variation.name))
                kinds.append("derivative" if variation.before is None else "difference")
                rows.append((effect, se))
        effect, se = np.reshape(rows, (-1, 2)).T
        z = effect / se
    columns = {"effect": effect, "se": se, "z": z, "p": estimates.p_values(z)}
    columns |= {"low": effect - reach * se, "high": effect + reach * se, "kind": kinds}
    order = np.argsort(np.arange(len(keys)) % len(outcomes), kind="stable")
    return pd.DataFrame(columns, fit.index_of(keys)).iloc[order]


def _moves(variation: Variation, marked: Any) -> bool:
    """Whether the variation changes any of the marked columns."""
    if not marked.any():
        return False
    probe = (marked * np.sqrt(np.arange(2.0, 2 + len(marked))))[:, None]
    before = 0.0 if variation.before is None else _product(variation.before, probe)
    return bool((_product(variation.after, probe) != before).any())


def _product(design: Design, coef: Array) -> Array:
    out = np.zeros((design.shape[0], coef.shape[1]))
    design.add_scores(coef, out)
    return out


def _totals(design: Design, mass: Array) -> Array:
    out = np.zeros((design.shape[1], mass.shape[1]))
    design.add_totals(mass, out)
    return out


def _effect(
    likelihood: Likelihood, coef: Array, shares: Array, variation: Variation, outcome: _Outcome
) -> tuple[float, Array]:
    """Return the average effect and its gradient by the coefficients."""
    columns, own = variation.columns, coef[variation.columns]
    if variation.before is None:
        slopes, mass = _product(variation.after, own), shares * outcome.fitted[1]
        gradient = likelihood.totals(outcome.through_rivals(shares * outcome.bend(slopes)))
        gradient[columns] += _totals(variation.after, mass)
        return float(np.vdot(mass, slopes)), gradient
    observed = likelihood.design.columns(columns)
    effect, mass, direct = 0.0, np.zeros_like(outcome.scores), np.zeros_like(own)
    for sign, design in ((1, variation.after), (-1, variation.before)):
        prob, slope = outcome.at(_product(design, own) - _product(observed, own))
        slope *= sign * shares
        effect += sign * float(np.vdot(shares, prob))
        mass += slope
        direct += _totals(design, slope)
    gradient = likelihood.totals(outcome.through_rivals(mass))
    gradient[columns] += direct - _totals(observed, mass)
    return effect, gradient
