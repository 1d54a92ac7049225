"""Choosing each column's type from its cells, and spotting columns that a model cannot use."""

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

ROW_NUMBER = "it numbers the rows"
IDENTIFIER = "it is an identifier"
FREE_TEXT = "it is free text (--text uses it)"
CONSTANT = "it has the same value in every row"
EMPTY = "it has no values"

_JUDGED_CELLS = 2000  # spread evenly over the column
_FEW = 20  # as many distinct values as may be typing slips, or codes of groups
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|idx|no\.?|nr\.?|#|row ?_?(no|num|number|names?)?"
    r"|unnamed: \d+|__index_level_\d+__)|.*[a-z\u4e00-\u9fff](Id|ID)"
    r"|.*([编編序学學工账卡单证][号號]|[\u4e00-\u9fff]id)"
)


def infer_column(name: str, runs: list[Cells], is_target: bool) -> Column:
    """Return the type of a column, given as runs of cells that are each text or typed."""
    types = [run.type for run in runs]
    if 2 * sum(len(run) for run in runs if is_numeric(run.type)) > sum(map(len, runs)):
        return Column(name, "number")
    if all(type == pa.bool_() for type in types):
        return Column(name, "boolean")
    if all(pa.types.is_timestamp(type) or pa.types.is_date(type) for type in types):
        return Column(name, "date")

    counts = _spread_sample(runs)
    if not counts:
        return Column(name, "number")
    if set(map(label_key, counts)) <= {"true", "false"}:
        return Column(name, "boolean")
    # Words among labels that are numbers are slips only if they are rare.
    share = 0.9 if is_target else 0.5
    numbers = {cell for cell in counts if parse_number(cell) is not None}
    if _prevail(numbers, counts, share):
        return Column(name, "number")
    if is_target:
        return Column(name, "category")
    if _prevail(set(filter(is_date, counts)), counts, share):
        spellings = (cell for run in runs for cell in _with_two_orders(run))
        return Column(name, "date", date_order=date_order(spellings))
    unit = Counter(map(unit_of, counts)).most_common(1)[0][0]
    measures = {cell for cell in counts if unit and parse_number(cell, unit=unit) is not None}
    if len(measures) >= 5 and len(measures) >= 0.9 * len(counts):
        return Column(name, "number", unit=unit)
    return Column(name, "category")


def _spread_sample(runs: list[Cells]) -> Counter[str]:
    text = pa.chunked_array([chunk for run in runs for chunk in _present(run)], pa.string())
    picks = np.linspace(0, len(text) - 1, min(len(text), _JUDGED_CELLS)).astype(np.int64)
    counts = Counter(text.take(picks).to_pylist())
    return Counter({cell: count for cell, count in counts.items() if not is_gap(cell)}) or counts


def _present(run: Cells) -> list[pa.Array]:
    """Return the cells that are not missing: of a long, well-filled run only an even sample."""
    if len(run) > 10 * _JUDGED_CELLS:
        picks = np.linspace(0, len(run) - 1, _JUDGED_CELLS).astype(np.int64)
        sample = as_text(run.take(picks)).drop_null()
        if 4 * len(sample) > _JUDGED_CELLS:
            return sample.chunks
    return as_text(run).drop_null().chunks


def _prevail(values: set[str], counts: Counter[str], share: float) -> bool:
    """Whether `values` are the rule in a column, so that its other cells are slips."""
    others = counts.keys() - values
    if len(others) > _FEW and sum(counts[cell] for cell in others) > 0.1 * counts.total():
        return False  # codes, some of which happen to be all digits
    by_cells = sum(counts[cell] for cell in values) >= share * counts.total()
    return by_cells or len(values) > max(_FEW, 2 * len(others))


def _with_two_orders(run: Cells) -> list[str]:
    text = pc.unique(as_text(run)).drop_null()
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


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def why_not_labels(name: str, runs: list[pa.DictionaryArray]) -> str | None:
    """Return why a column of words is no category: nearly every row has its own."""
    coded = encoded(pa.chunked_array(runs))
    present = as_text(coded.dictionary).is_valid()
    n_distinct, n = pc.sum(present).as_py() or 0, pc.sum(present.take(coded.indices)).as_py() or 0
    n_distinct = min(n_distinct, n)
    if 2 * n_distinct <= n or n < 3:
        return None
    first = coded.dictionary[:200].to_pylist()
    # Chinese has no spaces, and takes three bytes a character.
    wordy = sum(len(c.split()) > 3 or len(c.encode()) - len(c) > 16 for c in first)
    if 2 * wordy > len(first) and n_distinct > 0.7 * n:
        return FREE_TEXT
    return IDENTIFIER if has_identifier_name(name) or (n >= 10 and n_distinct > 0.9 * n) else None


def why_not_numbers(name: str, values: Cells) -> str | None:
    """Return why a column of numbers measures nothing."""
    first = values[:200].drop_null().to_numpy()
    named = has_identifier_name(name)
    if len(first) < 3 or (first % 1).any() or not (named or len(set(first)) == len(first)):
        return None
    numbers = values.drop_null().to_numpy()
    n, n_distinct = len(numbers), len(np.unique(numbers))
    if n_distinct == n == np.ptp(numbers) + 1 and not (numbers % 1).any():
        in_order = numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
        if named or (in_order and n >= 5) or n >= 200:
            return ROW_NUMBER
    return IDENTIFIER if named and (n_distinct > _FEW or 2 * n_distinct > n) else None


def why_no_information(values: Cells) -> str | None:
    if values.null_count == len(values):
        return EMPTY
    if values.null_count:  # whether it is missing may tell something
        return None
    if pa.types.is_dictionary(values.type):
        return CONSTANT if len(pc.unique(values)) == 1 else None
    varies = len(pc.unique(values[:100])) > 1 or len(pc.unique(values)) > 1
    return None if varies else CONSTANT
