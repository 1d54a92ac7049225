"""The device path, on array-api-strict's pretend device, whose arrays NumPy cannot touch."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import maxlogit as ml
from maxlogit.design.dense import Dense
from maxlogit.design.device import DeviceDense, to_host

xp = pytest.importorskip("array_api_strict")
DEVICE = xp.Device("device1")


def send(array):
    return xp.asarray(array, device=DEVICE)


def problem(rng, n_rows=600, n_classes=2):
    X = rng.normal(size=(n_rows, 6))
    y = (X[:, :n_classes] + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    return X * [1, 10, 100, 1, 1, 1] + 30, y


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_design_agrees_with_the_plain_form(rng, dtype):
    X = (rng.normal(size=(50, 4)) * 9).astype(dtype)
    coef, mass, centre = rng.normal(size=(3, 2)), rng.random((20, 2)), rng.normal(size=3)

    def products(design):
        design = design.rows(slice(10, 99)).rows(np.arange(20) * 2).columns(np.array([0, 1, 3]))
        scores, totals, moments = np.zeros((20, 2)), np.zeros((3, 2)), np.zeros((3, 2, 2))
        design.add_scores(coef, scores)
        design.add_totals(mass, totals)
        design.add_moments(mass, design.origin(3), moments)
        return scores, totals, moments, design.gram(mass[:, 0], centre), design.to_dense()

    for ours, plain in zip(products(DeviceDense(send(X))), products(Dense(X)), strict=True):
        np.testing.assert_allclose(ours, plain, 1e-12, 1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"C": np.inf}, {"l1_ratio": 1, "C": 0.05, "standardize": True}, {"solver": "newton-cg"}],
    ids=str,
)
def test_same_fit(rng, assert_same_fit, n_classes, options):
    (X, y), weight = problem(rng, n_classes=n_classes), rng.random(600)
    model = ml.LogisticRegression(class_weight="balanced", **options)
    assert_same_fit(model.fit(send(X), send(y), send(weight)), X, y, sample_weight=weight)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_large_fit_leaves_x_on_the_device(rng, monkeypatch, n_classes):
    X, y = problem(rng, 60_000, n_classes)
    fetched, to_dense = [], DeviceDense.to_dense
    monkeypatch.setattr(
        DeviceDense, "to_dense", lambda d: fetched.append(d.shape[0]) or to_dense(d)
    )
    model = ml.LogisticRegression().fit(send(X.astype(np.float32)), y)
    exact = ml.LogisticRegression(tol=1e-10).fit(X.astype(np.float32), y)
    np.testing.assert_allclose(model.decision_function(X), exact.decision_function(X), 1e-4, 1e-4)
    # Only a full multinomial Hessian is built on the host, a few rows at a time.
    assert (sum if n_classes == 2 else max)([0, *fetched]) < len(X) / 2


def test_predictions_stay_on_the_device(rng):
    (X, y), offset = problem(rng), rng.normal(size=600)
    model = ml.LogisticRegression().fit(send(X), send(y), offset=send(offset))
    for method in (model.predict, model.predict_proba, model.decision_function):
        result = method(send(X), send(offset))
        assert result.device == DEVICE
        np.testing.assert_allclose(to_host(result), method(X, offset))
    assert model.score(send(X), send(y), offset=offset) == model.score(X, y, offset=offset)
    named = ml.LogisticRegression().fit(send(X), np.array(["a", "b"])[y])
    assert named.predict(send(X)).tolist() == named.predict(X).tolist()


def test_cross_validation_and_checks(rng):
    X, y = problem(rng)
    on_device = ml.LogisticRegressionCV(Cs=3).fit(send(X), send(y))
    np.testing.assert_allclose(on_device.coef_, ml.LogisticRegressionCV(Cs=3).fit(X, y).coef_, 1e-5)
    with pytest.warns(ml.SeparationWarning, match="'x0' predicts"):
        ml.LogisticRegression(C=np.inf).fit(send(X), X[:, 0] > 30)
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match="column 'x2', row 7"):
        ml.LogisticRegression().fit(send(X), y)
    with pytest.raises(ValueError, match="2D"):
        ml.LogisticRegression().fit(send(X[:, 0]), y)


def test_device_option(rng, monkeypatch, assert_same_fit):
    X, y = problem(rng)
    sent = []
    cupy = SimpleNamespace(is_available=lambda: True, asarray=lambda a: sent.append(a) or send(a))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    model = ml.LogisticRegression(device="cuda").fit(X, y)
    assert sent[0] is X
    assert_same_fit(model.set_params(device=None), X, y)
    assert_same_fit(ml.LogisticRegression(device="cpu").fit(send(X), y), X, y)
    with pytest.raises(ValueError, match="needs dense numbers"):
        ml.LogisticRegression(device="cuda").fit(sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="must be one of"):
        ml.LogisticRegression(device="gpu").fit(X, y)
    cupy.is_available = lambda: False
    with pytest.raises(ValueError, match="finds no GPU"):
        ml.LogisticRegression(device="cuda").fit(X, y)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ValueError, match="needs CuPy"):
        ml.LogisticRegression(device="cuda").fit(X, y)
