"""Reading a table to fit a model on, and settling its schema."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from maxlogit.files.source import Readable
from maxlogit.files.tables import inference, scales, screening
from maxlogit.files.tables.columns import Cells, ColumnReader, encoded
from maxlogit.files.tables.grid import Chunk, Grid, TableOptions, open_grid
from maxlogit.files.tables.names import NameIndex, quoted
from maxlogit.files.tables.schema import Column, Schema
from maxlogit.models.targets import MOST_CLASSES

# In a smaller study a treatment may well separate the classes, which is for Firth's fit to handle.
_ROWS_TO_SHOW_A_LEAK = 100


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the user says of the columns: each by name, or by position ("1" first, "-1" last)."""

    target: str | None = None
    text: Sequence[str] = ()  # free text, kept as strings
    categorical: Sequence[str] = ()  # categories, whatever their cells look like
    keep: Sequence[str] = ()  # kept even if they look like identifiers or constants
    drop: Sequence[str] = ()
    only: Sequence[str] | None = None  # kept, with those named above; all others are not read
    exact_labels: bool = False  # do not merge labels that differ in case or spacing


@dataclass
class Table:
    """`frame` holds float64, boolean, dictionary-encoded and text columns; missing is null."""

    frame: pa.Table
    schema: Schema
    rows: NDArray[np.int64]  # each row's number in its file, as a spreadsheet counts
    notes: list[str]  # sentences for the user


def read_table(
    source: Readable,
    roles: Roles | None = None,
    options: TableOptions | None = None,
    *,
    max_rows: int | None = None,
) -> Table:
    """Read a CSV, xlsx, Parquet or JSON Lines file for training.

    Rows without a target are left out, with a note. A cell or row that cannot be read is a
    `ValueError` that names it.

    With `max_rows`, reading stops soon after that many rows: the way to get a schema for a file
    too large to load. Columns that are constant or empty so far are then kept, and
    `read_batches` adds the levels that come later.
    """
    roles = roles or Roles()
    grid = open_grid(source, options)
    if roles.target and not grid.has_header and not re.fullmatch(r"(column|-)?\d+", roles.target):
        grid = open_grid(grid.source, options, [roles.target])  # a header that looks like data
    roles = _resolved(roles, grid)
    named = {roles.target, *roles.text, *roles.categorical, *roles.keep, *(roles.only or ())}
    names = [
        name
        for name in grid.names
        if name not in roles.drop and (roles.only is None or name in named)
    ]
    if not names:
        raise ValueError(f"No column of {grid.source.name} is left to read.")
    builder = _Builder(grid, roles, names, max_rows)
    for name in names:
        builder.add(name, forced=name in named)
    return builder.finish(forced=named)


def _resolved(roles: Roles, grid: Grid) -> Roles:
    """Return the roles with every column named as the file names it."""
    find = NameIndex(grid.names, grid.source.name).find
    target = None if roles.target is None else find(roles.target)
    text, categorical, keep, drop, only = (
        [find(name) for name in ([names] if isinstance(names, str) else names)]
        for names in (roles.text, roles.categorical, roles.keep, roles.drop, roles.only or ())
    )
    for name in drop:
        if name in (target, *text, *categorical, *keep, *only):
            raise ValueError(f"Column {name!r} is both dropped and used. Take it out of --drop.")
    for name in text:
        if name in (target, *categorical):
            raise ValueError(f"Column {name!r} cannot be both --text and the target or a category.")
    return Roles(
        target=target,
        text=text,
        categorical=categorical,
        keep=keep,
        drop=drop,
        only=None if roles.only is None else only,
        exact_labels=roles.exact_labels,
    )


class _Builder:
    """Reads the raw cells, then types, checks and keeps or leaves out one column at a time."""

    def __init__(self, grid: Grid, roles: Roles, names: list[str], max_rows: int | None) -> None:
        self.grid, self.roles, self.file = grid, roles, grid.source.name
        self.marks = grid.decimal_marks()
        self.values: dict[str, Cells] = {}
        self.measures: set[str] = set()
        self.notes: list[str] = []
        self.schema = Schema([], roles.target, positions=None if grid.has_header else grid.names)
        self.schema.separator = grid.separator
        self.schema.left_out = dict.fromkeys(roles.drop, "--drop names it")
        unread = set(grid.names).difference(names)
        self.schema.identifiers = [
            name for name in grid.names if name in unread and screening.has_identifier_name(name)
        ]
        self.is_only_feature = len(names) - (roles.target is not None) == 1
        self.is_whole = True
        self.chunks: list[Chunk] = []
        as_written = {*roles.text, *roles.categorical}
        numbers = {name: self.marks[name] for name in names if name not in as_written}
        n_rows = 0
        for chunk in grid.chunks(names, numbers):
            if max_rows is not None and n_rows >= max_rows:
                self.is_whole = False
                break
            for row, problem in chunk.problems.items():
                raise ValueError(f"{self.file}, row {row}: {problem}.")
            self.chunks.append(chunk)
            n_rows += len(chunk.rows)
        if not n_rows:
            raise ValueError(f"{self.file} has no rows of data.")
        self.rows: NDArray[np.int64] = np.concatenate([chunk.rows for chunk in self.chunks])

    def add(self, name: str, forced: bool) -> None:
        pieces = [chunk.columns.pop(name) for chunk in self.chunks]
        runs = [pa.chunked_array(list(run)) for _, run in groupby(pieces, lambda cells: cells.type)]
        is_target = name == self.roles.target
        if not forced and len(runs) == 1 and screening.plainly_measures(runs[0]):
            span = scales.span_of(runs[0])
            self.schema.columns.append(Column(name, "number", decimal=self.marks[name], span=span))
            self.values[name] = runs[0]
            self.measures.add(name)
            return None
        if name in self.roles.text:
            column = Column(name, "text")
        elif name in self.roles.categorical or name in self.grid.categorical:
            column = Column(name, "category")
        else:
            column = inference.infer_column(name, runs, is_target, self.notes)

        if column.kind == "category":
            runs = list(map(encoded, runs))
            if is_target:
                self._refuse_too_many_classes(name, runs)
            if not forced and (reason := screening.why_not_labels(name, runs)):
                return self._leave_out(name, reason)
        values, problems = self._read(column, runs)
        if column.kind == "category" and runs[0].type.ordered:
            values = values.cast(runs[0].type)
        if not forced:
            reason = screening.why_no_information(values) if self.is_whole else None
            if column.kind == "number" and (
                screening.has_identifier_name(name) or not self.is_only_feature
            ):
                untitled = self.grid.has_header and name == "column1"
                reason = reason or screening.why_not_numbers(name, values, untitled)
            # A slip in an identifier is no reason to stop, but unread cells are not empty ones.
            if reason and not (problems and reason == screening.EMPTY):
                return self._leave_out(name, reason)
        is_plain_number = column.kind == "number" and not (is_target or problems or column.unit)
        if is_plain_number and scales.learn_scale(column, runs, values):
            values, problems = self._read(column, runs)
        if problems:
            raise self._unreadable(problems)
        if not forced and column.kind == "number" and screening.holds_codes(name, values):
            column = Column(name, "category", numbered=True, decimal=column.decimal)
            values, _ = self._read(column, [encoded(values)])
            self.notes.append(f"Read {quoted(name)} as codes, not amounts. --keep overrules this.")
        if is_target and column.kind == "number" and _are_whole(values):
            if pc.max(pc.abs(values)).as_py() >= 2**53:
                raise ValueError(
                    f"The labels in {quoted(name)} of {self.file} have too many digits to be told "
                    "apart as numbers. Name the column in --categorical."
                )
            column.kind, values = "integer", values.cast(pa.int64())
        if column.kind == "date":
            self.notes.append(f"Read the dates in {quoted(name)} as days since 1970-01-01.")
        if column.unit:
            self.notes.append(f"Read {quoted(name)} as numbers, in {quoted(column.unit)}.")
        self.schema.columns.append(column)
        self.values[name] = values
        return None

    def _read(self, column: Column, runs: list[Cells]) -> tuple[Cells, dict[int, str]]:
        if column.kind == "category":
            column.exact = self.roles.exact_labels
            column.levels = inference.find_levels(column, runs, self.notes)
        elif column.kind == "number":
            column.decimal = self.marks[column.name]
        elif column.kind == "date":
            column.date_order = self.grid.options.date_order or column.date_order
        reader = ColumnReader(column)
        pieces, problems, start = list[pa.Array](), dict[int, str](), 0
        for run in runs:
            values, unread = reader.read(run)
            pieces += values.chunks if isinstance(values, pa.ChunkedArray) else [values]
            problems |= {start + index: why for index, why in unread.items()}
            start += len(run)
        return pa.chunked_array(pieces), problems

    def _refuse_too_many_classes(self, name: str, runs: list[Cells]) -> None:
        """Do so now, since matching the spellings of a million labels takes many seconds."""
        if (count := max(len(pc.unique(run.indices)) for run in runs)) > MOST_CLASSES:
            raise ValueError(
                f"The target {quoted(name)} has {count:,} different values in {self.file}, and the "
                f"limit is {MOST_CLASSES:,} classes. Check that it holds labels."
            )

    def _leave_out(self, name: str, reason: str) -> None:
        self.schema.left_out[name] = reason
        self.notes.append(f"Left out {quoted(name)}: {reason}. --keep overrules this.")
        if reason in (screening.ROW_NUMBER, screening.IDENTIFIER):
            self.schema.identifiers.append(name)

    def _unreadable(self, problems: dict[int, str]) -> ValueError:
        first = min(problems)
        message = f"{self.file}, row {self.rows[first]}: {problems[first]}"
        if len(problems) > 1:
            message += f" ({len(problems):,} cells of this column cannot be read)"
        if " --" not in problems[first]:
            message += ". Correct or empty the cell, or name the column in --categorical or --drop"
        return ValueError(message + ".")

    def finish(self, forced: Collection[str | None]) -> Table:
        frame, rows, target = pa.table(self.values), self.rows, self.schema.target
        if target is not None and (n_unlabelled := frame[target].null_count):
            if n_unlabelled == len(frame):
                raise ValueError(f"The target {quoted(target)} has no values in {self.file}.")
            labelled = frame[target].is_valid()
            frame, rows = frame.filter(labelled), rows[labelled.to_numpy()]
            frame = self._without_unused_levels(frame)
            self.notes.append(f"Left out {n_unlabelled:,} row(s) with no {quoted(target)}.")
        if leaks := self._leaks(frame, forced):
            frame = frame.drop_columns(leaks)
            self.schema.columns = [c for c in self.schema.columns if c.name not in leaks]
            for name in leaks:
                self._leave_out(name, screening.GIVES_AWAY)
        return Table(frame, self.schema, rows, self.grid.notes + self.notes)

    def _leaks(self, frame: pa.Table, forced: Collection[str | None]) -> list[str]:
        """Return the columns that give away the target, unless chance may or no other is left."""
        if self.schema.target is None:
            return []
        labels = frame[self.schema.target].combine_chunks()
        classes = pc.dictionary_encode(labels).indices.to_numpy()
        counts = np.bincount(classes)
        # The top of a sorted file may hold few classes, each with its own region or date.
        is_sorted_part = not self.is_whole and np.count_nonzero(np.diff(classes)) < 2 * len(counts)
        if (
            len(classes) < _ROWS_TO_SHOW_A_LEAK
            or len(classes) - counts.max() < 10
            or is_sorted_part
        ):
            return []
        features = self.schema.features
        suspects = (name for name in features if not (name in forced or name in self.measures))
        leaks = [s for s in suspects if screening.gives_away(frame[s], classes, len(counts))]
        return leaks if len(leaks) < len(features) else []

    def _without_unused_levels(self, frame: pa.Table) -> pa.Table:
        for index, column in enumerate(self.schema.columns):
            if column.kind == "category":
                used = set(pc.unique(frame[index]).to_pylist())
                column.levels = [level for level in column.levels if level in used]
                values, _ = ColumnReader(column).read(frame[index].cast(pa.string()))
                frame = frame.set_column(index, column.name, values)
        return frame


def _are_whole(values: Cells) -> bool:
    distinct = pc.unique(values).drop_null().to_numpy()
    return len(distinct) > 0 and not (distinct % 1).any()
