"""What the scikit-learn estimators share."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from maxlogit.models.base import Model

_PENALTY_REPLACED = (
    "penalty= is replaced by l1_ratio and C: use l1_ratio=0 for 'l2', l1_ratio=1 for 'l1', "
    "a ratio between for 'elasticnet', and C=np.inf for None."
)


class Estimator(Model, ClassifierMixin, BaseEstimator):
    """A classifier whose options are saved with it."""

    def __new__(cls, *args: Any, **options: Any) -> Self:
        if "penalty" in options:
            raise TypeError(_PENALTY_REPLACED)
        return super().__new__(cls)

    def set_params(self, **options: Any) -> Self:
        if "penalty" in options:
            raise ValueError(_PENALTY_REPLACED)
        return super().set_params(**options)

    def saved_options(self) -> dict[str, Any]:
        """Return the options that are data. Splitters, functions and generators are left out."""
        saved = {}
        for name, value in self.get_params(deep=False).items():
            try:
                saved[name] = _to_plain(value)
            except TypeError:
                continue
        return saved

    def restore_options(self, saved: dict[str, Any]) -> Self:
        return self.set_params(**{name: _from_plain(value) for name, value in saved.items()})


def _to_plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if isinstance(value, Mapping) or hasattr(value, "to_dict"):
        return {"dict": [[_to_plain(key), _to_plain(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_to_plain(item) for item in value]}
    if isinstance(value, list | np.ndarray):
        return [_to_plain(item) for item in value]
    raise TypeError(type(value))


def _from_plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_plain(item) for item in value]
    if isinstance(value, dict):
        return (
            dict(_from_plain(value["dict"]))
            if "dict" in value
            else tuple(_from_plain(value["tuple"]))
        )
    return value
