"""Parquet files, through Arrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from maxlogit.files.tables.columns import days_since_1970
from maxlogit.files.tables.grid import SAMPLE_ROWS, Chunk, Grid
from maxlogit.files.tables.names import tidy

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


class ParquetGrid(Grid):
    def prepare(self) -> None:
        source = self.source
        with self._open() as file:
            fields = list(file.schema_arrow)
            flat = [field for field in fields if not pa.types.is_nested(field.type)]
            self._stored_as = {tidy(field.name) or "unnamed": field.name for field in flat}
            if len(self._stored_as) < len(flat) or not flat:
                raise ValueError(f"{source.name} needs plain columns, each with its own name.")
            self.names = list(self._stored_as)
            self.categorical = {tidy(f.name) for f in flat if pa.types.is_dictionary(f.type)}
            for field in fields:
                if pa.types.is_nested(field.type):
                    self.notes.append(f"Left out {field.name!r}: it holds lists or records.")
            texts = [field.name for field in flat if field.type in _TEXT_TYPES]
            first = next(file.iter_batches(SAMPLE_ROWS, columns=texts), None) if texts else None
            self.sample = {
                name: first[stored].drop_null().to_pylist()
                for name, stored in self._stored_as.items()
                if first is not None and stored in texts
            }

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        if self.source.gzipped:
            with self.source.open() as file:
                stream = pa.BufferReader(file.read())
        else:
            stream = pa.OSFile(self.source.path)  # a bare name could be taken for a URL
        try:
            with stream:
                yield pq.ParquetFile(
                    stream, buffer_size=2**18, pre_buffer=False, page_checksum_verification=True
                )
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"{self.source.name} cannot be read as Parquet: {error}") from None

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        stored = [self._stored_as[name] for name in names]
        size, next_row = max(self.options.chunk_cells // (len(names) + 1), 1000), 1
        with self._open() as file:
            for batch in file.iter_batches(size, columns=stored):
                batch.validate(full=True)
                columns = {name: _plain(batch[self._stored_as[name]]) for name in names}
                yield Chunk(columns, np.arange(next_row, next_row + len(batch)))
                next_row += len(batch)


def _plain(cells: pa.Array) -> pa.Array:
    """Return durations as numbers, and bytes and UUIDs as text."""
    if pa.types.is_duration(cells.type):  # in days, whichever unit this file counts in
        cells = cells.cast(pa.int64()).cast(pa.timestamp(cells.type.unit))
        return days_since_1970(cells)
    if pa.types.is_string_view(cells.type):  # few of Arrow's functions take it
        return cells.cast(pa.string())
    if isinstance(cells.type, pa.BaseExtensionType) or "binary" in str(cells.type):
        values = (
            value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
            for value in cells.to_pylist()
        )
        return pa.array([None if value is None else str(value) for value in values], pa.string())
    return cells
