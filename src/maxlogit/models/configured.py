"""A model whose options are saved with it."""

import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from maxlogit.models.base import Model


class Configured(Model):
    """The options are the constructor's parameters, kept as attributes of the same names."""

    def saved_options(self) -> dict[str, Any]:
        """Return the options that are data. Splitters, functions and generators are left out."""
        saved = {}
        for name in self._option_names():
            try:
                saved[name] = _to_plain(getattr(self, name))
            except TypeError:
                continue
        return saved

    def restore_options(self, saved: dict[str, Any]) -> Self:
        for name in self._option_names():
            if name in saved:
                setattr(self, name, _from_plain(saved[name]))
        return self

    def _option_names(self) -> list[str]:
        return list(inspect.signature(type(self).__init__).parameters)[1:]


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
