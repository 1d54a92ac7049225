from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import maxlogit as ml
from maxlogit.models.frames import as_frame
from maxlogit.store.archive import write_archive

LIBRARIES = [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas]


@pytest.fixture
def table(rng):
    n = 300
    X = pd.DataFrame(
        {
            "年龄": rng.integers(20, 70, n),
            "region": rng.choice(["west", "east", "north"], n),
            "member": rng.random(n) < 0.5,
            "size": pd.Categorical(rng.choice(["S", "L"], n), ["S", "M", "L"], ordered=True),
            "spend": rng.normal(size=n),
        }
    )
    return X, (X["spend"] + (X["region"] == "west") + rng.logistic(size=n) > 0).to_numpy()


def one_hot(X, **options):
    return pd.get_dummies(X.assign(size=X["size"].cat.remove_unused_categories()), **options)


@pytest.mark.parametrize("convert", LIBRARIES)
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5, "standardize": True}, {"C": np.inf}])
def test_levels_fit_as_one_hot_columns_do(table, convert, options):
    X, y = table
    expanded = one_hot(X, drop_first="C" in options).to_numpy(float)
    expected = ml.LogisticRegression(**options).fit(expanded, y).predict_proba(expanded)
    model = ml.LogisticRegression(**options).fit(convert(X), y)

    assert_allclose(model.predict_proba(convert(X)), expected, atol=1e-8)


def test_names_show_the_levels_kept(table):
    levels = ["region[north]", "region[west]", "member"]
    penalised, plain = (ml.LogisticRegression(C=C).fit(*table).coef_names_ for C in (1, np.inf))

    assert penalised.tolist() == ["年龄", "region[east]", *levels, "size[S]", "size[L]", "spend"]
    assert plain.tolist() == ["年龄", *levels, "size[L]", "spend"]


@pytest.mark.parametrize("convert", LIBRARIES)
def test_columns_are_matched_by_name(table, convert):
    X, y = table
    model = ml.LogisticRegression().fit(X, y)

    assert_allclose(
        model.predict_proba(convert(X.iloc[:, ::-1].assign(extra=1))), model.predict_proba(X)
    )
    with pytest.raises(ValueError, match=r"lacks columns.*'spend'"):
        model.predict(convert(X.drop(columns="spend")))


def test_an_unseen_level_contributes_zero_or_is_refused(table):
    X, y = table
    new = X[:2].assign(region=["east", "islands"])
    with pytest.warns(ml.UnseenLevelWarning, match=r"'region'.*row 1: 'islands'"):
        assert ml.LogisticRegression().fit(X, y).explain(new)["region"][1] == 0
    with pytest.raises(ValueError, match=r"'region'.*'islands'"):
        ml.LogisticRegression(C=np.inf).fit(X, y).predict(new)


def test_a_level_of_zero_weight_is_absent(table):
    X, y = table
    model = ml.LogisticRegression().fit(X, y, X["region"] != "east")
    assert "region[east]" not in model.coef_names_


@pytest.mark.parametrize("convert", LIBRARIES)
def test_missing_values_are_refused_or_imputed_and_flagged(table, convert):
    X, y = table
    X.loc[5:40, "spend"], X.loc[30:60, "region"] = np.nan, None
    with pytest.raises(ValueError, match="'region', row 30"):
        ml.LogisticRegression().fit(convert(X), y)
    flags = {"a": X["spend"].isna(), "b": X["region"].isna()}
    by_hand = one_hot(X.assign(spend=X["spend"].fillna(X["spend"].mean()), **flags))
    model = ml.LogisticRegression(missing="indicator").fit(convert(X), y)

    assert {"spend[missing]", "region[missing]"} < set(model.coef_names_)
    assert_allclose(
        model.predict_proba(convert(X)),
        ml.LogisticRegression().fit(by_hand, y).predict_proba(by_hand),
    )


def test_a_stray_word_among_numbers_is_refused(table):
    X, y = table
    X["spend"] = X["spend"].astype(object).where(X.index != 4, "n/a")
    with pytest.raises(ValueError, match=r"'spend' mixes.*'n/a'"):
        ml.LogisticRegression().fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_contributions_sum_to_the_score(table, n_classes, rng):
    X = table[0]
    model = ml.LogisticRegression().fit(X, rng.integers(n_classes, size=len(X)))
    parts = model.explain(X)
    sums = parts.sum(axis=1) if n_classes == 2 else parts.T.groupby(level=0).sum().T

    assert list(parts if n_classes == 2 else parts[0]) == [*X.columns, "intercept"]
    assert_allclose(sums, model.decision_function(X))


def test_many_levels_are_never_expanded(rng):
    codes = rng.integers(200_000, size=300_000)
    X, y = (
        pd.DataFrame({"id": pd.Categorical(codes)}),
        rng.random(len(codes)) < 0.3 + 0.4 * (codes % 2),
    )
    model = ml.LogisticRegression().fit(X, y)
    pull = np.bincount(X["id"].cat.codes, y - model.predict_proba(X)[:, 1])

    assert_allclose(model.coef_[0], pull, atol=5e-3)


def test_a_tuned_threshold_is_the_best_on_its_data(table):
    from sklearn.metrics import f1_score

    X, y = table
    model = ml.LogisticRegression().fit(X, y).tune_threshold(X, y, "f1")
    prob = model.predict_proba(X)[:, 1]

    assert f1_score(y, model.predict(X)) >= max(f1_score(y, prob > cut) for cut in prob[::5])


@pytest.mark.parametrize("estimator", ["LogisticRegression", "LogisticRegressionCV"])
def test_a_saved_model_comes_back_whole(table, estimator, tmp_path):
    X, y = table
    X.loc[:9, "spend"] = np.nan
    options = {"missing": "indicator", "threshold": "f1", "bounds": {"spend": (0, None)}}
    model = getattr(ml, estimator)(class_weight={True: 2}, **options).fit(X, y)
    model.save(tmp_path / "model")
    loaded = ml.load(tmp_path / "model")

    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.threshold_ == model.threshold_ != 0.5
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_numbers_cannot_stand_in_for_dates(table):
    dates = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=300)})
    with pytest.raises(ValueError, match="'day' held dates"):
        ml.LogisticRegression().fit(dates, table[1]).predict(pd.DataFrame({"day": [20200101]}))


def test_a_missing_level_is_not_taken_for_the_base(table):
    X, y = table
    model = ml.LogisticRegression(C=np.inf, missing="indicator").fit(X, y)
    with pytest.raises(ValueError, match="'region' has levels unseen"):
        model.predict(X[:2].assign(region=[None, "east"]))


def test_objects_that_are_all_numbers_are_a_number_column(table):
    X = pd.DataFrame({"price": [0, *map(Decimal, table[0]["spend"][1:])]})
    assert ml.LogisticRegression().fit(X, table[1]).coef_names_.tolist() == ["price"]


@pytest.mark.parametrize(
    "edit", [{"threshold": 30}, {"classes": [1, 1]}, {"intercept": [None]}, {"coef": [[1.0]]}]
)
def test_an_edited_model_is_refused(table, edit, tmp_path):
    state = ml.LogisticRegression().fit(*table).to_state()
    write_archive(tmp_path / "model", "logistic", state | edit)
    with pytest.raises(ValueError, match="damaged or was edited"):
        ml.load(tmp_path / "model")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("storage", ["frame", "sparse"])
def test_contributions_are_each_columns_effect_on_the_score(table, n_classes, storage, rng):
    X, y = table[0], rng.integers(n_classes, size=300)
    X.loc[::9, "spend"], offset = (
        np.nan,
        np.squeeze(rng.normal(size=(300, 1 + 2 * (n_classes > 2)))),
    )
    if storage == "sparse":
        X = sparse.random_array((300, 5), density=0.3, rng=rng, dtype=np.float32, format="csc")
    model = ml.LogisticRegression(missing="indicator" if storage == "frame" else "error")
    explained = model.fit(X, y, offset=offset).explain(X, offset)
    values = model.encoding_.transform(X).to_dense()
    starts = np.cumsum(model.encoding_.widths) - model.encoding_.widths

    for k, coef in enumerate(model.coef_):
        parts = explained if n_classes == 2 else explained[k]
        parts = parts.toarray() if storage == "sparse" else parts.to_numpy()
        assert_allclose(parts[:, :5], np.add.reduceat(values * coef, starts, axis=1))
        assert_allclose(
            parts.sum(axis=1), model.decision_function(X, offset).reshape(300, -1)[:, k]
        )


@pytest.mark.parametrize(
    "dtype", [pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Boolean, pl.Decimal(5, 0), pl.Date]
)
@pytest.mark.parametrize("lazy", [False, True])
def test_polars_numbers_of_any_type_keep_their_missing_values(dtype, lazy):
    frame = pl.DataFrame({"x": pl.Series([1, None, 0]).cast(dtype), "unused": [object()] * 3})
    numbers = as_frame(frame.lazy() if lazy else frame).numbers(["x"])
    assert_array_equal(numbers[:, 0], [1, np.nan, 0])


@pytest.mark.parametrize("dtype", [pa.string(), pa.string_view(), pa.dictionary("uint8", "string")])
def test_arrow_chunks_share_their_levels(dtype):
    chunks = [pa.array(part).cast(dtype) for part in (["b", None], ["a", "b"])]
    codes, levels = as_frame(pa.table({"x": pa.chunked_array(chunks)})).codes("x")
    assert (codes.tolist(), levels) == ([1, -1, 0, 1], ["a", "b"])


def test_a_frame_of_another_library_is_read_through_narwhals():
    relation = pytest.importorskip("duckdb").sql("select 1.5 as x, 'a' as level")
    frame = as_frame(relation)
    assert (frame.numbers(["x"]).item(), frame.codes("level")[1]) == (1.5, ["a"])
