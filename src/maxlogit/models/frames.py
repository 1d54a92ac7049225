"""Any data frame's columns as NumPy arrays: numbers, or codes with their levels."""

import sys
from collections import Counter
from collections.abc import Sequence
from numbers import Number
from typing import Any, Protocol

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.matrices import as_floats

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIME_KINDS = {"date", "datetime", "datetime64", "timedelta"}
_ARROW_TIMES = ("date", "timestamp", "duration")
# Below these, a call into a library costs more than the work that it does.
_FEW_ROWS, _FEW_COLUMNS = 5000, 8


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
    if not hasattr(type(data), "columns"):
        return None
    if (pa := sys.modules.get("pyarrow")) and isinstance(data, pa.Table | pa.RecordBatch):
        return _Arrow(data if isinstance(data, pa.Table) else pa.table(data))
    if (pl := sys.modules.get("polars")) and isinstance(data, pl.DataFrame | pl.LazyFrame):
        return _Polars(data if isinstance(data, pl.DataFrame) else data.collect())
    if (pd := sys.modules.get("pandas")) and isinstance(data, pd.DataFrame):
        return _Pandas(data)
    if hasattr(data, "__dask_graph__"):
        return as_frame(data.compute())
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return _Arrow(frame.to_arrow()) if isinstance(frame, nw.DataFrame) else None


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise ValueError(f"More than one column is named {name!r}. Rename or drop one.")
    return names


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
    table = np.empty(
        len(new_codes) + 1, np.min_scalar_type(-max(int(new_codes.max(initial=0)), missing) - 2)
    )
    table[:-1], table[-1] = new_codes, missing
    same = len(codes) > _FEW_ROWS and table.dtype == codes.dtype and missing < 0
    if same and (new_codes == np.arange(len(new_codes))).all():
        return np.ascontiguousarray(codes)
    return table.take(codes, mode="wrap")


class _Pandas:
    """pandas is read natively, which gives views where a general route would copy."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._labels = frame.columns.tolist()
        self.names, self.n_rows = _distinct([str(label) for label in self._labels]), len(frame)
        self._places = {name: place for place, name in enumerate(self.names)}
        self._dtypes = frame.dtypes.tolist()

    def _column(self, name: str) -> Any:
        place = self._places[name]  # By name is thrice as quick, but other labels may be ambiguous.
        return self._frame[name] if type(self._labels[place]) is str else self._frame.iloc[:, place]

    def _content(self, name: str) -> str:
        column = self._column(name)
        content = sys.modules["pandas"].api.types.infer_dtype(column)
        if content.startswith("mixed") and all(isinstance(v, Number) for v in column.dropna()):
            return "floating"  # Such as decimals from a database, with a 0 filled in.
        return content

    def is_categorical(self, name: str) -> bool:
        if (dtype := self._dtypes[self._places[name]]).kind not in "OUS":
            return False
        if dtype.name in ("category", "str", "string"):
            return True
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
        dtype, frame = np.result_type(*dtypes), self._frame
        if places != list(range(len(self.names))):
            if len(names) <= _FEW_COLUMNS and self.n_rows <= _FEW_ROWS:
                return as_floats(np.array([self._column(n).to_numpy() for n in names], dtype).T)
            in_a_run = places == list(range(places[0], places[-1] + 1))
            frame = frame.iloc[:, slice(places[0], places[-1] + 1) if in_a_run else places]
        values = as_floats(frame.to_numpy(dtype))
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
            codes, levels = (column.array if column.dtype.name == "str" else column).factorize()
        except TypeError:
            raise _not_numbers(name, "lists or other containers") from None
        return _sorted(name, codes, levels.tolist())


class _Arrow:
    """An Arrow table, which whatever else narwhals reads becomes."""

    def __init__(self, table: Any) -> None:
        self.names, self.n_rows = _distinct(table.column_names), len(table)
        self._columns = dict(zip(self.names, table.columns, strict=True))

    def _column(self, name: str) -> Any:
        return self._columns[name]

    def _type(self, name: str) -> str:
        return str(self._column(name).type).removeprefix("large_")

    def is_categorical(self, name: str) -> bool:
        return self._type(name).startswith(("string", "dictionary"))

    def holds(self, name: str) -> str:
        kind = self._type(name)
        return (
            "time" if kind.startswith(_ARROW_TIMES) else "boolean" if kind == "bool" else "number"
        )

    def numbers(self, names: Sequence[str]) -> Array:
        single = all(self._type(name) == "float" for name in names)
        values = np.empty((len(names), self.n_rows), np.float32 if single else np.float64)
        for row, name in zip(values, names, strict=True):
            row[:] = self._numbers(name)
        return values.T

    def _numbers(self, name: str) -> Array:
        column, kind = self._column(name), self._type(name)
        if kind.startswith(("double", "float", "halffloat", "int", "uint")):
            return column.to_numpy(zero_copy_only=False)
        if column.null_count == self.n_rows:
            return np.full(self.n_rows, np.nan)
        if kind.startswith(_ARROW_TIMES):
            return _days(column.to_numpy(zero_copy_only=False))
        if kind.startswith(("decimal", "bool")):
            return column.cast("float64").to_numpy(zero_copy_only=False)
        raise _not_numbers(name, kind)

    def declares_levels(self, name: str) -> bool:
        return getattr(self._column(name).type, "ordered", False)

    def codes(self, name: str) -> tuple[Array, list[Any]]:
        column = self._column(name)
        if str(column.type) in ("halffloat", "float", "double"):
            column = sys.modules["pyarrow"].array(
                self._numbers(name), from_pandas=True
            )  # NaN: null
        coded = (
            column.combine_chunks() if hasattr(column, "chunks") else column
        ).dictionary_encode()
        indices = coded.indices.cast("int32").fill_null(-1) if coded.null_count else coded.indices
        codes, levels = indices.to_numpy(), coded.dictionary.to_pylist()
        if codes.dtype.kind == "u":
            codes = codes.astype(np.int32)
        return (codes, levels) if self.declares_levels(name) else _sorted(name, codes, levels)


class _Polars(_Arrow):
    """Plain numbers are read natively. Other columns go through Arrow, and only if asked for."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._columns = frame, {}
        self.names, self.n_rows = frame.columns, len(frame)
        self._dtypes = dict(zip(self.names, frame.dtypes, strict=True))

    def _column(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._frame.get_column(name).to_arrow()
        return self._columns[name]

    def _is_plain(self, name: str) -> bool:
        return self._dtypes[name].is_float() or self._dtypes[name].is_integer()

    def _type(self, name: str) -> str:
        if not self._is_plain(name):
            return super()._type(name)
        return "float" if self._dtypes[name] == sys.modules["polars"].Float32 else "double"

    def numbers(self, names: Sequence[str]) -> Array:
        if list(names) == self.names and all(dtype.is_float() for dtype in self._dtypes.values()):
            return as_floats(self._frame.to_numpy())  # A view if it can be, else a parallel copy.
        return super().numbers(names)

    def _numbers(self, name: str) -> Array:
        if not self._is_plain(name):
            return super()._numbers(name)
        column = self._frame.get_column(name)
        return (column if column.dtype.is_float() else column.cast(float)).to_numpy()
