import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

import maxlogit as ml
from maxlogit.kernels import pool
from maxlogit.models import scoring
from maxlogit.models.matrices import matrix_design


def make(n=120, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (X @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(n, n_classes))).argmax(axis=1)


def test_watermelon():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "watermelon_3.0a.csv")
    model = ml.LogisticRegression(C=np.inf).fit(table[["密度", "含糖率"]], table["好瓜"])

    assert model.classes_.tolist() == ["否", "是"]
    assert_allclose(model.intercept_, [-4.428864510], atol=1e-9)
    assert_allclose(model.coef_, [[3.158329662, 12.521195792]], atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
@pytest.mark.filterwarnings("ignore:'Cs?' was deprecated:FutureWarning")  # scikit-learn's own C
def test_the_objective_is_scikit_learns(n_classes, class_weight, rng):
    X, y = make(n_classes=n_classes)
    weight, options = rng.random(len(y)), {"C": 0.3, "class_weight": class_weight}
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options)
    ours = ml.LogisticRegression(**options).fit(X, y, weight)

    assert_allclose(ours.predict_proba(X), theirs.fit(X, y, weight).predict_proba(X), atol=1e-9)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)


@given(st.integers(0, 999), st.integers(2, 3), st.sampled_from([0.0, 0.5]), st.booleans())
def test_whole_weights_equal_repeated_rows(seed, n_classes, l1_ratio, standardize):
    X, y = make(80, n_classes, seed)
    counts = np.random.default_rng(seed).integers(4, size=80)
    model = ml.LogisticRegression(l1_ratio=l1_ratio, standardize=standardize)
    weighted = model.fit(X, y, counts).predict_proba(X)

    assert_allclose(
        weighted, model.fit(X.repeat(counts, 0), y.repeat(counts)).predict_proba(X), 1e-7
    )


def test_rows_of_zero_weight_are_absent_whatever_they_hold():
    X, y = make()
    expected = ml.LogisticRegression().fit(X[5:], y[5:])
    X[:5], y[:5] = np.nan, 7
    model = ml.LogisticRegression().fit(X, y, np.arange(len(y)) >= 5)

    assert model.classes_.tolist() == [0, 1]
    assert_allclose(model.coef_, expected.coef_)


@pytest.mark.parametrize("convert", [np.asarray, list, pd.Series])
@pytest.mark.parametrize("kind", ["numbers", "text", "soft"])
def test_rows_of_zero_weight_may_lack_a_label_and_an_offset(convert, kind, rng):
    X, y = make()
    y = np.array(["no", "yes"], object)[y] if kind == "text" else y * 1.0
    offset, weight = rng.normal(size=len(y)), np.arange(len(y)) >= 5
    model = ml.LogisticRegression(soft_labels=kind == "soft")
    expected = model.fit(X[5:], y[5:], offset=offset[5:]).coef_
    y[:5] = offset[:5] = np.nan

    assert_allclose(model.fit(X, convert(y), weight, offset).coef_, expected)
    y[9] = np.nan
    with pytest.raises(ValueError, match="row 9"):
        model.fit(X, convert(y), weight, offset)


def test_a_class_of_zero_weight_is_absent():
    model = ml.LogisticRegression(class_weight={0: 0}).fit(*make(n_classes=3))
    assert model.classes_.tolist() == [1, 2]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_offset_shifts_the_coefficients_and_is_needed_to_predict(n_classes, rng):
    X, y = make(n_classes=n_classes)
    plain = ml.LogisticRegression(C=np.inf).fit(X, y)
    offset = np.squeeze(X @ plain.coef_.T)
    model = ml.LogisticRegression(C=np.inf).fit(X, y, offset=offset)

    assert_allclose(model.coef_, 0, atol=1e-8)
    assert_allclose(model.predict_proba(X, offset=offset), plain.predict_proba(X))
    with pytest.raises(ValueError, match="fitted with an offset"):
        model.predict(X)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_soft_labels_equal_weighted_rows(n_classes, rng):
    X, shares = make()[0], rng.dirichlet(np.ones(n_classes), 120)
    options = {"class_weight": "balanced"}
    hard = ml.LogisticRegression(**options).fit(
        X.repeat(n_classes, 0), np.tile(range(n_classes), 120), shares.ravel()
    )
    y = shares[:, 1] if n_classes == 2 else shares
    assert_allclose(ml.LogisticRegression(soft_labels=True, **options).fit(X, y).coef_, hard.coef_)


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_soft_labels_leave_out_a_class_of_zero_weight(n_classes, in_blocks, rng):
    X, shares = make()[0], rng.dirichlet(np.ones(n_classes), 120)
    shares[0], options = np.eye(n_classes)[1], {"class_weight": {1: 0, 2: 3}}
    expanded = X.repeat(n_classes, 0), np.tile(range(n_classes), 120), shares.ravel()
    hard = ml.LogisticRegression(**options).fit(*expanded)
    given = pytest.importorskip("dask.array").from_array(X, (50, 3)) if in_blocks else X
    soft = ml.LogisticRegression(soft_labels=True, **options).fit(given, shares)

    assert soft.classes_.tolist() == hard.classes_.tolist() == [0, 2, 3][: n_classes - 1]
    assert_allclose(soft.coef_, hard.coef_, atol=1e-6)
    assert_allclose(soft.score(X, shares), hard.score(*expanded))


def test_a_warm_start_saves_iterations():
    X, y = make(n_classes=3)
    model = ml.LogisticRegression(warm_start=True).fit(X, y)
    cold, coef = model.n_iter_[0], model.coef_

    assert model.fit(X, y).n_iter_[0] < min(cold, 3)
    assert_allclose(model.coef_, coef, atol=1e-9)


def test_ties_go_to_the_first_class():
    model = ml.LogisticRegression().fit(np.zeros((4, 1)), ["b", "a", "a", "b"])
    assert model.predict([[0.0]]).tolist() == ["a"]


def test_bulk_and_single_predictions_agree():
    X, y = make(200_000, 3)
    for labels in (y, y > 0):
        model = ml.LogisticRegression().fit(X[:500], labels[:500])
        assert_allclose(model.predict_proba(X)[-3:], model.predict_proba(X[-3:]), rtol=1e-13)
        assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("convert", [np.ascontiguousarray, np.asfortranarray, sparse.csr_matrix])
def test_x_is_neither_copied_nor_changed(dtype, convert):
    X, y = make(40_000)
    X = convert(X.astype(dtype))
    values = X.data if sparse.issparse(X) else X
    values.flags.writeable = False
    design = matrix_design(X)

    assert np.shares_memory(design.arrays[2] if sparse.issparse(X) else design.values, values)
    assert ml.LogisticRegression().fit(X, y).converged_


@pytest.mark.parametrize("convert", [np.asarray, sparse.csc_array, pd.DataFrame])
@pytest.mark.parametrize("options", [{}, {"C": np.inf}, {"l1_ratio": 1, "standardize": True}])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("n", [120, 40_000])
def test_a_bad_value_is_named_by_column_and_row(convert, options, value, word, n):
    X, y = make(n)
    model = ml.LogisticRegression(**options).fit(convert(X), y)
    X[77, 2] = value
    for call in (lambda: model.fit(convert(X), y), lambda: model.predict(convert(X))):
        with pytest.raises(ValueError, match=f"{word}.* column 'x?2', row 77"):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"C": 0}, "C is 0"),
        ({"l1_ratio": 2}, "l1_ratio is 2"),
        ({"solver": "adam"}, "Choose one of auto"),
        ({"solver": "gd", "l1_ratio": 1}, "Use solver='auto'"),
        ({"learning_rate": 0.1}, "only to solver='gd'"),
        ({"class_weight": {"yes": 2}}, "the classes are"),
        ({"penalty_factor": [1, 2]}, "one for each"),
        ({"bounds": (1, 0)}, "leave no room"),
        ({"threshold": "best"}, "must be a probability"),
        ({"missing": "drop"}, "'error', 'indicator'"),
    ],
)
def test_a_bad_option_names_its_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        ml.LogisticRegression(**options).fit(*make())


def test_the_old_penalty_option_names_its_replacement():
    with pytest.raises(TypeError, match="l1_ratio=1 for 'l1'"):
        ml.LogisticRegression(penalty="l1")


def test_a_million_classes_are_refused():
    with pytest.raises(ValueError, match="the limit is 20,000"):
        ml.LogisticRegression().fit(np.ones((10**6, 1)), np.arange(10**6))


def test_pipeline_grid_search_and_workers():
    pipeline = make_pipeline(StandardScaler(), ml.LogisticRegression())
    grid = {"logisticregression__C": [1e-6, 1]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=2).fit(*make())
    assert pickle.loads(pickle.dumps(search)).best_params_ == {"logisticregression__C": 1}


def fit_large(_=None):
    return ml.LogisticRegression(n_jobs=2).fit(*make(300_000)).coef_


def test_threads_at_once_agree_and_leave_blas_as_it_was():
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(fit_large, range(4)))

    assert all(np.array_equal(result, fit_large()) for result in results)
    assert [library["num_threads"] for library in threadpool_info()] == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_works_after_a_fork():
    expected, context = fit_large(), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(fit_large()), daemon=True)
    child.start()
    assert_array_equal(results.get(timeout=60), expected)
    child.join()


def test_an_interrupt_abandons_the_other_threads_work():
    done = []

    def work(item):
        if item == 0:
            raise KeyboardInterrupt
        done.append(np.linalg.eigvalsh(np.eye(100)))

    with pool.threads(2), pytest.raises(KeyboardInterrupt):
        pool.map_items(work, range(200_000))
    assert len(done) < 100_000


def test_imports_wait_until_they_are_needed():
    script = """
import sys, maxlogit as ml
assert not {"numpy", "scipy", "pandas", "sklearn"} & set(sys.modules)
X, y = [[0.0, 1], [1, 0], [2, 2], [3, 1], [1, 1], [2, 0]], [0, 1, 0, 1, 2, 2]
for l1_ratio in (0, 1):
    ml.LogisticRegression(l1_ratio=l1_ratio).fit(X, y).predict(X)
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b", np.nan] * 2,
        np.ma.array([0, 1, 1] * 2, mask=[0, 0, 1] * 2),
        pa.chunked_array([pa.array(["a", "b", None] * 2).dictionary_encode()]),
        pd.Series(["a", "b", None] * 2, dtype="category"),
    ],
)
def test_a_missing_label_is_refused_in_any_container(y):
    with pytest.raises(ValueError, match=r"missing label.* row 2"):
        ml.LogisticRegression().fit(np.arange(6.0)[:, None], y)


def test_rows_predicted_to_the_last_digit_raise_no_alarm():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "watermelon_3.0.csv")
    X, y = table.drop(columns=["编号", "好瓜"]), table["好瓜"]
    assert ml.LogisticRegressionCV(l1_ratios=[1], cv=3).fit(X, y).n_iter_.max() < 300


def test_an_offset_frame_is_matched_to_the_classes_by_name(rng):
    X, y = make(n_classes=3)
    offset = pd.DataFrame(rng.normal(size=(len(y), 3)))
    fits = [ml.LogisticRegression().fit(X, y, offset=o) for o in (offset, offset[[2, 0, 1]])]
    assert_allclose(fits[0].coef_, fits[1].coef_)


@given(st.integers(0, 999), st.sampled_from([1, 3, 40]), st.sampled_from([3, 700]))
def test_decisions_and_probabilities_do_not_depend_on_the_layout(seed, n_scores, n):
    scores = np.random.default_rng(seed).integers(3, size=(n, n_scores)) * 1.0  # Many ties.
    full = np.c_[np.zeros(n), scores] if n_scores == 1 else scores
    for given_scores in (scores, np.asfortranarray(scores)):
        assert_array_equal(scoring.decisions(given_scores), full.argmax(axis=1))
        assert_allclose(scoring.probabilities(given_scores), special.softmax(full, axis=1))
        assert_allclose(scoring.log_probabilities(given_scores), special.log_softmax(full, axis=1))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_rows_may_be_unsorted_and_repeat_a_column(layout):
    model = ml.LogisticRegression().fit(*make(n_classes=3))
    X = sparse.csr_array(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), (2, 3)).asformat(layout)
    assert_allclose(model.predict_proba(X), model.predict_proba([[2, 0, 4], [0, 4, 0]]))


@pytest.mark.parametrize("labels", [[3, 7, 9, 5], [-1.0, 0, 1e9, 2], list("cabd")])
@pytest.mark.parametrize("convert", [np.asarray, list, pd.Series, pd.DataFrame])
def test_the_score_is_the_weighted_accuracy(labels, convert, rng):
    (X, codes), labels, weight = make(n_classes=3), np.array(labels), rng.random(120)
    model, y = ml.LogisticRegression().fit(X, labels[codes]), labels[rng.integers(4, size=120)]

    expected = np.average(model.predict(X) == y, weights=weight)
    assert model.score(X, convert(y), weight) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["0", "1"] * 60, "as they were in training"),
        ([0, 1], "inconsistent"),
        ([0.5] * 120, "contin"),
    ],
)
def test_a_score_refuses_labels_that_cannot_be_compared(y, message):
    with pytest.raises(ValueError, match=message):
        ml.LogisticRegression().fit(*make()).score(make()[0], y)
