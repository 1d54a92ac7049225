"""LIBSVM files as blocks of sparse rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from scipy import sparse

from maxlogit.files.libsvm import LibsvmSchema, libsvm_batches
from maxlogit.files.scanning.reader import BlockReader, regrouped
from maxlogit.files.scanning.spool import Spool
from maxlogit.files.source import Source
from maxlogit.models.blocks.rows import Rows
from maxlogit.models.encoding import Encoding


class LibsvmBlocks(BlockReader):
    value_cost = 4.0

    def __init__(self, sources: Sequence[Source], block_values: int) -> None:
        self._sources, self._block_values = sources, block_values
        self.notes = []

    @cached_property
    def _parsed(self) -> tuple[Spool, LibsvmSchema]:
        """Blocks with the indices as written: only the last one settles the width."""
        ranges = []

        def blocks() -> Iterator[Rows]:
            for rows in self._read(None, strict=True):
                if rows.X.nnz:
                    ranges.append((int(rows.X.indices.min()), rows.X.shape[1]))
                yield rows

        spool = Spool(blocks())
        if not ranges:
            raise ValueError(f"{self._sources[0].name} has no index:value pairs.")
        first = min(1, *(low for low, _ in ranges))
        return spool, LibsvmSchema(first, max(end for _, end in ranges) - first)

    def _read(self, schema: LibsvmSchema | None, strict: bool) -> Iterator[Rows]:
        for source in self._sources:
            yield from regrouped(_pieces(source, schema, strict), self._block_values, _joined)

    @property
    def schema(self) -> LibsvmSchema:
        return self._parsed[1]

    @property
    def n_rows(self) -> int:
        return self._parsed[0].n_rows

    def blocks(self) -> Iterator[Rows]:
        spool, schema = self._parsed
        for rows in spool:
            parts = (rows.X.data, rows.X.indices - schema.first_index, rows.X.indptr)
            X = sparse.csr_array(parts, (len(rows), schema.n_features))
            X.has_canonical_format = True
            yield replace(rows, X=X)

    def blocks_for(self, encoding: Encoding) -> Iterator[Rows]:
        first = self.schema.first_index if encoding.first_index is None else encoding.first_index
        return self._read(LibsvmSchema(first, encoding.n_inputs), strict=False)

    def annotate(self, encoding: Encoding) -> Encoding:
        return replace(encoding, first_index=self.schema.first_index)


def _pieces(source: Source, schema: LibsvmSchema | None, strict: bool) -> Iterator[Rows]:
    for batch in libsvm_batches(source, schema, strict=strict):
        for row, problem in batch.problems.items():
            raise ValueError(f"{source.name}, line {batch.rows[row]}: {problem}.")
        yield Rows(batch.features, batch.labels, place=source.name, numbers=batch.rows)


def _joined(run: list[Rows]) -> Rows:
    width = max(rows.X.shape[1] for rows in run)
    for rows in run:
        rows.X.resize((len(rows), width))
    return Rows.joined(run)
