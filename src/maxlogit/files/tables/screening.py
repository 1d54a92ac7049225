"""Spotting columns that a model cannot use: identifiers, free text and constants."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.tables.columns import Cells, as_text, encoded

ROW_NUMBER = "it numbers the rows"
IDENTIFIER = "it is an identifier"
FREE_TEXT = "it is free text (--text uses it)"
CONSTANT = "it has the same value in every row"
EMPTY = "it has no values"

_FEW_GROUPS = 20
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row ?_?(no|num|number|names?)|unnamed: \d+"
    r"|__index_level_\d+__|__null_dask_index__)|.*[a-z\u4e00-\u9fff](Id|ID)|.*([编編序学學工账卡单证][号號]|[\u4e00-\u9fff]id)"
)
# These also name measurements, so they count only if no two rows share a value.
_WEAK_NAME = re.compile(
    r"(.*[\W_])?(no\.?|nr\.?|number|key|phone)|.*id|index|idx|row|#", re.IGNORECASE
)


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def why_not_labels(name: str, runs: list[pa.DictionaryArray]) -> str | None:
    """Return why a column of words is no category: nearly every row has its own."""
    coded = encoded(pa.chunked_array(runs))
    if len(coded.dictionary) < min(200, len(coded) // 100):
        return None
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


def why_not_numbers(name: str, values: Cells, untitled: bool) -> str | None:
    """Return why a column of numbers measures nothing. pandas and R leave an index `untitled`."""
    first = values[:200].drop_null().to_numpy()
    named = untitled or has_identifier_name(name)
    if len(first) < 3 or (first % 1).any() or not (named or len(set(first)) == len(first)):
        return None
    numbers = np.sort(values.drop_null().to_numpy())
    n, n_distinct = len(numbers), 1 + np.count_nonzero(np.diff(numbers))
    if (numbers % 1).any() or (values.null_count and not named):
        return None
    if n_distinct < n:
        return IDENTIFIER if named and (n_distinct > _FEW_GROUPS or 2 * n_distinct > n) else None
    weakly_named = bool(_WEAK_NAME.fullmatch(name))
    if numbers[-1] - numbers[0] == n - 1:
        counts_rows = first[0] in (0, 1) and bool((np.diff(first) == 1).all())
        if named or weakly_named or (counts_rows and n >= 5) or n >= 200:
            return ROW_NUMBER
    return IDENTIFIER if named or (weakly_named and n >= 20) else None


def why_no_information(values: Cells) -> str | None:
    if values.null_count == len(values):
        return EMPTY
    if values.null_count:  # whether it is missing may tell something
        return None
    if pa.types.is_dictionary(values.type):
        return CONSTANT if len(pc.unique(values)) == 1 else None
    varies = len(pc.unique(values[:100])) > 1 or len(pc.unique(values)) > 1
    return None if varies else CONSTANT
