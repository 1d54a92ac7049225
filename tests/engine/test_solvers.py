import numpy as np
import pytest
from engine.reference import Problem, errors
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning

import maxlogit as ml
from maxlogit.solvers.registry import SOLVERS


def labels(X, n_classes, rng):
    scores = X @ rng.normal(size=(X.shape[1], n_classes))
    return (2 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def assert_optimal(X, y, scores=True, **options):
    options = {"C": 1.0, "l1_ratio": 0.0, "fit_intercept": True, **options}
    problem = Problem(X, X.toarray() if sparse.issparse(X) else X, y, None, None, options, "")
    model = problem.fit(ml.LogisticRegression)
    gap, score_error = errors(problem, model)
    assert model.converged_
    assert gap < 1e-6
    assert score_error < 1e-4 or not scores
    return model


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_solver_reaches_the_optimum_and_records_its_way(solver, n_classes, rng):
    X = rng.random((150, 4)) * [1, 1, 3, 0.2]
    model = assert_optimal(X, labels(X - X.mean(axis=0), n_classes, rng), solver=solver)
    history, count = model.history_, model.n_iter_[0] + 1

    assert [len(history[key]) for key in ("objective", "gradient_norm", "time")] == [count] * 3
    assert (np.diff(history["objective"]) < 1e-9).all()
    assert history["coef"].shape == (count, *model.coef_.shape)
    assert_allclose(history["coef"][-1], model.coef_, atol=1e-4)


def test_gd_with_a_learning_rate_takes_the_textbook_steps(rng):
    X, y = rng.normal(size=(40, 2)), rng.integers(2, size=40)
    with pytest.warns(ConvergenceWarning, match="relative .* above its minimum"):
        model = ml.LogisticRegression(solver="gd", learning_rate=0.01, C=2, max_iter=3).fit(X, y)
    w, Z = np.zeros(3), np.column_stack([X, np.ones(40)])
    for _ in range(3):
        w -= 0.01 * (Z.T @ (special.expit(Z @ w) - y) + w * [1, 1, 0] / 2)

    assert not model.converged_
    assert_allclose(np.append(model.coef_, model.intercept_), w)


def test_too_large_a_learning_rate_is_reported(rng):
    X, y = rng.normal(size=(40, 2)), rng.integers(2, size=40)
    with pytest.warns(ConvergenceWarning, match="Lower learning_rate"):
        model = ml.LogisticRegression(solver="gd", learning_rate=1e3).fit(X, y)
    assert np.isfinite(model.coef_).all()


@pytest.mark.parametrize("trap", ["sorted", "periodic", "rare class", "rare dummies", "outliers"])
def test_samples_are_not_fooled(trap, rng):
    X = rng.normal(size=(300_000, 16))
    y = labels(X, 2, rng)
    if trap == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    if trap == "periodic":
        X[::12, 0] *= 100
    if trap == "rare class":
        y[rng.choice(len(y), 8)] = 2
    if trap == "rare dummies":
        X[:, :4] = rng.random((len(X), 4)) < 1e-4
    if trap == "outliers":
        X[rng.choice(len(X), 4), range(4)] = 1e6
    assert_optimal(X, y, C=1e4)


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"l1_ratio": 1.0}, {"C": 300.0}])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_wide_sparse_data_with_rare_features(options, n_classes, rng):
    X = sparse.csr_array(rng.random((2500, 900)) < 4 / (np.arange(900) + 4), dtype=float)
    X = sparse.hstack([X] * 3, format="csr") / 6
    assert_optimal(X, labels(X, n_classes, rng), scores=False, **options)


@pytest.mark.parametrize(("n", "p"), [(80, 1400), (1500, 700)])
def test_correlated_dense_columns(n, p, rng):
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 5)) @ rng.normal(size=(5, p)) + 100
    assert_optimal(X, labels(X - 100, 2, rng))


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1.0}])
def test_the_same_input_gives_the_same_bits(options, rng):
    X = rng.normal(size=(200_000, 30))
    y = labels(X, 3, rng)
    first, second = (ml.LogisticRegression(**options).fit(X, y) for _ in range(2))
    assert np.array_equal(first.coef_, second.coef_)


def test_verbose_prints_to_standard_error(capsys, rng):
    model = ml.LogisticRegression(verbose=2).fit(rng.normal(size=(50, 2)), np.arange(50) % 2)
    out, err = capsys.readouterr()
    assert (out, err.count("objective")) == ("", model.n_iter_[0] + 1)
