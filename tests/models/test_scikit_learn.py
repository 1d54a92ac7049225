import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import maxlogit as ml


@pytest.mark.filterwarnings("default")
@parametrize_with_checks(
    [ml.LogisticRegression(), ml.LogisticRegression(l1_ratio=0.5), ml.LogisticRegressionCV()]
)
def test_estimator_checks(estimator, check):
    check(estimator)
