"""How a model's input columns become its coefficients: levels, missing values and names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.design.device import to_host
from maxlogit.design.table import Codes, Table
from maxlogit.errors import UnseenLevelWarning, listing, warn
from maxlogit.models.frames import Frame, as_frame, recode
from maxlogit.models.matrices import matrix_design, missing_value_error

_MOST_DAYS = 3e6  # Past the year 9999.


@dataclass(frozen=True)
class Column:
    """One input column. Its coefficients are: the number or each level, then the missing flag."""

    name: str
    levels: list[Any] | None = None
    """The levels that have a coefficient; None for a number."""
    base: Any = None
    """The level that has none, if one was dropped."""
    strict: bool = False
    """Whether an unseen level is an error. Otherwise it contributes zero."""
    fill: float | None = None
    """What stands in for a missing number, if the model allows missing values."""
    flagged: bool = False
    """Whether missing values have a coefficient, which they do if training met any."""
    holds: str = "number"
    """Or "boolean" or "time": what a number was made from, which exported SQL must know."""

    @property
    def width(self) -> int:
        return (1 if self.levels is None else len(self.levels)) + self.flagged

    def coefficient_names(self) -> list[str]:
        names = [self.name] if self.levels is None else [f"{self.name}[{v}]" for v in self.levels]
        flag = f"{self.name}[missing]"
        return (
            [*names, f"{self.name}[(missing)]" if flag in names else flag]
            if self.flagged
            else names
        )

    @cached_property
    def level_codes(self) -> dict[Any, int]:
        codes = {level: code for code, level in enumerate(self.levels or [])}
        return codes if self.base is None else {**codes, self.base: -1}


@dataclass(frozen=True)
class Encoding:
    n_inputs: int
    columns: list[Column] | None = None
    """None for a plain matrix, whose columns are its coefficients."""
    named: bool = False
    """Whether the names came from a data frame, so that new frames are matched by name."""
    allows_missing: bool = False
    first_index: int | None = None
    """The first column's index in LIBSVM files, if training scanned some."""

    def input_names(self) -> list[str]:
        if self.columns is None:
            return [f"x{j}" for j in range(self.n_inputs)]
        return [column.name for column in self.columns]

    def coefficient_names(self) -> list[str]:
        if self.columns is None:
            return self.input_names()
        return [name for column in self.columns for name in column.coefficient_names()]

    @cached_property
    def widths(self) -> Array:
        """How many coefficients each input column has."""
        if self.columns is None:
            return np.ones(self.n_inputs, np.intp)
        return np.array([column.width for column in self.columns])

    @cached_property
    def is_plain(self) -> bool:
        """Whether the inputs are used just as they come."""
        columns = self.columns or []
        return not self.allows_missing and all(column.levels is None for column in columns)

    def transform(self, X: Any, owner: str = "the model") -> Design:
        """Encode new data as the training data was."""
        return side_by_side(self.parts(X, owner))

    def parts(self, X: Any, owner: str) -> list[Design]:
        """Return a design for each factor, and for each run of numbers."""
        frame = as_frame(X)
        if frame is None and self.is_plain:
            if getattr(getattr(X, "dtype", None), "kind", "") in ("m", "M"):
                raise ValueError("X is an array of times. Pass them as columns of a data frame.")
            design = matrix_design(X)
            self._check_width(design.shape[1], owner)
            return [design]
        by_name, frame = self.named and frame is not None, frame or frame_of_matrix(X)
        if by_name:
            names, present = self.input_names(), set(frame.names)
            if absent := [name for name in names if name not in present]:
                raise ValueError(
                    f"The data lacks columns that the model needs: "
                    f"{listing(map(repr, absent), len(absent))}. Columns are matched by name."
                )
        else:
            names = frame.names
            self._check_width(len(names), owner)
        if self.columns is None:
            return [Dense(frame.numbers(names))]
        for column, name in zip(self.columns, names, strict=True):
            if column.holds == "time" and self.named:
                _require_times(frame, name)
        return assemble(
            list(zip(self.columns, names, strict=True)),
            frame,
            lambda column, name: self._codes(column, *frame.codes(name)),
        )

    def _check_width(self, width: int, owner: str) -> None:
        if width != self.n_inputs:
            raise ValueError(
                f"X has {width} features, but {owner} is expecting {self.n_inputs} features "
                "as input."
            )

    def _codes(self, column: Column, codes: Array, levels: list[Any]) -> Array:
        unseen = -2
        found = [column.level_codes.get(plain_level(level), unseen) for level in levels]
        known = np.array(found, np.intp)
        if not self.allows_missing:
            refuse_missing(column.name, codes < 0)
        elif column.strict and not column.flagged and (codes < 0).any():
            _report_unseen(column, [None], np.flatnonzero(codes < 0))
        if unseen in found:
            rows = np.flatnonzero(np.append(known == unseen, False)[codes])
            if len(rows):
                _report_unseen(column, [levels[code] for code in np.unique(codes[rows])], rows)
        return recode(codes, np.maximum(known, -1), column.width - 1 if column.flagged else -1)

    def to_state(self) -> dict[str, Any]:
        state = _fields_of(self)
        return (
            state if self.columns is None else state | {"columns": [*map(_fields_of, self.columns)]}
        )

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoding":
        columns = state["columns"] and [Column(**column) for column in state["columns"]]
        if columns is not None:
            sound = len({column.name for column in columns}) == len(columns) == state["n_inputs"]
            for column in columns:
                sound &= column.levels is None or len(set(column.levels)) == len(column.levels)
                sound &= column.fill is None or math.isfinite(column.fill)
            if not sound:
                raise ValueError("its columns or levels are repeated, miscounted or not finite")
        return cls(**{**state, "columns": columns})


def assemble(
    sources: Sequence[tuple[Column, str]], frame: Frame, codes_of: Callable[[Column, str], Array]
) -> list[Design]:
    parts: list[Design] = []
    for numeric, group in groupby(sources, lambda source: source[0].levels is None):
        if numeric:
            columns, names = zip(*group, strict=True)
            parts.append(Dense(_imputed(columns, frame.numbers(names))))
        else:
            parts += [Codes(codes_of(column, name), column.width) for column, name in group]
    return parts


def side_by_side(parts: list[Design]) -> Design:
    return parts[0] if len(parts) == 1 and not isinstance(parts[0], Codes) else Table(parts)


def _imputed(columns: Sequence[Column], values: Array) -> Array:
    if columns[0].fill is None:
        return values
    missing = np.isnan(values)
    if not (missing.any() or any(column.flagged for column in columns)):
        return values
    rows = []
    for j, column in enumerate(columns):
        rows.append(np.where(missing[:, j], np.float64(column.fill), values[:, j]))
        rows += [missing[:, j]] * column.flagged
    return np.array(rows).T


def frame_of_matrix(X: Any) -> Frame:
    import pandas as pd

    if hasattr(X, "tocsr"):
        raise ValueError(
            "A sparse matrix cannot be used with missing='indicator' or categorical columns. "
            "Pass a dense array or a data frame."
        )
    X = to_host(X)
    mixed = np.ndim(X) == 2 and np.asarray(X).dtype.kind in "OUS"
    values = np.asarray(X, object) if mixed else matrix_design(X).to_dense()
    frame = as_frame(pd.DataFrame(values, copy=False).add_prefix("x"))
    assert frame is not None
    return frame


def _fields_of(record: Column | Encoding) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def plain_level(level: Any) -> Any:
    """Return a level as a value that a model file can hold."""
    return level if isinstance(level, str | int | float) else str(level)


def _require_times(frame: Frame, name: str) -> None:
    """Numbers count as days, so refuse those that are plainly seconds or digits of a date."""
    if frame.holds(name) != "time" and (np.abs(frame.numbers([name])) > _MOST_DAYS).any():
        raise ValueError(
            f"Column {name!r} held dates or durations in training, but now holds numbers that are "
            "not days. Convert it, as `pandas.to_datetime` does."
        )


def refuse_missing(name: str, missing: Array) -> None:
    if missing.any():
        raise missing_value_error(f"in column {name!r}, row {missing.argmax()}")


def _report_unseen(column: Column, levels: list[Any], rows: Array) -> None:
    found = (
        f"Column {column.name!r} has levels unseen in training, first in row {rows[0]}: "
        f"{listing(map(repr, levels), len(levels))}."
    )
    if column.strict:
        raise ValueError(
            f"{found} An unpenalised model has no weight for them. "
            "Drop or recode those rows, or fit with a finite C."
        )
    warn(f"{found} They contribute zero.", UnseenLevelWarning)
