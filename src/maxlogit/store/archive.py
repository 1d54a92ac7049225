"""The model file: a ZIP archive of one JSON document and the raw bytes of its numeric arrays.

docs/model-format.md describes the layout. Reading builds only JSON values and NumPy arrays, so
a file can never run code.
"""

import json
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxlogit.store.atomic import atomic_path

FORMAT = "maxlogit"
VERSION = 1
MAX_BYTES = 16 * 2**30  # two billion weights
# We write without compression, but a file that someone has zipped again should still open.
_FREE_BYTES = 64 * 2**20
_MAX_EXPANSION = 100

_DOCUMENT = "model.json"
_TAG = "$"
_PLAIN = {str, int, bool, type(None)}
_RAW_DTYPE = re.compile(r"[<|](b1|[iufc]\d{1,2}|[mM]8(\[\w+\])?)")
_READ_STEP = 2**20
# What zipfile, json and NumPy raise on bytes that are not what they claim to be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _TooLarge(Exception):
    """The contents need more bytes than a file of this size may ask for."""


def write_archive(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Write a model of the given kind atomically. Equal states give equal bytes.

    `state` nests dicts, lists, JSON values (infinities and NaN too) and NumPy arrays of
    numbers, booleans, dates, strings or such values as objects. Tuples come back as lists, and
    NumPy numbers as Python numbers. Anything else is a `TypeError`.
    """
    members: dict[str, Any] = {}
    document = {"format": FORMAT, "version": VERSION, "kind": kind}
    document["state"] = _encode(state, members)
    text = json.dumps(document, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    members = {_DOCUMENT: text.encode("utf-8", "surrogatepass"), **members}
    if sum(map(len, members.values())) > MAX_BYTES:
        raise ValueError(f"Cannot write {path}: a model file holds at most {_size(MAX_BYTES)}.")
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)  # dated 1980, so the clock leaves no trace
            member.create_system = 3  # Unix, on every platform
            member.external_attr = 0o644 << 16
            archive.writestr(member, data)


def read_archive(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """Return the kind and state that `write_archive` stored.

    A damaged, foreign, newer or oversized file is a `ValueError` that says which it is.
    """
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise ValueError(f"{path} is not a maxlogit model file.")
        limit = min(MAX_BYTES, _FREE_BYTES + _MAX_EXPANSION * os.fstat(file.fileno()).st_size)
        with _explained(path, limit):
            reader = _Reader(zipfile.ZipFile(file), limit)
            document = reader.document()
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f"{path} is not a maxlogit model file.")
        version = document.get("version")
        if isinstance(version, int) and version > VERSION:
            raise ValueError(
                f"{path} was written by a newer maxlogit (format version {version}; this one "
                f"reads up to {VERSION}). Upgrade maxlogit to open it."
            )
        with _explained(path, limit):
            kind, state = document["kind"], reader.decode(document["state"])
            if version != VERSION or not isinstance(kind, str) or not isinstance(state, dict):
                raise ValueError("bad version, kind or state")
    return kind, state


@contextmanager
def _explained(path: str | os.PathLike[str], limit: int) -> Iterator[None]:
    try:
        yield
    except _TooLarge:
        raise ValueError(
            f"{path} unpacks to more than {_size(limit)}, the limit for a model file of its size "
            f"({_size(_FREE_BYTES)} plus {_MAX_EXPANSION} times the file, and at most "
            f"{_size(MAX_BYTES)})."
        ) from None
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is damaged or truncated ({error}). Copy it again, or fit the model again."
        ) from error


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:.3g} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:.0f} MiB"


def _encode(value: Any, members: dict[str, Any]) -> Any:
    """Return `value` as strict JSON, adding the bytes of its numeric arrays to `members`."""
    if isinstance(value, np.ndarray):
        return _encode_array(value, members)
    if isinstance(value, np.bool_ | np.number) and not isinstance(value, np.timedelta64):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {_TAG: "float", "value": repr(value)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        if _is_plain(value):
            return value
        return [item if type(item) in _PLAIN else _encode(item, members) for item in value]
    if isinstance(value, dict):
        keys, values = list(value), _encode(list(value.values()), members)
        if _TAG not in value and all(isinstance(key, str) for key in keys):
            return dict(zip(keys, values, strict=True))
        if any(isinstance(key, tuple) for key in keys):
            raise TypeError("A model file cannot hold a dict whose keys are tuples.")
        return {_TAG: "dict", "keys": _encode(keys, members), "values": values}
    raise TypeError(f"A model file cannot hold {value!r}, of type {type(value).__name__}.")


def _is_plain(values: list[Any] | tuple[Any, ...]) -> bool:
    """Whether JSON takes the items as they are: a vocabulary then needs no Python loop."""
    return set(map(type, values)) <= _PLAIN


def _encode_array(array: NDArray[Any], members: dict[str, Any]) -> dict[str, Any]:
    if array.dtype.kind in "UTO":
        values = _encode(array.ravel().tolist(), members)
        return {_TAG: "array", "dtype": array.dtype.kind, "shape": array.shape, "values": values}
    dtype = array.dtype.newbyteorder("<")
    if not _RAW_DTYPE.fullmatch(dtype.str):
        raise TypeError(f"A model file cannot hold an array of dtype {array.dtype}.")
    name = f"arrays/{len(members)}"
    members[name] = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8).data
    return {_TAG: "array", "dtype": dtype.str, "shape": array.shape, "member": name}


class _Reader:
    """Decodes one archive, counting every large allocation against a limit first."""

    def __init__(self, archive: zipfile.ZipFile, limit: int) -> None:
        self._archive = archive
        self._bytes_left = limit
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise _TooLarge

    def document(self) -> Any:
        if _DOCUMENT not in self._archive.namelist():
            return None
        return json.loads(str(self._read(_DOCUMENT).data, "utf-8", "surrogatepass"))

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            if _is_plain(value):
                return value
            return [self.decode(item) if isinstance(item, list | dict) else item for item in value]
        if not isinstance(value, dict):
            return value
        match value.get(_TAG):
            case None:
                return dict(zip(value, self.decode(list(value.values())), strict=True))
            case "float":
                return float(value["value"])
            case "dict":
                keys, values = self.decode(value["keys"]), self.decode(value["values"])
                return dict(zip(keys, values, strict=True))
            case "array":
                return self._flat_array(value).reshape(value["shape"])
        raise ValueError("unknown kind of value")

    def _flat_array(self, entry: dict[str, Any]) -> NDArray[Any]:
        dtype = entry["dtype"]
        if _RAW_DTYPE.fullmatch(dtype):
            return self._read(entry["member"]).view(dtype)
        values = self.decode(entry["values"])
        if dtype == "O":
            return np.fromiter(values, object, len(values))
        if dtype not in ("U", "T") or not set(map(type, values)) <= {str}:
            raise ValueError("unknown kind of array")
        if dtype == "U":  # every item takes the room of the longest
            self._spend(4 * len(values) * max(map(len, values), default=0))
        return np.array(values, dtype)

    def _read(self, name: str) -> NDArray[np.uint8]:
        member = self._archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("unknown compression")
        self._spend(member.file_size)
        data = np.empty(member.file_size, np.uint8)
        with self._archive.open(member) as source:
            for start in range(0, len(data), _READ_STEP):
                data.data[start : start + _READ_STEP] = source.read(_READ_STEP)
        return data

    def _spend(self, n_bytes: int) -> None:
        self._bytes_left -= n_bytes
        if self._bytes_left < 0:
            raise _TooLarge
