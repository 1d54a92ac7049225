"""Everything that reaches the terminal. No markup is interpreted, and controls are escaped."""

import io
import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from maxlogit.workflow.options import flag

# Control characters, marks that reverse the direction of text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUOTED_OR_KEYWORD = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
    r"|\b(solver|missing|cov|firth|event|base|pairs|rule|offset)=(?:'([\w-]*)'|True)?"
    r"|\b(max_iter|l1_ratio|learning_rate|class_weight)\b"
)


def survive_any_encoding() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", r"\u007f"), text)


def escaped_lines(text: str) -> str:
    """Escape all but the line ends and tabs."""
    return re.sub(r"[^\t\n]+", lambda match: escaped(match[0]), text.replace("\r\n", "\n"))


def with_flags(message: str) -> str:
    """Respell the library's keywords as flags. What is in quotes is the user's, and stays."""

    def respell(match: re.Match[str]) -> str:
        if name := match[1] or match[3]:
            return f"{flag(name)} {match[2]}" if match[2] else flag(name)
        return match[0]

    return _QUOTED_OR_KEYWORD.sub(respell, message)


def show(lines: Iterable[str]) -> None:
    """Print a result on standard output."""
    print("\n".join(map(escaped, lines)), flush=True)


def tell(*messages: str) -> None:
    """Print messages on standard error."""
    for message in messages:
        print(escaped(message), file=sys.stderr)


def json_lines(record: dict[str, Any]) -> list[str]:
    """Return strict JSON, in which a number that is not finite is null."""
    is_unicode = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    text = json.dumps(_strict(record), ensure_ascii=not is_unicode, allow_nan=False, indent=2)
    return text.split("\n")


def _strict(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return _strict(value.tolist()) if hasattr(value, "tolist") else value


def table(rows: Sequence[Sequence[str]], n_left: int = 1) -> list[str]:
    """Align the first `n_left` columns left and the rest right. A lone cell is a heading."""
    from rich.cells import cell_len

    cells = [[escaped(cell) for cell in row] for row in rows]
    full = (row for row in cells if len(row) > 1)
    widths = [max(map(cell_len, column)) for column in zip(*full, strict=True)]

    def padded(j: int, cell: str) -> str:
        space = " " * (widths[j] - cell_len(cell))
        return cell + space if j < n_left else space + cell

    return ["  ".join(padded(j, cell) for j, cell in enumerate(row)).rstrip() for row in cells]


def facts(rows: Sequence[tuple[str, str]]) -> list[str]:
    return table(rows, n_left=2)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print each distinct warning as one line, with no source code, once the work is done."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"Warning: {with_flags(message)}")
