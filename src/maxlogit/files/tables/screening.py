"""Spotting columns that a model cannot use: identifiers, free text, constants and leaks."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.files.tables.columns import Cells, as_text, encoded, is_finite

ROW_NUMBER = "it numbers the rows"
IDENTIFIER = "it is an identifier"
FREE_TEXT = "it is free text (--text uses it)"
CONSTANT = "it has the same value in every row"
EMPTY = "it has no values"
GIVES_AWAY = "it gives away the target in every row"

_FEW_GROUPS = 20
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|ssn)|id[\W_].*|row ?_?(no|num|number|names?)|unnamed: \d+"
    r"|__index_level_\d+__|__null_dask_index__)|.*[a-z\u4e00-\u9fff](Id|ID)"
    r"|.*([编編序学學工账帳卡单單证證户戶机機据水历院]|合同|申请|会员|员工|案件)[号號][码碼]?"
    r"|.*([\u4e00-\u9fff]id|身份[证證])"
)
# Over numbers, these name something else, as days_since_email does.
_PERSONAL_NAME = re.compile(
    r"(?i:(.*[\W_])?e-?mail|(first|last|full|sur|user|customer|client|patient)[ _]?name)"
    r"|.*(姓名|客户名称)"
)
# These also name measurements, so they count only if no two rows share a value, or all are long.
_WEAK_NAME = re.compile(
    r"(.*[\W_])?(no\.?|nr\.?|number|key)|.*id|index|idx|row|#|.*[号號][码碼]?", re.IGNORECASE
)
# These count only if all are long: minutes_phone is an amount.
_PHONE_NAME = re.compile(r"(?i:(.*[\W_])?((tele)?phone|tel|mobile))|.*(电话|電話|手机|手機)")
_CODE_NAME = re.compile(
    r"(?i:(.*[\W_])?(zip|(zip|post)?code))|.*([a-z]Code|[代编編][码碼]|邮编|郵編)"
)
# These look like the names above, but say that the column is an amount.
_AMOUNT_NAME = re.compile(
    r"(?i:.*(acid|paid|lipid|fluid|liquid|solid|valid|humid|covid|roid|of[ _]?code|信[号號])"
    r"|(.*[\W_])?(bid|aid)|(n|num|count|total|days|months|years|amount)[ _].*"
    r"|.*[ _](count|amount|age|score|fee|days|length))"
)


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name) or _PERSONAL_NAME.fullmatch(name))


def _numbers_are_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch(name)) and not _AMOUNT_NAME.fullmatch(name)


def plainly_measures(cells: Cells) -> bool:
    """Whether a column has finite fractions that vary, and so needs none of the tests below."""
    if not pa.types.is_float64(cells.type) or cells.null_count:
        return False
    first = set(cells.chunk(0).to_numpy()[:12].tolist())
    return len(first) > 6 and any(value % 1 for value in first) and is_finite(cells)


def why_not_labels(name: str, runs: list[pa.DictionaryArray]) -> str | None:
    """Return why a column of words is no category: nearly every row has its own."""
    coded = encoded(pa.chunked_array(runs))
    if len(coded.dictionary) < min(200, len(coded) // 100):
        return None
    present = as_text(coded.dictionary).is_valid()
    n_distinct, n = pc.sum(present).as_py() or 0, pc.sum(present.take(coded.indices)).as_py() or 0
    n_distinct = min(n_distinct, n)
    if 2 * n_distinct <= n or n < 3:
        # A customer may have a row for each month, but a product with many rows is a category.
        recurs = n_distinct > _FEW_GROUPS and n < _FEW_GROUPS * n_distinct
        return IDENTIFIER if recurs and has_identifier_name(name) else None
    first = coded.dictionary[:200].to_pylist()
    # Chinese has no spaces, and takes three bytes a character.
    wordy = sum(len(c.split()) > 3 or len(c.encode()) - len(c) > 16 for c in first)
    if 2 * wordy > len(first) and n_distinct > 0.7 * n:
        return FREE_TEXT
    return IDENTIFIER if has_identifier_name(name) or (n >= 10 and n_distinct > 0.9 * n) else None


def why_not_numbers(name: str, values: Cells, untitled: bool) -> str | None:
    """Return why a column of numbers measures nothing. pandas and R leave an index `untitled`."""
    first = values[:200].drop_null().to_numpy()
    named = untitled or _numbers_are_named(_IDENTIFIER_NAME, name)
    weakly_named = _numbers_are_named(_WEAK_NAME, name) or _numbers_are_named(_CODE_NAME, name)
    may_be_long = weakly_named or _numbers_are_named(_PHONE_NAME, name)
    may_identify = named or may_be_long or len(set(first)) == len(first)
    if len(first) < 3 or (first % 1).any() or not may_identify:
        return None
    numbers = np.sort(values.drop_null().to_numpy())
    n, n_distinct = len(numbers), 1 + np.count_nonzero(np.diff(numbers))
    if (numbers % 1).any():
        return None
    is_long = numbers[0] >= 1e6 and numbers[-1] < 10 * numbers[0]  # as telephone numbers are
    if may_be_long and is_long and n_distinct >= max(_FEW_GROUPS, n / 2):
        return IDENTIFIER
    if values.null_count and not named:
        return None
    if n_distinct < n:
        return IDENTIFIER if named and (n_distinct > _FEW_GROUPS or 2 * n_distinct > n) else None
    if numbers[-1] - numbers[0] == n - 1:
        counts_rows = first[0] in (0, 1) and bool((np.diff(first) == 1).all())
        if named or weakly_named or (counts_rows and n >= 5) or n >= 200:
            return ROW_NUMBER
    return IDENTIFIER if named or (weakly_named and n >= 20) else None


def holds_codes(name: str, values: Cells) -> bool:
    """Whether whole numbers name groups, as postcodes do, so that their order means nothing."""
    if not (_numbers_are_named(_CODE_NAME, name) or _numbers_are_named(_IDENTIFIER_NAME, name)):
        return False
    distinct = pc.unique(values).drop_null().to_numpy()
    return len(distinct) > 2 and not (distinct % 1).any() and abs(distinct).max() < 1e15


def gives_away(values: Cells, classes: np.ndarray, n_classes: int) -> bool:
    """Whether a column is the target in other words, or is filled in for just one of two classes.

    `classes` numbers each row's class.
    """
    if values.null_count and _determines(values.is_null(), classes, 2):
        return True
    most = len(classes) // 10 if pa.types.is_dictionary(values.type) else n_classes
    return all(_determines(values[:n], classes[:n], most) for n in (100, len(classes)))


def _determines(values: Cells, classes: np.ndarray, most_values: int) -> bool:
    coded = pc.dictionary_encode(values.combine_chunks())
    codes = coded.indices.fill_null(-1).to_numpy()
    class_of = np.zeros(len(coded.dictionary) + 1, classes.dtype)
    class_of[codes] = classes
    return len(coded.dictionary) <= most_values and bool((class_of[codes] == classes).all())


def why_no_information(values: Cells) -> str | None:
    if values.null_count == len(values):
        return EMPTY
    if values.null_count:  # whether it is missing may tell something
        return None
    if pa.types.is_dictionary(values.type):
        return CONSTANT if len(pc.unique(values)) == 1 else None
    varies = len(pc.unique(values[:100])) > 1 or len(pc.unique(values)) > 1
    return None if varies else CONSTANT
