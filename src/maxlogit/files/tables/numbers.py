"""Numbers and missing values, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

_SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
_SPREADSHEET_ERRORS += ["#SPILL!", "#CALC!", "#N/A N/A", "#NA"]
# Case matters here, since "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    ["", "?", "？", "NA", "na", "N/A", "n/a", "N/a", "<NA>", "NaN", "nan", "NAN", "NaT"]
) | frozenset(["NULL", "null", "Null", "\\N", *_SPREADSHEET_ERRORS])
# These are missing among numbers or dates, but can be real levels of a category.
_NO_NUMBER = {word.lower() for word in MISSING} | {"none", "n.a.", "-nan", ".", "-", "--", "—", "–"}
_NO_NUMBER |= {"/", "——", "无", "無", "暂无", "空", "缺失", "未知", "不详"}

PLAIN_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PLAIN = re.compile(PLAIN_NUMBER)
_DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])? ?[$€£¥₹]? ?(?P<late_sign>-)?(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?"
    r"(?:[eE][-+]?\d+)?) ?(?P<unit>[%‰€£$元]|[万萬亿億]元?|)(?P<trailing>-)?(?(open)\))"
)
POWERS_OF_TEN = {"%": -2, "‰": -3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_WITH_UNIT = re.compile(r"[-+]?[.,]?\d[\d.,]* ?([^\d\s.,+\-/:_][^\d]{0,11})")


class Ambiguous(ValueError):
    """A cell has two readings. The message says which, and names the option that settles it."""


def normalized(cell: str) -> str:
    """Return the cell trimmed, with full-width characters and typographic signs made plain."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell)
        cell = cell.replace("\u2212", "-").replace("\u2019", "'").replace("\u200b", "")
    cell = cell.strip()
    # Exports write ="007" to keep a spreadsheet from reading a number.
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def is_gap(cell: str) -> bool:
    """Whether the cell stands for a missing number or date."""
    return normalized(cell).lower() in _NO_NUMBER


def parse_number(cell: str, decimal: str | None = ".", unit: str = "") -> float | None:
    """Return the number in a cell such as "1 234,5", "(12)", "$3", "5%" or "2万", or None.

    `decimal` matters only where both readings are possible, as in 1,234. If it is None, such a
    cell raises `Ambiguous`.
    """
    text = normalized(cell).removesuffix(unit).rstrip()
    if decimal == "." and _PLAIN.fullmatch(text):
        return float(text)
    match = _DECORATED.fullmatch(text)
    if not match:
        return float(text) if _PLAIN.fullmatch(text) else None
    digits = match["digits"]
    marks = _possible_marks(digits)
    if not marks or (unit and match["unit"]):  # 5% is no number of kilograms
        return None
    if decimal is None and _EITHER_MARK.fullmatch(digits):
        raise Ambiguous(
            "may hold a decimal mark or a thousands separator. Give --decimal . or --decimal ,"
        )
    mark = decimal if decimal in marks else marks[0]
    value = float(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(",", "."))
    negative = match["open"] or match["sign"] == "-" or match["late_sign"] or match["trailing"]
    power = POWERS_OF_TEN.get(match["unit"][:1], 0)
    value = value / 10**-power if power < 0 else value * 10**power
    return -value if negative else value


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(digits)]


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks shown by cells that have only one reading, such as 0,697."""
    found: set[str] = set()
    for cell in cells:
        if ("," in cell or ("." in cell and "." not in found)) and (
            match := _DECORATED.fullmatch(_without_unit(normalized(cell)))
        ):
            marks = _possible_marks(match["digits"])
            found.update(marks if len(marks) == 1 else ())
    return found


def has_two_readings(cell: str) -> bool:
    return bool(_EITHER_MARK.fullmatch(cell.strip(" +-()$€£¥%元万")))


def unit_of(cell: str) -> str:
    """Return what follows the number in a cell such as "12 kg", else an empty string."""
    match = _WITH_UNIT.fullmatch(normalized(cell))
    return match[1] if match else ""


def _without_unit(text: str) -> str:
    return text if text.endswith(")") else text.removesuffix(unit_of(text)).rstrip()
