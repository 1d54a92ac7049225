"""The user's examples and labels, as plain sequences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from maxlogit.models.targets import as_array


def all_are(items: Iterable[Any], wanted: type) -> bool:
    return all(issubclass(kind, wanted) for kind in set(map(type, items)))


def check_count(name: str, count: int, n_cases: int) -> None:
    if count != n_cases:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {count} items for {n_cases} "
            "examples. Give one for each."
        )


def batches(lengths: Sequence[int], size: int) -> Iterator[slice]:
    """Cut items of these lengths into runs of about `size` in all."""
    first = total = 0
    for stop, length in enumerate(lengths, 1):
        total += length
        if total >= size or stop == len(lengths):
            yield slice(first, stop)
            first, total = stop, 0


def read_rows(rows: Any, name: str = "contexts") -> Sequence[Any]:
    """Return the user's examples as a sequence; a data frame's rows become dicts."""
    if isinstance(rows, list | tuple):
        return rows
    if hasattr(rows, "columns"):
        import narwhals

        return narwhals.from_native(rows, eager_only=True).rows(named=True)
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise ValueError(
            f"{name} must be a list with an item for each example, not {rows!r:.60}. "
            "Put a single example in a list."
        )
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow, pandas and Polars, NumPy.
        if hasattr(rows, method) and getattr(rows, "ndim", 1) == 1:
            return getattr(rows, method)()
    return list(rows)


def read_column(column: Any, name: str) -> Sequence[Any]:
    """Return one value for each example, from a sequence or from a table of one column."""
    shape: Sequence[int] = getattr(column, "shape", [])
    if len(shape) == 2 and shape[1] != 1:
        raise ValueError(f"{name} has {shape[1]} columns. Give one value for each example.")
    return read_rows(as_array(column)[:, 0] if len(shape) == 2 else column, name)
