"""Reading tables with the schema that training settled, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from maxlogit.files.source import Readable
from maxlogit.files.tables.columns import ColumnReader
from maxlogit.files.tables.dates import date_order
from maxlogit.files.tables.grid import Chunk, Grid, TableOptions, open_grid
from maxlogit.files.tables.names import NameIndex
from maxlogit.files.tables.schema import Schema
from maxlogit.files.tables.training import Table


@dataclass
class Batch(Table):
    """Consecutive rows of one file, with the notes that no earlier batch had."""

    problems: dict[int, str]  # index within the batch: why that row should get no prediction
    carried: dict[str, pa.Array]  # columns to copy to the output, as the file has them


def read_batches(
    source: Readable,
    schema: Schema,
    options: TableOptions | None = None,
    *,
    with_target: bool = False,
    carry: Sequence[str] | None = None,
    strict: bool = False,
) -> Iterator[Batch]:
    """Yield every row of a file in order, in bounded memory, typed as in training.

    Columns are matched by name, or by position if training had no header. A category's
    dictionary is the schema's levels and then any new ones, so codes agree between batches.
    A file with a header alone gives one empty batch.

    `with_target` reads the target too. `carry` names the columns for `Batch.carried`; by default
    they are the identifiers left out in training, where the file has them. With `strict`, a row
    that cannot be read is a `ValueError` that names it, instead of an entry in `Batch.problems`.
    """
    readers = {
        column.name: ColumnReader(column)
        for column in schema.columns
        if with_target or column.name != schema.target
    }
    every_row = not (with_target or strict)  # so that predictions line up with the input
    grid = open_grid(source, options, () if schema.positions else list(readers), every_row)
    if schema.positions and grid.separator:
        grid = _without_header(grid, schema)
    for batch in _file_batches(grid, schema, readers, carry):
        if strict and batch.problems:
            first = min(batch.problems)
            where = f"{grid.source.name}, row {batch.rows[first]}"
            raise ValueError(f"{where}: {batch.problems[first]}.")
        yield batch


def _without_header(grid: Grid, schema: Schema) -> Grid:
    """Reopen a file like the training one, where a few rows of words may have misled us."""
    if grid.has_header and set(schema.features) <= set(grid.names):
        return grid
    options = replace(grid.options, header=bool(grid.options.header))
    if len(schema.positions or ()) == 2 and schema.separator == "\t" and not options.separator:
        options = replace(options, separator="\t")  # messages alone, whose commas split nothing
    return open_grid(grid.source, options, (), grid.every_row)


def _file_batches(
    grid: Grid, schema: Schema, readers: dict[str, ColumnReader], carry: Sequence[str] | None
) -> Iterator[Batch]:
    in_file = _match_columns(grid, schema, list(readers))
    if carry is None:
        carried = [in_file[name] for name in schema.identifiers if name in in_file]
    else:
        carried = list(map(NameIndex(grid.names, grid.source.name).find, carry))

    trained = {in_file[name]: reader.column.decimal for name, reader in readers.items()}
    marks, numbers = grid.decimal_marks(trained if grid.separator == schema.separator else None), {}
    for name, reader in readers.items():
        column, own = reader.column, in_file[name]
        reader.decimal = marks[own]
        if column.kind == "date":
            shown = date_order(grid.sample.get(own, ()))
            reader.date_order = grid.options.date_order or shown or column.date_order
        if column.kind in ("number", "integer") and own not in carried:
            numbers[own] = reader.decimal

    names = list(dict.fromkeys([*(in_file[name] for name in readers), *carried]))
    chunks = grid.chunks(names, numbers)
    nothing = Chunk(dict.fromkeys(names, pa.array([], pa.string())), np.arange(0))
    chunk: Chunk | None = next(chunks, nothing)
    n_told = 0
    while chunk is not None:
        following = next(chunks, None)  # first, so that the last batch has the last notes
        columns, problems = {}, dict[int, str]()
        for name, reader in readers.items():
            columns[name], unread = reader.read(chunk.columns[in_file[name]])
            problems = unread | problems
        for row, problem in chunk.problems.items():
            problems[int(np.searchsorted(chunk.rows, row))] = problem
        notes, n_told = grid.notes[n_told:], len(grid.notes)
        copies = {name: chunk.columns[name] for name in carried}
        yield Batch(pa.table(columns), schema, chunk.rows, notes, problems, copies)
        chunk = following


def _match_columns(grid: Grid, schema: Schema, needed: list[str]) -> dict[str, str]:
    """Return the file's name for each training column that it has."""
    file = grid.source.name
    if not grid.has_header:
        if schema.positions is None:
            raise ValueError(
                f"{file} has no header that names the model's columns, such as {needed[0]!r}."
            )
        positions = schema.positions
        if len(grid.names) == len(positions) - 1 and schema.target not in needed:
            positions = [name for name in positions if name != schema.target]
        if len(grid.names) != len(positions):
            raise ValueError(
                f"{file} has {len(grid.names)} column(s) and no header, but the training file "
                f"had {len(positions)}."
            )
        return dict(zip(positions, grid.names, strict=True))
    index, exact = NameIndex(grid.names, file), {*needed, *schema.left_out}
    found = {}
    for name in [*needed, *schema.identifiers]:
        own = index.get(name)
        if own is not None and (own == name or own not in exact):
            found[name] = own
        elif name in needed:
            raise index.not_found(name)
    return found
