"""The report on a result of `logit`, `conditional_logit` or `infer`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxlogit.inference.result import Fit
from maxlogit.inference.summary import Summary
from maxlogit.models.fitting import LinearFit
from maxlogit.report import validation
from maxlogit.report.blocks import Facts, Section, Table
from maxlogit.report.coefficients import MOST_CLASSES, forest_blocks
from maxlogit.report.firth_refit import FirthRefit
from maxlogit.report.fitting import convergence_plot
from maxlogit.report.formula_rows import FormulaRows
from maxlogit.report.overview import overview_section
from maxlogit.report.samples import Examples, read_arguments
from maxlogit.report.weights import choose_intervals, read_weights

_HEADINGS = ["Term", "Coefficient", "Std. error", "{}", "p", "Odds ratio", "95% low", "95% high"]


def inference_report(
    fit: Fit, option: str, data: Any, notes: Sequence[str], intervals: str | None
) -> tuple[str, list[Section]]:
    intervals = choose_intervals(fit, intervals)
    summary = fit.summary(intervals)
    facts = {**summary.facts}
    facts.setdefault("Intervals", "Wald")
    predictor, sample = (fit, None) if data is None else _sample(fit, option, data)
    performance = validation.performance(predictor, sample, option)
    figures = [("Converged", "yes" if fit.converged else "no"), *summary.statistics.items()]
    statistics = Section(
        "Goodness of fit",
        [Facts(figures), *convergence_plot(fit)],
        "These describe the rows that were fitted, not new ones.",
    )
    overview = overview_section(list(facts.items()), notes, summary.notes)
    return summary.heading, [
        overview,
        _coefficients(fit, summary, intervals),
        statistics,
        performance,
    ]


def _sample(fit: Fit, option: str, data: Any) -> tuple[Any, validation.Sample]:
    """Return what predicts, and the data in its terms."""
    if fit.formula is not None:
        return fit, FormulaRows(fit, data, option)
    fitted = fit.to_classifier()
    missing = "indicator" if fitted.encoding_.allows_missing else "error"
    kind = FirthRefit if fit.firth else LinearFit
    model = kind(C=np.inf, fit_intercept=fit.inputs.intercept, missing=missing)
    model.__dict__.update(vars(fitted), threshold=fit.threshold)
    if isinstance(model, FirthRefit) and fit.setup.weights and fit.setup.cov != "model":
        model.mean_weight = fit.totals.n / fit.totals.n_rows
    return model, Examples(model, read_arguments(model, data, option))


def _coefficients(fit: Fit, summary: Summary, intervals: str) -> Section:
    headings = [heading.format(summary.header[3]) for heading in _HEADINGS]
    tables = [
        Table(comparison or "Coefficient table", headings, rows)
        for comparison, rows in summary.sections.items()
    ]
    weights = read_weights(fit, intervals)
    forest = forest_blocks(weights) if len(weights.labels) <= MOST_CLASSES else []
    event = f"{fit.setup.response} = {fit.event}"
    outcome = f"a class against “{fit.base}”" if fit.multinomial else event
    lead = (
        f"An odds ratio multiplies the odds of {outcome} for one more unit of its term, or for a "
        "level against its reference, the other terms held fixed."
    )
    if any(len(term.factors) > 1 for term in fit.inputs.terms):
        lead += (
            " For a term in an interaction, it holds where its partners are zero or the reference."
        )
    return Section("Coefficients", [*forest, *tables], lead)
