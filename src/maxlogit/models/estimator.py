"""What the scikit-learn estimators share."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClassifierMixin

from maxlogit.models.configured import Configured

_PENALTY_REPLACED = (
    "penalty= is replaced by l1_ratio and C: use l1_ratio=0 for 'l2', l1_ratio=1 for 'l1', "
    "a ratio between for 'elasticnet', and C=np.inf for None."
)


class Estimator(Configured, ClassifierMixin, BaseEstimator):
    """A classifier that scikit-learn's tools accept."""

    def __new__(cls, *args: Any, **options: Any) -> Self:
        if "penalty" in options:
            raise TypeError(_PENALTY_REPLACED)
        return super().__new__(cls)

    def set_params(self, **options: Any) -> Self:
        if "penalty" in options:
            raise ValueError(_PENALTY_REPLACED)
        return super().set_params(**options)
