"""A table's columns in the types that a data frame would have, so that the model suits both."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.tables.dates import SECONDS_PER_DAY
from maxlogit.files.tables.schema import Column, Schema


class Retyping:
    """Dates become times, and levels that are whole numbers become numbers and sort as such."""

    def __init__(self, schema: Schema, features: Collection[str]) -> None:
        self._schema, wanted = schema, set(features)
        columns = [column for column in schema.columns if column.name in wanted]
        self.dates = [column.name for column in columns if column.kind == "date"]
        self._numbered = [column.name for column in columns if _has_numbered_levels(column)]

    def frame(self, frame: pa.Table) -> pa.Table:
        retyped = {
            name: frame[name].cast(pa.dictionary(pa.int32(), pa.int64())) for name in self._numbered
        }
        for name in self.dates:
            ticks = pc.round(pc.multiply(frame[name], SECONDS_PER_DAY * 1e6))
            retyped[name] = ticks.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
        for name, values in retyped.items():
            frame = frame.set_column(frame.column_names.index(name), name, values)
        return frame

    def schema(self) -> Schema:
        """Return the schema by which to read later files."""
        columns = [
            Column(column.name, "number") if column.name in self._numbered else column
            for column in self._schema.columns
        ]
        return replace(self._schema, columns=columns)


def _has_numbered_levels(column: Column) -> bool:
    """Codes such as 007, whose zeros may matter, stay text."""
    digits = (level.removeprefix("-") for level in column.levels)
    return bool(column.levels) and all(
        d.isascii() and d.isdecimal() and len(d) < 16 and d == str(int(d)) for d in digits
    )
