"""Predictions for new rows, with their errors."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.inference import extras
from maxlogit.inference.cases import Cases, add_up_cases
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.layout import Layout
from maxlogit.inference.record import GIVEN_AS_ARRAY
from maxlogit.inference.sets import sort_into_sets
from maxlogit.inference.source import Source
from maxlogit.models import scoring, targets
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Binary, Family, Multinomial
from maxlogit.objective.likelihood import Likelihood

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@dataclass(frozen=True)
class Rows:
    """The complete rows of some data, sorted into sets if the model has them."""

    design: Design
    offset: Array | None
    edges: Array | None
    positions: Array | None
    """Where each lies in the data; None if they are the data."""
    n_rows: int
    index: Any

    def spread_out(self, values: Array) -> Array:
        """Return one row per row of the data, with NaN for the incomplete ones."""
        if self.positions is None:
            return values
        out = np.full((self.n_rows, *values.shape[1:]), np.nan)
        out[self.positions] = values
        return out


def read_rows(fit: Fitted, data: Any, offset: Any, group: Any) -> Rows:
    if group is not None and fit.setup.group is None:
        raise ValueError("group= applies only to a conditional logit.")
    if data is None:
        if offset is not None or group is not None:
            raise ValueError("offset= and group= belong to new rows. Pass data too.")
        return _training_rows(fit)
    n_scores = fit.estimates.weights.shape[1]
    if not isinstance(fit.inputs, Layout):
        new = fit.inputs.read(data)
        offset = _as_fitted("offset", offset, fit.setup.offset, None)
        offset = targets.read_offset(offset, new.n_rows, n_scores)
        return Rows(new.design, offset, None, None, new.n_rows, new.index)
    source = Source(data)
    offsets = extras.read_offset(_as_fitted("offset", offset, fit.setup.offset, source), source)
    extras.check_offset(offsets, fit.classes, n_scores)
    if fit.setup.group is not None and group is None:
        (group,) = _as_fitted("group", None, [fit.setup.group], source)
    groups = extras.read_groups("group", group, source)
    new = fit.inputs.read(source)
    design, positions, edges = new.design, new.positions, None
    if offsets is not None or groups is not None:
        rows = np.arange(new.n_rows) if positions is None else positions
        usable = np.ones(len(rows), bool) if groups is None else groups[rows] >= 0
        kept = np.flatnonzero(
            usable if offsets is None else usable & ~np.isnan(offsets[rows]).any(1)
        )
        if groups is not None:
            order, edges = sort_into_sets(groups[rows[kept]])
            kept = kept if order is None else kept[order]
        if not np.array_equal(kept, np.arange(len(rows))):
            design, positions = design.rows(kept), rows[kept]
    if offsets is not None and positions is not None:
        offsets = offsets[positions]
    return Rows(design, offsets, edges, positions, new.n_rows, new.index)


def _as_fitted(option: str, given: Any, names: list[str] | None, source: Source | None) -> Any:
    """Return what the caller gave, or else the columns that the fit used."""
    if given is not None or names is None:
        return given
    needed = None
    if source is not None and names != [GIVEN_AS_ARRAY]:
        needed = [v for name in names for v in extras.expression_of(name, source).variables]
        if all(name in source.names for name in needed):
            return names
    columns = f", or data with the columns {needed}" if needed else ""
    raise ValueError(
        f"The model was fitted with {option}=. Pass {option}= to predict too{columns}."
    )


def _training_rows(fit: Fitted) -> Rows:
    sample = fit.training("predict without data")[0]
    likelihood = sample.likelihood
    edges = likelihood.family.edges if isinstance(likelihood.family, Choice) else None
    positions = None if sample.order is None else np.argsort(sample.order)
    return Rows(
        likelihood.design, likelihood.offset, edges, positions, likelihood.n_rows, sample.index
    )


def _scores(fit: Fitted, rows: Rows, finish: Any = np.asarray) -> Array:
    weights = fit.estimates.weights
    # A slice of its own, since scoring decides afresh whether to compile.
    design = rows.design.rows(slice(None))
    result = scoring.map_scores(design, weights[:-1], weights[-1], rows.offset, finish)
    if result is None:
        raise ValueError("The scores overflow. Check the data for huge values.")
    return result


def _any_family(rows: Rows, n_scores: int) -> Family:
    """Return a family of the model's kind. Its made-up responses do not affect predictions."""
    n = rows.design.shape[0]
    if rows.edges is not None:
        sizes = np.diff(rows.edges)
        return Choice(np.repeat(1 / sizes, sizes), edges=rows.edges)
    if n_scores > 1:
        return Multinomial(np.zeros(n, np.intp), None, n_scores)
    return Binary(np.zeros(n, np.uint8))


def probabilities(fit: Fitted, rows: Rows) -> Array:
    if not rows.design.shape[0]:
        return np.zeros((0, len(fit.classes)))
    if rows.edges is None:
        return _scores(fit, rows, scoring.probabilities)
    chosen = _any_family(rows, 1).curvature(_scores(fit, rows), False)
    return np.hstack([1 - chosen, chosen])


def predict(fit: Fitted, rows: Rows, kind: str, level: float | None) -> "Series | DataFrame":
    import pandas as pd

    if kind not in ("probability", "link", "class"):
        raise ValueError(f"kind={kind!r} is unknown. Choose 'probability', 'link' or 'class'.")
    if kind == "class":
        if level is not None:
            raise ValueError("A class has no interval. Use kind='probability'.")
        codes = np.nan_to_num(rows.spread_out(_decisions(fit, rows)), nan=-1).astype(np.intp)
        return pd.Series(pd.Categorical.from_codes(codes, fit.classes), rows.index, name=kind)
    values = _scores(fit, rows) if kind == "link" else probabilities(fit, rows)
    values = values if fit.multinomial else values[:, -1:]
    if level is None and not fit.multinomial:
        return pd.Series(rows.spread_out(values[:, 0]), rows.index, name=kind, copy=False)
    if level is None:
        return pd.DataFrame(rows.spread_out(values), rows.index, fit.classes, copy=False)
    table = np.hstack([values, *_uncertainty(fit, rows, values, kind == "link", level)])
    names: Any = [kind, "se", "low", "high"]
    if fit.multinomial:
        names = pd.MultiIndex.from_product([names, fit.classes])
    return pd.DataFrame(rows.spread_out(table), rows.index, names, copy=False)


def _decisions(fit: Fitted, rows: Rows) -> Array:
    if rows.edges is None or not rows.design.shape[0]:
        return _scores(fit, rows, partial(scoring.decisions, threshold=fit.threshold))
    scores, chosen = _scores(fit, rows)[:, 0], np.zeros(rows.design.shape[0])
    starts = rows.edges[:-1]
    best = np.flatnonzero(
        scores == np.repeat(np.maximum.reduceat(scores, starts), np.diff(rows.edges))
    )
    chosen[best[np.searchsorted(best, starts)]] = 1
    return chosen


def _uncertainty(fit: Fitted, rows: Rows, values: Array, link: bool, level: float) -> list[Array]:
    """Return se, low and high. Limits of a probability are worked out on its log-odds."""
    reach, errors = fit.estimates.quantile(level), _errors(fit, rows, link)
    if link:
        return [errors, values - reach * errors, values + reach * errors]
    with np.errstate(all="ignore"):
        if rows.edges is None and not fit.multinomial:
            log_odds, se = _scores(fit, rows), values * (1 - values) * errors
        else:
            log_odds, se = special.logit(values), values * errors
            errors = np.where(values < 1, errors / (1 - values), 0 * errors)
    return [se, *(special.expit(log_odds + side * reach * errors) for side in (-1, 1))]


def _errors(fit: Fitted, rows: Rows, link: bool) -> Array:
    """Return the standard errors of scores, or of log-probabilities where there are several."""
    estimates, n_scores = fit.estimates, fit.estimates.weights.shape[1]
    if not rows.design.shape[0]:
        return np.zeros((0, n_scores))
    likelihood = Likelihood(rows.design, _any_family(rows, n_scores), rows.offset)
    scores = _scores(fit, rows)

    def lengths(root: Array) -> Array:
        out = np.empty(scores.shape)

        def write(cases: Cases, _: Array) -> None:
            plain = link or (rows.edges is None and n_scores == 1)
            slopes = cases.slopes if plain else cases.outcome_gradients()
            if rows.edges is not None and not plain and cases.binary:  # A set of one row.
                slopes = 0 * cases.slopes
            out.reshape(-1)[cases.places] = np.sqrt(np.einsum("ikr,ikr->ik", slopes, slopes))

        add_up_cases(likelihood, scores, root, write)
        return out

    errors = lengths(estimates.root)
    if estimates.unseen is not None:
        errors[lengths(estimates.unseen[..., None]) > 1e-6] = np.nan
    return errors
