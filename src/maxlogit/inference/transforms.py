"""The fixed list of what a formula may compute. Splines and contrasts are formulaic's."""

import inspect
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.source import Labels

_MOST_DEGREES = 200

_ARITHMETIC = {
    "Add": "add",
    "Sub": "subtract",
    "Mult": "multiply",
    "Div": "divide",
    "FloorDiv": "floor_divide",
    "Mod": "mod",
    "Pow": "power",
    "USub": "negative",
    "UAdd": "positive",
    "Lt": "less",
    "LtE": "less_equal",
    "Gt": "greater",
    "GtE": "greater_equal",
    "And": "logical_and",
    "BitAnd": "logical_and",
    "Or": "logical_or",
    "BitOr": "logical_or",
    "Not": "logical_not",
    "Invert": "logical_not",
}
_ELEMENTWISE = [
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square", "power"),
    *("abs", "sign", "floor", "ceil", "trunc", "minimum", "maximum", "positive"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
]
_SUMMARIES = ["mean", "median", "std", "min", "max"]
_BASES = ["bs", "cr", "cs", "cc", "poly", "center", "scale", "standardize"]
_CONTRASTS = [
    *(f"contr.{name}" for name in ("treatment", "sum", "helmert", "poly", "diff", "SAS")),
    *("Treatment", "Sum", "Helmert", "Poly", "Diff"),
]


class Basis(NamedTuple):
    """Several columns from one transform."""

    values: Array
    fields: list[str]
    spans_intercept: bool


def numeric(value: Any) -> Any:
    """Return floats, so that no operator can repeat text or build a huge integer."""
    if (
        isinstance(value, Labels | Basis | str | list | None)
        or np.asarray(value).dtype.kind in "OU"
    ):
        raise ValueError("arithmetic needs numbers, one per row")
    return np.asarray(value, np.float64)


def _elementwise(function: np.ufunc, *values: Any) -> Any:
    if len(values) != function.nin:  # One more would be taken as the place to write to.
        raise ValueError(f"{function.__name__} takes {function.nin} argument(s)")
    return function(*map(numeric, values))


def _plain(value: Any) -> Any:
    return (
        np.array([*value.levels, None], object)[value.codes] if isinstance(value, Labels) else value
    )


def _is_in(values: Any, choices: list[Any]) -> Any:
    if not isinstance(choices, list):
        raise ValueError("'in' needs a list of values")
    if isinstance(values, Labels):
        return np.array([*(level in choices for level in values.levels), False])[values.codes]
    return reduce(np.logical_or, (_equal(values, choice) for choice in choices), np.False_)


def _equal(left: Any, right: Any) -> Any:
    for labels, other in ((left, right), (right, left)):
        if isinstance(labels, Labels) and isinstance(other, str | int | float):
            return _is_in(labels, [other])
        if isinstance(other, str) and np.asarray(_plain(labels)).dtype.kind == "f":
            raise ValueError(f"numbers are compared with the text {other!r}")
    return np.equal(_plain(left), _plain(right))


def _formulaic(name: str) -> Any:
    from formulaic.transforms import TRANSFORMS

    owner, _, member = name.partition(".")
    return getattr(TRANSFORMS[owner], member) if member else TRANSFORMS[owner]


def _contrast(name: str, *arguments: Any, **options: Any) -> Any:
    return _formulaic(name)(*arguments, **options)


def _misplaced_factor(*_: Any, **__: Any) -> None:
    raise ValueError("C(...) must stand alone, outside other functions")


OPERATORS: dict[str, Callable[..., Any]] = {
    **{op: partial(_elementwise, getattr(np, name)) for op, name in _ARITHMETIC.items()},
    "Eq": _equal,
    "NotEq": lambda left, right: ~_equal(left, right),
    "In": _is_in,
    "NotIn": lambda values, choices: ~_is_in(values, choices),
    "list": lambda *items: list(items),
}
_STATELESS: dict[str, Callable[..., Any]] = {
    **{
        prefix + name: partial(_elementwise, getattr(np, name))
        for name in _ELEMENTWISE
        for prefix in ("np.", "")
    },
    **{name: partial(_contrast, name) for name in _CONTRASTS},
    "I": lambda value: value,
    "C": _misplaced_factor,
    "np.where": lambda test, yes, no: np.where(numeric(test), _plain(yes), _plain(no)),
    "np.clip": lambda x, lower=None, upper=None: np.clip(numeric(x), lower, upper),
    "np.round": lambda x, decimals=0: np.round(numeric(x), decimals),
    "np.isin": _is_in,
    "np.pi": lambda: np.pi,
    "np.e": lambda: np.e,
    "np.inf": lambda: np.inf,
}
LEARNING = {*_BASES, *(f"np.{name}" for name in _SUMMARIES), "sample.std"}
"""Transforms that depend on the training rows, and so must remember something of them."""
FUNCTIONS = {*_STATELESS, *LEARNING} - {"sample.std"}
METHODS = {
    **{name: f"np.{name}" for name in (*_SUMMARIES, "isin", "clip", "abs", "round")},
    "std": "sample.std",  # pandas divides by n - 1, and NumPy by n.
}
NAMED_VALUES = {"np.pi", "np.e", "np.inf", *(name for name in _CONTRASTS if "." in name)}

_INSTEAD = {
    "factor": "C(x)",
    "as.factor": "C(x)",
    "relevel": "C(x, contr.treatment(base='level'))",
    "cbind": "successes + failures ~ ...",
    "ns": "cr(x, df=4, constraints='center')",
    "offset": "the offset= option",
    "strata": "conditional_logit(..., group=)",
}
_BY_HAND = "a new column, computed beforehand, or backticks if a column's name holds brackets"


def unknown_function(name: str) -> str:
    near = get_close_matches(name, sorted(FUNCTIONS), 1, 0.8)
    instead = _INSTEAD.get(name) or (near[0] if near else _BY_HAND)
    return f"{name[:80]} is not one of the allowed transforms. Use {instead}"


def apply(name: str, arguments: list[Any], options: dict[str, Any]) -> Any:
    return (OPERATORS.get(name) or _STATELESS[name])(*arguments, **options)


def contrast_named(name: str) -> Any:
    """Return the contrast that patsy's bare name stands for, as in `C(x, Sum)`."""
    if name not in _CONTRASTS:
        raise ValueError(f"{name!r} is not a contrast. Use one of {', '.join(_CONTRASTS[:6])}")
    return _contrast(name)


def apply_learning(
    name: str, arguments: list[Any], options: dict[str, Any], state: dict[str, Any]
) -> Any:
    """Apply a transform to the finite values, and fill an empty `state` with what it learns."""
    x = numeric(arguments[0])
    known = np.isfinite(x)
    if name not in _BASES:
        if options or len(arguments) > 1:
            raise ValueError(f"{name} takes one argument")
        if not state:
            summary = partial(np.std, ddof=1) if name == "sample.std" else getattr(np, name[3:])
            state["value"] = float(summary(x[known]))
        return float(state["value"])
    function = _formulaic(name)
    given = inspect.signature(function).bind(*arguments, **options).arguments
    if max(given.get("df") or 0, given.get("degree") or 0) > _MOST_DEGREES:
        raise ValueError(f"{name} takes a degree and df of at most {_MOST_DEGREES}")
    if name == "bs" and "extrapolation" not in given:
        options = {**options, "extrapolation": "extend"}  # As R does, rather than fail.
    result = function(x[known], *arguments[1:], **options, _state=state)
    state.update({key: _storable(value) for key, value in state.items()})
    metadata = getattr(result, "__formulaic_metadata__", None)
    result = getattr(result, "__wrapped__", result)
    values = np.array(list(result.values())).T if isinstance(result, dict) else np.asarray(result)
    if not known.all():
        values, some = np.full((len(x), *values.shape[1:]), np.nan), values
        values[known] = some
        values[np.isinf(x)] = np.inf
    if values.ndim == 1:
        return values
    fields = result if isinstance(result, dict) else metadata and metadata.column_names
    fields = [str(field) for field in fields or range(values.shape[1])]
    return Basis(values, fields, bool(metadata and metadata.spans_intercept))


def _storable(value: Any) -> Any:
    if isinstance(value, dict):  # poly numbers its constants from zero.
        return [float(value[key]) for key in sorted(value)]
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
