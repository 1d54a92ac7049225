import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from maxlogit import kernels
from maxlogit.design.dense import Dense
from maxlogit.kernels import pool
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.sampling import draw_rows

FAMILIES = {
    "binary": lambda n, w, rng: Binary(rng.integers(2, size=n, dtype=np.uint8), w),
    "shares": lambda n, w, rng: Binary(rng.random(n), w),
    "classes": lambda n, w, rng: Multinomial(rng.integers(3, size=n), w, 3),
    "soft classes": lambda n, w, rng: Multinomial(rng.dirichlet(np.ones(3), n), w, 3),
    "choice": lambda n, w, rng: Choice(
        np.tile([0.0, 1.0, 0.0], n // 3), np.repeat(w[::3], 3), edges=np.arange(0, n + 1, 3)
    ),
}


def build(name, compiled, n=60, order="C"):
    rng = np.random.default_rng(1)
    family = FAMILIES[name](n, rng.random(n), rng)
    design = Dense(np.asarray(rng.normal(size=(n, 9)), order=order), compiled)
    likelihood = Likelihood(design, family, rng.normal(size=(n, family.n_scores)))
    return likelihood, rng.normal(size=likelihood.shape), rng.normal(size=likelihood.shape)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("compiled", [False, True])
def test_derivatives_match_differences(name, compiled):
    likelihood, coef, step = build(name, compiled)
    _, gradient, scores = likelihood.evaluate(coef)
    ahead, behind = likelihood.evaluate(coef + 1e-5 * step), likelihood.evaluate(coef - 1e-5 * step)
    curvature = likelihood.curvature(scores)
    turn = (ahead[1] - behind[1]) / 2e-5

    assert np.vdot(gradient, step) == pytest.approx((ahead[0] - behind[0]) / 2e-5, rel=1e-6)
    assert_allclose(curvature.product(step), turn, atol=1e-6)
    assert_allclose(curvature.hessian(np.zeros(9)) @ step.ravel("F"), turn.ravel("F"), atol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("order", ["C", "F"])
def test_kernels_and_threads_change_only_rounding(name, order):
    plain, coef, _ = build(name, False, 9003, order)
    with pool.threads(3):
        got = build(name, True, 9003, order)[0].evaluate(coef)

    for ours, expected in zip(got, plain.evaluate(coef), strict=True):
        assert_allclose(ours, expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("compiled", [False, True])
def test_tiny_losses_keep_their_digits(compiled):
    binary = Binary(np.array([1, 0], np.uint8)).link(np.array([[50.0], [-50.0]]), compiled)
    several = Multinomial(np.array([1]), None, 3).link(np.array([[0.0, 50, -np.inf]]), compiled)

    assert_allclose(binary[0], 2 * math.exp(-50), rtol=1e-13)
    assert_allclose(several[0], math.exp(-50), rtol=1e-13)
    assert_allclose(several[1], [[math.exp(-50), -math.exp(-50), 0]], rtol=1e-13)


@given(st.floats(-700, 0))
def test_exponential_is_exact_to_rounding(x):
    assert_allclose(kernels.elementary.exp_negative(x), math.exp(x), rtol=1e-15)


@given(st.floats(0, 1e300, allow_subnormal=False))
def test_logarithm_is_exact_to_rounding(x):
    assert_allclose(kernels.elementary.log1p_positive(x), math.log1p(x), rtol=1e-15, atol=1e-307)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_sample_keeps_heavy_rows_and_is_not_fooled_by_periods(compiled, rng):
    importance = np.ones(120_000)
    importance[[7, 99_999]] = 1e9
    rows, factor = draw_rows(importance, 1000, rng, compiled)

    assert {7, 99_999} <= set(rows)
    assert factor.sum() == pytest.approx(120_000, rel=0.01)
    assert np.bincount(rows % 12).min() > 40
