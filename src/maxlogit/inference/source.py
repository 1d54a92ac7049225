"""The columns that a formula reads, each converted once."""

import unicodedata
from collections.abc import Mapping, Sequence
from copy import copy
from difflib import get_close_matches
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.models.encoding import plain_level
from maxlogit.models.frames import as_frame, recode
from maxlogit.models.matrices import LARGEST_VALUE


class Labels(NamedTuple):
    codes: Array
    """Each row's place among the levels, or -1 where it is missing."""
    levels: list[Any]

    def seen(self) -> "Labels":
        """Leave out the levels that no row has."""
        present = np.zeros(len(self.levels) + 1, bool)
        # The first rows usually show every level.
        present[self.codes[:10_000]] = True
        if not present[:-1].all():
            present[self.codes] = True
        kept = present[:-1]
        if kept.all():
            return self
        levels = [level for level, keep in zip(self.levels, kept, strict=True) if keep]
        return Labels(recode(self.codes, np.cumsum(kept) - 1), levels)


class Source:
    """A data frame, or some of its rows."""

    def __init__(self, data: Any) -> None:
        if hasattr(data, "iloc") and data.ndim == 1:  # One row of a pandas frame.
            data = data.to_frame().T.infer_objects()
        if isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values()):
            data = [data]
        records = isinstance(data, list) and all(isinstance(row, Mapping) for row in data)
        if records or isinstance(data, Mapping):
            import pandas as pd

            data = pd.DataFrame(data)
        self._pandas_index = data.index if hasattr(data, "iloc") else None
        # A frame of our own, which the caller's later edits leave as it is.
        frame = as_frame(data if self._pandas_index is None else data.copy(deep=False))
        if frame is None:
            raise ValueError(
                f"The data is a {type(data).__name__}. Pass a data frame (pandas, Polars or "
                "Arrow), a dict of columns, or a list of dicts."
            )
        self.frame = frame
        self.names = dict.fromkeys(frame.names)
        self.n_rows = frame.n_rows
        self.positions: Array | None = None
        """Where these rows lie in the frame; None for all of them."""
        self._parent: tuple[Source, Array] | None = None
        self._matrices: dict[tuple[str, ...], Array] = {}
        self._numbers: dict[str, Array] = {}
        self._labels: dict[str, Labels] = {}
        self._categorical: dict[str, bool] = {}
        self._finite: set[str] = set()

    @classmethod
    def of_column(cls, values: Any) -> "Source":
        """Wrap an array, list or series of any library as the one column, "values"."""
        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return cls(series.alias("values").to_frame().to_native())
        return cls({"values": values})

    @classmethod
    def of_length(cls, n_rows: int) -> "Source":
        """Return rows with no columns, to check arrays against."""
        import pandas as pd

        source = cls(pd.DataFrame(index=range(n_rows)))
        source._pandas_index = None
        return source

    def rows(self, index: Array) -> "Source":
        some = copy(self)
        some.n_rows, some._parent = len(index), (self, index)
        some.positions = index if self.positions is None else self.positions[index]
        some._matrices, some._numbers, some._labels = {}, {}, {}
        some._finite = set(self._finite)
        return some

    def with_column(self, name: str, values: Array | Labels) -> "Source":
        changed = copy(self)
        changed._matrices = {key: kept for key, kept in self._matrices.items() if name not in key}
        changed._numbers, changed._labels = dict(self._numbers), dict(self._labels)
        changed._finite = self._finite - {name}
        if isinstance(values, Labels):
            changed._labels[name] = values
        else:
            changed._numbers[name] = values
        return changed

    @property
    def index(self) -> Any:
        """The rows' labels in a pandas frame, else their positions."""
        if self._pandas_index is None or self.positions is None:
            return self.positions if self._pandas_index is None else self._pandas_index
        return self._pandas_index[self.positions]

    def position(self, row: int) -> int:
        return int(row if self.positions is None else self.positions[row])

    def find(self, name: str) -> str:
        """Return a column's name, which Python may have normalised inside an expression."""
        if name in self.names:
            return name
        for known in self.names:
            if unicodedata.normalize("NFKC", known) == name:
                return known
        near = get_close_matches(name, self.names, 1)
        hint = f"Did you mean {near[0]!r}? " if near else ""
        raise ValueError(
            f"The data has no column {name!r}. {hint}Its columns are "
            f"{listing(map(repr, self.names), len(self.names))}. In a formula, put backticks "
            "around a name that holds spaces or signs."
        )

    def is_categorical(self, name: str) -> bool:
        if name not in self._categorical:
            self._categorical[name] = self.frame.is_categorical(self.find(name))
        return self._categorical[name]

    def require_numbers(self, name: str) -> None:
        """Refuse a column of text, unless it is empty and so has no type worth the name."""
        self.numbers([name])
        self._categorical[name] = False

    def numbers(self, names: Sequence[str]) -> Array:
        """Return numeric columns side by side: the frame's own memory, where it lies so."""
        key = tuple(names)
        if len(key) == 1 and key[0] in self._numbers:
            return self._numbers[key[0]][:, None]
        if key not in self._matrices:
            if self._parent is None:
                values = self.frame.numbers([self.find(name) for name in key])
            else:
                values = _take(self._parent[0].numbers(key), self._parent[1])
            self._matrices[key] = values
            with np.errstate(all="ignore"):
                sums = np.ones(len(values), values.dtype) @ values
            for name, column, total in zip(key, values.T, sums, strict=True):
                self._numbers.setdefault(name, column)
                if abs(float(total)) < LARGEST_VALUE:
                    self._finite.add(name)
        return self._matrices[key]

    def number(self, name: str) -> Array:
        return self.numbers([name])[:, 0]

    def is_finite(self, name: str) -> bool:
        """Whether a numeric column, once read, is known to hold neither NaN nor infinity."""
        return name in self._finite

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            if self._parent is None:
                codes, levels = self.frame.codes(self.find(name))
                if not set(map(type, levels)) <= {str, int, float, bool}:
                    levels = [*map(plain_level, levels)]
            else:
                codes, levels = self._parent[0].labels(name)
                codes = codes[self._parent[1]]
            self._labels[name] = Labels(codes, levels)
        return self._labels[name]

    def groups(self, name: str) -> Array:
        """Return a number for each row's label, in no special order, or -1 where it is missing."""
        if not self.is_categorical(name):
            values = self.number(name)
            # Numbered groups that stand in order, as most do, need no table of their labels.
            if len(values) and np.abs(values[[0, -1]]).max() < 2**53:
                steps = np.diff(values, prepend=values[0])
                if steps.min() >= 0:
                    return np.cumsum(steps > 0)
        return self.frame.codes(self.find(name))[0]

    def missing(self, name: str) -> Array | None:
        """Mark the rows that lack a value; None if there are none."""
        if name in self._labels or self.is_categorical(name):
            lacking = self.labels(name).codes < 0
        else:
            values = self.number(name)
            if self.is_finite(name):
                return None
            lacking = np.isnan(values)
        return lacking if lacking.any() else None


def _take(values: Array, rows: Array) -> Array:
    return values.take(rows, axis=0) if values.flags.c_contiguous else values.T.take(rows, axis=1).T
