"""Telling 35% from a 35 that has lost its sign, and likewise 1.5万 from 1.5.

A file may fairly write a column otherwise than training did: a workbook holds 35% as 0.35. So the
sizes that training saw decide whether such cells can be taken as written.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.arrays import Array
from maxlogit.files.tables.numbers import POWERS_OF_TEN
from maxlogit.files.tables.schema import Column

_SIGN = "(?P<sign>[%％‰万萬亿億元])"  # 元 says that a number is not in 万
_SPAN_CELLS = 40  # from each end of a column; few, for the sake of very wide tables
_CLEARLY = 4  # so that a lone 1 after 5% to 60% is not taken for 100%


def learn_scale(column: Column, runs: list[pa.ChunkedArray], values: pa.ChunkedArray) -> bool:
    """Note the sign that most cells have, and their span. Return whether other cells differ."""
    if not any(map(_has_signs, runs)):
        column.span = span_of(values)
        return False
    signs, sizes = np.concatenate([_signs(run) for run in runs]), np.abs(values.to_numpy())
    signs, sizes = np.where(signs == "元", "", signs)[sizes > 0], sizes[sizes > 0]
    counts = {sign: np.count_nonzero(signs == sign) for sign in ("", *POWERS_OF_TEN)}
    usual = max(counts, key=counts.__getitem__)
    is_amount = any(counts[sign] for sign, power in POWERS_OF_TEN.items() if power > 0)
    if is_amount and counts[usual] < 0.95 * len(signs):
        return False  # 900 beside 1.2万 is the custom, and means 900
    column.scale, column.span = usual, _span(sizes[signs == usual].tolist())
    return bool(counts[usual] < len(signs))


def span_of(values: pa.ChunkedArray) -> list[float] | None:
    ends = (values.chunk(i) for i in {0, values.num_chunks - 1})
    cells = (end.to_numpy(zero_copy_only=False)[:: 1 + len(end) // _SPAN_CELLS] for end in ends)
    sizes = [size for part in cells for size in np.abs(part).tolist() if size > 0]
    if not sizes:  # nearly all are zero or missing
        sizes = [size for size in pc.unique(pc.abs(values)).to_pylist() if size]
    return _span(sizes)


def _span(sizes: list[float]) -> list[float] | None:
    if not sizes:
        return None
    return [float(f"{min(size, 1e300):.2g}") for size in (min(sizes), max(sizes))]


def doubtful(column: Column, cells: pa.ChunkedArray, values: pa.ChunkedArray) -> Array | None:
    """Mark the cells that lack the column's sign, or add one, and may mean something else."""
    if column.span is None or not (column.scale or _has_signs(cells)):
        return None
    signs, sizes = _signs(cells), np.abs(np.asarray(values))
    # The power of ten that would turn each cell into its other reading.
    if column.scale:
        shifts = np.where(signs == "", POWERS_OF_TEN[column.scale], 0)
    else:
        has_sign = [signs == sign for sign in POWERS_OF_TEN]
        shifts = -np.select(has_sign, list(POWERS_OF_TEN.values()))
    differs = (shifts != 0) & (sizes > 0)
    if not differs.any():
        return None
    low, high = np.log10(column.span)
    logs, shifts = np.log10(sizes[differs]), shifts[differs]
    written, other = (np.abs(x - x.clip(low, high)) for x in (logs, logs + shifts))
    margin = other.sum() - _CLEARLY * written.sum()  # each is a distance from the span
    # Plain amounts may range so widely that both readings of 1.5万 fit. It then means what it says.
    is_settled = margin > 0 or (margin == 0 and not column.scale and shifts.max() < 0)
    is_stray = (written > 1) & (other == 0) & bool(column.scale)
    differs[differs] = is_stray | (not is_settled)
    return differs


def explain(column: Column) -> str:
    """Return what is wrong with a doubtful cell."""
    low, high = np.divide(column.span or (0, 0), 10.0 ** POWERS_OF_TEN.get(column.scale, 0))
    usual = f"{low:g}{column.scale} to {high:g}{column.scale}"
    fault = f"has no {column.scale}" if column.scale else "has a sign that changes its size"
    return f"{fault}, unlike the training values (such as {usual}), so its scale is in doubt"


def _has_signs(cells: pa.ChunkedArray) -> bool:
    is_text = "string" in str(cells.type)
    return is_text and bool(
        pc.any(pc.match_substring_regex(cells.cast(pa.string()), _SIGN)).as_py()
    )


def _signs(cells: pa.ChunkedArray) -> Array:
    """Return each cell's sign, or an empty string."""
    if "string" not in str(cells.type):
        return np.zeros(len(cells), "U1")
    text = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    coded = pc.dictionary_encode(text.cast(pa.string()).fill_null("").combine_chunks())
    signs = pc.struct_field(pc.extract_regex(coded.dictionary, _SIGN), "sign").fill_null("")
    signs = pc.dictionary_encode(pc.replace_substring(signs, "％", "%"))
    names = np.array(signs.dictionary.to_pylist(), "U1")
    return names[signs.indices.to_numpy()][coded.indices.to_numpy()]
