"""Separation, aliasing, and Firth's fit."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize, special, stats

import maxlogit as ml
from maxlogit.inference import firth_peaks, limit
from maxlogit.inference.firth import minimise_penalised
from maxlogit.solvers.method import Settings


def awkward(seed, n_classes):
    """Return a small table that is often separated, and its columns with the intercept."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(6, 30), rng.integers(1, 4)
    X = np.where(rng.random(p) < 0.5, rng.normal(size=(n, p)), rng.random((n, p)) < 0.25)
    X[:p] += np.eye(p) * (X[:p].sum(axis=0) == 0)
    y = (3 * X @ rng.normal(size=(p, n_classes)) + rng.gumbel(size=(n, n_classes))).argmax(axis=1)
    y[-n_classes:] = range(n_classes)
    X *= 10.0 ** rng.integers(-3, 4, p)
    return pd.DataFrame(X).add_prefix("x").assign(y=y), np.column_stack([np.ones(n), X])


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 3))
def test_signs_are_those_that_every_separating_direction_has(seed, n_classes):
    data, X = awkward(seed, n_classes)
    if np.linalg.matrix_rank(X) < X.shape[1]:
        return
    X, classes = X / np.abs(X).max(axis=0), np.eye(n_classes)[:, 1:]
    gains = [
        np.kron(classes[y] - rival, x)
        for x, y in zip(X, data["y"], strict=True)
        for rival in classes
    ]
    wanted = []
    for axis in np.eye(len(gains[0])):
        up, down = (
            optimize.linprog(
                side * axis, -np.array(gains), np.zeros(len(gains)), bounds=(-1, 1)
            ).fun
            < -1e-7
            for side in (-1, 1)
        )
        wanted.append(np.nan if up and down else np.inf if up else -np.inf if down else 0.0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = ml.logit("y ~ .", data)
    table = fit.table()
    assert_allclose(np.where(np.isfinite(table["coef"]), 0, table["coef"]), wanted)
    assert list(table["p"].isna()) == [value != 0 for value in wanted]
    assert [warning.category for warning in caught] == [ml.SeparationWarning] * any(wanted)
    own = fit.predict_proba(data)[np.arange(len(X)), data["y"]]
    assert np.log(own).sum() == pytest.approx(fit.loglik, abs=1e-6)


@pytest.fixture
def separated(table):
    table["rare"] = 1 * (table.index < 8)
    table.loc[:7, "y"] = 1
    return table


def test_the_unseparated_rows_keep_their_inference(separated):
    with pytest.warns(ml.SeparationWarning, match="'rare'.*firth=True"):
        fit = ml.logit("y ~ x + g + rare", separated)
    rest = ml.logit("y ~ x + g", separated[8:])
    assert_frame_equal(fit.table("profile").drop("rare"), rest.table("profile"), rtol=1e-5)
    assert (fit.coef["rare"], fit.separated, fit.converged) == (np.inf, True, False)
    assert np.isnan(fit.wald_test("rare = 0").p)
    assert fit.marginal_effects()["se"].isna().tolist() == [False, False, False, True]
    assert list(fit.predict(interval=True)["se"].isna()) == list(separated["rare"] == 1)
    without = ml.logit("y ~ x + g", separated)
    assert fit.drop1().loc["rare", "statistic"] == pytest.approx(without.deviance - fit.deviance)
    low, high = fit.conf_int("profile").loc["rare"]
    held = ml.logit("y ~ x + g", separated, offset=low * separated["rare"])
    assert (held.deviance - fit.deviance, high) == pytest.approx((stats.chi2.ppf(0.95, 1), np.inf))


def test_a_separated_reference_level_leaves_the_others_comparable(separated):
    separated.loc[:7, "g"] = "_first"
    with pytest.warns(ml.SeparationWarning):
        fit = ml.logit("y ~ x + g", separated, cluster="site")
    assert list(fit.coef.drop("x")) == [np.inf, -np.inf, -np.inf, -np.inf]
    assert fit.wald_test("g[T.a] = g[T.b]").p < 0.1
    assert np.isfinite(fit.se["x"])


@pytest.mark.parametrize("pooled", [1, 2])
def test_separation_within_sets(choices, pooled):
    choices["offer"] = choices["chosen"] & (choices["person"] < 6)
    choices["person"] //= pooled
    with pytest.warns(ml.SeparationWarning, match="'offer'") as caught:
        fit = ml.conditional_logit("chosen ~ price + offer", choices, group="person")
    assert "firth" not in str(caught[0].message)
    rest = ml.conditional_logit("chosen ~ price", choices[~choices["offer"]], group="person")
    assert fit.coef["offer"] == np.inf
    assert_allclose(fit.table().loc["price"], rest.table().loc["price"])


@pytest.mark.parametrize("response", ["y", "pick"])
@pytest.mark.parametrize("options", [{}, {"firth": True}, {"cov": "HC3"}])
def test_the_later_of_dependent_columns_is_aliased(table, response, options):
    table["total"] = table["x"] + 2 * table["z"]
    with pytest.warns(ml.DependentColumnsWarning, match="'total' .made of 'x', 'z'"):
        fit = ml.logit(f"{response} ~ x + z + total + g", table, **options)
    plain = ml.logit(f"{response} ~ x + z + g", table, **options)
    assert_frame_equal(fit.table().dropna(), plain.table(), rtol=1e-6)
    assert (fit.aliased, fit.aic) == (["total"], pytest.approx(plain.aic))
    assert "aliased" in fit.summary()
    assert fit.drop1().loc["total", "df"] == 0
    assert fit.drop1().loc["g", "p"] == pytest.approx(plain.drop1().loc["g", "p"], rel=1e-5)


def penalised_loglik(coef, X, y):
    log_prob = special.log_softmax(np.pad(X @ coef.T, [(0, 0), (1, 0)]), axis=1)
    chances = np.exp(log_prob[:, 1:])
    parts = (
        np.kron(np.diag(p) - np.outer(p, p), np.outer(x, x))
        for p, x in zip(chances, X, strict=True)
    )
    return log_prob[np.arange(len(y)), y].sum() + np.linalg.slogdet(sum(parts))[1] / 2


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 3))
def test_firth_reaches_a_maximum_from_any_data(seed, n_classes):
    data, X = awkward(seed, n_classes)
    if np.linalg.matrix_rank(X) < X.shape[1]:
        return
    fit = ml.logit("y ~ .", data, firth=True)
    coef, se = (np.reshape(fit.table()[key], (n_classes - 1, -1)) for key in ("coef", "se"))
    best = penalised_loglik(coef, X, data["y"])
    assert fit.converged
    assert fit.penalized_loglik == pytest.approx(best)
    step = 1e-4 * se * np.random.default_rng(0).normal(size=se.shape)
    up, down = (penalised_loglik(coef + side * step, X, data["y"]) for side in (1, -1))
    assert max(up, down) < best
    assert up - down == pytest.approx(0, abs=1e-8)


def test_firth_adds_a_half_to_each_cell_of_a_saturated_table():
    cells = pd.DataFrame({"g": list("aaabbb"), "y": list("pqrpqr"), "n": [5, 0, 2, 0, 0, 9]})
    fit = ml.logit(
        "y ~ 0 + g", cells.assign(n=cells["n"] + [0, 1, 0, 0, 0, 0]), frequency="n", firth=True
    )
    assert_allclose(np.exp(fit.coef), [[1.5 / 5.5, 2.5 / 5.5], [1, 19]])


def test_firth_only_when_needed(separated):
    assert not ml.logit("y ~ x", separated, firth="auto").firth
    fit = ml.logit("y ~ x + rare", separated, firth="auto")
    assert (fit.firth, fit.separated, fit.converged) == (True, True, True)
    assert "'rare'" in fit.summary().notes[0]
    assert_allclose(fit.coef, ml.logit("y ~ x + rare", separated, firth=True).coef)


def test_robust_errors_of_firth_do_not_collapse_on_separated_rows(separated):
    model, robust = (
        ml.logit("y ~ x + rare", separated, firth=True, cov=cov) for cov in ("model", "HC0")
    )
    assert robust.se["rare"] > 0.8 * model.se["rare"]


@pytest.mark.parametrize("products", [0, 1e9])
def test_an_outlier_does_not_hold_firth_in_a_local_maximum(table, products, monkeypatch):
    monkeypatch.setattr(firth_peaks, "_SEARCH_PRODUCTS", products)
    wanted = ml.logit("y ~ x", table[1:], firth=True)
    table.loc[0, ["x", "y"]] = [1e5, 1]
    assert_allclose(ml.logit("y ~ x", table, firth=True).coef, wanted.coef, rtol=1e-6)


def test_firth_lets_go_of_one_outlier_and_keeps_another(table):
    table.loc[0, ["x", "y"]] = [1e5, 1]
    slope = ml.logit("y ~ x + z", table[2:]).coef["z"]
    table.loc[1, ["z", "y"]] = [1e6, int(slope > 0)]
    fit, X = ml.logit("y ~ x + z", table, firth=True), table[["x", "z"]].to_numpy()
    X = np.column_stack([np.ones(len(X)), X])
    released = ml.logit("y ~ x + z", table[2:], firth=True).coef.to_numpy()
    assert fit.penalized_loglik > penalised_loglik(released[None], X, table["y"]) + 1
    assert fit.predict()[0] == 1
    assert 0.1 < fit.predict()[1] < 0.9


@pytest.mark.parametrize("response", ["y", "pick"])
def test_rare_levels_need_no_linear_program_to_find_their_rows(separated, response, monkeypatch):
    separated.loc[:7, ["g", "pick"]] = ["rare", "car"]

    def table():
        with pytest.warns(ml.SeparationWarning):
            fit = ml.logit(f"{response} ~ x + g", separated)
        return fit.table(), fit.predict(interval=True)

    with monkeypatch.context() as patch:
        patch.delattr(limit, "_widest_direction")
        quick = table()
    monkeypatch.setattr(limit, "_from_newtons_step", lambda *_: None)
    for found, wanted in zip(quick, table(), strict=True):
        assert_frame_equal(found, wanted, atol=1e-9)


def test_firth_comes_back_from_far_out_in_a_few_steps(separated):
    optimum = ml.logit("y ~ x + g + rare", separated, firth=True).training("")[1]
    objective, start = optimum.outcome.objective, optimum.coef.copy()
    start[-2] += 20
    solution = minimise_penalised(objective, Settings(max_iter=20), objective.evaluate(start))
    assert solution.converged
    assert_allclose(solution.coef, optimum.coef, rtol=1e-5)
