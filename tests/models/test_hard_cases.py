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
