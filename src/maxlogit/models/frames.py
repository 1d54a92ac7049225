"""Any data frame's columns as NumPy arrays: numbers, or codes with their levels."""

import sys
from collections import Counter
from collections.abc import Sequence
from numbers import Number
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.matrices import as_floats

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIME_KINDS = {"date", "datetime", "datetime64", "timedelta"}


class Frame(Protocol):
    names: list[str]
    n_rows: int

    def is_categorical(self, name: str) -> bool: ...

    def holds(self, name: str) -> str:
        """Return what a column that is not categorical holds: "number", "boolean" or "time"."""

    def numbers(self, names: Sequence[str]) -> Array:
        """Return columns side by side, with NaN for missing values and days for times."""

    def codes(self, name: str) -> tuple[Array, list[Any]]:
        """Return codes, -1 for missing, and their levels: in declared order, else sorted."""

    def declares_levels(self, name: str) -> bool:
        """Whether a column's type gives its levels an order."""


def as_frame(data: Any) -> Frame | None:
    """Wrap a data frame; return None for anything else."""
    if isinstance(data, np.ndarray):
        return None
    if hasattr(data, "__dask_graph__") and hasattr(data, "columns"):
        data = data.compute()
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _Pandas(data)
    if "pyarrow" in sys.modules and isinstance(data, sys.modules["pyarrow"].RecordBatch):
        data = sys.modules["pyarrow"].table(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return _Arrow(frame) if isinstance(frame, nw.DataFrame) else None


def _days(times: Array) -> Array:
    return (times - np.zeros((), times.dtype)) / np.timedelta64(1, "D")


def _not_numbers(name: str, dtype: object) -> ValueError:
    return ValueError(f"Column {name!r} should hold numbers but holds {dtype}. Convert or drop it.")


def _sorted(name: str, codes: Array, levels: list[Any]) -> tuple[Array, list[Any]]:
    try:
        order = sorted(range(len(levels)), key=levels.__getitem__)
    except TypeError:
        kinds = {type(level).__name__: level for level in reversed(levels)}
        raise ValueError(
            f"Column {name!r} mixes kinds of value, such as {list(kinds.values())}. "
            "Make them all numbers or all text."
        ) from None
    return recode(codes, np.argsort(order)), [levels[i] for i in order]


def recode(codes: Array, new_codes: Array, missing: int = -1) -> Array:
    """Translate codes through a table, into the narrowest integer type."""
    table = np.append(new_codes, missing).astype(np.int64)
    narrow = table.astype(np.min_scalar_type(-int(table.max()) - 2))
    if (
        narrow.dtype == codes.dtype
        and missing < 0
        and (new_codes == np.arange(len(new_codes))).all()
    ):
        return np.ascontiguousarray(codes)
    return narrow[codes]


class _Pandas:
    """pandas is read natively, which gives views where a general route would copy."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = [str(name) for name in frame.columns.tolist()]
        self.n_rows = len(frame)
        self._places = {name: place for place, name in enumerate(self.names)}
        if len(self._places) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"More than one column is named {name!r}. Rename or drop one.")
        self._dtypes = frame.dtypes.tolist()

    def _column(self, name: str) -> Any:
        return self._frame.iloc[:, self._places[name]]

    def _content(self, name: str) -> str:
        column = self._column(name)
        content = sys.modules["pandas"].api.types.infer_dtype(column)
        if content.startswith("mixed") and all(isinstance(v, Number) for v in column.dropna()):
            return "floating"  # Such as decimals from a database, with a 0 filled in.
        return content

    def is_categorical(self, name: str) -> bool:
        if self._dtypes[self._places[name]].kind not in "OUS":
            return False
        return self._content(name) not in _NUMBER_KINDS | _TIME_KINDS

    def holds(self, name: str) -> str:
        kind = self._dtypes[self._places[name]].kind
        content = self._content(name) if kind == "O" else ""
        if kind in "mM" or content in _TIME_KINDS:
            return "time"
        return "boolean" if kind == "b" or content == "boolean" else "number"

    def numbers(self, names: Sequence[str]) -> Array:
        places = [self._places[name] for name in names]
        dtypes = {self._dtypes[place] for place in places}
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return np.array([self._converted(name) for name in names]).T
        frame = self._frame
        if places != list(range(len(self.names))):
            in_a_run = places == list(range(places[0], places[-1] + 1))
            frame = frame.iloc[:, slice(places[0], places[-1] + 1) if in_a_run else places]
        values = as_floats(frame.to_numpy(np.result_type(*dtypes)))
        return values if values.flags.forc else np.asfortranarray(values)

    def _converted(self, name: str) -> Array:
        pandas, column = sys.modules["pandas"], self._column(name)
        if column.dtype.kind == "m" or (
            column.dtype.kind == "O" and self._content(name) == "timedelta"
        ):
            return _days(pandas.to_timedelta(column).to_numpy())
        if column.dtype.kind == "M" or (
            column.dtype.kind == "O" and self._content(name) in _TIME_KINDS
        ):
            return _days(pandas.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy())
        if column.dtype.kind == "c" or (self.is_categorical(name) and column.notna().any()):
            raise _not_numbers(name, column.dtype)
        return column.to_numpy(np.float64, na_value=np.nan)

    def declares_levels(self, name: str) -> bool:
        return self._dtypes[self._places[name]].name == "category"

    def codes(self, name: str) -> tuple[Array, list[Any]]:
        column = self._column(name)
        if self.declares_levels(name):
            return column.array.codes, column.array.categories.tolist()
        try:
            codes, levels = column.factorize()
        except TypeError:
            raise _not_numbers(name, "lists or other containers") from None
        return _sorted(name, codes, levels.tolist())


class _Arrow:
    """Polars, Arrow and whatever else narwhals reads."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._schema = frame.schema
        self.names = list(self._schema)
        self.n_rows = len(frame)

    def is_categorical(self, name: str) -> bool:
        return self._schema[name] in (nw.String, nw.Categorical, nw.Enum)

    def holds(self, name: str) -> str:
        dtype = self._schema[name]
        return "time" if dtype.is_temporal() else "boolean" if dtype.is_boolean() else "number"

    def numbers(self, names: Sequence[str]) -> Array:
        single = all(self._schema[name] == nw.Float32 for name in names)
        values = np.empty((len(names), self.n_rows), np.float32 if single else np.float64)
        for row, name in zip(values, names, strict=True):
            column, dtype = self._frame.get_column(name), self._schema[name]
            if column.null_count() == self.n_rows:
                row[:] = np.nan
            elif dtype in (nw.Date, nw.Datetime, nw.Duration):
                row[:] = _days(column.to_arrow().to_numpy(zero_copy_only=False))
            elif dtype.is_numeric() or dtype == nw.Boolean:
                row[:] = (column if dtype.is_float() else column.cast(nw.Float64)).to_numpy()
            else:
                raise _not_numbers(name, dtype)
        return values.T

    def declares_levels(self, name: str) -> bool:
        return nw.is_ordered_categorical(self._frame.get_column(name))

    def codes(self, name: str) -> tuple[Array, list[Any]]:
        column = self._frame.get_column(name)
        if self._schema[name].is_float():
            column = column.fill_nan(None)
        column = column.to_arrow().dictionary_encode()
        codes = column.indices.cast("int32").fill_null(-1).to_numpy()
        levels = column.dictionary.to_pylist()
        if self.declares_levels(name):
            return codes, levels
        return _sorted(name, codes, levels)
