"""Exported models, run on their real engines, against the library."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import maxlogit as ml
from maxlogit.files.tables.batches import read_batches
from maxlogit.files.tables.training import Roles, read_table


def assert_same(deployed, model, frame):
    predictions, probabilities = deployed(model, frame)
    np.testing.assert_allclose(probabilities, model.predict_proba(frame), rtol=0, atol=1e-9)
    assert predictions.tolist() == model.predict(frame).tolist()


def refused_rows(deployed, model, frame, **options):
    predictions, probabilities = deployed(model, frame, **options)
    refused = np.isnan(probabilities).all(axis=1)
    assert np.isfinite(probabilities[~refused]).all()
    assert not set(predictions[refused].tolist()) & set(model.classes_.tolist())
    return np.flatnonzero(refused).tolist()


def customers(rng, n=200):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, n),
            "收入": rng.lognormal(8, 1, n),
            "region": rng.choice(["north", "North", "南", "it's"], n),
            "grade": pd.Categorical(rng.choice([1, 2, 10], n)),
            "member": rng.random(n) < 0.4,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9999, n), "h"),
        }
    )


def stored(frame):
    return frame.astype({"grade": float})


@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("classes", [[False, True], ["no", "yes"], [-1, 3, 7], ["甲", "乙", "o'k"]])
def test_every_kind_of_column_and_class(deployed, rng, classes, C):
    X = customers(rng)
    model = ml.LogisticRegression(C=C).fit(X, rng.choice(classes, len(X)))
    assert_same(deployed, model, stored(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_missing_values_are_imputed_and_flagged(deployed, rng, n_classes):
    X = customers(rng)
    gaps = ["收入", "region", "grade", "joined"]
    X[gaps] = X[gaps].mask(rng.random((len(X), 4)) < 0.2)
    model = ml.LogisticRegression(missing="indicator").fit(X, rng.integers(0, n_classes, len(X)))
    X["age"] = X["age"].mask(X.index < 5)
    assert_same(deployed, model, stored(X))


@pytest.mark.filterwarnings("ignore::maxlogit.errors.UnseenLevelWarning")
def test_unseen_levels_add_zero_under_a_penalty(deployed, rng):
    X = customers(rng)
    model = ml.LogisticRegression().fit(X, rng.integers(0, 2, len(X)))
    assert_same(deployed, model, stored(X).assign(region="NORTH", grade=4.0))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_that_the_library_refuses_get_no_prediction(deployed, rng, n_classes):
    X = customers(rng)
    model = ml.LogisticRegression(C=np.inf).fit(X, rng.integers(0, n_classes, len(X)))
    new = stored(X).head(6)
    new.loc[0, "region"], new.loc[1, "region"] = "west", None
    new.loc[2, "收入"], new.loc[3, "收入"], new.loc[4, "grade"] = np.nan, np.inf, 5
    assert refused_rows(deployed, model, new) == [0, 1, 2, 3, 4]


def test_infinity_is_not_imputed_even_at_zero_weight(deployed, rng):
    X = pd.DataFrame({"x": rng.normal(size=50)})
    model = ml.LogisticRegression(missing="indicator").fit(X, rng.integers(0, 2, 50))
    model.coef_[:] = 0
    assert refused_rows(deployed, model, pd.DataFrame({"x": [np.nan, -np.inf, 1]})) == [1]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_extreme_scores_neither_overflow_nor_underflow(deployed, rng, n_classes):
    X = pd.DataFrame({"x": rng.normal(size=50)})
    model = ml.LogisticRegression().fit(X, rng.integers(0, n_classes, 50))
    extremes = np.array([5e-324, 1e3, 1e4, 1e5, 1e140])
    assert_same(deployed, model, pd.DataFrame({"x": np.r_[extremes, -extremes]}))


@pytest.mark.parametrize(("n_classes", "threshold"), [(2, None), (2, 0.3), (2, 0.9), (4, None)])
def test_ties_and_thresholds(deployed, rng, n_classes, threshold):
    X = pd.DataFrame({"x": np.arange(-20, 21) / 4})
    model = ml.LogisticRegression(threshold=threshold).fit(X, np.arange(41) % n_classes)
    model.intercept_[:], model.coef_[:, 0] = 0, [1, 2, 2, -1][: len(model.coef_)]
    assert_same(deployed, model, X)


def test_a_model_fitted_on_an_array(deployed, rng):
    X = rng.normal(size=(60, 3))
    model = ml.LogisticRegression().fit(X, rng.integers(0, 3, 60))
    assert_same(deployed, model, pd.DataFrame(X).add_prefix("x"))


def test_wide_tables(deployed, rng):
    X = pd.DataFrame(rng.normal(size=(12, 1010))).add_prefix("c")
    assert_same(deployed, ml.LogisticRegression().fit(X, np.arange(12) % 2), X.head(3))


def test_many_classes(deployed, rng):
    X = pd.DataFrame({"x": rng.normal(size=322)})
    assert_same(deployed, ml.LogisticRegression().fit(X, np.arange(322) % 161), X.head(9))


@pytest.mark.filterwarnings("ignore::maxlogit.errors.UnseenLevelWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_levels_keep_the_order_of_rows(deployed, rng, n_classes):
    X = pd.DataFrame({"shop": rng.permutation(3000).astype(str), "x": rng.normal(size=3000)})
    X.loc[::50, "shop"] = None
    model = ml.LogisticRegression(missing="indicator").fit(X, rng.integers(0, n_classes, 3000))
    X.loc[::7, "shop"] = "new"
    assert_same(deployed, model, X)


_AWKWARD = st.text("a'\"\\%$?:;{}[]<>-/*\n 瓜", min_size=1, max_size=6)


@settings(max_examples=8)
@given(name=_AWKWARD, labels=st.lists(_AWKWARD, min_size=3, max_size=3, unique=True))
def test_names_and_labels_stay_text(deployed, name, labels):
    X = pd.DataFrame({name: labels * 4, "prediction": np.arange(12.0), "x0": np.arange(12.0) % 5})
    assert_same(deployed, ml.LogisticRegression().fit(X, np.repeat(labels, 4)), X)


def test_keep_passes_columns_through(query, rng):
    X = customers(rng).drop(columns="grade")
    model = ml.LogisticRegression().fit(X, rng.choice(["no", "yes"], len(X)))
    result = query(model, X.assign(score=X.index), table='my "scores"', keep=["score", "age"])
    assert list(result) == ["score", "age", "prediction", "probability_no", "probability_yes"]
    assert result["score"].tolist() == X.index.tolist()


def test_an_absent_column_is_an_error_in_every_database(query, rng):
    X = pd.DataFrame({"x": rng.normal(size=20), "city": ["a", "b"] * 10})
    model = ml.LogisticRegression().fit(X, np.arange(20) < 9)
    with pytest.raises(Exception, match="city"):
        query(model, X[["x"]])


def test_a_model_from_a_file_reads_labels_and_dates_as_the_reader_does(deployed, rng, tmp_path):
    n, path = 120, tmp_path / "train.csv"
    rows = pd.DataFrame(
        {
            "city": rng.choice(["New York", "new york", "Paris", "北京", "?"], n),
            "code": rng.choice(["1", "2"], n),
            "day": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 90, n), "D"),
            "y": rng.integers(0, 2, n),
        }
    )
    rows.to_csv(path, index=False)
    table = read_table(path, Roles(target="y", categorical=["code"]))
    model = ml.LogisticRegression(missing="indicator").fit(table.frame.drop_columns("y"), rows.y)
    cities = ["NEW YORK", "paris", "北京", "NA", "Lyon", "上海", " Paris. ", "Ｐａｒｉｓ"]
    new = rows.head(8).assign(city=cities, code=["1.0", "2"] * 4)
    new.to_csv(path, index=False)
    with pytest.warns(ml.UnseenLevelWarning):
        (wanted,) = (model.predict_proba(b.frame) for b in read_batches(path, table.schema))

    _, probabilities = deployed(model, new, schema=table.schema)
    answered = ~np.isnan(probabilities[:, 0])
    assert answered[:6].all()
    np.testing.assert_allclose(probabilities[answered], wanted[answered], atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_plain_formula(deployed, rng, n_classes):
    data = stored(customers(rng)).assign(
        y=rng.choice(["case", "control", "other"][:n_classes], 200)
    )
    fit = ml.logit("y ~ age + 收入 + region + C(grade) + member + joined", data)
    predictions, probabilities = deployed(fit, data)
    np.testing.assert_allclose(probabilities, fit.predict_proba(data), atol=1e-9)
    assert predictions.tolist() == fit.predict(data, kind="class").tolist()


@pytest.mark.parametrize("query", ["duckdb", "postgresql"], indirect=True)
def test_yes_and_no_may_be_stored_as_booleans(query):
    X = pd.DataFrame({"owns": ["Yes", "No", "No"] * 4})
    model = ml.LogisticRegression().fit(X, [1, 0, 0] * 4)
    for table in (X, X == "Yes"):
        found = query(model, table)["probability_1"]
        np.testing.assert_allclose(found, model.predict_proba(X)[:, 1])
