"""Average marginal effects on the probabilities, with errors by the delta method.

With the probabilities p of a row's scores s, a class c has d p_c / d s = p_c (e_c - p). A binary
model is the case of one score.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from maxlogit.arrays import Array, column_sums
from maxlogit.design.base import Design
from maxlogit.inference.estimates import Status
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.inputs import Values, Variation
from maxlogit.inference.matched import Matched
from maxlogit.inference.sets import set_numbers
from maxlogit.kernels import pool
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood

if TYPE_CHECKING:
    from pandas import DataFrame


def marginal_effects(fit: Fitted, level: float) -> "DataFrame":
    import pandas as pd

    sample, optimum = fit.training("marginal_effects")
    likelihood, estimates = sample.likelihood, fit.estimates
    if isinstance(likelihood.family, Matched):
        raise ValueError("Marginal effects need sets with one event each. Use odds_ratios.")
    reach, n_scores = estimates.quantile(level), likelihood.shape[1]
    root = estimates.root.reshape(estimates.weights.size, -1)
    aliased = (estimates.status == Status.ALIASED).any(axis=1)
    separated: Any = (estimates.status > Status.ALIASED).any(axis=1)
    names, kinds, rows = [], [], []
    with pool.threads(), np.errstate(all="ignore"):
        kind = _AmongRivals if isinstance(likelihood.family, Choice) else _Averages
        averages = kind(likelihood, estimates.weights, optimum.scores)
        for variation in sample.inputs.variations(sample.data, likelihood.design):
            for name, after, found in averages.effects(variation):
                effect, se = found[:, 0], np.linalg.norm(found[:, 1:] @ root, axis=1)
                if _moves(variation, after, separated):
                    # At the edge of the model a derivative vanishes, and the delta method fails.
                    effect, se = effect * (np.nan if variation.before is None else 1), se * np.nan
                if _moves(variation, after, aliased) and not _moves(variation, after, ~aliased):
                    effect = se = se * np.nan
                names.append(name)
                kinds.append("derivative" if variation.before is None else "difference")
                rows.append((effect, se))
        effect, se = np.reshape(rows, (-1, 2, n_scores)).transpose(1, 2, 0).reshape(2, -1)
        z = effect / se
    columns = {"effect": effect, "se": se, "z": z, "p": estimates.p_values(z)}
    columns |= {"low": effect - reach * se, "high": effect + reach * se, "kind": kinds * n_scores}
    keys = [(label, name) for label in fit.classes[-n_scores:] for name in names]
    return pd.DataFrame(columns, fit.index_of(keys))


class _Averages:
    """Means over the weighted rows. Each result has a row per class: a mean, then its gradient."""

    def __init__(self, likelihood: Likelihood, coef: Array, scores: Array) -> None:
        self._likelihood, self._coef, self._scores = likelihood, coef, scores
        weight = likelihood.family.weight
        self._shares = 1 / len(scores) if weight is None else weight[:, None] / weight.sum()
        self._prob = self._probabilities(scores)

    def effects(self, variation: Variation) -> Iterator[tuple[str, Values, Array]]:
        columns = variation.columns
        if variation.before is None:
            for name, slopes in variation.after:
                yield name, slopes, self._derivative(columns, slopes)
            return
        observed = self._likelihood.design.columns(columns)
        rest = self._scores - _product(observed, self._coef[columns])
        before = self._probability(columns, variation.before, observed, rest)
        for name, after in variation.after:
            yield name, after, self._probability(columns, after, observed, rest) - before

    def _probabilities(self, scores: Array) -> Array:
        if scores.shape[1] == 1:
            return 1 / (1 + np.exp(-scores))
        return self._likelihood.family.curvature(scores, self._likelihood.compiled)

    def _by_coefficients(self, mass: Array) -> Array:
        """Turn a gradient by the scores into one by the coefficients."""
        return self._likelihood.totals(mass)

    def _probability(self, columns: Array, values: Values, observed: Design, rest: Array) -> Array:
        """Average the probabilities with `values` in place of the `observed` columns."""
        prob = self._probabilities(rest + _product(values, self._coef[columns]))
        weighted, found = self._shares * prob, []
        for c, mean in enumerate(column_sums(weighted)):
            mass = _slope(weighted, prob, c)
            gradient = self._by_coefficients(mass)
            gradient[columns] += _totals(values, mass) - _totals(observed, mass)
            found.append(np.append(mean, gradient))
        return np.array(found)

    def _derivative(self, columns: Array, slopes: Values) -> Array:
        prob, moves = self._prob, _product(slopes, self._coef[columns])
        weighted, found = self._shares * prob, []
        rates = weighted * (moves - np.einsum("ik,ik->i", prob, moves)[:, None])
        for c, mean in enumerate(column_sums(rates)):
            gradient = self._by_coefficients(_slope(rates, prob, c) - prob[:, c, None] * rates)
            gradient[columns] += _totals(slopes, _slope(weighted, prob, c))
            found.append(np.append(mean, gradient))
        return np.array(found)


class _AmongRivals(_Averages):
    """An alternative's chance while its rivals stay as they are: binary in its log-odds."""

    def __init__(self, likelihood: Likelihood, coef: Array, scores: Array) -> None:
        family = likelihood.family
        assert isinstance(family, Choice)
        self._chosen, self._sets = family.expected(scores, False), set_numbers(family.edges)
        self._others = np.maximum(1 - self._chosen, 1e-16)
        super().__init__(likelihood, coef, family.log_probabilities(scores) - np.log(self._others))

    def _by_coefficients(self, mass: Array) -> Array:
        shares = mass / self._others
        rivals = np.bincount(self._sets, shares[:, 0])[self._sets, None] - shares
        return super()._by_coefficients(mass - self._chosen * rivals)


def _slope(scale: Array, prob: Array, c: int) -> Array:
    """Return scale_c (e_c - p) for each row."""
    slope = -scale[:, c, None] * prob
    slope[:, c] += scale[:, c]
    return slope


def _moves(variation: Variation, after: Values, marked: Array) -> bool:
    """Whether the change reaches any of the design's marked columns."""
    marked = marked[variation.columns]
    if not marked.any():
        return False
    probe = (marked * np.sqrt(np.arange(2.0, 2 + len(marked))))[:, None]
    before = 0.0 if variation.before is None else _product(variation.before, probe)
    return bool((_product(after, probe) != before).any())


def _product(values: Values, coef: Array) -> Array:
    if isinstance(values, np.ndarray):
        return values[None] @ coef
    out = np.zeros((values.shape[0], coef.shape[1]))
    values.add_scores(coef, out)
    return out


def _totals(values: Values, mass: Array) -> Array:
    if isinstance(values, np.ndarray):
        return values[:, None] * column_sums(mass)
    out = np.zeros((values.shape[1], mass.shape[1]))
    values.add_totals(mass, out)
    return out
