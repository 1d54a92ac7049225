"""Dicts and lists of predicates, read into sparse rows with a column for each name.

Every loop over single entries runs inside `map` or NumPy, which is several times faster than
Python's own.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, compress, islice, repeat
from numbers import Integral, Real
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.matrices import LARGEST_VALUE
from maxlogit.models.maxent.vocabulary import Columns, Entries

Place = Callable[[int], str]
"""Says where a row came from, for messages."""

_NUMBERS = (Real, Decimal, np.bool_)
_SEVERAL = (list, set, frozenset)
_NAMES = (str, Integral, tuple, type(None))
# Contexts are read this many at a time, so that the temporary lists stay in cache.
_BATCH = 1024


def row_number(row: int) -> str:
    return f"row {row}"


def read_entries(contexts: Iterable[Any], place: Place, columns: Columns) -> Entries:
    parts = [(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))]
    remaining, first = iter(contexts), 0
    while batch := list(islice(remaining, _BATCH)):
        entries = _plain_entries(batch, columns)
        if entries is None:
            tidied = [_tidied(context, place, row) for row, context in enumerate(batch, first)]
            entries = _plain_entries(tidied, columns)
        assert entries is not None
        parts.append(entries)
        first += len(batch)
    sizes, numbers, values = map(np.concatenate, zip(*parts, strict=True))
    return sizes.cumsum(), numbers, values


def _plain_entries(batch: list[Any], columns: Columns) -> tuple[Array, Array, Array] | None:
    """Read contexts that hold only single names and sound numbers; None for any others."""
    kinds = set(map(type, batch))
    dicts = {kind for kind in kinds if issubclass(kind, dict)}
    if not kinds - dicts <= {tuple, *_SEVERAL}:
        return None
    if (names := _as_names(list(chain.from_iterable(batch)))) is None:
        return None
    sizes, amounts = np.fromiter(map(len, batch), np.int64, len(batch)), np.ones(len(names))
    if not dicts:
        return sizes, np.fromiter(columns.find(names), np.int32, len(names)), amounts
    values = list(chain.from_iterable(map(dict.values if dicts == kinds else _values, batch)))
    kinds = set(map(type, values))
    if kinds <= {str}:
        return sizes, np.fromiter(columns.find_levels(names, values), np.int32, len(names)), amounts
    numeric = {kind for kind in kinds if issubclass(kind, _NUMBERS)}
    numbers, is_number = np.empty(len(names), np.int32), np.ones(len(names), bool)
    if numeric != kinds:
        flags = bytes(map(numeric.__contains__, map(type, values)))
        is_number = np.frombuffer(flags, bool)
        others = (~is_number).tobytes()
        if (levels := _as_names(list(compress(values, others)), kinds - numeric)) is None:
            return None
        found = columns.find_levels(compress(names, others), levels)
        numbers[~is_number] = np.fromiter(found, np.int32, len(levels))
        names, values = list(compress(names, flags)), list(compress(values, flags))
    numbers[is_number] = np.fromiter(columns.find(names), np.int32, len(names))
    try:
        amounts[is_number] = np.fromiter(values, np.float64, len(values))
    except OverflowError:
        return None
    return (sizes, numbers, amounts) if np.abs(amounts).max() < LARGEST_VALUE else None


def _as_names(items: list[Any], kinds: set[type] | None = None) -> list[str] | None:
    kinds = kinds or set(map(type, items))
    if kinds <= {str, np.str_}:
        return items
    if not all(issubclass(kind, _NAMES) for kind in kinds):
        return None
    return [item if type(item) is str else as_name(item) for item in items]


def _values(context: Collection[Any]) -> Iterable[Any]:
    return context.values() if isinstance(context, dict) else repeat(1.0, len(context))


def _tidied(context: Any, place: Place, row: int) -> dict[str, float]:
    """Return any context as numbers by name, or say what is wrong with it."""
    tidy: dict[str, float] = defaultdict(float)
    try:
        for name, value in _items(context):
            tidy[name] += value
        for name, value in tidy.items():
            _sound(name, value)
    except ValueError as error:
        raise ValueError(f"In {place(row)}, {error}") from None
    return tidy


def _items(context: Any) -> Iterator[tuple[str, float]]:
    if isinstance(context, Mapping) or hasattr(context, "items"):
        for key, value in context.items():
            if isinstance(value, _NUMBERS):
                yield as_name(key), _sound(key, value)
            else:
                for level in value if isinstance(value, _SEVERAL) else (value,):
                    yield f"{as_name(key)}={_single_name(level)}", 1.0
    elif isinstance(context, Iterable) and not isinstance(context, str | bytes):
        for predicate in context:
            if isinstance(predicate, Real) and not isinstance(predicate, Integral):
                raise ValueError(
                    f"the number {predicate} stands where a name should. Give values in a dict "
                    "{name: value}, or use LogisticRegression for a matrix of numbers."
                )
            yield _single_name(predicate), 1.0
    else:
        remedy = " For raw text, use TextClassifier." if isinstance(context, str) else ""
        raise ValueError(
            f"the features must be a dict or a list of names, not {context!r:.60}.{remedy}"
        )


def as_name(item: Any) -> str:
    """Spell a name. A kind of string, such as an enumeration's, is the text that it equals."""
    return str.__str__(item) if isinstance(item, str) else str(item)


def _single_name(item: Any) -> str:
    if not isinstance(item, Hashable):
        raise ValueError(f"{item!r:.60} is neither a number nor a name. Flatten it into entries.")
    return as_name(item)


def _sound(name: Any, value: Any) -> float:
    if value != value or not abs(value if isinstance(value, int) else float(value)) < LARGEST_VALUE:
        fault = "NaN" if value != value else "infinity or too large"
        raise ValueError(f"feature {name!r} is {fault}. Give it a finite value, or leave it out.")
    return float(value)


def as_context(found: Any) -> Any:
    """Take what a user's function returned. It is copied, as the function may fill it again."""
    if isinstance(found, dict | list | set):
        return found.copy()
    return () if found is None else (found,) if isinstance(found, str) else found
