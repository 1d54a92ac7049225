"""Cutting delimited text into blocks of whole records, whose quoted cells may span lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from maxlogit.files.source import MAX_LINE_BYTES, Source, unix_lines

NO_SEPARATOR = "\x1f"  # a control character, for files of one column
_SEPARATORS = "\t;,|，；"  # on a tie the first wins: commas are also decimal marks
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_MAX_RECORD_BYTES = 32 * 2**20  # past this, an open quotation mark is a mistake


@dataclass
class Block:
    data: bytes
    quoted: bool  # whether quotation marks enclose cells, or are just text
    last: bool = False


def find_separator(head: str, given: str | None, suffix: str) -> str:
    """Return the separator that splits the first rows most evenly."""
    if given is not None:
        given = _SPELLED.get(given, given)
        if len(given) != 1 or given in '"\r\n\0':
            raise ValueError(f"--separator must be one character, tab or space, not {given!r}.")
        return given
    if declared := re.match(r'"?sep=([^"\n])', head):  # Excel's convention
        return declared[1]
    sample = head[: head.find("\n", 2**16) + 1 or None]
    scores = {mark: _evenness(sample, mark) for mark in _SEPARATORS if mark in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    if scores.get(best, 0) > 0.5:
        return best
    if suffix not in (".csv", ".tsv") and _evenness(sample, " ") > 0.7:
        return " "
    # A single column, or rows so uneven that they will be reported.
    first_line = head.lstrip().partition("\n")[0]
    return best if best in first_line or scores.get(best, 0) > 0.3 else NO_SEPARATOR


def _evenness(sample: str, separator: str) -> float:
    """Return the share of rows with the usual number of cells, or 0 if that is one."""
    rows = islice(split_rows(sample, separator, quoted=separator != "\t"), 200)
    lengths = [len(row) for row in rows if row and not row[0].startswith("#")]
    if max(lengths, default=0) < 2:
        return 0
    titles = next(index for index, length in enumerate(lengths) if length > 1)
    usual, times = Counter(lengths[titles:]).most_common(1)[0]
    if usual == 1 or (titles and times + 1 < 0.9 * (len(lengths) - titles)):
        return 0  # one name above sentences, some with commas
    return times / (len(lengths) - titles) - titles / len(lengths) / 2


def split_rows(text: str, separator: str, quoted: bool) -> Iterator[list[str]]:
    """Split records of any length. Slower than Arrow, which needs them all alike."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if separator == " ":
        text = re.sub(r"(?m)(?<! ) +$", "", text.replace("\t", " "))
    return csv.reader(
        io.StringIO(text, newline=None),
        delimiter=separator,
        skipinitialspace=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


def record_blocks(source: Source, separator: str, size: int) -> Iterator[Block]:
    """Yield the file in blocks that each end with a record."""
    records = _records_pattern(separator)
    blocks = source.blocks(size)
    rest, following, n_blocks = b"", next(blocks, None), 0
    while following is not None:
        data, following, n_blocks = rest + following, next(blocks, None), n_blocks + 1
        if following is not None and len(following) < size // 8:  # keep a footer with the table
            rest = data
            continue
        rest, quoted = b"", b'"' in data
        if quoted:
            data = unix_lines(data)
            end = _end_of_records(data, separator, records)
            if end < len(data):
                continues = following is not None and len(data) - end < _MAX_RECORD_BYTES
                if continues and records.fullmatch(data[end:] + b'"\n'):
                    data, rest = data[:end], data[end:]
                elif separator == "\t":
                    quoted = False  # tab-separated text often has no quoting at all
                else:
                    so_far = map(unix_lines, islice(source.blocks(size), n_blocks))
                    line = sum(block.count(b"\n") for block in so_far) - data.count(b"\n", end) + 1
                    raise ValueError(
                        f"{source.name}, line {line}: a quotation mark opens a cell and is not "
                        'closed. Inside a quoted cell, write it twice ("").'
                    )
        if data:
            yield Block(data, quoted, last=following is None)


def _end_of_records(data: bytes, separator: str, records: re.Pattern[bytes]) -> int:
    """Return how many bytes hold whole records. Counting marks is quicker, where it is safe."""
    codes = np.frombuffer(data, np.uint8)
    quotes, ends = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
    closed = ends[np.searchsorted(quotes, ends) & 1 == 0]
    if len(closed) == len(ends) and separator != "\t":
        return len(data)
    if marks_enclose_cells(data, separator):
        return int(closed.max(initial=-1)) + 1
    whole = records.match(data)
    return whole.end() if whole else 0


def marks_enclose_cells(data: bytes, separator: str) -> bool:
    """Whether each quotation mark is at the very edge of a cell, or is written twice."""
    codes, is_edge = np.frombuffer(data, np.uint8), np.zeros(256, bool)
    quotes = np.flatnonzero(codes == ord('"'))
    is_edge[list(f'{separator}\n"'.encode())] = separator.isascii()
    return bool(is_edge[codes[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]].all())


def _records_pattern(separator: str) -> re.Pattern[bytes]:
    """Return a pattern for whole records in which each quoted cell is properly closed."""
    mark = re.escape(separator.encode())
    plain = rb"[^\n%s]*+" % mark if separator.isascii() else rb"(?:(?!%s).)*+" % mark
    spaces = b"" if separator == " " else b" *+"
    cell = rb'%s(?:"(?:[^"]++|"")*+"%s|(?!")%s)' % (spaces, spaces, plain)
    if separator != "\t":  # such as: "Yes" she said
        cell = rb'(?:%s|%s"[^"\n]*+"(?!")%s)' % (cell, spaces, plain)
    return re.compile(rb'(?:[^"\n]*+\n|(?:%s%s)*+%s\n)*+' % (cell, mark, cell))
