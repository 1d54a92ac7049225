"""A scan gives the fit that the same rows give in memory."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import maxlogit as ml

FEATURES = ["age", "region", "income", "rate", "plan"]
SMALL = "1M"  # blocks of about 500 rows


def write(table, folder, suffix="parquet", n_files=3):
    for i, rows in enumerate(np.array_split(np.arange(len(table)), n_files)):
        getattr(table.iloc[rows], f"to_{suffix}")(folder / f"part{i}.{suffix}", index=False)
    return folder / f"*.{suffix}"


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("order", [None, "y", "region"])
def test_same_fit_in_any_order(tmp_path, make_table, assert_same_fit, suffix, n_classes, order):
    table = make_table(n_classes=n_classes)
    table = table if order is None else table.sort_values(order)
    data = ml.scan(write(table, tmp_path, suffix), "y", weight="w", drop="o", memory=SMALL)
    model = ml.LogisticRegression().fit(data)
    assert_same_fit(model, table[FEATURES], table.y, sample_weight=table.w)
    assert data.passes <= 12


@pytest.mark.parametrize(
    "options",
    [
        {"C": np.inf},
        {"C": np.inf, "fit_intercept": False},
        {"C": 0.01, "standardize": True},
        {"class_weight": "balanced"},
        {"class_weight": {"no": 3.0, "yes": 0.5}},
        {"penalty_factor": {"region": 0, "rate": np.inf}},
        {"C": 0.01, "l1_ratio": 1.0, "standardize": True},
        {"C": 0.1, "l1_ratio": 0.5},
        {"bounds": {"age": (0, 0.01), "rate": (None, -1)}},
        {"solver": "newton"},
        {"solver": "newton-cg"},
        {"solver": "lbfgs"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_options(tmp_path, make_table, assert_same_fit, options, n_classes):
    table = make_table(n_classes=n_classes)
    data = ml.scan(write(table, tmp_path, n_files=1), "y", columns=FEATURES, memory="2M")
    assert_same_fit(ml.LogisticRegression(**options).fit(data), table[FEATURES], table.y)


def test_few_passes_when_sorted_by_label(tmp_path, rng, assert_same_fit):
    X = pd.DataFrame(rng.normal(size=(60_000, 8)) + 5).add_prefix("x")
    X["y"] = (X @ rng.normal(size=8) * 0.5).pipe(lambda s: s - s.mean()) > rng.logistic(size=len(X))
    X = X.sort_values("y")
    data = ml.scan(write(X, tmp_path), "y", memory="16M")
    model = ml.LogisticRegression().fit(data)
    exact = assert_same_fit(model, X.drop(columns="y"), X.y)
    np.testing.assert_allclose(model.coef_, exact.coef_, atol=1e-7)
    assert data.passes <= 6


def test_offsets(tmp_path, make_table, assert_same_fit):
    table = make_table()
    data = ml.scan(write(table, tmp_path), "y", offset="o", drop="w", memory=SMALL)
    model = ml.LogisticRegression().fit(data)
    assert_same_fit(model, table[FEATURES], table.y, offset=table.o)
    np.testing.assert_allclose(
        model.predict_proba(data), model.predict_proba(table[FEATURES], table.o)
    )
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.predict(ml.scan(tmp_path))


def test_missing_values_get_the_mean_of_all_rows(tmp_path, make_table, assert_same_fit):
    table = make_table().sort_values("age", ignore_index=True)
    table.loc[2900:, ["age", "plan"]] = None
    data = ml.scan(write(table, tmp_path), "y", weight="w", drop="o", memory=SMALL)
    model = ml.LogisticRegression(missing="indicator").fit(data)
    assert_same_fit(model, table[FEATURES], table.y, sample_weight=table.w)


def test_soft_labels(tmp_path, make_table, rng, assert_same_fit):
    table = make_table().assign(y=lambda t: rng.random(len(t)) ** (t.age.abs() / 40))
    data = ml.scan(write(table, tmp_path), "y", columns=FEATURES, memory=SMALL)
    model = ml.LogisticRegression(soft_labels=True, class_weight="balanced").fit(data)
    assert_same_fit(model, table[FEATURES], table.y)


def test_untidy_files_give_the_clean_fit(tmp_path, make_table, assert_same_fit):
    table = make_table()[[*FEATURES, "y"]]
    untidy = table.assign(id=np.arange(len(table)))
    untidy.loc[2500:, "region"] = untidy.region[2500:].str.upper()
    untidy.loc[[5, 2700], "y"] = None
    untidy[:0].to_csv(tmp_path / "0.csv", index=False)
    untidy[:2000].to_csv(tmp_path / "1.csv", index=False)
    untidy[2000:].iloc[:, ::-1].to_csv(tmp_path / "2.csv.gz", index=False, sep=";")
    (tmp_path / "_SUCCESS").touch()
    with pytest.warns(UserWarning, match="Left out") as notes:
        model = ml.LogisticRegression().fit(ml.scan(tmp_path, "y", memory=SMALL))
    assert [str(note.message)[:18] for note in notes] == [
        "Left out 'id': it ",
        "Left out 2 row(s) ",
    ]
    assert_same_fit(model, table[FEATURES].drop([5, 2700]), table.y.drop([5, 2700]))
    assert model.predict(ml.scan(tmp_path)).tolist() == model.predict(table).tolist()


def test_partitioned_folders_are_noted(tmp_path, make_table):
    make_table().to_parquet(tmp_path / "data", partition_cols=["plan"], index=False)
    with pytest.warns(UserWarning, match="'plan=a' are not read"):
        ml.LogisticRegression().fit(ml.scan(tmp_path / "data", "y"))


def test_predictions_and_score(tmp_path, make_table):
    table = make_table(n_classes=3)
    model = ml.LogisticRegression().fit(table[FEATURES], table.y)
    data = ml.scan(write(table, tmp_path), "y", weight="w", memory=SMALL)
    for method in (model.predict_proba, model.predict_log_proba, model.decision_function):
        np.testing.assert_allclose(method(data), method(table))
    assert model.score(data) == pytest.approx(model.score(table, table.y, table.w))


def test_text_is_parsed_once(tmp_path, make_table):
    write(make_table(), tmp_path, "csv", n_files=1)
    data = ml.scan(tmp_path / "part0.csv", "y", memory=SMALL)
    first = ml.LogisticRegression().fit(data)
    (tmp_path / "part0.csv").unlink()
    np.testing.assert_array_equal(ml.LogisticRegression().fit(data).coef_, first.coef_)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(("n_classes", "zero_based"), [(2, False), (3, True)])
def test_wide_libsvm(tmp_path, rng, n_classes, zero_based, l1_ratio):
    X = sparse.random_array((2000, 4000), density=0.004, format="csr", rng=rng)
    y = (X @ rng.normal(size=(4000, n_classes)) + rng.gumbel(size=(2000, n_classes))).argmax(axis=1)
    X = sparse.csr_matrix((X.data, X.indices.astype("i4"), X.indptr.astype("i4")), X.shape)
    dump_svmlight_file(X, y, str(tmp_path / "train.svm"), zero_based=zero_based)
    model = ml.LogisticRegression(l1_ratio=l1_ratio).fit(
        ml.scan(tmp_path / "train.svm", memory="2M")
    )
    exact = ml.LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert model.converged_
    np.testing.assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-4)
    # These rows lack the first column, so only the model can tell where their indices start.
    rows = X[X[:, 0].toarray().ravel() == 0][:20]
    dump_svmlight_file(rows, y[:20], str(tmp_path / "new.svm"), zero_based=zero_based)
    model.save(tmp_path / "model")
    scanned = ml.load(tmp_path / "model").predict_proba(ml.scan(tmp_path / "new.svm"))
    np.testing.assert_allclose(scanned, model.predict_proba(rows))
