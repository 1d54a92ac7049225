"""Which rows each fold of a cross-validation holds out. Only groups need scikit-learn."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.targets import as_array

Split = tuple[Array, Array]
"""The training rows and the held-out rows."""

# Balancing classes over groups is slow, and among more groups than this chance does it too.
_MOST_BALANCED_GROUPS = 2000


@dataclass(frozen=True)
class HoldOut:
    """A splitter that holds out one random share of the rows, or of their groups."""

    share: float

    def split(self, X: Any, y: Any, groups: Any = None) -> list[Split]:
        rows = np.arange(len(y))
        numbers = rows if groups is None else read_groups(groups, len(rows), rows)
        if (count := int(numbers.max()) + 1) < 2:
            raise ValueError("All rows are in one group, so none can be held out. Set C yourself.")
        held = np.zeros(count, bool)
        held[np.random.RandomState(0).permutation(count)[: math.ceil(self.share * count)]] = True
        return [(rows[~held[numbers]], rows[held[numbers]])]


def fold_numbers(labels: Array, groups: Array | None, count: int, seed: int) -> Array:
    """Return the fold that holds out each row, given the rows' class numbers."""
    if count < 2:
        raise ValueError(f"cv is {count}, but cross-validation needs at least 2 folds.")
    if (most := np.bincount(labels).max()) < count:
        raise ValueError(
            f"{count} folds need a class with at least {count} rows, and the largest has {most}. "
            "Use a smaller cv, or set C and the threshold yourself."
        )
    if groups is None:
        return _stratified(labels, count, seed)
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

    kind = GroupKFold if groups.max() >= _MOST_BALANCED_GROUPS else StratifiedGroupKFold
    splitter, numbers = kind(count, shuffle=True, random_state=seed), np.empty(len(labels), int)
    for fold, (_, test) in enumerate(splitter.split(labels, labels, groups)):
        numbers[test] = fold
    return numbers


def _stratified(labels: Array, count: int, seed: int) -> Array:
    """Deal the rows out class by class, into the folds of a shuffled `StratifiedKFold`."""
    by_class = np.argsort(labels.astype(np.min_scalar_type(labels.max())), kind="stable")
    classes = filter(len, np.split(by_class, np.cumsum(np.bincount(labels))))
    numbers = np.empty(len(labels), np.min_scalar_type(count))
    rng, dealt = np.random.RandomState(seed), 0
    for rows in sorted(classes, key=lambda rows: rows[0]):
        sizes = np.bincount(np.arange(dealt, dealt + len(rows)) % count, minlength=count)
        numbers[rows] = rng.permutation(np.arange(count).repeat(sizes))
        dealt += len(rows)
    return numbers


def read_groups(values: Any, n_rows: int, rows: Array) -> Array:
    """Return the group number of each of `rows`."""
    from pandas import factorize

    groups = as_array(values).ravel()
    if len(groups) != n_rows:
        raise ValueError(f"groups has shape {groups.shape}, but needs one value per row.")
    numbers, _ = factorize(groups[rows])
    if (numbers < 0).any():
        raise ValueError(f"groups is missing in row {rows[numbers.argmin()]}. Fill it in.")
    return numbers


def given_splits(cv: Any, X: Any, y: Any, groups: Any, kept: Array | None) -> list[Split]:
    """Read a splitter or a list of splits. Rows are numbered among those `kept`, if not all are."""

    def as_rows(index: Any) -> Array:
        index = np.asarray(index)
        rows = np.flatnonzero(index) if index.dtype == bool else index.astype(np.intp, copy=False)
        return rows if kept is None else np.searchsorted(kept, rows[np.isin(rows, kept)])

    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv is {cv!r}, but must be a count, a splitter or a list of splits.")
    given = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    if not (splits := [(as_rows(train), as_rows(test)) for train, test in given]):
        raise ValueError("cv gave no folds. A generator can be used only once: pass a list.")
    return splits
