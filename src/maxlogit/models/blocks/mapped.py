"""A memory-mapped array, read a block at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.blocks.rows import (
    BLOCK_VALUES,
    Result,
    Rows,
    RowSource,
    fold_in_order,
    for_rows,
)
from maxlogit.models.encoding import Encoding

# A fit in memory adds about a fifth of X. Up to this size that is harmless, and a little faster.
LEAST_VALUES = 2**27


class MappedRows(RowSource):
    value_cost = 0.3

    def __init__(self, X: Array, y: Any, weight: Any, offset: Any) -> None:
        named = {"y": y, "sample_weight": weight, "offset": offset}
        self._parts = [np.asarray(X), *(for_rows(v, len(X), name) for name, v in named.items())]

    @staticmethod
    def suits(X: Array) -> bool:
        return X.ndim == 2 and X.size >= LEAST_VALUES

    def _blocks(self) -> Iterator[Rows]:
        n, p = self._parts[0].shape
        step = max(1, BLOCK_VALUES // p)
        for start in range(0, n, step):
            numbers = range(start, min(start + step, n))
            parts = (None if part is None else part[start : start + step] for part in self._parts)
            yield Rows(*parts, share=len(numbers) / n, numbers=numbers)

    def fold(
        self, work: Callable[[Rows], Result | None], combine: Callable[[Result, Result], Result]
    ) -> Result | None:
        return fold_in_order(map(work, self._blocks()), combine)

    def predict(self, encoding: Encoding, work: Callable[[Rows], Array], like: Array) -> Array:
        out, start = np.empty((len(self._parts[0]), *like.shape[1:]), like.dtype), 0
        for rows in self._blocks():
            out[start : start + len(rows)] = work(rows)
            start += len(rows)
        return out
