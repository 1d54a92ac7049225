import numpy as np
import pytest

import maxlogit as ml


def test_every_estimator_case_is_right_on_default_settings(cases):
    faults = {
        name: cases.judge(case, ml.LogisticRegression)
        for name, case in cases.all_cases()
        if case.groups is None and case.cv is None
    }
    assert {name: fault for name, fault in faults.items() if fault} == {}


def test_a_class_missing_from_a_fold(cases):
    case = cases.CASES["class_missing_from_fold"]()
    with pytest.warns(UserWarning, match="no training rows of class"):
        model = ml.LogisticRegressionCV(Cs=[case.C], cv=case.cv).fit(case.X, case.y)
    assert cases.score_error(case, model.coef_, model.intercept_) < cases.TOLERANCE


@pytest.mark.parametrize("seed", range(8))
def test_separated_data_with_lopsided_weights_is_fitted_to_its_light_rows_too(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3))
    y = (X @ rng.normal(size=(3, 4)) * 5 + rng.gumbel(size=(40, 4))).argmax(axis=1)
    y = np.unique(np.where(X[:, 0] > 1, 4, y), return_inverse=True)[1]
    weight = np.where(np.arange(40) < 4, 1e6, 1.0)
    with pytest.warns(ml.SeparationWarning):
        free = ml.LogisticRegression(C=np.inf).fit(X, y, weight)
    ridge = ml.LogisticRegression(C=1e8).fit(X, y, weight)
    ours, bound = (-weight @ m.predict_log_proba(X)[np.arange(40), y] for m in (free, ridge))

    assert ours < bound + 1e-4


@pytest.mark.parametrize("constant", [1.7e9, 1.7e18])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_huge_constant_column_changes_nothing(constant, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + rng.logistic(size=200) > 0
    options = {"Cs": [0.1, 100], "l1_ratio": l1_ratio}

    path = ml.logistic_path(np.column_stack([X, np.full(200, constant)]), y, **options)

    assert not path.coefs[..., 3].any()
    np.testing.assert_allclose(path.coefs[..., :3], ml.logistic_path(X, y, **options).coefs, 1e-7)
