"""Matching the names of columns and labels, however they are cased or spaced."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from maxlogit import errors
from maxlogit.files.tables.numbers import normalized

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]00?)?")
_LONG_NUMBER = re.compile(r"[1-9](\.\d+)?e\+1[0-5]")
_SPACING = re.compile(r"(?<!\d) | (?!\d)")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def label_key(label: str) -> str:
    """Return what is left of a label without its case, spacing, width and final full stop."""
    key = _SPACING.sub("", tidy(normalized(label))).casefold()
    if match := _WHOLE_NUMBER.fullmatch(key):  # a code may be saved as 1 or as 1.0
        return match[1]
    if _LONG_NUMBER.fullmatch(key):  # as Arrow writes a float, and models of 0.1.0 name its level
        return f"{float(key):.0f}"
    return key[:-1] if len(key) > 1 and key[-1] in ".。" else key


def name_key(name: str) -> str:
    return "".join(normalized(name).replace("_", " ").split()).casefold()


def split_names(text: str) -> list[str]:
    return [name.strip() for name in re.split("[,，、]", text)]


class NameIndex:
    """Finds a column by its name, or else by the only name that differs in case or spacing."""

    def __init__(self, names: Sequence[str], file: str) -> None:
        self._names, self._exact, self._file = names, set(names), file
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(name_key(name), []).append(name)

    def get(self, name: str) -> str | None:
        if name in self._exact:
            return name
        alike = self._by_key.get(name_key(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str) -> str:
        """Return the column that a user means, by name or position (1 is first, -1 is last)."""
        if found := self.get(name):
            return found
        if re.fullmatch(r"-?[1-9]\d{0,8}", name) and abs(int(name)) <= len(self._names):
            return self._names[int(name) - (int(name) > 0)]
        raise self.not_found(name)

    def listed(self) -> str:
        return listing(self._names)

    def not_found(self, name: str) -> ValueError:
        close = get_close_matches(name_key(name), self._by_key, n=1, cutoff=0.5)
        hint = f"Did you mean {self._by_key[close[0]][0]!r}? " if close else ""
        return ValueError(
            f"{self._file} has no column {name!r}. {hint}Its columns are {self.listed()}."
        )


def listing(values: Sequence[str], limit: int = 25) -> str:
    return errors.listing(map(quoted, values), len(values), limit)


def quoted(text: str) -> str:
    """Return a user's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
