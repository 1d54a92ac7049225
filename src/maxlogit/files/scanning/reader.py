"""What a scan needs from each kind of file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from maxlogit.models.blocks.rows import Rows, stored_values
from maxlogit.models.encoding import Encoding


class BlockReader(ABC):
    notes: list[str]
    """Sentences for the user, such as which columns were left out."""
    value_cost: float
    """Rough nanoseconds to fetch one value in a pass."""

    @property
    @abstractmethod
    def schema(self) -> Any: ...

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The rows in all the files. Text has to be parsed to count them."""

    @abstractmethod
    def blocks(self) -> Iterator[Rows]:
        """Yield the rows that have a label."""

    @abstractmethod
    def blocks_for(self, encoding: Encoding) -> Iterator[Rows]:
        """Yield every row, read as a fitted model's columns."""

    def with_clusters(self, name: str) -> "BlockReader":
        raise ValueError("These files have no named columns, so none can give the clusters.")

    def annotate(self, encoding: Encoding) -> Encoding:
        return encoding


def regrouped(
    pieces: Iterable[Rows], n_values: int, join: Callable[[list[Rows]], Rows] = Rows.joined
) -> Iterator[Rows]:
    """Join and cut the pieces of one file into blocks of about `n_values` values."""

    def blocks(run: list[Rows], size: int) -> Iterator[Rows]:
        numbers = np.concatenate([np.asarray(rows.numbers) for rows in run])
        whole = replace(join(run), place=run[0].place, numbers=numbers)
        count = min(max(1, round(size / n_values)), len(whole))
        yield from (
            [whole] if count == 1 else map(whole.take, np.array_split(range(len(whole)), count))
        )

    run: list[Rows] = []
    size = 0
    for rows in filter(len, pieces):
        run.append(rows)
        size += stored_values(rows.X) + len(rows)
        if size > n_values / 2:
            yield from blocks(run, size)
            run, size = [], 0
    if run:
        yield from blocks(run, size)
