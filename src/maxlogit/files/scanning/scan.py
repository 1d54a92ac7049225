"""`maxlogit.scan`: files that an estimator reads a block at a time."""

import glob
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import warn
from maxlogit.files.formats import detect_format
from maxlogit.files.scanning.budget import block_values, default_budget, parse_size
from maxlogit.files.scanning.libsvm import LibsvmBlocks
from maxlogit.files.scanning.reader import BlockReader
from maxlogit.files.scanning.tables import TableBlocks
from maxlogit.files.source import Source
from maxlogit.files.tables.grid import TableOptions
from maxlogit.files.tables.training import Roles
from maxlogit.models.blocks.rows import BLOCK_VALUES, Result, Rows, RowSource, fold_in_order
from maxlogit.models.encoding import Encoding

Names: TypeAlias = str | Sequence[str]
Pattern: TypeAlias = str | os.PathLike[str]


def scan(
    path: Pattern | Sequence[Pattern],
    target: str | None = None,
    *,
    weight: str | None = None,
    offset: Names = (),
    columns: Names | None = None,
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    exact_labels: bool = False,
    memory: str | int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> "Scan":
    """Stand in for X and y with Parquet, CSV or LIBSVM files, which are never loaded whole.

    Parameters
    ----------
    path : str, path or list of them
        A file, a folder, or a pattern such as "parts/*.parquet".
    target, weight, offset : str
        The columns that hold these. A multinomial offset is a list with a column per class.
    columns, drop : list of str
        The only features to use, or those not to.
    keep : list of str
        Columns to use although they look like identifiers.
    categorical : list of str
        Columns whose numbers are levels.
    exact_labels : bool
        Keep apart levels that differ only in case or spacing.
    memory : str or int
        A budget such as "600M". Only one under 1.5 GB makes the blocks smaller.
    format, encoding, separator, header, decimal, date_order
        How the files are written, as on the command line.
    """
    patterns = [path] if isinstance(path, str | os.PathLike) else path
    sources = [Source(name, encoding) for pattern in patterns for name in find_files(pattern)]
    roles = Roles(
        target=target,
        only=None if columns is None else _listed(columns),
        drop=_listed(drop),
        keep=_listed(keep),
        categorical=_listed(categorical),
        exact_labels=exact_labels,
    )
    options = TableOptions(
        format=format, separator=separator, header=header, decimal=decimal, date_order=date_order
    )
    budget = None if memory is None else parse_size(memory)
    return Scan(sources, roles, options, weight=weight, offset=_listed(offset), budget=budget)


def _listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else tuple(names)


def find_files(pattern: Pattern) -> list[str]:
    """Return a file itself, those in a folder, or those that match a pattern, sorted by name."""
    name = os.path.expanduser(pattern)
    if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return [name]
    in_folder = os.path.join(glob.escape(name), "**", "*")
    found = glob.glob(in_folder if os.path.isdir(name) else name, recursive=True)
    # Spark and Dask leave markers such as _SUCCESS and _metadata beside the data.
    files = [file for file in found if os.path.isfile(file) and Path(file).name[0] != "_"]
    if not files:
        raise FileNotFoundError(f"No file matches {name}.")
    return sorted(files)


class Scan(RowSource):
    """What `scan` returns. It can be fitted any number of times, and parses text only once."""

    block_cost = 2e6

    def __init__(
        self,
        sources: Sequence[Source],
        roles: Roles,
        options: TableOptions,
        *,
        weight: str | None = None,
        offset: Sequence[str] = (),
        budget: int | None = None,
        tell: Callable[[str], None] = warn,
        progress: Callable[[int, float], None] | None = None,
    ) -> None:
        """`tell` gets each note once; `progress` the pass's number and the share of it done."""
        if not sources:
            raise ValueError("There are no files to scan.")
        size = min(block_values(budget or default_budget()), BLOCK_VALUES)
        self._reader: BlockReader
        if detect_format(sources[0], options.format) != "libsvm":
            self._reader = TableBlocks(sources, roles, options, weight, offset, size)
        elif roles != Roles() or weight or offset or options != TableOptions(format=options.format):
            raise ValueError(
                f"{sources[0].name} is a LIBSVM file: its label comes first and it has no named "
                "columns. Leave out the target and the other options for tables."
            )
        else:
            self._reader = LibsvmBlocks(sources, size)
        if folders := {part for s in sources for part in Path(s.name).parts[:-1] if "=" in part}:
            self._reader.notes.append(
                f"Folder names such as {min(folders)!r} are not read as columns."
            )
        self.roles = {"target": roles.target, "weight": weight, "offset": list(offset) or None}
        self.value_cost, self.sample_values = self._reader.value_cost, size
        self._tell, self._progress, self._n_told = tell, progress, 0
        self.passes = 0
        """How often the rows have been gone through, not counting the one parse of text."""

    @property
    def schema(self) -> Any:
        """A table's `Schema`, or a `LibsvmSchema`."""
        return self._reader.schema

    @property
    def n_rows(self) -> int:
        return self._reader.n_rows

    def blocks(self) -> Generator[Rows, None, None]:
        """Make one pass over the rows that have a label."""
        _ = self.schema
        self._tell_notes()
        self.passes += 1
        n_rows, done = self.n_rows, 0
        with closing(_read_ahead(self._reader.blocks())) as blocks:
            for rows in blocks:
                yield replace(rows, share=len(rows) / n_rows)
                done += len(rows)
                if self._progress is not None:
                    self._progress(self.passes, done / n_rows)
        self._tell_notes()

    def _tell_notes(self) -> None:
        notes, self._n_told = self._reader.notes[self._n_told :], len(self._reader.notes)
        for note in notes:
            self._tell(note)

    def fold(
        self, work: Callable[[Rows], Result | None], combine: Callable[[Result, Result], Result]
    ) -> Result | None:
        with closing(self.blocks()) as blocks:
            return fold_in_order(map(work, blocks), combine)

    def predict(self, encoding: Encoding, work: Callable[[Rows], Array], like: Array) -> Array:
        with closing(_read_ahead(self._reader.blocks_for(encoding))) as blocks:
            return np.concatenate([like, *map(work, blocks)])

    def with_clusters(self, cluster: Any) -> "Scan":
        if not isinstance(cluster, str):
            raise ValueError("For a scan, cluster must be the name of a column in its files.")
        other = copy(self)
        other._reader = self._reader.with_clusters(cluster)
        return other

    def annotate(self, encoding: Encoding) -> Encoding:
        return self._reader.annotate(encoding)


def _read_ahead(blocks: Iterator[Rows]) -> Generator[Rows, None, None]:
    """Fetch the next block while the caller works on this one.

    Close it by hand: closing waits for the fetch, and in a finaliser Python would ignore Ctrl-C.
    """
    with ThreadPoolExecutor(1) as reader:
        following = reader.submit(next, blocks, None)
        while (rows := following.result()) is not None:
            following = reader.submit(next, blocks, None)
            yield rows
