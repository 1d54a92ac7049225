"""JSON Lines (one object per line), a JSON array of objects, and pandas' other layouts."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from maxlogit.files.source import BLOCK_BYTES, Source, unix_lines
from maxlogit.files.tables.grid import SAMPLE_ROWS, Chunk, Grid, cell_array
from maxlogit.files.threads import map_in_order

Record = dict[str, Any]

_BETWEEN_OBJECTS = re.compile(rb"\}\s*,\s*\{")


class JsonGrid(Grid):
    """Nested objects become columns such as "address.city". Rows are counted by record.

    Arrow parses a block if it can. One with mixed types or a broken line goes record by record.
    """

    def prepare(self) -> None:
        source, self._array = self.source, None
        head = source.head().strip()
        if head.startswith("{\n") or (head.startswith("{") and "\n" not in head):
            self._array = _table_as_lines(source, self.expected)
        if self._array is None and head.startswith(("[", "{\n")):
            self._array = source.remembered("lines", partial(_as_lines, source))
        nested = [*filter(None, islice(_records(next(self._blocks(), b"")), SAMPLE_ROWS))]
        try:
            self._texts = pa.struct(_text_fields(nested))  # or Arrow would read some as times
            first = list(map(_flattened, nested))
        except RecursionError:
            raise ValueError(f"{self.source.name} has objects nested too deeply.") from None
        keys = dict.fromkeys(key for record in first for key in record)
        if not self.expected or set(self.expected) - set(keys):
            for names in map_in_order(self._keys, self._blocks()):  # any record may bring one
                keys |= names
        if not keys:
            raise ValueError(f'{source.name} has no JSON objects, such as {{"x": 1}}, one a line.')
        self.names = list(keys)
        self.sample = {
            name: [cell for record in first if isinstance(cell := record.get(name), str)]
            for name in self.names
        }

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        next_row = 1
        for chunk in map_in_order(partial(self._parse, names), self._blocks()):
            problems = {next_row + index: why for index, why in chunk.problems.items()}
            if len(chunk.rows):
                yield Chunk(chunk.columns, chunk.rows + next_row, problems)
            next_row += len(chunk.rows)

    def _blocks(self) -> Iterator[bytes]:
        return map(unix_lines, self.source.blocks()) if self._array is None else iter(self._array)

    def _keys(self, block: bytes) -> dict[str, None]:
        if (table := self._table(block)) is not None:
            return dict.fromkeys(table.column_names)
        return {key: None for record in _records(block) for key in _flattened(record or {})}

    def _parse(self, names: Sequence[str], block: bytes) -> Chunk:
        if (table := self._table(block)) is not None:
            columns = zip(table.column_names, table.columns, strict=True)
            found = {
                key: cells.combine_chunks() for key, cells in columns if cells.type != pa.null()
            }
            nothing = pa.nulls(len(table), pa.string())
            return Chunk({name: found.get(name, nothing) for name in names}, np.arange(len(table)))
        parsed = list(_records(block))
        problems = {i: "not a JSON object" for i, record in enumerate(parsed) if record is None}
        records = [_flattened(record or {}) for record in parsed]
        cells = {name: cell_array([record.get(name) for record in records]) for name in names}
        return Chunk(cells, np.arange(len(records)), problems)

    def _table(self, block: bytes) -> pa.Table | None:
        try:
            table = _read(block, pa.schema(self._texts))
        except pa.ArrowException:
            return None
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        names = [name.strip() or "unnamed" for name in table.column_names]
        if len(set(names)) < len(names) or any(map(pa.types.is_nested, table.schema.types)):
            return None
        return table.rename_columns(names)


def _read(block: bytes, schema: pa.Schema | None = None) -> pa.Table:
    """Parse lines that each hold one object, or raise an `ArrowException`."""
    table = pyarrow.json.read_json(
        pa.BufferReader(block),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
        pyarrow.json.ParseOptions(schema),
    )
    table.validate(full=True)
    lines = _lines(block)
    if len(table) != len(lines) or not all(line[:1] + line[-1:] == b"{}" for line in lines):
        raise pa.ArrowInvalid("some line is not one object")
    return table


def _as_lines(source: Source) -> list[bytes]:
    """Return an array's items as blocks of lines."""
    text = unix_lines(b"".join(source.blocks())).strip()
    text = b"[%s]" % text if text.startswith(b"{") else text  # one object, over many lines
    if text.endswith(b"]"):
        # A cut within a string or an inner list leaves lines that do not parse.
        lines = _BETWEEN_OBJECTS.sub(b"}\n{", text[1:-1].replace(b"\n", b" ")).split(b"\n")
        with suppress(pa.ArrowException):
            deque(map_in_order(_read, blocks := _joined(lines)), 0)
            return blocks
    try:
        return _joined([json.dumps(item).encode() for item in json.loads(text)])
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source.name} is not valid JSON: {error}") from None


def _table_as_lines(source: Source, expected: Collection[str]) -> list[bytes] | None:
    """Return the rows of a table that is written as one object, or None if that is one record."""
    whole = source.remembered("object", lambda: _record(b"".join(source.blocks()))) or {}
    # A record may nest objects that are alike, as in home.city and work.city.
    if any(name not in whole and name.partition(".")[0] in whole for name in expected):
        return None
    rows = source.remembered("rows", lambda: [json.dumps(row).encode() for row in _rows(whole)])
    return _joined(rows) or None


def _rows(whole: Record) -> list[Any]:
    """Read each `orient` of pandas' `to_json`, and columns as lists. Others have no rows."""
    parts, names, data = list(whole.values()), whole.get("columns"), whole.get("data")
    if isinstance(data, list) and whole.keys() <= {"columns", "index", "schema", "data"}:
        if not (isinstance(names, list) and all(isinstance(row, list) for row in data)):
            return data
        return [
            dict(zip(map(str, names), row, strict=True)) if len(row) == len(names) else None
            for row in data
        ]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return []
    if all(map(str.isdecimal, whole)) and not all(map(str.isdecimal, parts[0])):
        return parts
    return [{name: cells[key] for name, cells in whole.items()} for key in parts[0]]


def _joined(lines: list[bytes]) -> list[bytes]:
    step = max(1, BLOCK_BYTES // (1 + len(lines[0]))) if lines else 1
    return [b"\n".join(lines[start : start + step]) for start in range(0, len(lines), step)]


def _records(block: bytes) -> Iterator[Record | None]:
    return map(_record, _lines(block))


def _text_fields(records: list[Record]) -> list[pa.Field]:
    """Return the keys that hold text, or whole numbers too long for 64 bits."""
    fields = []
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record[key] for record in records if record.get(key) is not None]
        if inner := [value for value in values if isinstance(value, dict)]:
            fields.append(pa.field(key, pa.struct(_text_fields(inner))))
        elif any(isinstance(v, str) or (isinstance(v, int) and abs(v) >= 2**63) for v in values):
            fields.append(pa.field(key, pa.string()))
    return fields


def _lines(block: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, block.split(b"\n"))))


def _record(text: bytes) -> Record | None:
    try:
        value = json.loads(text)
        if b"\\ud" in text.lower():
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is no text
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _flattened(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[(prefix + key).strip() or "unnamed"] = value
    return flat
