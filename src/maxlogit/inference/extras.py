"""What stands beside a formula: weights, counts, offsets and groups, by name or as arrays."""

from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.expressions import Expression
from maxlogit.inference.factors import Factor
from maxlogit.inference.record import GIVEN_AS_ARRAY
from maxlogit.inference.source import Labels, Source


def name_of(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else GIVEN_AS_ARRAY


def offset_names(offset: Any) -> list[str] | None:
    if offset is None or isinstance(offset, str):
        return None if offset is None else [offset]
    named = isinstance(offset, list | tuple) and offset and isinstance(offset[0], str)
    return list(offset) if named else [GIVEN_AS_ARRAY]


def expression_of(text: str, source: Source) -> Expression:
    """Read text as a column's name, or else as code such as `log(exposure)`."""
    if text in source.names or not set(text) & set("()*/+-`"):
        return Expression.column(text)
    return Expression.parse(text)


def read_numbers(option: str, value: Any, source: Source) -> Array:
    """Return one number per row of the data, or a row of them, with NaN where one is missing."""
    if isinstance(value, str):
        factor = Factor(expression_of(value, source))
        numbers = factor.read(source)
        if isinstance(numbers, Labels) or factor.learnt:
            raise ValueError(f"{option}={value!r} must be plain numbers, one per row.")
        numbers = numbers[:, 0].astype(np.float64)
    else:
        _check_index(option, value, source)
        try:
            plain = value.to_numpy(np.float64, na_value=np.nan) if hasattr(value, "iloc") else value
            numbers = np.array(plain, np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"{option} must be a column's name, or numbers.") from None
        numbers = np.full(source.n_rows, numbers) if numbers.ndim == 0 else numbers
        _check_length(option, len(numbers), source)
    refuse_rows(option, value, numbers, np.isinf(numbers), "infinity", "Make it finite")
    return numbers


def read_weights(option: str, value: Any, source: Source, whole: bool = False) -> Array | None:
    if value is None:
        return None
    weights = read_numbers(option, value, source)
    if weights.ndim != 1:
        raise ValueError(f"{option} has shape {weights.shape}, but needs one number per row.")
    refuse_rows(option, value, weights, weights < 0, "negative", "Weights must be 0 or more")
    if whole:
        broken = np.abs(weights - np.rint(weights)) > 1e-8
        remedy = "Counts are whole numbers; give sampling weights as weights="
        refuse_rows(option, value, weights, broken, "a fraction", remedy)
    return np.rint(weights) if whole else weights


def read_offset(value: Any, source: Source) -> Array | None:
    """Return the offset with a column per score."""
    names = offset_names(value)
    if names is None:
        return None
    given = [value] if names == [GIVEN_AS_ARRAY] else names
    return np.column_stack([read_numbers("offset", each, source) for each in given])


def check_offset(offset: Array | None, classes: list[Any], n_scores: int) -> None:
    if offset is not None and offset.shape[1:] != (n_scores,):
        wanted = "one" if n_scores == 1 else f"one for each class, in the order {classes}"
        raise ValueError(f"offset has {offset.shape[1]} column(s), but needs {wanted}.")


def read_groups(option: str, value: Any, source: Source) -> Array | None:
    """Return a code for each row's group, or -1."""
    if value is None:
        return None
    if isinstance(value, str):
        return source.groups(value)
    _check_index(option, value, source)
    if np.ndim(value) != 1:
        raise ValueError(f"{option} must be a column's name, or one label per row.")
    _check_length(option, len(value), source)
    return Source.of_column(value).groups("values")


def refuse_rows(
    option: str, value: Any, numbers: Array, bad: Array, fault: str, remedy: str
) -> None:
    if bad.any():
        label = f"{option}={value!r}" if isinstance(value, str) else option
        row = np.argwhere(bad)[0, 0]
        raise ValueError(f"{label} is {fault} in row {row} ({numbers[bad][0]:g}). {remedy}.")


def _check_length(option: str, length: int, source: Source) -> None:
    if length != source.n_rows:
        raise ValueError(
            f"{option} has {length:,} values, but the data has {source.n_rows:,} rows. "
            "Give one per row, or the name of one column."
        )


def _check_index(option: str, value: Any, source: Source) -> None:
    index = source.index
    both = hasattr(value, "iloc") and hasattr(index, "equals") and len(value) == len(index)
    if both and not value.index.equals(index):
        raise ValueError(
            f"{option} has another index than the data, so its rows may not match. Make it a "
            "column of the data, or pass its .to_numpy() to match by position."
        )
