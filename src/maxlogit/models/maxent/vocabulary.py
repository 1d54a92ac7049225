"""The names of predicates, and the columns that they stand for.

A category is found by its key and then its level, since Python remembers a string's hash and
spelling out "key=level" for every entry would take three times as long.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import compress, count, repeat
from operator import getitem, itemgetter
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.maxent.inputs import all_are

Entries = tuple[Array, Array, Array]
"""Each row's first entry, and each entry's column and value. Column -1 is an unknown name."""

_FEW_WEIGHTS = 20_000


class Columns(Protocol):
    """Gives names their columns, while a vocabulary is learnt or afterwards."""

    def find(self, names: Iterable[str]) -> Iterator[int]: ...

    def find_levels(self, keys: Iterable[str], levels: Iterable[str]) -> Iterator[int]:
        """Find each "key=level"."""


class Vocabulary:
    """Names, sorted and numbered."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._levels = _LevelsByKey(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.names,)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    def find(self, names: Iterable[str]) -> Iterator[int]:
        return map(self.numbers.get, names, repeat(-1))

    def find_levels(self, keys: Iterable[str], levels: Iterable[str]) -> Iterator[int]:
        return map(dict.get, map(self._levels.__getitem__, keys), levels, repeat(-1))

    def has_levels(self, key: str) -> bool:
        return bool(self._levels[key])

    def search(self, name: str) -> int:
        """Return one name's number, or -1, without the cost of indexing them all."""
        place = bisect_left(self.names, name)
        return place if self.names[place : place + 1] == [name] else -1

    def select(
        self, matrix: sparse.csr_array, kept: Array
    ) -> tuple["Vocabulary", sparse.csr_array]:
        """Keep the names, and the columns of `matrix`, that are marked."""
        if kept.all():
            return self, matrix
        return Vocabulary(list(compress(self.names, kept.tolist()))), matrix[:, kept]


def levels_of(key: str, names: list[str]) -> tuple[Iterator[str], int]:
    """Return the levels of the run of sorted names "key=level", and where that run starts."""
    first, stop = bisect_left(names, f"{key}="), bisect_left(names, f"{key}>")
    return map(itemgetter(slice(len(key) + 1, None)), names[first:stop]), first


class _LevelsByKey(dict[str, dict[str, int]]):
    def __init__(self, names: list[str]) -> None:
        self._names = names

    def __missing__(self, key: str) -> dict[str, int]:
        levels, first = levels_of(key, self._names)
        if numbers := dict(zip(levels, count(first))):
            self[key] = numbers
        return numbers


class Learner:
    """Numbers the names as it meets them."""

    def __init__(self) -> None:
        numbered: Any = partial(defaultdict, count().__next__)
        self._names: dict[str, int] = numbered()
        self._levels: dict[str, dict[str, int]] = defaultdict(numbered)

    def find(self, names: Iterable[str]) -> Iterator[int]:
        return map(self._names.__getitem__, names)

    def find_levels(self, keys: Iterable[str], levels: Iterable[str]) -> Iterator[int]:
        return map(getitem, map(self._levels.__getitem__, keys), levels)

    def finish(self, entries: Entries) -> tuple[Vocabulary, sparse.csr_array]:
        """Return the names, sorted so that the order of a set is no matter, and their matrix."""
        names, numbers = list(self._names), list(self._names.values())
        for key, levels in self._levels.items():
            names += map(f"{key}=".__add__, levels)
            numbers += levels.values()
        vocabulary = Vocabulary(sorted(dict.fromkeys(names)))
        ranks = np.full(len(names) + 1, -1, np.int32)  # The last lets a column of -1 stay so.
        ranks[numbers] = np.fromiter(vocabulary.find(names), np.int32, len(names))
        starts, columns, values = entries
        return vocabulary, sparse_rows(starts, ranks.take(columns), values, len(vocabulary))


def saved_vocabulary(names: Any) -> Vocabulary:
    if not (isinstance(names, list) and all_are(names, str)):
        raise ValueError("its features' names are not text")
    return Vocabulary(names)


def numbering(first: int = 0) -> defaultdict[Any, int]:
    """Return a dict that gives each new key the next number."""
    return defaultdict(count(first).__next__)


def sparse_rows(starts: Array, columns: Array, values: Array, width: int) -> sparse.csr_array:
    """Return a canonical matrix, without the zeros and the entries whose column is -1."""
    kept = (columns >= 0) & (values != 0)
    if not kept.all():
        dropped = np.flatnonzero(~kept)
        starts, columns, values = starts - dropped.searchsorted(starts), columns[kept], values[kept]
    if len(values) < 2**31:
        starts = starts.astype(np.int32)
    matrix = sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))
    matrix.sum_duplicates()
    return matrix


def weighted_sums(entries: Entries, grid: Array) -> Array:
    """Return each row's scores, given a row of weights for each column."""
    starts, columns, values = entries
    values = values * (columns >= 0)
    # Serving one example at a time is common, and making a sparse matrix would take longest.
    if len(starts) == 2:
        return values[None] @ grid.take(columns, axis=0)
    if len(columns) * grid.shape[1] < _FEW_WEIGHTS and (starts[:-1] < starts[1:]).all():
        return np.add.reduceat(grid.take(columns, axis=0) * values[:, None], starts[:-1])
    parts = (values, np.maximum(columns, 0), starts)
    return sparse.csr_array(parts, shape=(len(starts) - 1, len(grid))) @ grid


def table_entries(columns: Array, values: Array | None = None) -> Entries:
    """Read tables that have a row for each example. Without `values`, all are one."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return starts, columns.ravel(), np.ones(columns.size) if values is None else values.ravel()


def side_by_side(left: Entries, right: Entries) -> Entries:
    """Add each row of `right` to the end of that row of `left`."""
    places = left[0][1:].repeat(np.diff(right[0]))
    columns, values = (np.insert(left[i], places, right[i]) for i in (1, 2))
    return left[0] + right[0], columns, values
