import importlib.util
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning

import maxlogit as ml
from maxlogit.design.pairs import Pairs
from maxlogit.models.maxent import training
from maxlogit.solvers import scaling_bins
from maxlogit.solvers.scaling_equations import Bins, roots

both_solvers = pytest.mark.parametrize("solver", ["gis", "iis"])


def counts(rng, n_classes, n=80):
    X = rng.poisson(0.8, (n, 4)) * rng.choice([0.5, 1.0], (n, 4))
    return X, (X @ rng.normal(size=(4, n_classes)) / 4 + rng.gumbel(size=(n, n_classes))).argmax(1)


def quietly(model, *data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(*data)


@pytest.mark.parametrize("compiled", [False, True])
@given(seed=st.integers(0, 10**6))
def test_roots_solve_their_equations(compiled, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, 20)
    totals = np.concatenate([np.sort(10 ** rng.uniform(-1, 4, size)) for size in sizes])
    bins = Bins(np.append(0, sizes.cumsum()), totals)
    expected = 10 ** rng.uniform(-12, 4, (len(totals), 2))
    ridge = 10 ** rng.uniform(-6, 4, 20) * (rng.random(20) < 0.7)
    target = 10 ** rng.uniform(-3, 4, (20, 2)) - rng.random((20, 2)) * ridge[:, None]
    step = roots(bins, expected, target, ridge, compiled)

    def excess(at):
        terms = expected * np.exp(at.repeat(sizes, axis=0) * totals[:, None])
        return np.add.reduceat(terms, bins.starts[:-1]) - target + ridge[:, None] * at

    margin = 1e-9 * (np.abs(step) + 1 / totals[bins.starts[1:] - 1, None])
    assert (excess(step - margin) < 0).all()
    assert (excess(step + margin) > 0).all()


@both_solvers
@pytest.mark.parametrize("C", [np.inf, 0.5])
def test_first_step_is_the_textbook_one(solver, C, rng):
    X, y = counts(rng, 3)
    totals = X.sum(axis=1) if solver == "iis" else np.full(len(X), X.sum(axis=1).max())

    def equation(step, j, k):
        return X[:, j] @ np.exp(step * totals) / 3 + step / C - X[y == k, j].sum()

    steps = [[optimize.brentq(equation, -5, 5, (j, k), 1e-14) for j in range(4)] for k in range(3)]
    model = ml.LogisticRegression(solver=solver, C=C, fit_intercept=False, max_iter=1)
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    assert model.predict_proba(X) == pytest.approx(special.softmax(X @ np.transpose(steps), axis=1))


@pytest.mark.parametrize("some_candidates", [False, True])
def test_iis_takes_the_same_steps_however_the_pairs_are_stored(some_candidates, rng, monkeypatch):
    X, y = counts(rng, 4)
    X[y == 0, 0] = X[y == 1, 1] = 0
    contexts = [dict(zip("abcd", row, strict=True)) for row in X]
    candidates = [[label, *rng.choice(4, 2)] for label in y] if some_candidates else None
    model = ml.MaxEnt(solver="iis", pairs="observed", fit_intercept=False, max_iter=3)
    data = (contexts, y, None, candidates)
    monkeypatch.setattr(scaling_bins, "_MOST_VALUES", 50)
    monkeypatch.setattr(training, "_suits_grid", lambda *_: False)
    written_out = quietly(model, *data).coef_
    monkeypatch.setattr(Pairs, "cheapest", lambda self: self)
    assert quietly(model, *data).coef_ == pytest.approx(written_out)


@both_solvers
@given(seed=st.integers(0, 10**6))
def test_the_objective_never_rises(solver, seed):
    rng = np.random.default_rng(seed)
    X, y = counts(rng, rng.integers(2, 5))
    C, intercept = rng.choice([0.01, 1.0, np.inf]), bool(rng.integers(2))
    model = ml.LogisticRegression(solver=solver, C=C, fit_intercept=intercept, max_iter=15)
    trace = quietly(model, X * 10 ** rng.uniform(-2, 3, 4), y, rng.random(80)).history_["objective"]
    assert (np.diff(trace) <= 1e-13 * trace[0]).all()
    assert trace[-1] < trace[0]


@both_solvers
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("C", "storage"), [(np.inf, np.asarray), (0.3, sparse.csr_array)])
def test_plain_steps_reach_the_optimum(solver, n_classes, C, storage, rng):
    X, y = counts(rng, n_classes)
    weight = rng.integers(0, 3, len(y))
    X[weight == 0] = -5.0
    model = ml.LogisticRegression(solver=solver, C=C, max_iter=5000).fit(storage(X), y, weight)
    best = ml.LogisticRegression(C=C).fit(X, y, weight)
    assert model.coef_ == pytest.approx(best.coef_, abs=1e-6)


def test_iis_gains_on_gis_when_totals_differ(rng):
    X, y = counts(rng, 3)
    X[0] *= 10
    gis, iis = (quietly(ml.LogisticRegression(solver=s, max_iter=20), X, y) for s in ("gis", "iis"))
    assert iis.history_["objective"][-1] < gis.history_["objective"][-1]


@both_solvers
def test_a_negative_feature_is_named(solver):
    frame = pd.DataFrame({"age": [1.0, 2, 3], "balance": [0, 1, -2.5]})
    with pytest.raises(ValueError, match=r"'balance' is negative \(-2.5\) in row 2.*lbfgs"):
        ml.LogisticRegression(solver=solver).fit(frame, [0, 1, 0])
    with pytest.raises(ValueError, match=r"'b' is negative \(-1\) in row 2"):
        ml.MaxEnt(solver=solver).fit([{"a": 1}, {"b": -3}, {"b": -1}], [0, 1, 1], [1, 0, 1])
    with pytest.raises(ValueError, match=r"'f0' is negative .* row 0 with label 1"):
        ml.MaxEnt(solver=solver, features=[lambda x, y: x - y]).fit([0, 1], [0, 1])


@both_solvers
def test_an_infinite_weight_is_reported_and_stays_finite(solver):
    contexts = [{"a": 1, "ing": ing} for ing in (0, 0, 0, 1, 1)]
    with pytest.warns(ml.SeparationWarning, match="'ing'"):
        model = ml.MaxEnt(solver=solver, C=np.inf, fit_intercept=False).fit(contexts, list("xyzyz"))
    assert not model.converged_
    assert np.abs(model.coef_).max() < 100
    assert model.predict_proba(contexts[-1:])[0] == pytest.approx([0, 0.5, 0.5], abs=1e-6)


@both_solvers
def test_hard_cases(solver, shared):
    spec = importlib.util.spec_from_file_location("cases", shared / "hard_cases" / "cases.py")
    cases = sys.modules["cases"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    for name in ("overlapping_tagger_features", "feature_unseen_with_label", "long_documents"):
        assert not cases.judge(cases.CASES[name](), partial(ml.LogisticRegression, solver=solver))


@pytest.fixture(scope="module")
def attachments(shared):
    def read(name):
        rows = [line.split() for line in (shared / "data/ppa" / name).read_text().splitlines()]
        contexts = [dict(zip(("v", "n", "p", "o"), row[1:5], strict=True)) for row in rows]
        return contexts, np.array([row[5] for row in rows])

    return read("training"), read("devset")


@pytest.mark.parametrize(("cutoff", "n_weights", "correct"), [(1, 17932, 3230), (5, 4958, 3266)])
def test_opennlp_counts(attachments, cutoff, n_weights, correct):
    training, (contexts, labels) = attachments
    options = {"C": np.inf, "pairs": "observed", "fit_intercept": False, "max_iter": 100}
    model = quietly(ml.MaxEnt(solver="gis", cutoff=cutoff, **options), *training)
    assert (len(model.weights()), model.n_iter_) == (n_weights, 100)
    assert (np.where(model.decision_function(contexts) >= 0, "V", "N") == labels).sum() == correct


def test_attachment_optimum(attachments):
    training, (contexts, labels) = attachments
    model = ml.MaxEnt(C=0.5, fit_intercept=False).fit(*training)
    loss = -model.predict_log_proba(training[0])[training[1][:, None] == model.classes_].sum()
    assert loss + model.coef_ @ model.coef_ == pytest.approx(6398.860573610531, rel=1e-9)
    assert (model.predict(contexts) == labels).sum() == 3315
