"""Contexts that come as a table. A data frame is read a column at a time."""

from contextlib import suppress
from itertools import chain, repeat
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.matrices import LARGEST_VALUE
from maxlogit.models.maxent.contexts import Place, as_name, read_entries
from maxlogit.models.maxent.inputs import all_are, read_rows
from maxlogit.models.maxent.vocabulary import (
    Columns,
    Entries,
    Learner,
    Vocabulary,
    side_by_side,
    sparse_rows,
    table_entries,
)

_A_MATRIX = (
    "contexts is a matrix of numbers, but MaxEnt takes dicts or lists of predicates. Use "
    "LogisticRegression, which fits the same model to a matrix, or write codes as strings."
)


def read_contexts(contexts: Any, predicates: bool) -> Any:
    """Return a sequence of contexts, or a data frame of predicates as a narwhals frame."""
    if predicates and hasattr(contexts, "columns"):
        import narwhals

        return narwhals.from_native(contexts, eager_only=True)
    if predicates and getattr(getattr(contexts, "dtype", None), "kind", "O") in "biuf":
        raise ValueError(_A_MATRIX)
    return read_rows(contexts)


def refuse_bare_table(contexts: Any) -> None:
    """Refuse to train on a table without column names, whose rows would be taken for bags."""
    if isinstance(contexts, np.ndarray) and contexts.ndim == 2 and contexts.dtype.kind in "OUT":
        seen: set[str] = set()
        for column in contexts.T.tolist():
            if shared := seen & (own := set(map(str, column))):
                raise ValueError(
                    f"contexts is an array with {min(shared)!r} in more than one column. Give a "
                    "data frame to keep the columns apart, or lists if their order is no matter."
                )
            seen |= own
    elif (
        isinstance(contexts, list | tuple)
        and all(map(_is_whole_numbers, contexts))
        and len(set(map(len, contexts))) == 1
    ):
        raise ValueError(_A_MATRIX)


def _is_whole_numbers(row: Any) -> bool:
    return isinstance(row, list | tuple) and len(row) > 0 and all_are(row, Integral)


def learn_vocabulary(contexts: Any, place: Place) -> tuple[Vocabulary, sparse.csr_array]:
    """Return all the contexts' names, and a row for each context."""
    learner = Learner()
    return learner.finish(entries_of(contexts, place, learner))


def encode(contexts: Any, place: Place, vocabulary: Vocabulary) -> sparse.csr_array:
    """Return a row for each context. Unknown names are left out."""
    return sparse_rows(*entries_of(contexts, place, vocabulary), len(vocabulary))


def entries_of(contexts: Any, place: Place, columns: Columns) -> Entries:
    if not hasattr(contexts, "to_native"):
        return read_entries(contexts, place, columns)
    from maxlogit.models.frames import as_frame

    frame = as_frame(contexts.to_native())
    assert frame is not None
    numbers = np.full((len(frame.names), frame.n_rows), -1, np.int32)
    values, others = np.ones(numbers.shape), []
    for j, name in enumerate(frame.names):
        if (found := _plain_column(frame, name, columns)) is None:
            others.append(j)
        else:
            numbers[j], values[j] = found
    entries = table_entries(numbers.T, values.T)
    if not others:
        return entries
    rest = read_entries(contexts[:, others].iter_rows(named=True), place, columns)
    return side_by_side(entries, rest)


def _plain_column(frame: Any, name: str, columns: Columns) -> tuple[Array | int, Any] | None:
    """Return the columns and values of categories or sound numbers; None for anything else."""
    categorical = frame.declares_levels(name) or frame.is_categorical(name)
    if not categorical and frame.holds(name) == "time":
        return None
    # Training settles whether numbers are codes, since a file read later declares no categories.
    if isinstance(columns, Vocabulary):
        if not (as_value := columns.search(name) >= 0) and not columns.has_levels(name):
            return -1, 1.0
        if categorical and as_value:
            return None
        categorical = not as_value
    with suppress(ValueError, NotImplementedError):  # It holds lists, or several kinds of value.
        if categorical:
            codes, levels = frame.codes(name)
            spelt = levels if all_are(levels, str) else map(_code, levels)
            found = columns.find_levels(repeat(name), chain(spelt, ["None"]))
            return np.fromiter(found, np.int32, len(levels) + 1).take(codes), 1.0
        values = frame.numbers([name])[:, 0]
        if float(np.abs(values).max(initial=0.0)) < LARGEST_VALUE:
            return next(columns.find([name])), values
    return None


def _code(level: Any) -> str:
    """Spell 10.0 as 10, since one missing value turns a pandas column of codes into floats."""
    return as_name(int(level) if isinstance(level, float) and level.is_integer() else level)
