"""What a reader of a fit must be told, in words."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from maxlogit.errors import listing
from maxlogit.inference.estimates import Status
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.layout import Layout
from maxlogit.inference.sample import Sample

_FEW_LEVELS = 20
_NUMBER = re.compile(r"-?[\d,]*\.?\d+%?")


def title(fit: Fitted) -> str:
    kind = "Multinomial logistic" if fit.multinomial else "Logistic"
    kind = kind if fit.setup.group is None else "Conditional logistic"
    method = "Firth's penalised likelihood" if fit.firth else "maximum likelihood"
    return f"{kind} regression, by {method}"


def facts(fit: Fitted) -> dict[str, str]:
    setup = fit.setup
    found = {} if fit.formula is None else {"Formula": fit.formula}
    if fit.multinomial:
        others = [str(label) for label in setup.classes if label != fit.base]
        found["Base class"] = f"{setup.response} = {fit.base}, for {listing(others, len(others))}"
    else:
        found["Event"] = f"{setup.response} = {fit.event} ({setup.event_reason}), not {fit.base}"
    found["Rows"] = _rows(fit)
    if setup.group is not None:
        found["Sets"] = _sets(fit)
    given = {"Weights": setup.weights, "Frequency": setup.frequency}
    given["Offset"] = None if setup.offset is None else ", ".join(setup.offset)
    found |= {key: name or "an array" for key, name in given.items() if name is not None}
    found["Errors"] = "model-based" if fit.cov == "model" else f"robust ({fit.cov})"
    if fit.cov == "cluster":
        by = f" of {setup.cluster}" if setup.cluster else ""
        clusters = f"{fit.totals.n_clusters:,} clusters{by}"
        found["Errors"] = f"robust, in {clusters}; t on {fit.estimates.df:,} df"
    return found


def _rows(fit: Fitted) -> str:
    totals, left_out = fit.totals, fit.left_out
    text = f"{totals.n_rows:,} used"
    if totals.n != totals.n_rows:
        text += f", for {totals.n:,} observations"
    if left_out.incomplete:
        counts = [f"{name}: {count:,}" for name, count in left_out.missing.items()]
        columns = listing(counts, len(counts), 30)
        text += f"; {left_out.incomplete:,} dropped for missing values ({columns})"
    if left_out.zero_weight:
        text += f"; {left_out.zero_weight:,} dropped for a weight or count of zero"
    return text


def _sets(fit: Fitted) -> str:
    left_out = fit.left_out
    text = f"{fit.totals.n_sets:,} used"
    if left_out.rows_in_those_sets:
        text += (
            f"; {left_out.sets_without_event:,} with no event and {left_out.sets_of_only_events:,} "
            f"with only events add nothing ({left_out.rows_in_those_sets:,} rows dropped)"
        )
    return text


def statistics(fit: Fitted) -> dict[str, float]:
    found = {"Log-likelihood": fit.loglik}
    if fit.firth:
        found["Penalised log-likelihood"] = fit.penalized_loglik
    found |= {"Deviance": fit.deviance, "Null deviance": fit.null_deviance}
    if fit.has_information_criteria:
        found |= {"AIC": fit.aic, "BIC": fit.bic}
    return found | {"McFadden R²": fit.pseudo_r2["mcfadden"]}


def cautions(fit: Fitted) -> list[str]:
    found = [separation(fit)] if fit.separated else []
    if fit.aliased:
        found.append(aliasing(fit))
    if constant := [term.name for term in fit.inputs.terms if not term.columns]:
        found.append(f"No coefficient, for want of a second level: {_quoted(constant)}.")
    if not fit.totals.converged:
        found.append("The fit did not converge. Rescale or remove nearly dependent columns.")
    return found


def separation(fit: Fitted) -> str:
    what = (
        "a class is ruled out for some rows"
        if fit.multinomial
        else "some rows are predicted perfectly"
    )
    text = f"Separation: {what} by {_quoted(fit.totals.separating)}"
    if fit.firth:
        return f"{text}, so no finite maximum-likelihood fit exists, and this is Firth's."
    text += f" ({fit.totals.n_separated:,} of {fit.totals.n_rows:,} rows)."
    if infinite := _coefficients(fit, Status.PLUS_INFINITY, Status.MINUS_INFINITY):
        text += f" Infinite: {_quoted(infinite)}."
    if unknown := _coefficients(fit, Status.NOT_ESTIMABLE):
        text += f" Not estimable: {_quoted(unknown)}."
    if _coefficients(fit, Status.ESTIMATED):
        text += " The other estimates come from the remaining rows, and are valid."
    if fit.setup.group is not None:
        return f"{text} Merge rare levels, or leave those terms out."
    call = "maxlogit.logit(..., firth=True)" if fit.formula is None else "firth=True"
    return f"{text} For finite estimates, use {call}."


def aliasing(fit: Fitted, dependent: dict[int, list[int]] | None = None) -> str:
    names = [*fit.inputs.names, "Intercept"]
    aliased = _quoted(fit.aliased)
    if dependent:
        each = (
            f"{names[j]!r} (made of {_quoted([names[i] for i in parts])})"
            if parts
            else repr(names[j])
            for j, parts in dependent.items()
        )
        aliased = listing(each, len(dependent))
    reason = "Each is linearly dependent on earlier columns"
    reason += "" if fit.setup.group is None else ", or constant within each set"
    return f"Aliased, so not estimated: {aliased}. {reason}."


def numbers_as_text(sample: Sample) -> Iterator[str]:
    """Find factors that were surely meant as amounts: one '<5' makes a whole column text."""
    factors = sample.inputs.factors.values() if isinstance(sample.inputs, Layout) else []
    for factor in factors:
        name, levels = factor.name, factor.levels or []
        if len(levels) <= _FEW_LEVELS or not factor.expression.is_column:
            continue
        words = [level for level in levels if not _NUMBER.fullmatch(str(level).strip())]
        if len(words) < len(levels) / 5 and not sample.data.frame.declares_levels(name):
            cause = f", because of {_quoted(words)}" if words else ""
            yield (
                f"{name!r} holds numbers as text{cause}, so it is a factor with {len(levels):,} "
                f"levels. Convert it to numbers, or write C({name}) if it is one."
            )


def _coefficients(fit: Fitted, *statuses: Status) -> list[str]:
    marked = zip(fit.names(), fit.estimates.shown_status, strict=True)
    return [name for name, status in marked if status in statuses]


def _quoted(names: Sequence[Any]) -> str:
    return listing(map(repr, names), len(names))
