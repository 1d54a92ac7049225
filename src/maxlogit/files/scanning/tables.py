"""Tables as blocks of rows. Parquet is read again in each pass; text is parsed once."""

import os
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from maxlogit.arrays import Array
from maxlogit.files.formats import detect_format
from maxlogit.files.scanning.reader import BlockReader, regrouped
from maxlogit.files.scanning.spool import Spool
from maxlogit.files.source import Source
from maxlogit.files.tables import screening
from maxlogit.files.tables.batches import Batch, read_batches
from maxlogit.files.tables.columns import as_text, is_numeric
from maxlogit.files.tables.grid import TableOptions, open_grid
from maxlogit.files.tables.names import NameIndex, label_key, quoted
from maxlogit.files.tables.schema import Schema
from maxlogit.files.tables.training import Roles, Table, read_table
from maxlogit.models.blocks.rows import Rows
from maxlogit.models.encoding import Encoding

# Column types are judged from about this many cells at the top of the first file.
_HEAD_CELLS = 2**20
# Enough to outweigh what each column costs a block; more would only take memory.
_BLOCK_ROWS = 2**14


class TableBlocks(BlockReader):
    def __init__(
        self,
        sources: Sequence[Source],
        roles: Roles,
        options: TableOptions,
        weight: str | None,
        offset: Sequence[str],
        block_values: int,
    ) -> None:
        if roles.text:
            raise ValueError("Free text cannot be scanned. Load the file, or convert it to LIBSVM.")
        first = open_grid(sources[0], options)
        self._block_values = min(block_values, max(2**21, _BLOCK_ROWS * len(first.names)))
        self._sources, self._roles = sources, roles
        self._options = replace(options, chunk_cells=self._block_values)
        self._names, self._find = first.names, NameIndex(first.names, sources[0].name).find
        self._weight = None if weight is None else self._find(weight)
        self._offset = [*map(self._find, offset)]
        self._extras = [*filter(None, [self._weight]), *self._offset]
        self._is_parquet = all(
            detect_format(source, options.format) == "parquet" and not source.gzipped
            for source in sources
        )
        self._stamps = [*map(_stamp, sources)]
        self.value_cost = 8.0 if self._is_parquet else 4.0
        self._carried: list[str] = []
        self.notes = []

    def with_clusters(self, name: str) -> "TableBlocks":
        other = copy(self)
        other._carried = [self._find(name)]
        vars(other).pop("_spool", None)
        return other

    def _head(self, roles: Roles) -> Table:
        """Read the top of the first file that has rows."""
        max_rows = max(1000, _HEAD_CELLS // len(self._names))
        for source in self._sources[:-1]:
            if next(iter(open_grid(source, self._options).chunks(self._names[:1], {})), None):
                break
        else:
            source = self._sources[-1]
        return read_table(source, roles, self._options, max_rows=max_rows)

    @cached_property
    def schema(self) -> Schema:
        """Its levels are those met so far; after a pass, all of them."""
        self._check_columns_agree()
        roles = replace(self._roles, keep=[*self._roles.keep, *self._extras])
        head = self._head(roles)
        uniform = (screening.CONSTANT, screening.EMPTY)
        may_vary = [name for name, why in head.schema.left_out.items() if why in uniform]
        if may_vary and len(self._sources) > 1:
            head = self._head(replace(roles, keep=[*roles.keep, *may_vary]))
        for column in head.schema.columns:
            if column.name in self._extras and column.kind not in ("number", "boolean"):
                raise ValueError(f"Column {quoted(column.name)} must hold numbers.")
        # Rows without a label are counted over all the files, later.
        self.notes += [note for note in head.notes if " row(s) with no " not in note]
        return head.schema

    def _check_columns_agree(self) -> None:
        first = self._sources[0]
        kinds = _parquet_kinds(first) if self._is_parquet else {}
        for source in self._sources[1:]:
            names = open_grid(source, self._options).names
            index = NameIndex(names, source.name)
            lacking = [name for name in self._names if index.get(name) is None]
            extra = set(names) - set(map(index.get, self._names))
            for name in [*lacking, *sorted(extra)]:
                raise ValueError(
                    f"The columns of {source.name} differ from those of {first.name}: "
                    f"only {first.name if lacking else 'it'} has {quoted(name)}."
                )
            for name, kind in _parquet_kinds(source).items() if self._is_parquet else ():
                if kinds.setdefault(name, kind) != kind:
                    raise ValueError(
                        f"Column {quoted(name)} holds {kind} in {source.name}, but {kinds[name]} "
                        "in the files before it."
                    )

    @cached_property
    def _spool(self) -> Spool:
        return Spool(self._read())

    @cached_property
    def n_rows(self) -> int:
        if self._is_parquet:
            return sum(parquet_shape(source)[0] for source in self._sources)
        return self._spool.n_rows

    def blocks(self) -> Iterator[Rows]:
        return self._read() if self._is_parquet else iter(self._spool)

    def _read(self) -> Iterator[Rows]:
        schema, n_unlabelled = self.schema, 0

        def labelled(source: Source) -> Iterator[Rows]:
            nonlocal n_unlabelled
            for batch in self._batches(source, schema, with_target=True):
                _learn_levels(schema, batch)
                if schema.target is not None and batch.frame[schema.target].null_count:
                    kept = batch.frame[schema.target].is_valid()
                    n_unlabelled += batch.frame[schema.target].null_count
                    batch.frame, batch.rows = batch.frame.filter(kept), batch.rows[kept.to_numpy()]
                    batch.carried = {k: v.filter(kept) for k, v in batch.carried.items()}
                yield self._rows(source, batch)

        for source, stamp in zip(self._sources, self._stamps, strict=True):
            if _stamp(source) != stamp:
                raise ValueError(f"{source.name} has changed since the scan began. Scan it again.")
            yield from regrouped(labelled(source), self._block_values)
        if n_unlabelled:
            self._note(f"Left out {n_unlabelled:,} row(s) with no {quoted(schema.target or '')}.")

    def blocks_for(self, encoding: Encoding) -> Iterator[Rows]:
        schema = self._schema_for(encoding) if encoding.named else self.schema
        for source in self._sources:
            batches = self._batches(source, schema, with_target=False)
            yield from regrouped((self._rows(source, b) for b in batches), self._block_values)

    def _schema_for(self, encoding: Encoding) -> Schema:
        """Read the model's columns alone, and spell their levels as it does."""
        levels = {}
        for column in encoding.columns or ():
            if column.levels is not None and all(isinstance(v, str) for v in column.level_codes):
                levels[self._find(column.name)] = [*column.level_codes]
        only = [*encoding.input_names(), *self._extras]
        schema = self._head(Roles(only=only, categorical=[*levels])).schema
        own_names = {self._find(name): name for name in encoding.input_names()}
        for typed in schema.columns:
            if typed.name in levels:
                typed.levels = levels[typed.name]
                typed.exact = len({*map(label_key, typed.levels)}) < len(typed.levels)
            typed.name = own_names.get(typed.name, typed.name)
        return schema

    def _batches(self, source: Source, schema: Schema, with_target: bool) -> Iterator[Batch]:
        options = self._options
        for batch in read_batches(
            source, schema, options, with_target=with_target, carry=self._carried, strict=True
        ):
            for note in batch.notes:
                self._note(note)
            yield batch

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _rows(self, source: Source, batch: Batch) -> Rows:
        frame, target = batch.frame, batch.schema.target
        y: Any = None
        if target in frame.column_names:
            is_text = pa.types.is_dictionary(frame[target].type)
            y = frame[target].to_pandas() if is_text else frame[target].to_numpy()
        weight = None if self._weight is None else _numbers(frame[self._weight])
        offset = None
        if self._offset:
            offset = np.column_stack([_numbers(frame[name]) for name in self._offset])
        X = frame.select([name for name in batch.schema.features if name not in self._extras])
        for column in batch.schema.columns:
            if column.numbered:  # as a data frame has them, so that the model suits one
                codes = X[column.name].cast(pa.dictionary(pa.int32(), pa.int64()))
                X = X.set_column(X.column_names.index(column.name), column.name, codes)
        cluster = None
        for cells in batch.carried.values():
            cluster = (cells if is_numeric(cells.type) else as_text(cells)).to_pandas()
        return Rows(X, y, weight, offset, cluster, place=source.name, numbers=batch.rows)


def _numbers(column: pa.ChunkedArray) -> Array:
    return column.cast(pa.float64()).to_numpy()


def _learn_levels(schema: Schema, batch: Batch) -> None:
    """Note new levels, so that later files spell and number them alike."""
    for column in schema.columns:
        if column.kind == "category" and len(batch.frame):
            levels = batch.frame[column.name].chunk(0).dictionary
            column.levels += levels[len(column.levels) :].to_pylist()


def _stamp(source: Source) -> tuple[int, int]:
    status = os.stat(source.path)
    return status.st_size, status.st_mtime_ns


def _metadata(source: Source) -> pq.FileMetaData:
    try:
        with pa.OSFile(source.path) as file:
            return pq.read_metadata(file)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None


def parquet_shape(source: Source) -> tuple[int, int]:
    metadata = _metadata(source)
    return metadata.num_rows, metadata.num_columns


def _parquet_kinds(source: Source) -> dict[str, str]:
    kinds = {}
    for field in _metadata(source).schema.to_arrow_schema():
        type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_temporal(type):
            kinds[field.name] = "times"
        elif not pa.types.is_null(type):
            is_text = "string" in str(type) or "binary" in str(type)
            kinds[field.name] = "text" if is_text else "numbers"
    return kinds
