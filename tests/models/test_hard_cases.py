import importlib.util
import sys

import pytest

import maxlogit as ml


@pytest.fixture(scope="module")
def cases(shared):
    spec = importlib.util.spec_from_file_location("cases", shared / "hard_cases" / "cases.py")
    module = sys.modules["cases"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_every_estimator_case_is_right_on_default_settings(cases):
    faults = {
        name: cases.judge(case, ml.LogisticRegression)
        for name, case in cases.all_cases()
        if case.groups is None and case.cv is None
    }
    assert {name: fault for name, fault in faults.items() if fault} == {}
