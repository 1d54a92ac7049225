"""Each statistic against its definition, worked out another way."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import special, stats

import maxlogit as ml
from maxlogit.inference import nearby
from maxlogit.inference.result import Fit

RESPONSES = pytest.mark.parametrize("response", ["y", "pick"])


def shifted(fit, change):
    """Return the fit with other coefficients, for numerical derivatives."""
    state = fit.to_state()
    coef = state["estimates"]["coef"] = state["estimates"]["coef"].copy()
    coef[fit.estimates.places] += change
    return Fit.from_state(state)


def delta_method(fit, function):
    steps = 1e-5 * np.eye(len(fit.vcov))
    slopes = [
        np.ravel(function(shifted(fit, h)) - function(shifted(fit, -h))) / 2e-5 for h in steps
    ]
    return np.sqrt(np.einsum("im,ij,jm->m", slopes, fit.vcov, slopes))


@RESPONSES
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cov": "HC1"},
        {"cov": "HC3"},
        {"cluster": "site"},
        {"weights": "z"},
        {"firth": True},
        {"firth": True, "weights": "z", "cov": "HC3"},
    ],
)
def test_frequencies_are_repeated_rows(table, response, options):
    formula = f"{response} ~ x + g"
    counted = ml.logit(formula, table, frequency="k", **options)
    repeated = ml.logit(formula, table.loc[table.index.repeat(table["k"])], **options)
    assert_frame_equal(counted.table(), repeated.table(), rtol=1e-6)
    assert_frame_equal(counted.marginal_effects(), repeated.marginal_effects(), rtol=1e-6)
    assert_frame_equal(counted.calibration(4), repeated.calibration(4), rtol=1e-6)
    assert counted.n == repeated.n
    assert counted.pseudo_r2 == pytest.approx(repeated.pseudo_r2)
    assert [counted.auc(), counted.brier()] == pytest.approx([repeated.auc(), repeated.brier()])


@pytest.mark.parametrize(
    "options", [{"cov": "HC1"}, {"cov": "HC3"}, {"cluster": "site"}, {"firth": True}]
)
def test_grouped_counts_are_their_trials(table, options):
    groups = table.groupby(["g", "site"], as_index=False)["y"].agg(["sum", "size"])
    grouped = ml.logit("sum + I(size - sum) ~ g + site", groups, **options)
    single = ml.logit("y ~ g + site", table, **options)
    assert_frame_equal(grouped.table(), single.table(), rtol=1e-6)
    assert [grouped.bic, grouped.brier()] == pytest.approx([single.bic, single.brier()])


@pytest.mark.parametrize("firth", [False, True])
def test_the_scale_of_sampling_weights_does_not_matter(table, firth):
    small, large = (ml.logit("y ~ x + g", table, weights=w, firth=firth) for w in ("z", "z * 1e4"))
    assert small.cov == "HC1"
    assert_frame_equal(small.table(), large.table(), rtol=1e-6)


def test_robust_fits_refuse_what_rests_on_the_likelihood(table):
    fit = ml.logit("y ~ x + g", table, weights="z")
    for call in (
        lambda: fit.aic,
        lambda: fit.bic,
        lambda: fit.conf_int("profile"),
        lambda: fit.lr_test(fit),
    ):
        with pytest.raises(ValueError, match="cov='model'"):
            call()
    assert "AIC" not in fit.summary()
    assert fit.drop1().loc["x", ["p", "test"]].tolist() == [pytest.approx(fit.p["x"]), "Wald"]


def test_clusters_use_t(table):
    fit = ml.logit("y ~ x + g", table, cluster="site")
    assert_allclose(fit.p, 2 * stats.t.sf(abs(fit.z), 24))
    assert_allclose(fit.conf_int(level=0.9)["high"], fit.coef + stats.t.ppf(0.95, 24) * fit.se)
    assert fit.drop1().loc["x", "p"] == pytest.approx(fit.p["x"])
    too_few = ml.logit("y ~ x + C(site)", table, cluster="g")
    assert np.isnan(too_few.drop1().loc["C(site)", "p"])


def test_another_base_class_is_the_same_model(table):
    first, other = ml.logit("pick ~ x + g", table), ml.logit("pick ~ x + g", table, base="train")
    assert list(other.coef.columns) == ["bus", "car"]
    assert_allclose(other.coef["car"], first.coef["car"] - first.coef["train"])
    assert_frame_equal(other.predict(interval=True), first.predict(interval=True))
    test = first.wald_test("car:g[T.b] = train:g[T.b]")
    assert test.p == pytest.approx(other.p.loc["g[T.b]", "car"])


def test_a_multinomial_offset_shifts_its_coefficient(table):
    table["none"] = 0.0
    fit = ml.logit("pick ~ x", table, offset=["none", "2 * x", "none"])
    plain = ml.logit("pick ~ x", table)
    assert fit.coef.loc["x", "car"] == pytest.approx(plain.coef.loc["x", "car"] - 2)
    assert_frame_equal(fit.predict(table), plain.predict(table))


def test_wald_tests(table):
    fit = ml.logit("y ~ x * g", table)
    terms = ["x:g[T.b]", "x:g[T.c]"]
    wanted = fit.coef[terms] @ np.linalg.solve(fit.vcov.loc[terms, terms], fit.coef[terms])
    for hypotheses in (terms, "x:g[T.b] = x:g[T.c] = 0", np.eye(6)[[4, 5, 5]]):
        assert fit.wald_test(hypotheses) == pytest.approx((wanted, 2, stats.chi2.sf(wanted, 2)))
    assert fit.wald_test("2 * x = 1").statistic == pytest.approx(
        ((fit.coef["x"] - 0.5) / fit.se["x"]) ** 2
    )
    for bad in ("age = 0", "x * x = 1", "x = 0, x = 1", [1, 0], "x = x"):
        with pytest.raises(ValueError, match="hypothes"):
            fit.wald_test(bad)


@RESPONSES
@pytest.mark.parametrize("firth", [False, True])
def test_nested_fits(table, response, firth):
    small, large = (
        ml.logit(f"{response} ~ {right}", table, firth=firth) for right in ("x", "x + g")
    )
    wanted = large.drop1().loc["g"]
    assert small.lr_test(large) == pytest.approx((wanted["statistic"], wanted["df"], wanted["p"]))


def test_nesting_is_judged_by_the_columns_not_their_names(table):
    line, curve = ml.logit("y ~ z", table), ml.logit("y ~ bs(z, df=4)", table)
    assert curve.lr_test(line)[:2] == pytest.approx((line.deviance - curve.deviance, 3))
    assert ml.logit("y ~ 1", table, offset="z").lr_test(line).df == 1
    for other, message in [
        (ml.logit("y ~ x + g", table), "not nested"),
        (ml.logit("y ~ z + g", table[1:]), "different rows"),
        (ml.logit("flag ~ z + g", table), "differ in their"),
    ]:
        with pytest.raises(ValueError, match=message):
            line.lr_test(other)


def test_profile_limits_are_where_the_deviance_has_risen(table):
    fit = ml.logit("y ~ x + g", table)
    for limit in fit.conf_int("profile", 0.99).loc["x"]:
        held = ml.logit("y ~ g", table, offset=limit * table["x"])
        assert held.deviance - fit.deviance == pytest.approx(stats.chi2.ppf(0.99, 1))


@RESPONSES
@pytest.mark.parametrize("firth", [False, True])
def test_both_ways_to_a_profile_limit_agree(table, response, firth, monkeypatch):
    one, other = (ml.logit(f"{response} ~ x", table[:40], firth=firth) for _ in range(2))
    quick = one.conf_int("profile")
    monkeypatch.setattr(nearby, "_MOST_STEPS", 0)
    assert_frame_equal(other.conf_int("profile"), quick, rtol=1e-6)


@RESPONSES
def test_marginal_effects_and_prediction_errors(table, response):
    fit = ml.logit(f"{response} ~ x * g + log(z) + I(x * z) + flag", table, cov="HC0")

    def change(name, after, before):
        high, low = table.assign(**{name: after}), table.assign(**{name: before})
        return lambda f: np.mean(f.predict(high) - f.predict(low), axis=0)

    effects = fit.marginal_effects()
    for name, function, scale in [
        ("z", change("z", table["z"] + 1e-3, table["z"] - 1e-3), 2e-3),
        ("g[T.c]", change("g", "c", "a"), 1),
        ("flag", change("flag", 1, 0), 1),
    ]:
        rows = effects[effects.index.get_level_values(-1) == name]
        assert_allclose(rows["effect"], function(fit) / scale, rtol=1e-5, atol=1e-8)
        assert_allclose(rows["se"], delta_method(fit, function) / scale, rtol=1e-5)
    found = fit.predict(table[:3], interval=True)
    assert_allclose(np.ravel(found["se"]), delta_method(fit, lambda f: f.predict(table[:3])), 1e-6)
    odds_se = found["se"] / found["probability"] / (1 - found["probability"])
    high = special.expit(special.logit(found["probability"]) + stats.norm.ppf(0.975) * odds_se)
    assert_allclose(found["high"], high)


def test_effects_on_an_alternatives_own_chance(choices):
    data = choices[choices["person"] < 12]
    fit = ml.conditional_logit("chosen ~ price + brand", data, group="person")

    def own_chances(f, **changes):
        alone = f.predict(data.assign(**changes), kind="link")
        odds = np.exp(f.predict(data, kind="link"))
        return np.mean(
            np.exp(alone) / (np.exp(alone) + odds.groupby(data["person"]).transform("sum") - odds)
        )

    effects = fit.marginal_effects()
    for name, function in {
        "price": lambda f: (
            (own_chances(f, price=data.price + 1e-3) - own_chances(f, price=data.price - 1e-3))
            / 2e-3
        ),
        "brand[T.b]": lambda f: own_chances(f, brand="b") - own_chances(f, brand="a"),
    }.items():
        assert_allclose(effects.loc[name, "effect"], function(fit), rtol=1e-5)
        assert_allclose(effects.loc[name, "se"], delta_method(fit, function), rtol=1e-4)
    errors = fit.predict(data, interval=True)["se"]
    assert_allclose(errors, delta_method(fit, lambda f: f.predict(data)), rtol=1e-5)


@RESPONSES
def test_influence_is_close_to_leaving_the_row_out(table, response):
    formula = f"{response} ~ x + g"
    fit = ml.logit(formula, table)
    assert fit.leverage().sum() == pytest.approx(fit.rank)
    assert (fit.residuals() ** 2).sum() == pytest.approx(fit.deviance)
    row = fit.cooks_distance().idxmax()
    shift = (fit.table() - ml.logit(formula, table.drop(row)).table())["coef"]
    distance = shift @ np.linalg.solve(fit.vcov, shift) / fit.rank
    assert fit.cooks_distance()[row] == pytest.approx(distance, rel=0.1)


def test_vif_is_that_of_the_weighted_regression(table):
    table["twin"] = table["x"] + 0.3 * table["z"]
    fit = ml.logit("y ~ x + twin + flag", table)
    weights = fit.predict() * (1 - fit.predict())
    covariance = np.cov(table[["x", "twin", "flag"]].T, aweights=weights)
    assert_allclose(fit.vif()["vif"], np.diag(np.linalg.inv(covariance)) * np.diag(covariance))


def test_odds_ratios_show_reference_levels(table):
    fit = ml.logit("y ~ x + C(g, contr.treatment('b'))", table)
    ratios = fit.odds_ratios()
    assert ratios.loc["C(g, contr.treatment('b'))[b] (reference)", "odds_ratio"] == 1
    assert_allclose(ratios.loc[fit.coef.index, ["low", "high"]], np.exp(fit.conf_int()))


def test_labels_stay_text_in_a_summary(table):
    table["g"] = table["g"].map({"a": "<script>", "b": "\x1b[2J", "c": "北方"})
    fit = ml.logit("y ~ g", table)
    assert "\x1b" not in repr(fit)
    assert "<script>" not in fit._repr_html_()
    assert "北方" in fit._repr_html_()


def test_intervals_cover(rng):
    """Over 300 samples a rate of 0.95 has a standard error of 0.013."""
    hits = []
    for _ in range(300):
        site = np.arange(200) // 5
        x = rng.normal(size=40)[site] + 0.5 * rng.normal(size=200)
        data = {"x": x, "site": site, "y": 0.7 * x - 0.5 + rng.logistic(size=200) > 0}
        # One shock per site leaves each row's own model as it is, but ties the rows together.
        data["tied"] = 0.7 * x - 0.5 + rng.logistic(size=40)[site] > 0
        fit = ml.logit("y ~ x", data)
        limits = [
            fit.conf_int(),
            fit.conf_int("profile"),
            ml.logit("tied ~ x", data, cluster="site").conf_int(),
            ml.logit("tied ~ x", data).conf_int(),
        ]
        hits.append([low < 0.7 < high for low, high in (each.loc["x"] for each in limits)])
    *valid, ignoring_clusters = pd.DataFrame(hits).mean()
    assert valid == pytest.approx([0.95] * 3, abs=0.03)
    assert ignoring_clusters < 0.8


def test_steps_have_differences_and_no_derivative(table):
    table["z"] = table["z"].round(1)
    effects = ml.logit("y ~ z + I(z > 3) + C(x > 0) + sqrt(site)", table).marginal_effects()
    plain = table.assign(above=table["z"] > 3, sign=(table["x"] > 0).astype(str))
    wanted = ml.logit("y ~ z + above + sign + sqrt(site)", plain).marginal_effects()
    found = effects.loc[["z", "I(z > 3)", "C(x > 0)[T.True]"], ["effect", "se"]]
    assert_allclose(found, wanted[["effect", "se"]][:3])
    assert np.isnan(effects.loc["site", "effect"])  # The root's slope at zero is infinite.
    inside, apart = (ml.logit(f"y ~ {term}", table) for term in ("I(z * (z > 3))", "z:I(z > 3)"))
    assert_allclose(*(fit.marginal_effects().loc["z", "effect"] for fit in (inside, apart)))


@pytest.mark.parametrize("response", ["y", "pick"])
@pytest.mark.parametrize("strength", [1, 8])
def test_nearby_refits_are_those_of_the_solver(table, response, strength, monkeypatch):
    table["x"] += strength * 0.3 * table["y"]

    def tables():
        fit = ml.logit(f"{response} ~ x + z + g * flag", table)
        return fit.drop1(), fit.table("profile")

    quick = tables()
    monkeypatch.setattr(nearby, "_MOST_STEPS", 0)
    for found, wanted in zip(quick, tables(), strict=True):
        assert_frame_equal(found, wanted, rtol=1e-6, atol=0)


def test_an_aliased_level_has_no_marginal_effect(table):
    with pytest.warns(ml.DependentColumnsWarning):
        fit = ml.logit("y ~ is_c + g", table.assign(is_c=table["g"] == "c"))
    assert fit.marginal_effects()["effect"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("response", ["y", "pick"])
def test_residuals_stay_finite_where_chances_underflow(table, response):
    offset = np.zeros((len(table), 1 if response == "y" else 3))
    table.loc[0, ["y", "pick"]], offset[0, 0] = [0, "car"], 900
    fit = ml.logit(f"{response} ~ x", table, offset=offset)
    assert (fit.residuals() ** 2).sum() == pytest.approx(fit.deviance)


def test_sparse_columns_far_from_zero_keep_their_digits(rng):
    n = 30_000
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(40, size=n)})
    data = data.assign(year=rng.integers(2000, 2020, n), y=rng.integers(2, size=n))
    raw, centred = (
        ml.logit("y ~ year + I(year**2) + x:C(g)", each).table().loc["I(year ** 2)"]
        for each in (data, data.assign(year=data["year"] - 2010))
    )
    assert_allclose(raw, centred, rtol=1e-6)
