"""The table reader's merging of labels, as far as SQL and ONNX can repeat it.

The reader ignores case, spacing, width and a final full stop. Neither target has Unicode
normalisation, so a label with characters outside `PLAIN` that matches no level may be new or may be
another spelling. Its row gets no prediction, rather than a wrong one.
"""

import re
import string

from maxlogit.files.tables.names import label_key

PLAIN = " -~\u4e00-\u9fff"
"""Printable ASCII and common Chinese characters, which normalising leaves as they are."""

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_LONGEST_PATTERN = 100_000  # RE2, which ONNX uses, gives a compiled pattern 8 MB


def usual_spellings(level: str) -> list[str]:
    """Return the level and the commonest other spellings that the reader takes for it."""
    key = label_key(level)
    others = [level.lower(), level.upper(), level.title(), key, f"{key}.0", f"{key}.00"]
    return list(dict.fromkeys([level, *(text for text in others if label_key(text) == key)]))


def folded(label: str) -> str:
    """Return what `FOLD_SQL` makes of a label, where `lower` knows only ASCII."""
    return label.replace(" ", "").translate(_ASCII_LOWER).rstrip(".")


FOLD_SQL = "rtrim(lower(replace({}, ' ', '')), '.')"


def possible_respelling(levels: list[str]) -> str:
    """Return a pattern that matches every label that the reader might take for one of `levels`."""
    keys = (folded(label_key(level)) for level in levels)
    spaced = "|".join(" *".join(map(re.escape, key)) for key in keys)
    if len(spaced) > _LONGEST_PATTERN:
        return "(?s).*"
    return f"(?s)[ +]*(?i:{spaced})[ .,0]*|.*[^{PLAIN}].*"
