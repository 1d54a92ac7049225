"""How to read a table for a model: as in training, or else as the model's own columns suggest."""

from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from maxlogit.files.tables.grid import Grid, open_grid
from maxlogit.files.tables.inference import infer_column
from maxlogit.files.tables.names import NameIndex, label_key
from maxlogit.files.tables.schema import Column, Schema
from maxlogit.models.encoding import Column as ModelColumn
from maxlogit.workflow.inputs import DataFile


class SchemaMaker:
    """Gathers the columns to read. The file is looked at only for what training did not settle."""

    def __init__(self, file: DataFile, trained: Schema | None, expected: list[str]) -> None:
        self._file, self._trained, self._expected = file, trained, expected
        self._known = {column.name: column for column in trained.columns} if trained else {}
        self._columns: dict[str, Column] = {}

    @cached_property
    def grid(self) -> Grid:
        return open_grid(self._file, self._file.table_options, self._expected)

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.grid.names, self._file.name)

    @cached_property
    def _first_cells(self) -> dict[str, pa.Array]:
        chunk = next(self.grid.chunks(self.grid.names, {}), None)
        return chunk.columns if chunk else {}

    def others(self) -> list[str]:
        """Return the file's columns that are not read so far."""
        taken = set(map(self.index.get, self._columns))
        return [name for name in self.grid.names if name not in taken]

    def only_other(self, option: str, purpose: str) -> str:
        if len(others := self.others()) != 1:
            raise ValueError(
                f"Name the column that holds the {purpose} with {option}. The columns of "
                f"{self._file.name} are {self.index.listed()}."
            )
        return others[0]

    def add(self, column: Column) -> str:
        """Read a column as in training, if training read it, and else as described."""
        self._columns[column.name] = self._known.get(column.name, column)
        return column.name

    def add_as_found(self, name: str, numeric: bool) -> str:
        """Read a column as its cells suggest. Dates and truth values count as numbers."""
        if name in self._known:
            return self.add(self._known[name])
        cells = self._first_cells.get(self.index.get(name) or name)
        found = cells is not None and infer_column(name, [pa.chunked_array([cells])], False, [])
        usable = found and not (numeric and found.kind == "category")
        return self.add(found if found and usable else Column(name, "number"))

    def add_input(self, name: str, column: ModelColumn) -> str:
        levels = list(column.level_codes)
        if column.levels is None or not all(isinstance(level, str) for level in levels):
            return self.add_as_found(name, numeric=True)
        exact = len(set(map(label_key, levels))) < len(levels)
        return self.add(Column(name, "category", levels, exact))

    def schema(self, target: str | None) -> Schema:
        columns = list(self._columns.values())
        if self._trained is not None:
            return replace(self._trained, columns=columns, target=target or self._trained.target)
        positions = None if self.grid.has_header else self.grid.names
        return Schema(columns, target, positions=positions, separator=self.grid.separator)
