"""Data that is never in memory all at once: scans of files, memory maps and Dask collections.

Each is a `rows.RowSource`. `survey` learns the levels and classes in one pass and draws a sample;
`training` then makes a `Summed` likelihood, which the ordinary solvers fit.
"""

from typing import Any

import numpy as np

from maxlogit.models.blocks.rows import RowSource


def as_source(X: Any, y: Any = None, weight: Any = None, offset: Any = None) -> RowSource | None:
    """Return the source of blocks that X stands for; None if X is simply in memory."""
    if isinstance(X, RowSource):
        for name, value in (("target", y), ("weight", weight), ("offset", offset)):
            named = [value] if name == "offset" and isinstance(value, str) else value
            if value is not None and not (
                isinstance(named, str | list) and named == X.roles.get(name)
            ):
                raise ValueError(
                    f"A scan reads each row's {name} from its files, and takes none beside them. "
                    f"Name the column in scan(..., {name}=...)."
                )
        return X
    if isinstance(X, np.memmap):
        from maxlogit.models.blocks.mapped import MappedRows

        return MappedRows(X, y, weight, offset) if MappedRows.suits(X) else None
    if hasattr(X, "__dask_graph__"):
        from maxlogit.models.blocks.partitions import DaskRows

        return DaskRows(X, y, weight, offset)
    return None
