"""A file too large to load, with its rows prepared block by block as a loaded table's are."""

from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from maxlogit.arrays import Array
from maxlogit.files.scanning.scan import Scan
from maxlogit.files.tables.schema import Schema
from maxlogit.models.blocks.rows import Rows
from maxlogit.models.encoding import Encoding
from maxlogit.workflow.fitting.choice import Shape
from maxlogit.workflow.fitting.retyping import Retyping
from maxlogit.workflow.fitting.table import complete_rows, missing_counts
from maxlogit.workflow.labels import ClassIndex, factorised, find_classes


class PreparedScan(Scan):
    """Call `survey` first. The attributes then say how later passes change the rows."""

    drops_incomplete = False
    two_classes: Array | None = None
    """If set, the labels come as their places here, so that the last is the event."""

    def survey(self, subject: str, hint: str) -> tuple[Array, Shape]:
        """Make one pass for the classes, the levels and the missing values."""
        labels, missing, n_rows, n_incomplete = dict[Any, None](), Counter[str](), 0, 0
        names: list[str] = []
        with closing(super().blocks()) as blocks:
            for rows in blocks:
                n_rows += len(rows)
                labels |= dict.fromkeys(factorised(rows.y)[1])
                if len(labels) > 1:
                    find_classes(list(labels), subject, hint, self.n_rows)  # refuses too many early
                if isinstance(rows.X, pa.Table):
                    names = rows.X.column_names
                    missing.update(missing_counts(rows.X, names))
                    n_incomplete += int(np.sum(~complete_rows(rows.X, names)))
        if not n_rows:
            raise ValueError(f"{subject} has no values.")
        columns = self.schema.columns if isinstance(self.schema, Schema) else []
        levels = [len(c.levels) or None for c in columns if c.name in names]
        self._retyping = Retyping(self.schema, names) if columns else None
        shape = Shape(n_rows, levels, n_incomplete, dict(missing))
        return find_classes(list(labels), subject, hint, n_rows)[0], shape

    def final_schema(self) -> Any:
        return self.schema if self._retyping is None else self._retyping.schema()

    def annotate(self, encoding: Encoding) -> Encoding:
        """Record which columns are times, as a fit in memory does, for exports to read."""
        encoding = super().annotate(encoding)
        if self._retyping is None or encoding.columns is None:
            return encoding
        dates = self._retyping.dates
        columns = [replace(c, holds="time") if c.name in dates else c for c in encoding.columns]
        return replace(encoding, columns=columns)

    def blocks(self) -> Generator[Rows, None, None]:
        index = None if self.two_classes is None else ClassIndex(self.two_classes)
        with closing(super().blocks()) as blocks:
            for rows in blocks:
                if index is not None:
                    rows = replace(rows, y=index.numbers(rows.y))
                if self._retyping is not None:
                    rows = replace(rows, X=self._retyping.frame(rows.X))
                if self.drops_incomplete:
                    complete = complete_rows(rows.X, rows.X.column_names)
                    rows = rows if complete.all() else rows.take(np.flatnonzero(complete))
                if len(rows):
                    yield rows
