import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import maxlogit as ml

DIE = np.arange(1.0, 7.0)
EVENTS = np.array([[1, 1], [1, 0], [0, 1], [0, 0], [0, 0]])  # "A or B" and "A or C"


def test_li_hang_example_6_1():
    one = ml.maxent_distribution(EVENTS[:, :1], [0.3])
    assert one.prob == pytest.approx([3 / 20, 3 / 20, 7 / 30, 7 / 30, 7 / 30], abs=1e-13)
    two = ml.maxent_distribution(EVENTS, [0.3, 0.5])
    assert two.prob[0] == pytest.approx(0.9 - np.sqrt(0.51), abs=1e-13)


def test_reference_values(shared):
    for case in json.loads((shared / "reference/maxent.json").read_text())["cases"]:
        result, expected = ml.maxent_distribution(case["features"], case["targets"]), case["values"]
        assert result.prob == pytest.approx(expected["prob"], abs=1e-12)
        assert result.coef == pytest.approx(expected["coef"], abs=1e-12)
        assert result.entropy == pytest.approx(expected["entropy_nats"], abs=1e-12)


def test_a_prior_is_matched_by_outcome():
    features, prior = pd.DataFrame({"x": [1, 2, 3]}, list("abc")), {"c": 1, "a": 8, "b": 2}
    expected = ml.maxent_distribution([1, 2, 3], 2, [8, 2, 1]).prob
    for named in (prior, pd.Series(prior)):
        assert ml.maxent_distribution(features, {"x": 2}, named).prob == pytest.approx(expected)
    with pytest.raises(ValueError, match="other outcomes"):
        ml.maxent_distribution(features, 2, {"a": 1, "b": 1, "z": 1})


def test_targets_outside_by_rounding_error_are_met():
    result = ml.maxent_distribution(np.c_[DIE, DIE**2], [6 + 1e-13, 36 + 1e-12])
    assert result.prob == pytest.approx([0, 0, 0, 0, 0, 1], abs=1e-9)


def test_far_from_the_prior():
    x = np.linspace(-50, 50, 10001)
    assert ml.maxent_distribution(np.c_[x, x**2], [0, 0.01]).coef == pytest.approx([0, -50])
    remote = ml.maxent_distribution([1, 2, 3], 2.5, [1, 1e-300, 1e-300])
    assert remote.prob == pytest.approx([0.25, 0, 0.75])
    assert ml.maxent_distribution(DIE - 1, 1e-14).prob[1] == pytest.approx(1e-14, rel=1e-6, abs=0)


def test_no_constraints_give_the_prior():
    assert ml.maxent_distribution(np.empty((4, 0)), []).prob == pytest.approx([0.25] * 4)
    assert ml.maxent_distribution(np.empty((2, 0)), [], [1, 3]).prob == pytest.approx([0.25, 0.75])


@given(st.integers(0, 10**6))
def test_a_member_of_the_family_is_recovered_from_its_means(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(8, 200), rng.integers(1, 6)
    standard, coef, prior = rng.normal(size=(n, m)), rng.normal(size=m), rng.random(n)
    prob = special.softmax(standard @ coef + np.log(prior))
    units = 10.0 ** rng.integers(-8, 8, m)
    features = (standard + rng.normal(size=m) * 100) * units
    result = ml.maxent_distribution(features, prob @ features, prior)
    assert result.prob == pytest.approx(prob, abs=1e-10)
    assert result.coef * units == pytest.approx(coef, abs=1e-6)
    assert result.kl_divergence == pytest.approx(ml.information.kl_divergence(prob, prior))


@given(st.integers(0, 10**6))
def test_targets_on_a_face_give_exact_zeros_off_it(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(12, 300), rng.integers(2, 5)
    features, on_face = rng.normal(size=(n, m)), np.arange(n) < 6
    features[:, 0] = np.where(on_face, 0.0, 0.1 + rng.random(n))
    features = (features + rng.normal(size=m)) @ np.linalg.qr(rng.normal(size=(m, m)))[0]
    targets = features[on_face].mean(axis=0)
    result = ml.maxent_distribution(features, targets)
    assert not result.prob[~on_face].any()
    assert result.prob[on_face] == pytest.approx(1 / 6)


@pytest.mark.parametrize(
    ("features", "targets", "expected"),
    [
        (DIE, 6, [0, 0, 0, 0, 0, 1]),
        ([0.0, 0.3], 0.1 + 0.2, [0, 1]),
        (np.column_stack([DIE, DIE**2]), [3, 9], [0, 0, 1, 0, 0, 0]),
        (np.column_stack([DIE, DIE**2]), [3.5, 12.5], [0, 0, 0.5, 0.5, 0, 0]),
        (np.eye(4)[:, :2], [0.7, 0.3], [0.7, 0.3, 0, 0]),
    ],
)
def test_boundaries(features, targets, expected):
    result = ml.maxent_distribution(features, targets)
    assert result.prob == pytest.approx(expected, rel=1e-12, abs=0)
    assert np.isfinite(result.coef).all()


def test_targets_just_inside_the_boundary_rule_nothing_out():
    assert ml.maxent_distribution([0, 1], 1e-12).prob[1] == pytest.approx(1e-12, rel=1e-6, abs=0)
    prob = ml.maxent_distribution(DIE, 6 - 1e-7).prob
    assert prob.all()
    assert prob @ DIE == pytest.approx(6 - 1e-7, abs=1e-13)


def test_a_narrow_gaussian_keeps_its_tails():
    x = np.linspace(-30, 30, 6001)
    result = ml.maxent_distribution(np.column_stack([x, x**2]), [0, 1])
    assert result.coef == pytest.approx([0, -0.5], abs=1e-9)
    assert result.prob.all()


def test_repeated_and_constant_constraints_are_harmless():
    features = np.column_stack([DIE, 2 * DIE + 1, np.ones(6)])
    expected = ml.maxent_distribution(DIE, 4.5).prob
    assert ml.maxent_distribution(features, [4.5, 10, 1]).prob == pytest.approx(expected)
    assert ml.maxent_distribution(sparse.eye_array(3), [0.3333333333] * 3).prob == pytest.approx(
        1 / 3
    )


def test_zeros_of_the_prior_stay_zero():
    assert ml.maxent_distribution([1, 2, 3], 2, [1, 0, 1]).prob.tolist() == [0.5, 0, 0.5]
    with pytest.raises(ValueError, match="lies between 1 and 2"):
        ml.maxent_distribution([1, 2, 3], 2.5, [1, 1, 0])


def test_conflicting_targets_are_named_and_others_are_not():
    features = pd.DataFrame({"mean": DIE, "even": DIE % 2 == 0, "square": DIE**2})
    with pytest.raises(ValueError, match=r"together: 'mean' = 4, 'square' = 10\."):
        ml.maxent_distribution(features, {"square": 10, "mean": 4, "even": 0.5})
    with pytest.raises(ValueError, match="feature 0 has the target 7 but lies between 1 and 6"):
        ml.maxent_distribution(DIE, 7)
    with pytest.raises(ValueError, match="feature 0 = 4, feature 1 = 9"):
        ml.maxent_distribution(np.column_stack([DIE, 2 * DIE]), [4, 9])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((EVENTS.T, [0.3, 0.5]), "a row for each outcome"),
        (([1, np.nan], 1), "value of feature 0 is NaN"),
        ((DIE, np.inf), "target of feature 0"),
        ((DIE, 3, [1, 1]), "6 outcomes"),
        ((DIE, 3, -DIE), "not negative"),
        (({"face": DIE}, {"side": 3}), "targets names"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        ml.maxent_distribution(*arguments)
