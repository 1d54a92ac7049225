"""Reading raw cells as a column's type, the same way for training and prediction."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.tables import scales
from maxlogit.files.tables.dates import SECONDS_PER_DAY, parse_date
from maxlogit.files.tables.names import label_key, quoted, tidy
from maxlogit.files.tables.numbers import MISSING, Ambiguous, is_gap, parse_number
from maxlogit.files.tables.schema import Column

Cells: TypeAlias = pa.Array | pa.ChunkedArray
Problems: TypeAlias = dict[int, str]  # index of a cell: why it cannot be read

_FLOAT = pa.float64()
_TRUTH = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EXPECTED = {
    "number": "is not a number",
    "integer": "is not a whole number",
    "date": "is not a date",
    "boolean": "is neither true nor false",
}


def is_numeric(type: pa.DataType) -> bool:
    return pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type)


def as_written(cells: Cells) -> Cells:
    """Return whole floats as integers, since Arrow would write 13800138000 as 1.3800138e+10."""
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    return cells


def as_text(cells: Cells) -> Cells:
    """Return the cells as trimmed strings, with null for missing ones."""
    text = pc.utf8_trim_whitespace(as_written(cells).cast(pa.string()))
    missing = pc.is_in(text, pa.array(sorted(MISSING)))
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text


def encoded(cells: Cells) -> pa.DictionaryArray:
    """Return the cells as codes into their distinct values, which are strings."""
    if not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(as_written(cells).cast(pa.string()))
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    return cells.cast(pa.dictionary(pa.int32(), pa.string(), cells.type.ordered))


def is_finite(values: Cells) -> bool:
    return math.isfinite(pc.sum(values).as_py() or 0)


def days_since_1970(stamps: Cells) -> Cells:
    ticks = stamps.cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(ticks, float(SECONDS_PER_DAY * _TICKS_PER_SECOND[stamps.type.unit]))


def _usual_numbers(text: Cells, decimal: str, unit: str) -> Cells:
    """Read cells such as $1,234.50 or 5% as `parse_number` would, but at once. Others are null."""
    group, signs = "," if decimal == "." else ".", "$€£¥￥"
    digits = rf"-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{decimal}]\d+)?"
    ending = rf"\Q{unit}\E" if unit else "%|元"
    is_usual = pc.match_substring_regex(text, f"^[{signs}]?{digits}( ?({ending}))?$")
    bare = pc.utf8_rtrim(pc.utf8_ltrim(pc.if_else(is_usual, text, None), signs), f" %元{unit}")
    bare = pc.replace_substring(bare, group, "")
    values = (bare if decimal == "." else pc.replace_substring(bare, ",", ".")).cast(pa.float64())
    return values if unit else pc.if_else(pc.ends_with(text, "%"), pc.divide(values, 100.0), values)


class ColumnReader:
    """Reads cells as `column` describes. Labels new to it are merged across calls too."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self.decimal, self.date_order = column.decimal, column.date_order  # a file may differ
        if column.kind != "category":
            return
        self._key = tidy if column.exact else label_key
        self._levels = list(column.levels)
        self._code_of_key = {self._key(level): code for code, level in enumerate(self._levels)}
        # A model fitted in Python may know "?" or "NA" as a level.
        self._missing = MISSING - {level.strip() for level in self._levels}
        self._code_of_cell: dict[str, int] = {}
        self._dictionary = pa.array(self._levels, pa.string())

    def read(self, cells: Cells) -> tuple[Cells, Problems]:
        """Return the values, with null for a cell that is missing or cannot be read."""
        values, problems = self._values(cells)
        if (doubtful := scales.doubtful(self.column, cells, values)) is not None:
            problems |= self._reasons(cells, pa.array(doubtful), scales.explain(self.column))
            values = pc.if_else(doubtful, None, values)
        return values, problems

    def _values(self, cells: Cells) -> tuple[Cells, Problems]:
        kind = self.column.kind
        if kind == "category":
            problems: Problems = {}
            if self.column.numbered:
                whole = Column(self.column.name, "integer", decimal=self.decimal)
                cells, problems = ColumnReader(whole).read(cells)
            return self._labels(encoded(cells)), problems
        if kind == "text":
            return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null(""), {}
        if kind == "boolean" and cells.type == pa.bool_():
            return cells, {}
        if kind == "integer" and pa.types.is_signed_integer(cells.type):
            return cells.cast(pa.int64()), {}
        if kind == "number" and cells.type == _FLOAT and is_finite(cells):
            return cells, {}

        if kind == "boolean":
            values, problems = self._each_distinct(cells, lambda cell: _TRUTH.get(label_key(cell)))
            return values.cast(pa.bool_()), problems
        values, problems = self._dates(cells) if kind == "date" else self._numbers(cells)
        if not is_finite(values):
            problems |= self._reasons(cells, pc.is_inf(values), "is not a finite number")
            values = pc.if_else(pc.is_finite(values), values, None)
        if kind == "integer":
            unfit = pc.or_(
                pc.not_equal(pc.floor(values), values), pc.greater(pc.abs(values), 2.0**53)
            )
            problems |= self._reasons(cells, unfit, _EXPECTED[kind])
            values = pc.if_else(unfit, None, values).cast(pa.int64())
        return values, problems

    def _numbers(self, cells: Cells) -> tuple[Cells, Problems]:
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            return cells.cast(pa.float64(), safe=False), {}
        if cells.type == pa.bool_():
            return cells.cast(pa.float64()), {}
        decimal = "." if is_numeric(cells.type) else self.decimal
        text = as_text(cells)
        if decimal == "." or not pc.any(pc.match_substring(text, ".")).as_py():
            with suppress(pa.ArrowInvalid):
                plain = pc.replace_substring(text, ",", ".") if decimal == "," else text
                return plain.cast(pa.float64()), {}
        parse = partial(parse_number, decimal=decimal, unit=self.column.unit)
        if decimal is None:
            return self._each_distinct(text, parse)
        usual = _usual_numbers(text, decimal, self.column.unit)
        others, problems = self._each_distinct(pc.if_else(usual.is_null(), text, None), parse)
        return pc.coalesce(usual, others), problems

    def _dates(self, cells: Cells) -> tuple[Cells, Problems]:
        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("ms"))
        if pa.types.is_timestamp(cells.type):
            return days_since_1970(cells), {}
        text = as_text(cells)
        for zone in (None, "UTC"):  # ISO 8601, without and with an offset
            with suppress(pa.ArrowInvalid):
                return self._dates(text.cast(pa.timestamp("us", zone)))
        parse = partial(parse_date, order=self.date_order)
        # Days recur, and so do times of day, though their pairs seldom do.
        parts = pc.extract_regex(text, r"^(?P<day>[^:]*\d) (?P<time>\d\d?:.*)$")
        if parts.null_count == text.null_count:
            days, bad_days = self._each_distinct(pc.struct_field(parts, "day"), parse)
            times, bad_times = self._times(pc.struct_field(parts, "time"), parse)
            if not bad_days and not bad_times:
                return pc.add(days, times), {}
        return self._each_distinct(text, parse)

    def _times(self, text: Cells, parse: Callable[[str], float | None]) -> tuple[Cells, Problems]:
        with suppress(pa.ArrowInvalid):
            seconds = pc.strptime(text, "%H:%M:%S", "s").cast(pa.time32("s")).cast(pa.int32())
            return pc.divide(seconds, float(SECONDS_PER_DAY)), {}
        return self._each_distinct(text, parse)

    def _each_distinct(
        self, cells: Cells, parse: Callable[[str], float | None]
    ) -> tuple[pa.Array, Problems]:
        """Parse each distinct spelling once, in Python."""
        coded = encoded(cells)
        values, reasons = [], {}
        for code, cell in enumerate(coded.dictionary.to_pylist()):
            reason = _EXPECTED[self.column.kind]
            try:
                value = parse(cell)
            except Ambiguous as doubt:
                value, reason = None, str(doubt)
            if value is None and not is_gap(cell):
                reasons[code] = self._reason(cell, reason)
            values.append(value)
        problems = {}
        if reasons:
            codes = coded.indices.fill_null(-1).to_numpy()
            unread = np.flatnonzero(np.isin(codes, list(reasons)))
            problems = {index: reasons[codes[index]] for index in unread.tolist()}
        return pa.array(values, pa.float64()).take(coded.indices), problems

    def _reasons(self, cells: Cells, unfit: Cells, reason: str) -> Problems:
        indices = pc.indices_nonzero(unfit)
        texts = cells.take(indices).cast(pa.string()).to_pylist()
        return {i: self._reason(t, reason) for i, t in zip(indices.to_pylist(), texts, strict=True)}

    def _reason(self, cell: str, reason: str) -> str:
        return f"{quoted(cell)} in column {quoted(self.column.name)} {reason}"

    def _labels(self, cells: pa.DictionaryArray) -> pa.DictionaryArray:
        codes = np.array([self._code(cell) for cell in cells.dictionary.to_pylist()], np.int32)
        if len(self._dictionary) < len(self._levels):
            new = pa.array(self._levels[len(self._dictionary) :], pa.string())
            self._dictionary = pa.concat_arrays([self._dictionary, new])
        indices = pa.array(codes, mask=codes < 0).take(cells.indices)
        return pa.DictionaryArray.from_arrays(indices, self._dictionary, safe=False)

    def _code(self, cell: str) -> int:
        if cell not in self._code_of_cell:
            code = -1
            if cell.strip() not in self._missing:
                code = self._code_of_key.setdefault(self._key(cell), len(self._levels))
                if code == len(self._levels):
                    self._levels.append(tidy(cell))
            self._code_of_cell[cell] = code
        return self._code_of_cell[cell]
