"""Writing results a batch at a time, as CSV, TSV, xlsx, Parquet or JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.output import Destination, open_output
from maxlogit.files.source import Readable, format_suffix
from maxlogit.files.tables.columns import as_written, is_numeric
from maxlogit.files.tables.numbers import PLAIN_NUMBER
from maxlogit.files.threads import map_in_order

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
_ALIASES = {"pq": "parquet", "ndjson": "jsonl", "json": "jsonl", "tab": "tsv"}
_WORKBOOKS = ("xls", "xlsm", "xlsb", "ods")
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS = 2**20, 2**14
_SLICE_CELLS = 2**18  # a thread's share, far below the 2 GiB that Arrow allows a string array


def write_table(
    path: Destination,
    batches: Iterable[Mapping[str, Any]],
    *,
    inputs: Iterable[Readable] = (),
) -> None:
    """Write batches, each a mapping from column name to a NumPy or Arrow array or a list.

    `path` None or "-" is standard output. The format is the extension's, else CSV;
    `.gz` compresses. None and NaN are written as missing. A file appears whole or not at all, and
    one of `inputs` is refused before any batch is asked for. In CSV and TSV, text that a
    spreadsheet would run as a formula gets a leading apostrophe; numbers such as -1 do not.
    """
    format = _output_format(path)
    with open_output(path, inputs) as file:
        tables = _tables(batches)
        first = next(tables, None)
        if first is None:
            raise ValueError("There is nothing to write.")
        tables = chain([first], tables)
        if format in ("parquet", "xlsx"):
            (_write_parquet if format == "parquet" else _write_workbook)(file, first.schema, tables)
            return
        render: Callable[[pa.Table], pa.Buffer] = _json_lines
        if format != "jsonl":
            render = partial(_delimited, "\t" if format == "tsv" else ",", file.isatty())
            file.write(render(pa.table({name: [name] for name in first.column_names})))
        for text in map_in_order(render, _slices(tables)):
            file.write(text)


def _output_format(path: Destination) -> str:
    name = format_suffix(path or "").lstrip(".")
    name = _ALIASES.get(name, name)
    if name in OUTPUT_FORMATS:
        return name
    if name in _WORKBOOKS:
        raise ValueError(f"Cannot write {name} files. Choose from {', '.join(OUTPUT_FORMATS)}.")
    return "csv"


def _tables(batches: Iterable[Mapping[str, Any]]) -> Iterator[pa.Table]:
    for batch in batches:
        yield pa.table({name: _array(values) for name, values in batch.items()})


def _array(values: Any) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = pa.array(values, from_pandas=True)  # which makes NaN null
    return values.cast(pa.string()) if pa.types.is_null(values.type) else values


def _slices(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        step = max(_SLICE_CELLS // table.num_columns, 256)
        for start in range(0, len(table), step):
            yield table.slice(start, step)


def _write_parquet(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import pyarrow.parquet as pq

    plain = pa.schema({f.name: getattr(f.type, "value_type", f.type) for f in schema})
    repetitive = [field.name for field in plain if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(file, plain, use_dictionary=repetitive) as writer:
        for table in tables:
            writer.write_table(table.cast(plain))


def _write_workbook(file: IO[bytes], schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        sheet, n_rows = book.add_worksheet(), 1
        sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
        sheet.write_row(0, 0, schema.names)
        for table in tables:
            if n_rows + len(table) > _MOST_SHEET_ROWS or len(schema) > _MOST_SHEET_COLUMNS:
                raise ValueError(
                    f"A sheet holds {_MOST_SHEET_ROWS:,} rows and {_MOST_SHEET_COLUMNS:,} columns, "
                    "and the result has more. Write a .csv or .parquet file."
                )
            for row in zip(*map(_cells, table.columns), strict=True):
                sheet.write_row(n_rows, 0, row)
                n_rows += 1


def _cells(column: pa.ChunkedArray) -> list[Any]:
    """Return numbers as such, unless a spreadsheet would round them, and all else as text."""
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None).to_pylist()
    is_short = is_numeric(column.type) and (pc.max(pc.abs(column)).as_py() or 0) < 1e11
    return (column if is_short else column.cast(pa.string())).to_pylist()


def _delimited(separator: str, to_terminal: bool, table: pa.Table) -> pa.Buffer:
    def escaped(text: pa.Array) -> pa.Array:
        if to_terminal:
            text = pc.replace_substring_regex(text, r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd")
        if pc.any(risky := pc.match_substring_regex(text, r"^\s*[=+\-@＝＋－＠]|^[\t\r]")).as_py():
            harmless = pc.match_substring_regex(text, f"^(?:{PLAIN_NUMBER}|[-+]+)$")
            text = pc.if_else(pc.and_not(risky, harmless), _joined("'", text), text)
        # Semicolons too: in much of Europe a spreadsheet splits there.
        if pc.any(special := pc.match_substring_regex(text, '[",;\t\r\n]')).as_py():
            text = pc.if_else(
                special, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text
            )
        return text

    cells = [_as_strings(column, escaped).fill_null("") for column in table.columns]
    cells[-1] = _joined(cells[-1], "\n")
    return _bytes_of(pc.binary_join_element_wise(*cells, separator))


def _json_lines(table: pa.Table) -> pa.Buffer:
    dump = json.JSONEncoder(ensure_ascii=False).encode

    def escaped(text: pa.Array) -> pa.Array:
        return pa.array(map(dump, text.to_pylist()), pa.string())

    parts: list[Any] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_finite(column), column, None)
        parts += [f"{',' if parts else '{'}{dump(name)}:"]
        parts += [_as_strings(column, escaped).fill_null("null")]
    return _bytes_of(_joined(*parts, "}\n"))


def _as_strings(column: pa.ChunkedArray, escaped: Callable[[pa.Array], pa.Array]) -> pa.Array:
    cells = column.combine_chunks()
    if is_numeric(cells.type) or cells.type == pa.bool_():
        return as_written(cells).cast(pa.string())
    coded = pc.dictionary_encode(cells)  # labels repeat: escape each once
    return escaped(coded.dictionary.cast(pa.string())).take(coded.indices)


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _bytes_of(lines: pa.Array) -> pa.Buffer:
    _, offsets, data = lines.buffers()
    return data[: int(np.frombuffer(offsets, np.int32)[len(lines)])]
