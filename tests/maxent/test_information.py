from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import maxlogit as ml
from maxlogit import information as info


def test_known_values():
    assert ml.information.self_information(1 / 8, base=2) == pytest.approx(3)
    assert info.self_information([0, 1]).tolist() == [np.inf, 0]
    assert info.entropy([0.5, 0.5, 0], base=2) == pytest.approx(1)
    assert info.entropy([8, 9], base=2) == pytest.approx(0.998, abs=5e-4)
    assert info.cross_entropy([1, 0], [0.25, 0.75], base=2) == pytest.approx(2)
    assert info.kl_divergence([0.5, 0.5], [1, 0]) == np.inf
    assert info.conditional_entropy([[0.25, 0.25], [0.5, 0], [0, 0]], 2) == pytest.approx(0.5)


@given(st.integers(0, 10**6))
def test_identities(seed):
    rng = np.random.default_rng(seed)
    joint, q = rng.random((4, 5)) * (rng.random((4, 5)) < 0.8), rng.random(5) + 0.01
    chain = info.entropy(joint.sum(axis=1)) + info.conditional_entropy(joint)
    assert info.joint_entropy(joint) == pytest.approx(chain)
    p = joint.sum(axis=0)
    assert info.kl_divergence(p, q) == pytest.approx(stats.entropy(p, q))
    assert info.cross_entropy(p, q) == pytest.approx(info.entropy(p) + info.kl_divergence(p, q))


def test_series_are_matched_by_label():
    p, q = pd.Series({"a": 1, "b": 3}), pd.Series({"b": 3, "a": 1})
    assert info.kl_divergence(p, q) == 0
    table = pd.DataFrame({"a": [1, 1], "b": [3, 1]}, [7, 3])
    assert info.kl_divergence(table, q)[0] == info.kl_divergence(q, table)[0] == 0
    flat = pd.DataFrame({"b": [1, 1], "a": [1, 1]}, [3, 7])
    assert info.kl_divergence(table, flat) == pytest.approx([stats.entropy(p, [1, 1]), 0])


def test_counts_in_any_form():
    counts = Counter("是是否")
    for same in (counts, counts.values(), sparse.csr_array([[2, 1]]), [1.6e308, 0.8e308]):
        assert info.entropy(same) == pytest.approx(stats.entropy([2, 1]))
    expected = stats.entropy([2, 1, 0], [1, 3, 4])
    assert info.kl_divergence(counts, {"?": 4, "否": 3, "是": 1}) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(200_000,), (50_000, 3), (2, 70_000), (300, 200, 3)])
def test_large_inputs(shape, rng):
    p, q = rng.random(shape).round(1) + (np.arange(shape[-1]) == 0), rng.random(shape[-1])
    assert np.allclose(info.entropy(p), stats.entropy(p, axis=-1), 1e-12)
    assert np.allclose(info.kl_divergence(p, q), stats.entropy(p, q, axis=-1), 1e-12)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (info.entropy, ([-0.1, 1.1],), "not negative"),
        (info.entropy, ([0, 0],), "sums to zero"),
        (info.entropy, (0.5,), "one number"),
        (info.entropy, ([1, 1], 1), "base"),
        (info.self_information, (1.5,), "between 0 and 1"),
        (info.kl_divergence, ([1, 1], [1, 1, 1]), "same outcomes"),
        (info.cross_entropy, (np.ones((3, 2)), np.ones((2, 2))), "same outcomes and rows"),
        (info.entropy, (["是", "否"],), "Counter"),
        (info.conditional_entropy, ([1, 1],), "table"),
        (ml.logodds, (2,), "between 0 and 1"),
        (ml.Logistic, (0, 0), "above zero"),
        (ml.Logistic.fit, ([1, 1],), "no spread"),
        (ml.Logistic.fit, ([1, np.nan],), "row 1"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_logistic_distribution_agrees_with_scipy():
    ours, theirs, x = ml.Logistic(2.0, 0.5), stats.logistic(2.0, 0.5), np.linspace(-300, 12, 50)
    assert ours.cdf(x) == pytest.approx(theirs.cdf(x), rel=1e-12, abs=0)
    assert ours.pdf(x) == pytest.approx(theirs.pdf(x), rel=1e-12, abs=0)
    assert ours.ppf(ours.cdf(x)) == pytest.approx(x)
    assert ml.Logistic(5, 1).cdf(np.uint8([1])) == pytest.approx(ml.sigmoid(-4))
    assert ml.sigmoid([-1000, 0, 1000]).tolist() == [0, 0.5, 1]
    assert ml.logodds([0, 0.5, 1]).tolist() == [-np.inf, 0, np.inf]


@given(st.integers(0, 10**6))
def test_fit_survives_heavy_tails_and_ties(seed):
    rng = np.random.default_rng(seed)
    samples = np.append(rng.pareto(rng.uniform(0.2, 3), rng.integers(1, 300)).round(), -1)
    fitted = ml.Logistic.fit(samples)
    z = (samples - fitted.mu) / fitted.gamma
    assert (np.tanh(z / 2).mean(), (z * np.tanh(z / 2)).mean()) == pytest.approx((0, 1), abs=1e-9)


@pytest.mark.parametrize(("mu", "gamma"), [(0, 1), (1e9, 3), (0, 1e-9)])
def test_fit_solves_the_likelihood_equations(mu, gamma):
    samples = ml.Logistic(mu, gamma).rvs(2000, random_state=0)
    fitted = ml.Logistic.fit(samples)
    z = (samples - fitted.mu) / fitted.gamma
    assert np.tanh(z / 2).mean() == pytest.approx(0, abs=1e-7)
    assert (z * np.tanh(z / 2)).mean() == pytest.approx(1)
    assert fitted.gamma == pytest.approx(gamma, rel=0.1)
