"""A block of rows as the user's data has them, and what a source of such blocks provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import reduce
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.encoding import Encoding
from maxlogit.models.targets import numbering_rows
from maxlogit.objective.summed import Blocks

Result = TypeVar("Result")

BLOCK_VALUES = 2**22
"""32 MB: enough to outweigh the cost of a visit, and little beside the libraries themselves."""

_PER_ROW = ("X", "y", "weight", "offset", "cluster")


@dataclass(frozen=True)
class Rows:
    """X is an array, a CSR matrix, a pandas frame or an Arrow table."""

    X: Any
    y: Any = None
    weight: Any = None
    offset: Any = None
    cluster: Any = None
    _: KW_ONLY
    share: float = 1.0
    """About what part of all the rows these are."""
    place: str = ""
    """The file or partition, for messages."""
    numbers: Array | range | None = None
    """Each row's number there, if it is not its position here."""

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def take(self, index: Array) -> "Rows":
        parts = {name: _take(getattr(self, name), index) for name in _PER_ROW}
        if isinstance(self.numbers, range):
            return replace(self, **parts, numbers=self.numbers.start + index)
        numbers = index if self.numbers is None else self.numbers[index]
        return replace(self, **parts, numbers=numbers)

    @staticmethod
    def joined(blocks: Sequence["Rows"]) -> "Rows":
        return Rows(*(_join([getattr(rows, name) for rows in blocks]) for name in _PER_ROW))

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Make a message about these rows name their place, and count rows as it does."""
        try:
            with numbering_rows(range(0) if self.numbers is None else self.numbers):
                yield
        except ValueError as error:
            raise ValueError(f"{self.place}: {error}" if self.place else str(error)) from None


def stored_values(X: Any) -> int:
    return int(X.nnz if sparse.issparse(X) else X.shape[0] * X.shape[1])


def _take(values: Any, index: Array) -> Any:
    if values is None:
        return None
    by_index = isinstance(values, np.ndarray) or sparse.issparse(values)
    return values[index] if by_index else values.take(index)


def _join(parts: list[Any]) -> Any:
    first = parts[0]
    if first is None or len(parts) == 1:
        return first
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if sparse.issparse(first):
        return sparse.vstack(parts, format="csr")
    if hasattr(first, "iloc"):
        import pandas as pd

        return pd.concat(parts, ignore_index=True)
    import pyarrow as pa

    return pa.concat_tables(parts).combine_chunks()


class RowSource(ABC):
    """Blocks of `Rows`. It meets the protocol `objective.summed.Blocks`."""

    value_cost = 0.0
    block_cost = 2e5
    sample_values = BLOCK_VALUES
    """About how many stored values to gather for the starting point."""
    is_remote = False
    """Whether rows must stay where they are. The sample is then kept there too, by `hold`."""
    roles: Mapping[str, Any] = MappingProxyType({})
    """The names of the "target", "weight" and "offset" columns, where it has any."""

    @abstractmethod
    def fold(
        self, work: Callable[[Rows], Result | None], combine: Callable[[Result, Result], Result]
    ) -> Result | None: ...

    @abstractmethod
    def predict(self, encoding: Encoding, work: Callable[[Rows], Array], like: Array) -> Any:
        """Return `work`'s results for all rows, in order. `like` is its result for no rows."""

    def hold(self, change: Callable[[Rows], Rows | None]) -> Blocks:
        """Keep what `change` makes of each block beside that block, for any number of passes."""
        raise NotImplementedError

    def with_clusters(self, cluster: Any) -> "RowSource":
        """Return the same rows, each with the label of its cluster."""
        raise NotImplementedError

    def annotate(self, encoding: Encoding) -> Encoding:
        """Add what a model must remember to read more data of this kind."""
        return encoding

    def __array__(self, *args: Any, **options: Any) -> Array:
        raise ValueError(
            "This needs all the rows in memory. A scan works with LogisticRegression's fit, "
            "predictions and score, and with infer."
        )


def fold_in_order(
    results: Iterable[Result | None], combine: Callable[[Result, Result], Result]
) -> Result | None:
    present = (result for result in results if result is not None)
    first = next(present, None)
    return None if first is None else reduce(combine, present, first)


def for_rows(values: Any, n_rows: int, name: str) -> Any:
    """Return labels, weights or offsets that are in memory as an array with a row for each."""
    if values is None:
        return None
    array = np.asarray(values)
    if array.ndim == 0:
        return np.broadcast_to(array, n_rows)
    if len(array) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
            f"and {name} has {len(array)}."
        )
    return array
