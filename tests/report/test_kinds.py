"""A page for each kind of model beyond the plain estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import maxlogit as ml


@pytest.fixture
def table(loans):
    return loans[0].assign(status=loans[1], branch=np.arange(300) // 10)


def test_a_formula_fit_shows_its_table_and_what_it_left_out(page_of, table, tmp_path):
    table.loc[:2, "age"] = np.nan
    fit = ml.logit("status ~ age + debt + region", table)
    fit.save(tmp_path / "model")
    page = page_of(ml.load(tmp_path / "model"))
    shown = list(map(float, page.after("debt", 7)[4:]))
    assert shown == pytest.approx(fit.odds_ratios().loc["debt"].tolist()[:3], rel=1e-3)
    assert "3 dropped for missing values" in page.after("Rows")
    assert "region[north] (reference)" in page.texts
    assert "AUC" not in page.text
    assert "Gradient by iteration" in set(page_of(fit).texts) - set(page.texts)


def test_a_formula_and_an_estimator_are_cross_validated_alike(page_of, table, loans, undrawn):
    model = ml.LogisticRegression(C=np.inf, threshold=0.2).fit(*loans)
    wanted = page_of(model, training=loans)
    formula = ml.logit("status ~ age + debt + region", table)
    for fit, data in ((formula, table), (ml.infer(model, *loans), loans)):
        fit.threshold = 0.2
        page = page_of(fit, training=data)
        assert "0.2 (model)" in page.texts
        for name in ("Log loss", "Accuracy"):
            assert page.figure(name) == wanted.figure(name)


def test_held_out_rows_that_a_formula_cannot_predict_are_counted(page_of, table, undrawn):
    fit, new = ml.logit("status ~ debt + region", table[:200], event="fine"), table[200:].copy()
    new.loc[200, "region"], new.loc[201, "debt"], new.loc[202, "status"] = "island", np.nan, None
    page, rest = page_of(fit, held_out=new), new[3:]
    wanted = metrics.average_precision_score(rest["status"] == "fine", fit.predict(rest))
    assert page.figure("Average precision") == round(wanted, 3)
    assert "3 of the rows" in page.text


def test_splines_clusters_and_several_classes(page_of, table):
    fit = ml.logit("region ~ bs(age, df=4) + C(status)", table, cluster="branch", base="west")
    page = page_of(fit, training=table)
    assert "Each of 300 rows" in page.text
    assert "north against west" in page.texts


def test_counts_score_as_their_single_trials(page_of, rng, undrawn):
    doses = pd.DataFrame({"dose": np.arange(8.0), "died": [0, 1, 3, 2, 5, 7, 9, 8]})
    doses["lived"] = 9 - doses["died"]
    fit = ml.logit("died + lived ~ dose", doses)
    single = pd.DataFrame({"dose": np.tile(doses["dose"], 2), "y": np.repeat([1, 0], 8)})
    single = single.loc[single.index.repeat([*doses["died"], *doses["lived"]])]
    wanted = metrics.roc_auc_score(single["y"], fit.predict(single))
    assert page_of(fit, held_out=doses).figure("AUC") == round(wanted, 3)
    assert "Cross-validated" in page_of(fit, training=doses).texts


def test_separation_is_announced_and_firth_gets_profile_intervals(page_of, table):
    table["flag"] = (table["status"] == "late") & (table.index < 40)
    with pytest.warns(ml.SeparationWarning):
        plain = ml.logit("status ~ debt + flag", table)
    assert "Separation" in page_of(plain).text
    firth = ml.logit("status ~ debt + flag", table, firth=True)
    assert page_of(firth).after("Intervals").startswith("profile")
    assert page_of(firth, intervals="wald").after("Intervals") == "Wald"


def test_a_forest_draws_the_intervals(ax, table):
    fit = ml.logit("status ~ age + debt", table)
    bars = np.array(ml.plots.forest(fit, intervals="profile", ax=ax).collections[0].get_segments())
    np.testing.assert_allclose(bars[:, :, 0], np.exp(fit.conf_int("profile")[1:]))


def test_a_conditional_fit_is_scored_by_set(page_of, rng):
    price = rng.normal(size=(100, 3))
    chosen = np.eye(3, dtype=int)[(rng.gumbel(size=(100, 3)) - 2 * price).argmax(axis=1)]
    trips = pd.DataFrame({"price": price.ravel(), "y": chosen.ravel(), "trip": np.arange(300) // 3})
    fit = ml.conditional_logit("y ~ price", trips, group="trip")
    page = page_of(fit, training=trips.sample(frac=1, random_state=0))
    cheapest_wins = np.mean(price.argmin(axis=1) == chosen.argmax(axis=1))
    assert page.figure("Sets whose likeliest row is an event") == round(100 * cheapest_wins, 1)


def test_what_cannot_be_measured_is_refused(page_of, table, loans):
    with pytest.raises(ValueError, match="cluster as an array"):
        page_of(ml.logit("status ~ age", table, cluster=table["branch"]), training=table)
    with pytest.raises(ValueError, match="has no intervals"):
        page_of(ml.LogisticRegression().fit(*loans), intervals="profile")


def test_a_tuned_lasso_shows_its_curve_and_path(page_of, loans, ax):
    model = ml.LogisticRegressionCV(Cs=[0.01, 0.05], l1_ratios=[0.5, 1], cv=3).fit(*loans)
    page = page_of(model, training=loans)
    assert {"Cross-validation curve", "Coefficient path", "l1_ratio 0.5"} <= set(page.texts)
    assert "Exactly zero" in page.text
    heights = ml.plots.cross_validation(model, ax=ax).lines[1].get_ydata()
    np.testing.assert_allclose(heights, -model.scores_[:, 1].mean(axis=0))


def test_a_path_names_its_largest_coefficient_first(loans, ax):
    path = ml.logistic_path(*loans, Cs=5)
    ml.plots.path(path, ax=ax)
    assert ax.get_legend().get_texts()[0].get_text() == "debt"
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), path.coefs[:, 0, 1])


def test_text_shows_its_top_features(page_of):
    texts, labels = ["免费 prize now", "see you at lunch"] * 15, ["spam", "ham"] * 15
    model = ml.TextClassifier(threshold=0.4).fit(texts, labels)
    page = page_of(model, training=(texts, labels))
    assert page.figure("AUC") == 1
    assert model.most_informative(1)["feature"].iloc[-1].strip() in page.texts


@pytest.mark.parametrize("features", [None, lambda x, y: [f"{x[0]} and {y}"]])
def test_maxent_with_predicates_or_functions(page_of, features):
    contexts, labels = [["sun"], ["rain"], ["snow"]] * 10, ["walk", "read", "ski"] * 10
    model = ml.MaxEnt(features=features).fit(contexts, labels)
    candidates = [[label, "nap"] if label == "ski" else ["walk", "read"] for label in labels]
    page = page_of(model, training=(contexts, labels))
    assert page.figure("Accuracy") == 100
    assert "snow" in page.text
    with pytest.raises(ValueError, match="nap"):
        page_of(model, held_out={"X": contexts, "y": labels, "candidates": candidates})


def test_a_tagger_is_scored_by_token(page_of):
    sentences, tags = (
        [["我", "吃", "瓜"], ["他", "笑"]] * 5,
        [["PRON", "VERB", "NOUN"], ["PRON", "VERB"]] * 5,
    )
    page = page_of(ml.Tagger().fit(sentences, tags), training=(sentences, tags))
    assert "Each of 25 tokens" in page.text
    assert page.figure("Accuracy") == 100


def test_a_tagger_with_two_tags_has_no_curves(page_of):
    sentences, tags = [["a", "b"]] * 5, [["B", "I"]] * 5
    page = page_of(ml.Tagger().fit(sentences, tags), held_out=(sentences, tags))
    assert (page.figure("Accuracy"), "AUC" in page.text) == (100, False)
