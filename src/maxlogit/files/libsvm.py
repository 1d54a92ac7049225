"""LIBSVM (SVMlight) files: `label [qid:n] index:value ... [# comment]`, to CSR matrices."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from maxlogit.files.source import Readable, as_source, unix_lines
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.numbers import PLAIN_NUMBER, normalized
from maxlogit.files.threads import map_in_order

# The weights alone then take 2 GiB. The widest public set, KDD Cup 2012, has 55 million columns.
MAX_INDEX = 2**28

_BLOCK_BYTES = 2**19  # the arrays made from a block stay in the processor's cache
_SEPARATORS = bytes(range(ord(" ") + 1)) + b":"
_NUMBER = re.compile(PLAIN_NUMBER)


@dataclass(frozen=True)
class LibsvmSchema:
    """What training settles: whether indices start at 0 or 1, and the number of columns."""

    first_index: int
    n_features: int

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "LibsvmSchema":
        first, n = state.get("first_index"), state.get("n_features")
        if first not in (0, 1) or not isinstance(n, int) or not 0 < n <= MAX_INDEX + 1:
            raise ValueError("The model's LIBSVM schema is damaged.")
        return cls(first, n)


@dataclass
class SparseRows:
    """Rows of a LIBSVM file. Column j of `features` is index j + `schema.first_index`."""

    features: sparse.csr_array
    labels: NDArray[Any]  # int64 if all are whole; else float64, with NaN where a row has none
    schema: LibsvmSchema
    rows: NDArray[np.int64]  # line numbers
    problems: dict[int, str] = field(default_factory=dict)  # index of an empty row: why it is so


@dataclass
class _Parsed:
    """A block, with the indices as written and lines counted from its start."""

    labels: NDArray[np.float64]
    lengths: NDArray[np.intp]
    indices: NDArray[np.int32]
    values: NDArray[np.float64]
    rows: NDArray[np.int64]
    n_lines: int
    problems: dict[int, str] = field(default_factory=dict)  # by line


def read_libsvm(source: Readable, schema: LibsvmSchema | None = None) -> SparseRows:
    """Read a whole labelled file. A line that cannot be read is a `ValueError` that names it.

    Without a `schema`, indices start at 1 unless a 0 occurs, and the largest sets the width.
    With one, indices past its width are features that training never saw, and are ignored.
    """
    source = as_source(source)
    blocks = list(_blocks(source, schema, strict=True))
    if not blocks:
        raise ValueError(f"{source.name} has no rows of data.")
    labels, lengths, indices, values, rows = (
        np.concatenate([getattr(block, part) for block in blocks])
        for part in ("labels", "lengths", "indices", "values", "rows")
    )
    whole = _Parsed(labels, lengths, indices, values, rows, 0)
    return _as_rows(whole, schema or _schema_of(iter([whole]), source.name))


def infer_libsvm_schema(source: Readable) -> LibsvmSchema:
    """Return the schema that `read_libsvm` would settle, by one pass in bounded memory."""
    source = as_source(source)
    return _schema_of(_blocks(source, None, strict=True), source.name)


def libsvm_batches(
    source: Readable, schema: LibsvmSchema | None = None, *, strict: bool = False
) -> Iterator[SparseRows]:
    """Yield every row in order, in bounded memory. Labels may be absent unless `strict`.

    A line that cannot be read is an empty row with an entry in `problems`, or with `strict` a
    `ValueError`. Without a `schema`, column j is index j and each batch has its own width.
    """
    for block in _blocks(as_source(source), schema, strict):
        yield _as_rows(block, schema or LibsvmSchema(0, int(block.indices.max(initial=0)) + 1))


def _schema_of(blocks: Iterator[_Parsed], file: str) -> LibsvmSchema:
    ranges = [(int(b.indices.min()), int(b.indices.max())) for b in blocks if len(b.indices)]
    if not ranges:
        raise ValueError(f"{file} has no index:value pairs, so it is not a LIBSVM file.")
    first = min(1, *(low for low, _ in ranges))
    return LibsvmSchema(first, max(high for _, high in ranges) + 1 - first)


def _as_rows(block: _Parsed, schema: LibsvmSchema) -> SparseRows:
    indices, values, labels = block.indices, block.values, block.labels
    indices -= schema.first_index
    starts = np.concatenate([[0], np.cumsum(block.lengths)])
    if indices.max(initial=0) >= schema.n_features:
        seen = indices < schema.n_features
        starts = np.concatenate([[0], np.cumsum(seen)])[starts]
        indices, values = indices[seen], values[seen]
    if starts[-1] < 2**31:
        starts = starts.astype(np.int32)
    features = sparse.csr_array((values, indices, starts), (len(labels), schema.n_features))
    features.sort_indices()
    whole = ((labels % 1 == 0) & (np.abs(labels) <= 2**53)).all()
    problems = {int(np.searchsorted(block.rows, row)): why for row, why in block.problems.items()}
    return SparseRows(
        features, labels.astype(np.int64) if whole else labels, schema, block.rows, problems
    )


def _blocks(source: Readable, schema: LibsvmSchema | None, strict: bool) -> Iterator[_Parsed]:
    source, lines_before = as_source(source), 1
    first_index = schema.first_index if schema else 0
    for block in map_in_order(lambda data: _parse(data, first_index), source.blocks(_BLOCK_BYTES)):
        block.rows += lines_before
        block.problems = {line + lines_before: why for line, why in block.problems.items()}
        lines_before += block.n_lines
        if strict and len(unlabelled := block.rows[np.isnan(block.labels)]):
            line = int(unlabelled[0])
            raise ValueError(f"{source.name}, line {line}: {block.problems.get(line, 'no label')}.")
        if len(block.rows):
            yield block


def _parse(data: bytes, first_index: int) -> _Parsed:
    data = unix_lines(data)
    if b"#" in data:
        data = re.sub(rb"#[^\n]*", b"", data)
    if b"q" in data:
        data = re.sub(rb"qid:-?\d+(?=\s)", b"", data)
    if (parsed := _parse_regular(data, first_index)) is not None:
        return parsed
    lines = [" ".join(normalized(line).split()) for line in data.decode().split("\n")[:-1]]
    faults = {n: why for n, line in enumerate(lines) if (why := _fault(line, first_index))}
    repaired = "".join(f"{'nan' if n in faults else line}\n" for n, line in enumerate(lines))
    parsed = _parse_regular(repaired.encode(), first_index, trusted=True)
    assert parsed is not None
    return replace(parsed, problems=faults)


def _parse_regular(data: bytes, first_index: int, trusted: bool = False) -> _Parsed | None:
    """Parse a block with array operations alone, or return None if a line is at fault."""
    codes = np.frombuffer(data, np.uint8)
    is_colon = codes == ord(":")
    gaps = np.flatnonzero((codes <= ord(" ")) | is_colon)
    sizes = np.diff(gaps, prepend=-1) - 1
    line_ends = gaps[codes[gaps] == ord("\n")]
    ends, sizes = gaps[sizes > 0], sizes[sizes > 0]
    # With the separators deleted, the text is an Arrow string array of all the numbers.
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    text = pa.py_buffer(data.translate(None, _SEPARATORS))
    try:
        words = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), text)
        numbers = words.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None

    is_index, is_value = is_colon[ends], is_colon[ends - sizes - 1]
    words_before = np.searchsorted(ends, line_ends, side="right")
    counts = np.diff(words_before, prepend=0)
    rows = np.flatnonzero(counts)
    firsts, counts = (words_before - counts)[rows], counts[rows]
    labelled = ~is_index[firsts]
    at = np.flatnonzero(is_index)
    if (
        not len(at) == np.count_nonzero(is_colon) == np.count_nonzero(is_value)
        or (is_index & is_value).any()
        or 2 * len(at) + labelled.sum() != len(ends)
        or not (trusted or np.isfinite(numbers).all())
    ):
        return None
    written = numbers[at]
    if written.min(initial=1) < first_index or written.max(initial=0) > MAX_INDEX:
        return None
    indices, lengths = written.astype(np.int32), counts // 2
    if (indices != written).any() or _has_repeats(indices, lengths):
        return None
    labels = np.where(labelled, numbers[firsts], np.nan)
    return _Parsed(labels, lengths, indices, numbers[at + 1], rows, len(line_ends))


def _has_repeats(indices: NDArray[np.int32], lengths: NDArray[np.intp]) -> bool:
    keys = np.repeat(np.arange(len(lengths)) << 32, lengths) + indices
    return bool((keys[1:] <= keys[:-1]).any() and len(np.unique(keys)) < len(keys))


def _fault(line: str, first_index: int) -> str | None:
    """Return what is wrong with a line, if anything."""
    words, seen = line.split(), set()
    if words and ":" not in words[0] and not _is_number(label := words.pop(0)):
        return f"the label {quoted(label)} is not one number (--format events takes words)"
    for word in words:
        digits, _, value = word.partition(":")
        if not (digits.isascii() and digits.isdigit() and _is_number(value)):
            return f"{quoted(word)} is not a pair index:value of a whole and a finite number"
        index = float(digits)
        if index > MAX_INDEX:
            return (
                f"the index in {quoted(word)} is past the limit of {MAX_INDEX:,}. Renumber the "
                "features, or give --format events to treat the indices as names"
            )
        if index < first_index:
            return "it has index 0, but the indices of the training file start at 1"
        if index in seen:
            return f"index {digits} occurs twice"
        seen.add(index)
    return None


def _is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word)) and math.isfinite(float(word))
