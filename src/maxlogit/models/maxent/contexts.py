"""Dicts and lists of predicates, read into a sparse matrix with a column for each name.

Every loop over single entries runs inside `map` or NumPy, which is several times faster than
Python's own.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, partial
from itertools import chain, compress, count, islice, repeat
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.matrices import LARGEST_VALUE

Place = Callable[[int], str]
"""Says where a row came from, for messages."""
Numbers = Callable[[Iterable[str]], Iterator[int]]
"""Gives each name its column."""
Entries = tuple[Array, Array, Array]
"""Each row's first entry, and each entry's column and value."""

_NUMBERS = (Real, Decimal, np.bool_)
_SEVERAL = (list, set, frozenset)
# Contexts are read this many at a time, so the temporary strings stay few and in cache.
_BATCH = 2048


def row_number(row: int) -> str:
    return f"row {row}"


class Vocabulary:
    """Names, sorted and numbered."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    def find(self, names: Iterable[str]) -> Iterator[int]:
        """Yield each name's number, or -1."""
        return map(self.numbers.get, names, repeat(-1))

    def search(self, name: str) -> int:
        """Return one name's number, or -1, without the cost of indexing them all."""
        place = bisect_left(self.names, name)
        return place if self.names[place : place + 1] == [name] else -1

    def encode(self, contexts: Iterable[Any], place: Place = row_number) -> sparse.csr_array:
        """Return a row for each context. Unknown names are left out."""
        return sparse_rows(*read_entries(contexts, place, self.find), len(self))

    def select(
        self, matrix: sparse.csr_array, kept: Array
    ) -> tuple["Vocabulary", sparse.csr_array]:
        """Keep the names, and the columns of `matrix`, that are marked."""
        if kept.all():
            return self, matrix
        return Vocabulary(list(compress(self.names, kept.tolist()))), matrix[:, kept]


def saved_vocabulary(names: Any) -> Vocabulary:
    if not (isinstance(names, list) and all_are(names, str)):
        raise ValueError("its features' names are not text")
    return Vocabulary(names)


def numbering(first: int = 0) -> defaultdict[Any, int]:
    """Return a dict that gives each new key the next number."""
    return defaultdict(count(first).__next__)


def learn_vocabulary(
    contexts: Iterable[Any], place: Place = row_number
) -> tuple[Vocabulary, sparse.csr_array]:
    """Return all the contexts' names, and a row for each context."""
    return learn_from(partial(read_entries, contexts, place))


def learn_from(read: Callable[[Numbers], Entries]) -> tuple[Vocabulary, sparse.csr_array]:
    """Number the names that `read` meets, and sort them so that the order of a set is no matter."""
    seen = numbering()
    starts, columns, values = read(partial(map, seen.__getitem__))
    names = sorted(seen)
    ranks = np.full(len(names) + 1, -1, np.int32)  # The last lets a column of -1 stay so.
    ranks[np.fromiter(map(seen.__getitem__, names), np.intp)] = np.arange(len(names))
    return Vocabulary(names), sparse_rows(starts, ranks[columns], values, len(names))


def sparse_rows(starts: Array, columns: Array, values: Array, width: int) -> sparse.csr_array:
    """Return a canonical matrix, without the zeros and the entries whose column is -1."""
    kept = (columns >= 0) & (values != 0)
    if not kept.all():
        starts, columns, values = np.append(0, np.cumsum(kept))[starts], columns[kept], values[kept]
    if len(values) < 2**31:
        starts = starts.astype(np.int32)
    matrix = sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))
    matrix.sum_duplicates()
    return matrix


def read_entries(contexts: Iterable[Any], place: Place, numbers: Numbers) -> Entries:
    def number(names: Iterable[str]) -> Array:
        return np.fromiter(numbers(names), np.int32)

    parts = [(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))]
    remaining, first = iter(contexts), 0
    while batch := list(islice(remaining, _BATCH)):
        entries = _plain_entries(batch, number)
        if entries is None:
            tidied = [_tidied(context, place, row) for row, context in enumerate(batch, first)]
            entries = _plain_entries(tidied, number)
        assert entries is not None
        parts.append(entries)
        first += len(batch)
    sizes, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return np.cumsum(sizes), columns, values


def _plain_entries(
    batch: list[Any], number: Callable[[Iterable[str]], Array]
) -> tuple[Array, Array, Array] | None:
    """Read contexts that hold only strings and sound numbers; None for any others."""
    kinds = set(map(type, batch))
    dicts = {kind for kind in kinds if issubclass(kind, dict)}
    if not kinds - dicts <= {tuple, *_SEVERAL}:
        return None
    names = list(chain.from_iterable(batch))
    if not all_are(names, str):
        return None
    sizes, amounts = np.fromiter(map(len, batch), np.int64, len(batch)), np.ones(len(names))
    if not dicts:
        return sizes, number(names), amounts
    values = list(chain.from_iterable(map(dict.values if dicts == kinds else _values, batch)))
    kinds = set(map(type, values))
    numeric = {kind for kind in kinds if issubclass(kind, _NUMBERS)}
    if not all(issubclass(kind, str) for kind in kinds - numeric):
        return None
    if not numeric:
        return sizes, number(map("=".join, zip(names, values, strict=True))), amounts
    if numeric == kinds:
        amounts, columns = np.array(values, np.float64), number(names)
    else:
        is_number = list(map(numeric.__contains__, map(type, values)))
        mask, columns = np.array(is_number), np.empty(len(names), np.int32)
        amounts[mask] = list(compress(values, is_number))
        columns[mask] = number(compress(names, is_number))
        categories = compress(zip(names, values, strict=True), (~mask).tolist())
        columns[~mask] = number(map("=".join, categories))
    return (sizes, columns, amounts) if np.abs(amounts).max() < LARGEST_VALUE else None


def all_are(items: Iterable[Any], wanted: type) -> bool:
    return all(issubclass(kind, wanted) for kind in set(map(type, items)))


def _values(context: Collection[Any]) -> Iterable[Any]:
    return context.values() if isinstance(context, dict) else repeat(1.0, len(context))


def _tidied(context: Any, place: Place, row: int) -> dict[str, float]:
    """Return any context as numbers by name, or say what is wrong with it."""
    tidy: dict[str, float] = defaultdict(float)
    try:
        for name, value in _items(context):
            tidy[name] += value
    except ValueError as error:
        raise ValueError(f"In {place(row)}, {error}") from None
    return tidy


def _items(context: Any) -> Iterator[tuple[str, float]]:
    if isinstance(context, Mapping) or hasattr(context, "items"):
        for key, value in context.items():
            if isinstance(value, _NUMBERS):
                yield str(key), _sound(key, value)
            else:
                for level in value if isinstance(value, _SEVERAL) else (value,):
                    yield f"{key}={_name(level)}", 1.0
    elif isinstance(context, Iterable) and not isinstance(context, str | bytes):
        for predicate in context:
            if isinstance(predicate, Real) and not isinstance(predicate, Integral):
                raise ValueError(
                    f"the number {predicate} stands where a name should. Give values in a dict "
                    "{name: value}, or use LogisticRegression for a matrix of numbers."
                )
            yield _name(predicate), 1.0
    else:
        remedy = " For raw text, use TextClassifier." if isinstance(context, str) else ""
        raise ValueError(
            f"the features must be a dict or a list of names, not {context!r:.60}.{remedy}"
        )


def _name(item: Any) -> str:
    if not isinstance(item, Hashable):
        raise ValueError(f"{item!r:.60} is neither a number nor a name. Flatten it into entries.")
    return str(item)


def _sound(name: Any, value: Any) -> float:
    if not abs(number := float(value)) < LARGEST_VALUE:
        fault = "NaN" if number != number else f"infinity or too large ({number:g})"
        raise ValueError(f"feature {name!r} is {fault}. Give it a finite value, or leave it out.")
    return number


def read_rows(rows: Any, name: str = "contexts") -> Sequence[Any]:
    """Return the user's examples as a sequence; a data frame's rows become dicts."""
    if isinstance(rows, list | tuple):
        return rows
    if hasattr(rows, "columns"):
        import narwhals

        return narwhals.from_native(rows, eager_only=True).rows(named=True)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise ValueError(
            f"{name} must be a list with an item for each example, not {rows!r:.60}. "
            "Put a single example in a list."
        )
    return rows.tolist() if isinstance(rows, np.ndarray) and rows.ndim == 1 else list(rows)


def as_context(found: Any) -> Any:
    """Take what a user's function returned. It is copied, as the function may fill it again."""
    if isinstance(found, dict | list | set):
        return found.copy()
    return () if found is None else (found,) if isinstance(found, str) else found
