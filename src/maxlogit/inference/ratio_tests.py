"""Tests of leaving terms out: by likelihood ratios, or Wald's under a robust covariance."""

from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference import nearby
from maxlogit.inference.estimates import Estimates, Status, Test, chi_squared_test
from maxlogit.inference.fitted import Fitted
from maxlogit.inference.information import column_sizes, information
from maxlogit.inference.limit import find_limit
from maxlogit.inference.optimum import Optimum, held_minimum, without_dependent
from maxlogit.inference.sample import Sample
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective

if TYPE_CHECKING:
    from pandas import DataFrame

# A nested model's scores lie within the larger one's columns up to this share of their spread.
_OUTSIDE = 1e-6


def drop1(fit: Fitted) -> "DataFrame":
    import pandas as pd

    terms, estimates = fit.inputs.terms, fit.estimates
    interactions = [term.factors for term in terms if len(term.factors) > 1]
    dropped = {}
    for term in terms:
        if not any(term.factors < factors for factors in interactions):
            dropped[term.name] = np.zeros(estimates.status.shape, bool)
            dropped[term.name][term.columns] = True
    if fit.cov == "model":
        kind, tests = "likelihood ratio", _tests_without(fit, list(dropped.values()), "drop1")
    else:
        kind, tests = "Wald", [_wald_test_of(estimates, marked) for marked in dropped.values()]
    statistic, df, p = np.reshape(tests, (-1, 3)).T
    columns = {"df": df.astype(int), "statistic": statistic, "p": p, "test": kind}
    return pd.DataFrame(columns, list(dropped))


def _wald_test_of(estimates: Estimates, marked: Array) -> Test:
    tested = marked[estimates.places] & (estimates.shown_status != Status.ALIASED)
    return estimates.wald_test(1.0 * (np.flatnonzero(tested)[:, None] == np.arange(len(tested))))


def coefficient_tests(fit: Fitted) -> Array:
    """Return the likelihood-ratio p-value of each coefficient alone."""
    dropped = []
    for place in zip(*fit.estimates.places, strict=True):
        dropped.append(fit.estimates.status == Status.ALIASED)
        dropped[-1][place] = True
    return np.array([test.p for test in _tests_without(fit, dropped, "A likelihood-ratio test")])


def _tests_without(fit: Fitted, dropped: list[Array], purpose: str) -> list[Test]:
    """Refit with each set of coefficients at zero. Firth's penalty stays the whole model's."""
    sample, optimum = fit.training(purpose)
    whole, peak = optimum.outcome.objective, optimum.peak
    models = [replace(whole, free=sample.objective.movable & ~marked) for marked in dropped]
    with pool.threads(), np.errstate(all="ignore"):
        # What was aliased may not be any longer.
        models = [
            without_dependent(m)[0] if (m.movable > whole.movable).any() else m for m in models
        ]
        changed = [model.movable != whole.movable for model in models]
        # Without some finite coefficients, the same rows stay separated and the peak is nearby.
        near = [set(optimum.status[marked].tolist()) == {Status.ESTIMATED} for marked in changed]
        least = np.full(len(models), np.nan)
        least[near] = nearby.least_values(peak, list(compress(changed, near)))
        tests = []
        for model, value in zip(models, least, strict=True):
            df = int(whole.movable.sum() - model.movable.sum())
            value = _least_value(model, optimum) if df and np.isnan(value) else value
            tests.append(chi_squared_test(float(2 * (value - peak.value)), df))
    return tests


def _least_value(model: Objective, optimum: Optimum) -> float:
    """Start from the quadratic approximation's minimum, unless zero is better."""
    rest: Objective | None = model
    if optimum.outcome.separation is not None:
        rest = find_limit(model, optimum.coef * model.movable).objective
    if rest is None:
        return 0.0
    coef, root, held = optimum.peak.coef, optimum.peak.information.root, ~rest.movable
    near = coef - root @ np.linalg.lstsq(root[held], coef[held])[0]
    return held_minimum(rest, [near * ~held, np.zeros(rest.shape)])[1]


def nested_test(fit: Fitted, other: Fitted) -> Test:
    if not isinstance(other, Fitted):
        raise ValueError(f"lr_test compares two fits, but was given a {type(other).__name__}.")
    small, large = sorted((fit, other), key=lambda each: each.rank)
    for each in (small, large):
        each.require_model_covariance("A likelihood-ratio test", "Use wald_test")
    _check_same_outcomes(*(each.training("lr_test")[0] for each in (small, large)))
    if small.rank == large.rank or not _is_nested(small, large):
        raise ValueError(
            "The fits are not nested: the larger must hold all of the smaller, and more. "
            "Compare them by AIC or BIC."
        )
    if not (small.firth or large.firth):
        return chi_squared_test(
            2 * (small.totals.loss - large.totals.loss), large.rank - small.rank
        )
    kept = {*small.inputs.names, *["Intercept"] * small.inputs.intercept}
    names = [*large.inputs.names, "Intercept"]
    if small.firth != large.firth or not kept <= set(names):
        raise ValueError(
            "Firth's test holds some of the larger fit's coefficients at zero. Fit both with "
            "firth=True, and give the larger every column of the smaller."
        )
    dropped = np.broadcast_to([[name not in kept] for name in names], large.estimates.status.shape)
    return _tests_without(large, [dropped], "lr_test")[0]


def _check_same_outcomes(first: Sample, second: Sample) -> None:
    one, other = first.likelihood.family, second.likelihood.family
    if len(one.target) != len(other.target):
        raise ValueError(
            f"The fits use different rows ({len(one.target):,} and {len(other.target):,}), perhaps "
            "because of missing values. Drop the incomplete rows first, and fit both again."
        )
    fields = ("target", "weight", "edges")
    if not all(np.array_equal(getattr(one, f, None), getattr(other, f, None)) for f in fields):  # type: ignore[arg-type]
        raise ValueError(
            "The fits differ in their rows, response, weights or sets, so cannot be compared."
        )


def _is_nested(small: Fitted, large: Fitted) -> bool:
    """Whether the larger model can reproduce some arbitrary scores of the smaller."""
    inner, outer = (each.training("lr_test")[1] for each in (small, large))
    likelihood = outer.plain
    with pool.threads():
        coef = np.random.default_rng(0).uniform(1, 2, inner.coef.shape) / column_sizes(inner.plain)
        gap = inner.plain.scores(coef * inner.outcome.objective.movable)
        gap -= 0.0 if likelihood.offset is None else likelihood.offset
        zeros = likelihood.zero_scores()
        known = information(likelihood, outer.outcome.objective.movable, zeros)
        state = likelihood.curvature(zeros).state
        for _ in range(2):  # Least squares, and once more to mend its rounding.
            pull = likelihood.totals(likelihood.family.curve(state, gap))
            gap = gap - likelihood.scores(known.solve(pull), with_offset=False)
    left = (
        np.vdot(gap, likelihood.family.curve(state, gap)) / likelihood.family.diagonal(state).sum()
    )
    return bool(left < _OUTSIDE**2)
