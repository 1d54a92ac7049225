from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit, log_softmax

import maxlogit as ml
from maxlogit.design.dense import Dense
from maxlogit.inference.matched import Matched
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood

FORMULA = "chosen ~ price + brand"


def fit_choices(data, formula=FORMULA, **options):
    return ml.conditional_logit(formula, data, group="person", **options)


@given(seed=st.integers(0, 10**6), scale=st.sampled_from([0.0, 1.0, 300.0]))
def test_the_exact_likelihood_is_the_sum_over_all_subsets(seed, scale):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 9, 5)
    sets = [rng.permutation(size) < rng.integers(1, size) for size in sizes]
    X, weights = rng.normal(size=(sizes.sum(), 2)), rng.uniform(0.5, 2, 5)
    coef, edges = scale * rng.normal(size=2), np.append(0, np.cumsum(sizes))
    loss, gradient, hessian = 0.0, np.zeros(2), np.zeros((2, 2))
    for events, rows, weight in zip(sets, np.split(X, edges[1:-1]), weights, strict=True):
        totals = np.sum(list(combinations(rows, events.sum())), axis=1) - rows[events].sum(axis=0)
        log_prob = log_softmax(totals @ coef)
        mean = np.exp(log_prob) @ totals
        loss += weight * (totals[0] @ coef - log_prob[0])
        gradient += weight * mean
        hessian += weight * (totals - mean).T @ (np.exp(log_prob)[:, None] * (totals - mean))
    family = Matched(np.concatenate(sets).astype(np.uint8), weights.repeat(sizes), edges=edges)
    likelihood = Likelihood(Dense(X), family)
    found_loss, found_gradient, scores = likelihood.evaluate(np.append(coef, 0)[:, None])
    curvature = likelihood.curvature(scores)
    assert_allclose([found_loss, *found_gradient[:2, 0]], [loss, *gradient], atol=1e-9)
    assert_allclose(curvature.hessian(np.zeros(2))[:2, :2], hessian, atol=1e-9)
    assert_allclose(
        curvature.product(np.array([[1.0], [2], [0]]))[:2, 0], hessian @ [1, 2], atol=1e-9
    )


@given(seed=st.integers(0, 10**6), scale=st.sampled_from([0.0, 1.0, 5.0, 100.0]))
@settings(max_examples=12)
def test_sets_of_any_size_match_the_recursion_over_rows(seed, scale):
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(1, 7, 4)).astype(int)
    sets = [rng.permutation(size) < 1 + int((size - 1) * rng.random() ** 2) for size in sizes]
    scores, edges = scale * rng.standard_t(3, sizes.sum()), np.append(0, np.cumsum(sizes))
    change, loss, slope = rng.normal(size=len(scores)), 0.0, 0.0
    parts = (np.split(values, edges[1:-1]) for values in (scores, change))
    for events, own, moved in zip(sets, *parts, strict=True):
        sums, means = np.append(0.0, np.full(events.sum(), -1e300)), np.zeros(events.sum() + 1)
        for score, value in zip(own, moved, strict=True):
            means[1:] += expit(sums[:-1] + score - sums[1:]) * (means[:-1] + value - means[1:])
            sums[1:] = np.logaddexp(sums[1:], sums[:-1] + score)
        loss += sums[-1] - own[events].sum()
        slope += means[-1] - moved[events].sum()
    family = Matched(np.concatenate(sets).astype(np.uint8), edges=edges)
    found, residual = family.link(scores[:, None], False)
    assert_allclose([found, residual[:, 0] @ change], [loss, slope], rtol=1e-11, atol=1e-9)
    up, down = (family.link((scores + h * change)[:, None], False)[1] for h in (1e-5, -1e-5))
    assert_allclose(family.curve(scores[:, None], change[:, None]), (up - down) / 2e-5, atol=1e-7)


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_compiled_softmax_is_the_plain_one(rng, order):
    edges = np.append(0, np.cumsum(rng.integers(1, 6, 50)))
    target, weight = (
        np.isin(np.arange(edges[-1]), edges),
        rng.uniform(size=50).repeat(np.diff(edges)),
    )
    family, X = Choice(target.view(np.uint8), weight, edges=edges), rng.normal(size=(edges[-1], 3))
    scores = np.where(target | (X[:, 0] < 1), 9 * X[:, 1], -np.inf)[:, None]

    def results(compiled):
        state, design = (
            family.curvature(scores, compiled),
            Dense(np.array(X, order=order), compiled),
        )
        return *family.link(scores, compiled), state, family.hessian(design, state, X[0], float)

    for compiled, plain in zip(results(True), results(False), strict=True):
        assert_allclose(compiled, plain, atol=1e-12)


def test_large_strata_approach_fixed_effects(rng):
    data = pd.DataFrame({"person": np.arange(900) % 3, "x": rng.normal(size=900)})
    data["y"] = data["x"] + data["person"] + rng.logistic(size=900) > 1
    exact, fixed = fit_choices(data, "y ~ x"), ml.logit("y ~ x + C(person)", data)
    assert_allclose(
        exact.table().loc["x", ["coef", "se"]], fixed.table().loc["x", ["coef", "se"]], 0.01
    )
    assert exact.residuals("response").groupby(data["person"]).sum().abs().max() < 1e-9
    with pytest.raises(ValueError, match="one event each"):
        fit_choices(data, "y ~ x", cov="HC3")


@pytest.mark.parametrize(
    "options", [{}, {"cov": "HC1"}, {"cov": "HC3"}, {"weights": "z"}, {"cluster": "site"}]
)
def test_a_multinomial_logit_is_a_conditional_one(table, options):
    long = table.assign(person=table.index).merge(
        pd.Series(["bus", "car", "train"], name="mode"), how="cross"
    )
    formula = "I(mode == pick) ~ mode + I(x * (mode == 'car')) + I(x * (mode == 'train'))"
    fit = fit_choices(long, formula, frequency="k", **options)
    wanted = ml.logit("pick ~ x", table, frequency="k", **options)
    assert_allclose(fit.table().iloc[[0, 2, 1, 3]], wanted.table(), rtol=1e-6)
    assert_allclose(fit.cooks_distance()[::3], wanted.cooks_distance())
    assert_allclose(fit.leverage()[::3], wanted.leverage())
    assert (fit.n_groups, fit.df_resid) == (wanted.n, wanted.df_resid)
    assert (fit.residuals() ** 2).sum() == pytest.approx(wanted.deviance)


def test_sets_without_contrast_add_nothing_and_are_counted(choices):
    extra = {
        "person": [-1, -1, -2, -3, -3],
        "price": 1.0,
        "brand": "new",
        "chosen": np.arange(5) < 3,
    }
    fit = fit_choices(pd.concat([pd.DataFrame(extra), choices], ignore_index=True))
    assert_frame_equal(fit.table("profile"), fit_choices(choices).table("profile"))
    assert "150 used; 1 with no event and 2 with only events" in fit.summary()
    assert list(fit.predict().index) == list(range(5, 5 + len(choices)))


def test_predictions_on_new_sets_keep_their_rows(choices):
    fit = fit_choices(choices)
    assert_frame_equal(fit.predict(interval=True), fit.predict(choices, interval=True))
    new = pd.DataFrame({"person": list("pqprp"), "price": [0, 1, 1, np.nan, 0], "brand": "a"})
    odds = np.exp(fit.coef["price"])
    assert_allclose(
        fit.predict(new), [1 / (2 + odds), 1, odds / (2 + odds), np.nan, 1 / (2 + odds)]
    )
    assert fit.predict(new, interval=True)["se"][1] == 0
    assert fit.predict(new, kind="class").cat.codes.tolist() == [1, 1, 0, -1, 0]
    assert fit.predict(new[:2], group=[7, 7]).sum() == pytest.approx(1)


def test_what_is_constant_within_sets_is_aliased(choices):
    choices["income"] = 0.1 * choices["person"] + 1e5
    with pytest.warns(ml.DependentColumnsWarning, match="income.*constant within each set"):
        fit = fit_choices(choices, f"{FORMULA} + income")
    assert_allclose(fit.se.drop("income"), fit_choices(choices).se)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {"group": "person", "weights": "abs(price)"}, "changes within the set"),
        (FORMULA, {"group": "person", "cluster": "brand"}, "changes within the set"),
        (FORMULA, {"group": "price"}, "No set holds both"),
        ("brand ~ price", {"group": "person"}, "two classes"),
        ("chosen ~ 1", {"group": "person"}, "no coefficient"),
    ],
)
def test_bad_sets_are_explained(choices, formula, options, message):
    with pytest.raises(ValueError, match=message):
        ml.conditional_logit(formula, choices, **options)
