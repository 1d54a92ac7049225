import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.exceptions import NotFittedError

import maxlogit as ml


def test_without_data_a_saved_model_shows_weights_and_no_performance(page_of, loans, tmp_path):
    model = ml.LogisticRegression(C=np.inf).fit(*loans)
    model.save(tmp_path / "model")
    page = page_of(ml.load(tmp_path / "model"))
    coefficient, odds_ratio = map(float, page.after("debt", 2))
    assert coefficient == pytest.approx(model.coef_[0, 1], rel=5e-3)
    assert odds_ratio == pytest.approx(np.exp(model.coef_[0, 1]), rel=5e-3)
    assert page.after("Event") == "late (against fine)"
    assert "region: north" in page.text
    assert "Not measured" in page.text
    assert "AUC" not in page.text


def test_held_out_figures_are_those_of_scikit_learn(page_of, loans):
    X, y = loans
    model = ml.LogisticRegression(threshold=0.3).fit(X[:150], y[:150])
    X, y = X[150:], y[150:]
    page, chance = page_of(model, held_out=(X, y)), model.predict_proba(X)[:, 1]
    assert "Held out" in page.texts
    assert page.figure("AUC") == round(metrics.roc_auc_score(y, chance), 3)
    assert page.figure("Log loss") == round(metrics.log_loss(y, chance), 3)
    assert page.figure("Accuracy") == round(100 * model.score(X, y), 1)
    assert page.after("0.3 (model)", 3)[2] == f"{np.mean(chance[y == 'late'] > 0.3):.1%}"
    assert page.tags.count("svg") == 8


def test_training_rows_are_never_scored_by_a_fit_that_saw_them(page_of, rng, undrawn):
    X, y = rng.normal(size=(100, 300)), np.arange(100) % 2
    model = ml.LogisticRegression().fit(X, y)
    assert model.score(X, y) == 1
    page = page_of(model, training=(X, y))
    assert "Cross-validated" in page.texts
    assert 0.3 < page.figure("AUC") < 0.7
    with pytest.raises(TypeError):
        model.report("report.html", X, y)


def test_groups_stay_in_one_fold(page_of, rng, undrawn):
    person = np.arange(240) // 4
    X, y = rng.normal(size=(60, 200))[person], person % 2
    model = ml.LogisticRegression().fit(X, y)
    assert page_of(model, training=(X, y)).figure("AUC") > 0.95
    assert page_of(model, training={"X": X, "y": y, "groups": person}).figure("AUC") < 0.75


def test_weights_count_as_repeated_rows(page_of, loans, rng, undrawn):
    X, y = loans
    model, counts = ml.LogisticRegression().fit(X, y), rng.integers(0, 4, len(y))
    weighted = page_of(model, held_out=(X, y, counts))
    repeated = page_of(model, held_out=(X.loc[X.index.repeat(counts)], y.repeat(counts)))
    for name in ("AUC", "Average precision", "Accuracy", "Log loss", "Brier score"):
        assert weighted.figure(name) == repeated.figure(name)


def test_offsets_and_soft_labels(page_of, rng, undrawn):
    X, offset = rng.normal(size=(200, 2)), rng.normal(size=200)
    shares = 1 / (1 + np.exp(-X[:, 0] - offset))
    model = ml.LogisticRegression(soft_labels=True).fit(X, shares, offset=offset)
    page = page_of(model, training={"X": X, "y": shares, "offset": offset})
    entropy = -np.mean(shares * np.log(shares) + (1 - shares) * np.log(1 - shares))
    assert page.figure("Log loss") == pytest.approx(entropy, abs=2e-3)


def test_an_event_that_does_not_sort_last(page_of, loans, undrawn):
    X, y = loans
    model = ml.LogisticRegression().fit(X, y == "late")
    wanted = page_of(model, training=(X, y == "late")).figure("Average precision")
    model.classes_ = np.array(["control", "case"])
    page = page_of(model, training=(X, np.where(y == "late", "case", "control")))
    assert page.figure("Average precision") == wanted


@pytest.mark.filterwarnings("ignore::maxlogit.errors.SeparationWarning")
def test_rare_levels_and_classes_do_not_stop_cross_validation(page_of, loans, undrawn):
    X, y = loans
    X.loc[0, "region"], y[1] = "island", "lost"
    page = page_of(ml.LogisticRegression(C=np.inf).fit(X, y), training=(X, y))
    assert "Each of 299 rows" in page.text
    assert "Left out of these figures: 1 " in page.text
    assert "did not converge" in page.text


def test_a_lone_event_is_explained(page_of, rng, undrawn):
    X, y = rng.normal(size=(20, 2)), np.arange(20) == 3
    model = ml.LogisticRegression().fit(X, y)
    assert "Cross-validation failed" in page_of(model, training=(X, y)).text
    assert "all of one class" in page_of(model, held_out=(X[5:], y[5:])).text


@pytest.mark.parametrize("n_classes", [3, 12, 40])
def test_many_classes(page_of, rng, n_classes):
    y = np.arange(400) % n_classes
    X = rng.normal(size=(n_classes, 4))[y] + rng.normal(size=(400, 4)) / 2
    model = ml.LogisticRegression().fit(X, y)
    page = page_of(model, held_out=(X, y))
    assert page.figure("Macro F1") == round(
        metrics.f1_score(y, model.predict(X), average="macro"), 3
    )
    assert ("Commonest mistakes" in page.texts) == (n_classes > 8)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_frames(page_of, loans, undrawn, library):
    X, y = loans
    wanted = page_of(ml.LogisticRegression().fit(X, y), training=(X, y)).figure("AUC")
    module = pytest.importorskip(library)
    X = module.from_pandas(X) if library == "polars" else module.table(X)
    assert page_of(ml.LogisticRegression().fit(X, y), training=(X, y)).figure("AUC") == wanted


def test_large_data_makes_a_small_page(page_of, rng):
    X = sparse.random_array((60_000, 100_000), density=1e-5, format="csr", rng=rng)
    y = rng.integers(0, 2, 60_000)
    model = ml.LogisticRegression().fit(X[:100], y[:100])
    model.coef_[:] = rng.normal(size=100_000)
    assert page_of(model, held_out=(X, y)).path.stat().st_size < 400_000


def test_users_text_stays_text_and_nothing_is_fetched(page_of, rng):
    names = ["<script>alert(1)</script>", r"$\frac{a$", '"><img src=x>&amp;', "_{{ 7*7 }}", "a\0b"]
    X = pd.DataFrame(rng.normal(size=(60, 5)), columns=names)
    y = np.resize(names[:2] + names[3:4], 60)
    model = ml.LogisticRegression().fit(X, y)
    page = page_of(model, training=(X, y), title=names[0], notes=[names[2]])
    assert not {"script", "img", "link", "image"} & set(page.tags)
    assert all(page.texts.count(name) >= 3 for name in names[:4])
    assert r"a\x00b" in page.texts
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith("#") for link in links)


def test_bad_requests_write_nothing(loans, tmp_path):
    X, y = loans
    model, path = ml.LogisticRegression().fit(X, y), tmp_path / "report.html"
    for options, message in [
        ({"held_out": (X, y), "training": (X, y)}, "not both"),
        ({"held_out": X}, r"pair \(X, y\)"),
        ({"held_out": (X, y[1:])}, "as many in each part"),
        ({"held_out": (X, y == "late")}, "No label in held_out"),
        ({"training": (X, y == "late")}, "No label in training"),
        ({"training": (X[["age"]], y)}, "lacks columns"),
        ({"training": {"X": X, "y": y, "weights": y}}, "sample_weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.report(path, **options)
    with pytest.raises(NotFittedError):
        ml.LogisticRegression().report(path)
    assert not list(tmp_path.iterdir())


def test_very_long_names_leave_room_for_the_plots(page_of, rng):
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=["x" * 300, "长" * 200, "W" * 60])
    y = np.resize(["W" * 80, "长" * 80, "c"], 60)
    assert "…" in page_of(ml.LogisticRegressionCV(Cs=2).fit(X, y), held_out=(X, y)).text


def test_enough_rows_end_the_cross_validation(page_of, loans, undrawn, monkeypatch):
    monkeypatch.setattr("maxlogit.report.validation._ENOUGH_ROWS", 100)
    monkeypatch.setattr("maxlogit.report.validation._ENOUGH_OUTSIDE_COMMONEST", 10)
    page = page_of(ml.LogisticRegression().fit(*loans), training=loans)
    assert "Each of 120 rows" in page.text
    assert "only 2 of the folds" in page.text
