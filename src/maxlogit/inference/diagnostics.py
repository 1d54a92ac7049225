"""How well a fit describes its own rows, and which rows and terms weigh on it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.inference.cases import Cases, per_case
from maxlogit.inference.estimates import Status
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.matched import Matched
from maxlogit.inference.optimum import Optimum
from maxlogit.inference.sample import Sample
from maxlogit.inference.sets import set_numbers
from maxlogit.models import scoring
from maxlogit.models.performance import Ranking, calibration_bins
from maxlogit.objective.choice import Choice

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def _by_row(sample: Sample, values: Array, name: str) -> Any:
    import pandas as pd

    values = values if sample.order is None else values[sample.order]
    if values.shape[1] > 1:
        return pd.DataFrame(values, sample.index, sample.setup.classes)
    return pd.Series(values[:, 0], sample.index, name=name)


def _outcomes(fit: Fitted, purpose: str) -> tuple[Array, Array, Array]:
    """Return the observed and fitted shares, n x K, and the weights, n x 1."""
    sample, optimum = fit.training(purpose)
    family = sample.likelihood.family
    return family.observed(), optimum.expected, family.weighted(np.ones((len(family.target), 1)))


def residuals(fit: Fitted, kind: str) -> "Series | DataFrame":
    if kind not in ("deviance", "pearson", "response"):
        raise ValueError(f"kind={kind!r} is unknown. Choose 'deviance', 'pearson' or 'response'.")
    sample, optimum = fit.training("residuals")
    observed, prob, weight = _outcomes(fit, "residuals")
    values = observed - prob
    if kind == "pearson":
        values *= np.sqrt(weight / np.maximum(prob * (1 - prob), 1e-300))
    elif kind == "deviance":
        sizes = np.sqrt(2 * weight * np.maximum(_excess_losses(sample, optimum, observed), 0.0))
        values = sizes if fit.multinomial else np.copysign(sizes, values)
    return _by_row(sample, values, kind)


def _excess_losses(sample: Sample, optimum: Optimum, observed: Array) -> Array:
    """Return each row's loss above the least possible, from scores since chances can underflow."""
    family, scores = sample.likelihood.family, optimum.scores
    if isinstance(family, Choice):  # As for counts, so that a choice's parts sum to its loss.
        return special.kl_div(observed, optimum.expected)
    if family.n_scores > 1:
        return -np.vecdot(observed, scoring.log_probabilities(scores))[:, None]
    losses = np.log1p(np.exp(-np.abs(scores))) + ((scores > 0) - observed) * scores
    if sample.trials is None:
        return losses
    return losses - special.entr(observed) - special.entr(1 - observed)


def _influence(fit: Fitted, name: str, measure: Any) -> "Series":
    sample, optimum = fit.training(name)
    family = sample.likelihood.family
    if isinstance(family, Matched):
        raise ValueError(f"{name} needs sets with one event each. Use residuals.")
    values = per_case(optimum.plain, optimum.scores, optimum.peak.information.root, measure, 1)
    return _by_row(
        sample, values[set_numbers(family.edges)] if isinstance(family, Choice) else values, name
    )


def leverage(fit: Fitted) -> "Series":
    return _influence(fit, "leverage", lambda cases: cases.outcome_leverages()[1].sum(axis=1))


def cooks_distance(fit: Fitted) -> "Series":
    def distance(cases: Cases) -> Array:
        shift = cases.gradients(cases.inflated(cases.residual, cases.weight))
        return np.vecdot(shift, shift) / fit.rank

    return _influence(fit, "cooks_distance", distance)


def vif(fit: Fitted) -> "DataFrame":
    """Source: Fox and Monette (1992), J. Amer. Statist. Assoc. 87(417), as in R's car::vif."""
    import pandas as pd

    root = fit.training("vif")[1].peak.information.root
    columns, classes = np.nonzero(fit.estimates.status[:-1] == Status.ESTIMATED)
    rows = root[columns, classes]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    # With the correlations C = L L', the rows of L give blocks of C and those of L^-T of C^-1.
    factor = np.linalg.qr(rows.T).R.T
    sides, found = (factor, np.linalg.inv(factor).T), {}
    for term in fit.inputs.terms:
        own = np.isin(columns, term.columns)
        log_vif = sum(np.linalg.slogdet(side[own] @ side[own].T)[1] for side in sides)
        df = int(own.sum())
        found[term.name] = (
            (np.exp(log_vif), df, np.exp(log_vif / df)) if df else (np.nan, 0, np.nan)
        )
    return pd.DataFrame(list(found.values()), list(found), ["vif", "df", "per_df"])


def auc(fit: Fitted) -> float:
    observed, prob, weight = _outcomes(fit, "auc")
    # Equal rows must tie, though rounding may have set them a few digits apart.
    ranks = np.round(special.logit(prob), 11)
    pairs = zip(observed.T, ranks.T, strict=True)
    return float(np.mean([Ranking.of(events, rank, weight[:, 0]).auc for events, rank in pairs]))


def brier(fit: Fitted) -> float:
    observed, prob, weight = _outcomes(fit, "brier")
    return float(
        (weight * ((observed - prob) ** 2 + observed * (1 - observed))).sum() / weight.sum()
    )


def calibration(fit: Fitted, bins: int) -> "DataFrame":
    import pandas as pd

    if not (isinstance(bins, int | np.integer) and 0 < bins <= 10**6):
        raise ValueError(f"bins is {bins!r}, but must be a positive whole number.")
    observed, prob, weight = _outcomes(fit, "calibration")
    frames = []
    for events, chances in zip(observed.T, prob.T, strict=True):
        predicted, seen, size = calibration_bins(events, chances, weight[:, 0], bins)
        frames.append(pd.DataFrame({"n": size, "predicted": predicted, "observed": seen}))
    return (
        pd.concat(frames, keys=fit.classes, names=["class", "bin"])
        if fit.multinomial
        else frames[0]
    )
