"""A training table, read with the parts that the user gave its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.files.tables.columns import as_written
from maxlogit.files.tables.grid import open_grid
from maxlogit.files.tables.names import NameIndex, quoted, split_names
from maxlogit.files.tables.schema import Schema
from maxlogit.files.tables.screening import FREE_TEXT
from maxlogit.files.tables.training import Roles, read_table
from maxlogit.workflow.fitting.choice import Shape
from maxlogit.workflow.fitting.retyping import Retyping
from maxlogit.workflow.fitting.subjects import find_subjects
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import ColumnOptions, flag

_AMOUNTS = ("weights", "frequency", "offset")
_EXTRAS = (*_AMOUNTS, "cluster", "group")


@dataclass(frozen=True)
class TrainingTable:
    frame: pa.Table
    schema: Schema
    columns: ColumnOptions
    """With every column named as the file names it."""
    notes: list[str]
    file: DataFile
    rows: Array
    """Each row's number in the file."""

    def subjects(self) -> tuple[Array, str] | None:
        """Number the rows that belong in one fold, unless the user has said which do."""
        if self.columns.given(("cluster", "group")):
            return None
        return find_subjects(self.file, self.schema, self.rows)

    @property
    def features(self) -> list[str]:
        extras = self.columns.given(_EXTRAS).values()
        return [name for name in self.schema.features if name not in extras]

    def amounts(self, name: str | None) -> Array | None:
        return None if name is None else self.frame[name].cast(pa.float64()).to_numpy()

    def n_levels(self, name: str) -> int | None:
        """Return None for a column of numbers."""
        column = self.frame[name]
        return len(pc.unique(column)) if pa.types.is_dictionary(column.type) else None

    def shape(self) -> Shape:
        frame, names = self.frame, self.features
        n_incomplete = len(frame) - int(np.count_nonzero(complete_rows(frame, names)))
        levels = [self.n_levels(name) for name in names]
        return Shape(len(frame), levels, n_incomplete, missing_counts(frame, names))

    def without_missing(self, names: Sequence[str]) -> "TrainingTable":
        """Leave out the rows that lack any of these columns, with a note."""
        complete = complete_rows(self.frame, names)
        note = dropped_note(int(np.sum(~complete)), missing_counts(self.frame, names))
        return self.keeping(complete, note)

    def keeping(self, kept: Array, note: str) -> "TrainingTable":
        if kept.all():
            return self
        if not kept.any():
            raise ValueError(f"{note} No row is left.")
        return replace(
            self, frame=self.frame.filter(kept), notes=[*self.notes, note], rows=self.rows[kept]
        )


def missing_counts(frame: pa.Table, names: Sequence[str]) -> dict[str, int]:
    return {name: count for name in names if (count := frame[name].null_count)}


def complete_rows(frame: pa.Table, names: Sequence[str]) -> Array:
    complete = np.ones(len(frame), bool)
    for name in missing_counts(frame, names):
        complete &= frame[name].is_valid().to_numpy()
    return complete


def dropped_note(n_rows: int, missing: dict[str, int]) -> str:
    counts = listing((f"{quoted(name)}: {n:,}" for name, n in missing.items()), len(missing))
    return f"Left out {n_rows:,} row(s) with missing values ({counts})."


def resolve_columns(file: DataFile, columns: ColumnOptions) -> ColumnOptions:
    """Name each column as the file does, and split lists at their commas."""
    names = open_grid(file, file.table_options).names
    index = NameIndex(names, file.name)
    single = {
        option: index.find(name)
        for option, name in columns.given(("target", "text", *_EXTRAS)).items()
    }
    several = {
        option: tuple(find_columns(given, index))
        for option, given in columns.given(("drop", "keep", "categorical")).items()
    }
    columns = replace(columns, **single, **several)  # type: ignore[arg-type]
    for option in single.keys() & _EXTRAS:
        if single[option] == columns.target:
            raise ValueError(
                f"{quoted(single[option])} cannot be both the target and {flag(option)}."
            )
    if columns.target is None and columns.formula is None:
        others = [name for name in names if name not in (*single.values(), *columns.drop)]
        if columns.text is None or len(others) != 1:
            raise ValueError(
                "Name the column to predict with --target (-1 is the last), or give a --formula. "
                f"The columns of {file.name} are {index.listed()}."
            )
        columns = replace(columns, target=others[0])
    return columns


def find_columns(given: Sequence[str], index: NameIndex) -> list[str]:
    """Find the columns of an option that may be repeated, or list several with commas."""
    parts = [[text] if index.get(text) else split_names(text) for text in given]
    return [index.find(name) for names in parts for name in names]


def roles_of(columns: ColumnOptions) -> Roles:
    extras = [*columns.given(_EXTRAS).values()]
    roles = Roles(
        target=columns.target,
        drop=columns.drop,
        keep=(*columns.keep, *extras),
        categorical=columns.categorical,
        exact_labels=columns.exact_labels,
    )
    if columns.text is not None:
        return replace(roles, text=[columns.text], only=())
    return roles if columns.formula is None else _for_formula(roles, columns.formula)


def _for_formula(roles: Roles, text: str) -> Roles:
    from maxlogit.inference.factors import Factor
    from maxlogit.inference.formula import Formula, read_tokens

    formula = Formula.parse(text, [])
    expressions = [e for term in (formula.response, *formula.terms) for e in term]
    named = [name for expression in expressions for name in Factor(expression).variables]
    if "." in read_tokens(text):
        roles = replace(roles, keep=[*roles.keep, *named])
    else:
        roles = replace(roles, only=named)
    response, *counts = formula.response
    return replace(roles, target=response.text) if response.is_column and not counts else roles


def read_training_table(file: DataFile, columns: ColumnOptions, refuse_gaps: bool) -> TrainingTable:
    """Read a table whose `columns` are resolved. Rows of zero weight are left out."""
    read = read_table(file, roles_of(columns), file.table_options)
    table = TrainingTable(read.frame, read.schema, columns, read.notes, file, read.rows)
    texts = [name for name, reason in read.schema.left_out.items() if reason == FREE_TEXT]
    if not table.features and columns.formula is None:
        if len(texts) == 1:
            return read_training_table(file, replace(columns, text=texts[0]), refuse_gaps)
        raise ValueError(" ".join([f"{file.name} has no column to predict from.", *read.notes]))

    def place(is_bad: Array) -> str:
        return f"{file.name}, row {read.rows[is_bad.argmax()]}"

    _check_amounts(table, place)
    for name in missing_counts(read.frame, read.schema.features) if refuse_gaps else ():
        raise ValueError(
            f"{place(~complete_rows(read.frame, [name]))}: {quoted(name)} is missing. Fill it in, "
            "or give --missing drop or --missing indicator."
        )
    read.schema.identifiers += columns.given(["group"]).values()
    retyping = Retyping(read.schema, table.features)
    frame = retyping.frame(read.frame)
    if columns.formula is not None:  # so that C(race) has the level 2, not 2.0
        frame = pa.table(list(map(as_written, frame.columns)), frame.column_names)
    table = replace(table, frame=frame, schema=retyping.schema())
    table = table.without_missing([*columns.given(_EXTRAS).values()])
    for name in columns.given(("weights", "frequency")).values():
        is_zero = np.asarray(table.amounts(name)) == 0
        note = f"Left out {is_zero.sum():,} row(s) where {quoted(name)} is zero."
        table = table.keeping(~is_zero, note)
    return table


def _check_amounts(table: TrainingTable, place: Callable[[Array], str]) -> None:
    for option, name in table.columns.given(_AMOUNTS).items():
        if table.n_levels(name) is not None:
            raise ValueError(f"{flag(option)} needs numbers, but {quoted(name)} holds labels.")
        values = table.frame[name].cast(pa.float64()).fill_null(0.0).to_numpy()
        is_bad = (values < 0) | ((values % 1 != 0) & (option == "frequency"))
        if option != "offset" and is_bad.any():
            raise ValueError(
                f"{place(is_bad)}: {quoted(name)} is {values[is_bad.argmax()]:g}, but "
                f"{flag(option)} needs {'whole ' * (option == 'frequency')}numbers, 0 or more."
            )
