"""Each shortcut gives what the general way gives, and gives way when it cannot."""

import numpy as np
import pytest
from engine.reference import Reference, draw
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import maxlogit as ml
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.solvers import minimise, row_space
from maxlogit.solvers.small import walk
from maxlogit.solvers.small.steppers import UnreliableError


def labelled(X, n_classes, rng):
    signal = X @ rng.normal(size=(X.shape[1], n_classes))
    y = (2 * signal / signal.std() + rng.gumbel(size=signal.shape)).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return y


def centred_scores(model, X):
    scores = model.decision_function(X)
    return scores if scores.ndim == 1 else scores - scores.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("stepper", "shape", "density", "l1_ratio"),
    [
        ("Factorised", (100, 5, 2), 1, 0),
        ("Factorised", (2000, 15, 3), 1, 0),
        ("ClassBlocks", (1500, 30, 8), 1, 0),
        ("ActiveSet", (500, 20, 2), 1, 1),
        ("ActiveSet", (500, 10, 4), 1, 1),
        ("CentredDiagonal", (1500, 1800, 2), 0.01, 0),
        ("CentredDiagonal", (1500, 600, 3), 0.02, 0),
    ],
)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_small_fits_settle_to_rounding(
    monkeypatch, stepper, shape, density, l1_ratio, fit_intercept
):
    rng = np.random.default_rng(1)
    X = rng.normal(0.5, size=shape[:2]) * (rng.random(shape[:2]) < density)
    X = X if density == 1 else sparse.csr_array(X)
    y, weight = labelled(X, shape[2], rng), rng.poisson(2, shape[0]) + 0.5
    model = ml.LogisticRegression(C=0.3, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    plans, plan_for = [], minimise.plan_for
    monkeypatch.setattr(minimise, "plan_for", lambda o: plans.append(plan_for(o)) or plans[-1])
    quick = centred_scores(model.fit(X, y, weight), X)
    assert [plan.stepper.__name__ for plan in plans] == [stepper]
    assert model.n_iter_[0] <= 3

    monkeypatch.setattr(minimise, "plan_for", lambda objective: None)
    assert_allclose(quick, centred_scores(model.fit(X, y, weight), X), atol=2e-8)


@pytest.mark.parametrize("seed", [3289, 4358, 5147, 6033, 6158, 6826])
def test_single_precision_noise_is_not_taken_for_convergence(seed):
    problem = draw(seed)
    reference = Reference(problem)
    fitted = reference.standardised(problem.fit(ml.LogisticRegression))
    assert_allclose(reference.scores(fitted), reference.scores(reference.polish(fitted)), atol=1e-6)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_failing_walk_hands_over(monkeypatch, l1_ratio):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(2000, 12))
    y, tried = labelled(X, 2, rng), []
    expected = ml.logistic_path(X, y, Cs=[0.01, 0.1, 1], l1_ratio=l1_ratio)

    def fail(self, *arguments):
        tried.append(self.dtype)
        raise UnreliableError

    monkeypatch.setattr(walk.Walk, "run", fail)
    path = ml.logistic_path(X, y, Cs=[0.01, 0.1, 1], l1_ratio=l1_ratio)
    assert tried == [np.float32, np.float64]
    assert_allclose(path.coefs, expected.coefs, atol=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("huge", [1, 1e9])
def test_the_space_of_the_rows_gives_the_same_path(monkeypatch, n_classes, huge):
    rng = np.random.default_rng(3)
    X = rng.normal(3, size=(30, 300))
    X[1] = X[0]
    y = labelled(X - 3, n_classes, rng)
    X[:, 0] *= huge
    options = {"Cs": [0.01, 10], "l1_ratio": 0, "penalty_factor": rng.uniform(0.5, 2, 300)}
    shrunk = ml.logistic_path(X, y, **options)
    monkeypatch.setattr(row_space, "suits", lambda objective: False)
    assert_allclose(shrunk.coefs @ X.T, ml.logistic_path(X, y, **options).coefs @ X.T, atol=1e-6)


@given(st.integers(0, 99), st.sampled_from([1, 3]), st.sampled_from([1e-3, 1, 30, 2000]))
def test_hard_labels_link_as_soft_ones_do(seed, n_scores, scale):
    rng = np.random.default_rng(seed)
    scores, weight = scale * rng.normal(size=(400, n_scores)), rng.poisson(1, 400) * 1.0
    labels = rng.integers(max(n_scores, 2), size=400)
    if n_scores == 1:
        hard, soft = Binary(labels.astype(np.uint8), weight), Binary(labels * 1.0, weight)
    else:
        hard, soft = Multinomial(labels, weight, 3), Multinomial(np.eye(3)[labels], weight, 3)
    for got, expected in zip(hard.link(scores, False), soft.link(scores, False), strict=True):
        assert_allclose(got, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("compiled", [False, True])
def test_every_form_of_the_multinomial_hessian_agrees(compiled):
    rng = np.random.default_rng(4)
    X = sparse.random_array((3000, 150), density=0.01, format="csr", rng=rng)
    family = Multinomial(rng.integers(3, size=3000), rng.random(3000), 3)
    scores, centre = rng.normal(size=(3000, 3)), rng.random(150)
    dense = Likelihood(Dense(X.toarray()), family).curvature(scores)
    design = Sparse(X, compiled)
    whole = dense.hessian(centre)

    assert family.hessian_cost(design) < family.hessian_cost(dense.likelihood.design)
    assert_allclose(family.hessian(design, dense.state, centre, np.float64), whole, atol=1e-9)
    own = np.einsum("kikj->kij", whole.reshape(3, 151, 3, 151))
    assert_allclose(dense.class_hessians(centre, np.float64), own, atol=1e-9)


def test_a_single_wide_lasso_gets_all_its_sweeps():
    problem = draw(9300, rows=(60, 400, 1500), columns=(150, 300, 1200, 2500), classes=(2, 2, 4))
    problem.options["solver"] = "auto"
    reference, model = Reference(problem), problem.fit(ml.LogisticRegression)
    default = reference.value(reference.standardised(model))
    model.set_params(tol=1e-10, warm_start=True)
    model.fit(problem.X, problem.y, problem.weight, problem.offset)
    assert default < (1 + 1e-7) * reference.value(reference.standardised(model))
