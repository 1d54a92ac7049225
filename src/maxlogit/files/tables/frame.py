"""Typed rows of a table, ready for an estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from maxlogit.files.tables.schema import Schema


@dataclass
class Frame:
    """`frame` holds float64, boolean, dictionary-encoded and text columns; missing is null."""

    frame: pa.Table
    schema: Schema
    rows: NDArray[np.int64]  # each row's number in its file, as a spreadsheet counts

    @property
    def features(self) -> pa.Table:
        """The frame without its target."""
        return self.frame.select(self.schema.features)

    @property
    def labels(self) -> NDArray[Any]:
        """The target as strings, integers, floats or booleans; None or NaN where missing."""
        target = self.frame[self.schema.target].combine_chunks()
        if pa.types.is_dictionary(target.type):
            levels = target.dictionary.to_pylist()
            if not target.null_count and max(map(len, levels), default=0) <= 32:
                return np.array(levels, str)[target.indices.to_numpy()]
            # Long labels are shared between rows, not copied into each.
            return np.array([*levels, None], object)[target.indices.fill_null(-1).to_numpy()]
        return target.to_numpy(zero_copy_only=False)
