"""Choosing each column's type, and a category's levels, from its cells."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.tables.columns import Cells, as_text, encoded, is_numeric
from maxlogit.files.tables.dates import date_order, is_date
from maxlogit.files.tables.names import label_key, listing, quoted, tidy
from maxlogit.files.tables.numbers import MISSING, is_gap, parse_number, unit_of
from maxlogit.files.tables.schema import Column

_JUDGED_CELLS = 2000  # spread evenly over the column
_FEW = 20  # as many distinct values as may be typing slips
_OPEN_BAND = re.compile(r"\d+ ?(\+|及?以[上下]|or (more|less))|([<>]=?|[≤≥]) ?\d+")
_NONE = {"无", "無"}


def infer_column(name: str, runs: list[Cells], is_target: bool, notes: list[str]) -> Column:
    """Return the type of a column, given as runs of cells that are each text or typed."""
    types = [run.type for run in runs]
    if 2 * sum(len(run) for run in runs if is_numeric(run.type)) > sum(map(len, runs)):
        return Column(name, "number")
    if all(type == pa.bool_() for type in types):
        return Column(name, "boolean")
    if all(pa.types.is_timestamp(type) or pa.types.is_date(type) for type in types):
        return Column(name, "date")

    sample = _spread_sample(runs)
    counts = Counter({cell: count for cell, count in sample.items() if not is_gap(cell)}) or sample
    if not counts:
        return Column(name, "number")
    if set(map(label_key, counts)) <= {"true", "false"}:
        return Column(name, "boolean")
    numbers = {cell for cell in counts if parse_number(cell) is not None}
    others = counts.keys() - numbers
    if _are_grades(numbers, others, has_none=not _NONE.isdisjoint(sample)):
        notes += [f"Read {quoted(name)} as labels, since not all its grades are numbers."]
        return Column(name, "category")
    if _prevail(numbers, counts, is_target):
        return Column(name, "number")
    if is_target:
        return Column(name, "category")
    if _prevail(set(filter(is_date, counts)), counts, is_target):
        spellings = (cell for run in runs for cell in _with_two_orders(run))
        return Column(name, "date", date_order=date_order(spellings))
    if unit := _usual_unit(numbers, others):
        return Column(name, "number", unit=unit)
    if len(numbers) > len(others):
        notes.append(
            f"{quoted(name)} mixes numbers with words such as {quoted(min(others))}: "
            "read as labels."
        )
    return Column(name, "category")


def _are_grades(numbers: set[str], others: set[str], has_none: bool) -> bool:
    """Whether a few consecutive whole numbers end in a band, as in 3+, or have 无 in place of 0."""
    if not (
        0 < len(numbers) <= _FEW and all(cell.isdecimal() and len(cell) < 5 for cell in numbers)
    ):
        return False
    grades = sorted(map(int, numbers))
    is_open = bool(others) or (has_none and grades[0] == 1)
    consecutive = grades[-1] - grades[0] <= len(grades)  # but for one that chance left out
    return is_open and consecutive and all(map(_OPEN_BAND.fullmatch, others))


def _usual_unit(numbers: set[str], others: set[str]) -> str:
    """Return the unit of a column of measures. Cells in another unit will then be errors."""
    units = Counter(filter(None, map(unit_of, sorted(others))))
    n_cells = len(numbers) + len(others)
    usual = units.most_common(1 if n_cells <= _FEW else 2)
    n_measures = len(numbers) + sum(count for _, count in usual)
    return usual[0][0] if usual and n_measures >= max(5, 0.9 * n_cells) else ""


def _spread_sample(runs: list[Cells]) -> Counter[str]:
    text = pa.chunked_array([chunk for run in runs for chunk in _present(run)], pa.string())
    picks = np.linspace(0, len(text) - 1, min(len(text), _JUDGED_CELLS)).astype(np.int64)
    return Counter(text.take(picks).to_pylist())


def _present(run: Cells) -> list[pa.Array]:
    """Return the cells that are not missing: of a long, well-filled run only an even sample."""
    if len(run) > 10 * _JUDGED_CELLS:
        picks = np.linspace(0, len(run) - 1, _JUDGED_CELLS).astype(np.int64)
        sample = as_text(run.take(picks)).drop_null()
        if 4 * len(sample) > _JUDGED_CELLS:
            return sample.chunks
    return as_text(run).drop_null().chunks


def _prevail(values: set[str], counts: Counter[str], is_target: bool) -> bool:
    """Whether `values` are the rule in a column, so that its other cells are slips."""
    others = counts.keys() - values
    if len(others) > _FEW and sum(counts[cell] for cell in others) > 0.1 * counts.total():
        return False  # codes, some of which happen to be all digits
    share = sum(counts[cell] for cell in values) / counts.total()
    if is_target:  # classes may well be 1, 2, 3 and "other"
        return share >= 0.9 or (share >= 0.8 and all(counts[cell] == 1 for cell in others))
    return share >= 0.5 or len(values) > max(5, 2 * len(others))


def _with_two_orders(run: Cells) -> list[str]:
    text = pc.unique(pc.utf8_slice_codeunits(as_text(run), 0, len("31/01/2024"))).drop_null()
    return text.filter(pc.invert(pc.match_substring_regex(text, r"^\d{4}"))).to_pylist()


def find_levels(column: Column, runs: list[Cells], notes: list[str]) -> list[str]:
    """Return a category's levels, each in its commonest spelling: sorted, or as declared."""
    counts: Counter[str] = Counter()
    for coded in map(encoded, runs):
        times = np.bincount(coded.indices.drop_null().to_numpy(), minlength=len(coded.dictionary))
        for cell, count in zip(coded.dictionary.to_pylist(), times.tolist(), strict=True):
            if count and cell.strip() not in MISSING:
                counts[tidy(cell)] += count
    groups: dict[str, list[str]] = {}
    for cell in counts:
        groups.setdefault(cell if column.exact else label_key(cell), []).append(cell)
    for spellings in groups.values():
        spellings.sort(key=lambda cell: (-counts[cell], len(cell), cell))
    merged = [spellings for spellings in groups.values() if len(spellings) > 1]
    if merged:
        more = f", and likewise for {len(merged) - 1:,} more label(s)" if merged[1:] else ""
        notes.append(
            f"In {quoted(column.name)}, read {listing(merged[0][1:], 5)} as {quoted(merged[0][0])}"
            f"{more} (--exact-labels keeps them apart)."
        )
    levels = [spellings[0] for spellings in groups.values()]
    return levels if getattr(runs[0].type, "ordered", False) else sorted(levels)
