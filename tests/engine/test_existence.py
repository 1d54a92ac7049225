"""Separation and dependent columns."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import maxlogit as ml


def separates(X, y):
    """Decide by one plain linear program over all rows."""
    Z, classes = np.column_stack([X, np.ones(len(X))]), np.eye(y.max() + 1)
    A = np.array([np.kron(classes[k] - e, z) for z, k in zip(Z, y, strict=True) for e in classes])
    return optimize.linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-6


def fit(X, y, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = ml.LogisticRegression(**{"C": np.inf, **options}).fit(X, y)
    return model, {warning.category: str(warning.message) for warning in caught}


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.integers(2, 3), st.integers(1, 4), st.booleans())
def test_separation_is_found_exactly_and_its_columns_are_minimal(seed, n_classes, p, is_sparse):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (rng.integers(8, 24), p)) * 1.0
    y = (X @ rng.normal(size=(p, n_classes)) + rng.gumbel(size=(len(X), n_classes))).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    stored = sparse.csr_array(X) if is_sparse else (X + 1000) * 10 ** rng.uniform(-4, 4, p)
    model, said = fit(stored, y)

    assert (ml.SeparationWarning in said) == separates(X, y) == (not model.converged_)
    assert np.isfinite(model.coef_).all()
    if not model.converged_:
        named = list(map(int, re.findall(r"'x(\d)'", said[ml.SeparationWarning].split(".")[0])))
        assert separates(X[:, named], y)
        assert not any(separates(X[:, [j for j in named if j != left]], y) for left in named)


def test_three_separated_rows_among_many_are_found(rng):
    X = pd.DataFrame(rng.normal(size=(200_000, 3)), columns=["a", "b", "before"])
    y = (X["a"] + rng.logistic(size=len(X)) > 0).to_numpy()
    X["after"] = X["before"]
    X.loc[np.flatnonzero(y)[:3], "after"] += 1
    model, said = fit(X, y)

    assert set(re.findall(r"'(\w+)'", said[ml.SeparationWarning])) == {"before", "after"}
    assert model.coef_[0, 0] == pytest.approx(1, abs=0.05)


def test_only_unpenalised_columns_can_separate(rng):
    X = rng.normal(size=(60, 2))
    assert not fit(X, X[:, 0] > 0, C=1, penalty_factor=[1, 0])[1]
    assert "'x0'" in fit(X, X[:, 0] > 0, C=1, penalty_factor=[0, 1])[1][ml.SeparationWarning]
    assert not fit(X, X[:, 0] > 0, bounds=(None, 5))[1]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "n_classes"), [(200, 2), (200, 3), (60_000, 2)])
def test_dependent_columns_are_named_and_held_at_zero(convert, n, n_classes, rng):
    base, y = rng.normal(size=(n, 2)), rng.integers(n_classes, size=n)
    X = np.column_stack([base, base @ [0.1, -3], np.full(n, 0.7), np.zeros(n)])
    model, said = fit(convert(X), y)
    message = said.pop(ml.DependentColumnsWarning)

    assert not said
    assert "'x2' (made of 'x0', 'x1'), 'x3' (made of the intercept), 'x4' (carries" in message
    assert not model.coef_[:, 2:].any()
    assert_allclose(model.coef_[:, :2], fit(base, y)[0].coef_, atol=1e-5)
