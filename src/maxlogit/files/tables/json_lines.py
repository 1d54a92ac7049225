"""JSON Lines (one object per line), and a JSON array of objects."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from maxlogit.files.source import unix_lines
from maxlogit.files.tables.grid import SAMPLE_ROWS, Chunk, Grid, cell_array
from maxlogit.files.tables.names import listing
from maxlogit.files.threads import map_in_order

Record = dict[str, Any]


class JsonGrid(Grid):
    """Nested objects become columns such as "address.city". Rows are counted by record."""

    def prepare(self) -> None:
        source = self.source
        head = source.head()
        self._is_array = head.lstrip().startswith("[")
        first = [_record(line) or {} for line in _lines(next(self._blocks(), b""))[:SAMPLE_ROWS]]
        keys = dict.fromkeys(key for record in first for key in record)
        if any(len(record) != len(keys) for record in first) or set(self.expected) - set(keys):
            for block in self._blocks():  # keys come and go, so any record may bring a new one
                keys.update((key, None) for line in _lines(block) for key in _record(line) or ())
        if not keys:
            raise ValueError(f'{source.name} has no JSON objects, such as {{"x": 1}}, one a line.')
        self.names = list(keys)
        values = {name: [record.get(name) for record in first] for name in self.names}
        self.sample = {
            name: [cell for cell in cells if isinstance(cell, str)]
            for name, cells in values.items()
        }
        self._types = pa.schema({name: cell_array(cells).type for name, cells in values.items()})
        for index, (name, cells) in enumerate(values.items()):
            if bool in set(map(type, cells)):
                self._types = self._types.set(index, pa.field(name, pa.bool_()))

    def _blocks(self) -> Iterator[bytes]:
        if not self._is_array:
            yield from map(unix_lines, self.source.blocks())
            return
        text = b"".join(self.source.blocks())
        try:
            yield "\n".join(map(json.dumps, json.loads(text))).encode()
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{self.source.name} is not valid JSON: {error}") from None

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        next_row, late = 1, set[str]()
        for chunk in map_in_order(partial(self._parse, names, late), self._blocks()):
            problems = {next_row + index: why for index, why in chunk.problems.items()}
            if len(chunk.rows):
                yield Chunk(chunk.columns, chunk.rows + next_row, problems)
            next_row += len(chunk.rows)
        if late:
            self.notes.append(f"Left out {listing(sorted(late))}: not in the first records.")

    def _parse(self, names: Sequence[str], late: set[str], block: bytes) -> Chunk:
        lines = _lines(block)
        if all(line.startswith(b"{") for line in lines):
            try:
                table = pyarrow.json.read_json(
                    pa.BufferReader(block),
                    pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
                    pyarrow.json.ParseOptions(self._types, unexpected_field_behavior="error"),
                )
                table.validate(full=True)
                if len(table) == len(lines):
                    columns = {name: table[name].combine_chunks() for name in names}
                    return Chunk(columns, np.arange(len(table)))
            except pa.ArrowException:
                pass  # mixed types, nesting or a broken line: go record by record
        parsed = list(map(_record, lines))
        problems = {i: "not a JSON object" for i, record in enumerate(parsed) if record is None}
        records = [record or {} for record in parsed]
        late.update(set().union(*records).difference(self.names))
        columns = {name: cell_array([record.get(name) for record in records]) for name in names}
        return Chunk(columns, np.arange(len(records)), problems)


def _lines(block: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, block.split(b"\n"))))


def _record(line: bytes) -> Record | None:
    try:
        value = json.loads(line)
        if b"\\ud" in line.lower():
            json.dumps(value, ensure_ascii=False).encode()  # half a surrogate pair is no text
        return dict(_flattened(value, "")) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None


def _flattened(record: Record, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield (prefix + key).strip() or "unnamed", value
