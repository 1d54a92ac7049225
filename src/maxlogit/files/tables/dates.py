"""Dates and times as days since 1970-01-01 (UTC), a number that a model can use."""

import re
from collections.abc import Iterable
from datetime import date

from maxlogit.files.tables.numbers import Ambiguous, normalized

SECONDS_PER_DAY = 86_400
ORDERS = ("dmy", "mdy")

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_TIME = re.compile(
    r"(?:^|[ t]|, |(?<=日))(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?$"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FIXED_ORDER = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4})年 ?(?P<month>\d\d?)月(?: ?(?P<day>\d\d?)[日号]?)?",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ]?(?P<month>[a-z]+)[.,]?[- ]?{_YEAR}",
        rf"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        r"(?P<month>[a-z]+)[- ](?P<year>\d{4})",
    )
]
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}")


def parse_date(cell: str, order: str | None) -> float | None:
    """Return the days since 1970 of a date, the part of a day of a bare time, or None.

    `order` says how to read 01/02/2024. If it is None, such a cell raises `Ambiguous`.
    """
    text, seconds = normalized(cell).lower(), 0.0
    if time := _TIME.search(text):
        text, seconds = text[: time.start()].rstrip(" ,"), _seconds(time)
    days = 0 if time and not text else _days(text, order)
    return None if days is None else (days * SECONDS_PER_DAY + seconds) / SECONDS_PER_DAY


def is_date(cell: str) -> bool:
    return any(parse_date(cell, order) is not None for order in ORDERS)


def date_order(cells: Iterable[str]) -> str | None:
    """Return the order shown by cells such as 31/01/2024, unless none does or they disagree."""
    found = set()
    for cell in cells:
        if match := _EITHER_ORDER.match(normalized(cell)):
            first, second = int(match["first"]), int(match["second"])
            if min(first, second) <= 12 < max(first, second):
                found.add("dmy" if first > 12 else "mdy")
    return found.pop() if len(found) == 1 else None


def _seconds(time: re.Match[str]) -> float:
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    offset = 60 * int(time["hours"] or 0) + int(time["minutes"] or 0)
    minutes = 60 * hour + int(time["minute"]) + (offset if time["sign"] == "-" else -offset)
    return 60 * minutes + float((time["second"] or "0").replace(",", "."))


def _days(text: str, order: str | None) -> int | None:
    if match := _EITHER_ORDER.fullmatch(text):
        first, second = int(match["first"]), int(match["second"])
        if order is None and first != second and max(first, second) <= 12:
            raise Ambiguous("may be day first or month first. Give --date-order dmy or mdy")
        day_first = order == "dmy" if order else first > 12
        return _ordinal(match["year"], *((second, first) if day_first else (first, second)))
    for pattern in _FIXED_ORDER:
        if match := pattern.fullmatch(text):
            month = match["month"]
            number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
            return _ordinal(match["year"], number, int(match.groupdict().get("day") or 1))
    return None


def _ordinal(year: str, month: int, day: int) -> int | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        return date(century + int(year), month, day).toordinal() - _EPOCH
    except ValueError:
        return None
