"""What every table reader gives: named columns of raw cells, a chunk of rows at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from maxlogit.files.formats import detect_format
from maxlogit.files.source import Readable, Source, as_source
from maxlogit.files.tables.dates import ORDERS
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.numbers import decimal_marks, has_two_readings

SAMPLE_ROWS = 1000
EMPTY_ROW = "the row is empty"

# Format: the module and class that read it, and the options that only it takes.
_READERS = {
    "csv": ("delimited", "DelimitedGrid", {"separator", "header"}),
    "xlsx": ("workbook", "WorkbookGrid", {"sheet", "header"}),
    "parquet": ("parquet", "ParquetGrid", set()),
    "jsonl": ("json_lines", "JsonGrid", set()),
}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How a file is written. Each is found from the file when None, and has a like-named flag."""

    format: str | None = None  # "csv", "xlsx", "parquet" or "jsonl"
    separator: str | None = None  # one character, "tab" or "space"
    header: bool | None = None  # whether a row of names stands above the data
    sheet: str | None = None
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    chunk_cells: int = 2**22  # how much of a Parquet file to read at once; it has no flag

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be . or , but is {self.decimal!r}.")
        if self.date_order not in (None, *ORDERS):
            raise ValueError(f"--date-order must be dmy or mdy, but is {self.date_order!r}.")


@dataclass
class Chunk:
    """Some rows. A column is text, or typed if the file or a fast parse has typed it."""

    columns: dict[str, pa.Array]
    rows: NDArray[np.int64]  # each row's number in the file, as a spreadsheet counts
    problems: dict[int, str] = field(default_factory=dict)  # row number: why it is malformed


class Grid:
    """An open table. Each format implements `prepare` and `chunks`."""

    names: list[str]
    sample: dict[str, list[str]]  # the first cells of the columns that the file holds as text
    has_header = True
    separator: str | None = None
    categorical: Collection[str] = ()  # columns that the file itself declares to be categories

    def __init__(
        self, source: Source, options: TableOptions, expected: Collection[str], every_row: bool
    ) -> None:
        self.source, self.options = source, options
        self.expected, self.every_row = expected, every_row
        self.notes: list[str] = []
        self.prepare()

    def prepare(self) -> None:
        """Read the start of the file, and set `names` and `sample`."""
        raise NotImplementedError

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        """Yield the named columns. Those in `numbers` (name: decimal mark) may be parsed early."""
        raise NotImplementedError

    def skips_subtotal(self, row: int, problems: dict[int, str]) -> bool:
        """Note a row of subtotals, or else its problem if every row is wanted."""
        if self.every_row:
            problems[row] = "the row is a subtotal"
        elif (note := "Skipped the rows of subtotals.") not in self.notes:
            self.notes.append(note)
        return not self.every_row

    def decimal_marks(self, known: Mapping[str, str | None] | None = None) -> dict[str, str | None]:
        """Return each column's decimal mark: by its own cells, the file's others, or `known`."""
        if self.options.decimal:
            return dict.fromkeys(self.names, self.options.decimal)
        shown = {name: decimal_marks(set(cells)) for name, cells in self.sample.items()}
        in_file = set().union(*shown.values())
        marks: dict[str, str | None] = {}
        for name in self.names:
            candidates = shown.get(name) or in_file
            if len(candidates) == 1:
                marks[name] = min(candidates)
            elif known and known.get(name):
                marks[name] = known[name]
            elif self.separator == "," and not candidates:
                marks[name] = "."
            else:  # semicolons are the custom where 1.234 is a thousand and more
                doubtful = [cell for cell in self.sample.get(name, ()) if has_two_readings(cell)]
                marks[name] = None if self.separator == ";" or "," in "".join(doubtful) else "."
        return marks


def open_grid(
    source: Readable,
    options: TableOptions | None = None,
    expected: Collection[str] = (),
    every_row: bool = False,
) -> Grid:
    """Open a table. `expected` holds names known to be columns, which help to find the header.

    With `every_row`, rows of units or of empty cells within the table are not skipped.
    """
    source, options = as_source(source), options or TableOptions()
    format = detect_format(source, options.format)
    if format in ("events", "tokens") and options.format is None:
        format = "csv"  # lines of words, where the caller expects a table
    if format not in _READERS:
        raise ValueError(
            f"{source.name} holds {format} data, not a table. If it is one, give --format csv."
        )
    module, name, own_options = _READERS[format]
    for option in {"separator", "header", "sheet"} - own_options:
        if getattr(options, option) is not None:
            raise ValueError(f"--{option} does not apply to {source.name}, which is {format}.")
    if source.encoding and format in ("xlsx", "parquet"):
        raise ValueError(f"--encoding does not apply to {source.name}, which is {format}.")
    reader = getattr(import_module(f"maxlogit.files.tables.{module}"), name)
    key = (options, tuple(expected), every_row)
    grid = copy(source.remembered(key, lambda: reader(source, options, expected, every_row)))
    grid.notes = grid.notes.copy()  # reading adds to them
    return grid


def distinct_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Name unnamed columns by position, and number those that repeat a name."""
    taken, result = set(names), dict[str, None]()
    for position, given in enumerate(names, 1):
        name = stem = given or f"column{position}"
        copy = 1
        while name in result or (name != given and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        if given and name != given:
            notes.append(f"Column {position} repeats the name {quoted(given)}: it is now {name!r}.")
        result[name] = None
    return list(result)


def cell_text(value: Any) -> str:
    """Return a cell of a workbook or a JSON record as a CSV file would hold it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def cell_array(values: Sequence[Any]) -> pa.Array:
    """Return Python values as numbers if they all are, else as text."""
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):
            pass  # integers too long for 64 bits keep their digits as text
    return pa.array(values if types <= {str} else list(map(cell_text, values)), pa.string())
