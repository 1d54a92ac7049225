"""Where the table lies among the rows of a CSV file or a sheet: titles, header, units, totals."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from maxlogit.files.tables.dates import is_date
from maxlogit.files.tables.grid import SAMPLE_ROWS, Grid, distinct_names
from maxlogit.files.tables.names import label_key, name_key, quoted, tidy
from maxlogit.files.tables.numbers import is_gap, parse_number

Row = Sequence[str]

FOOTER_ROWS = 50  # `count_footer` needs no more than these last rows
_TOP_ROWS = 50  # the header is sought among these
_TOP_COLUMNS = 300  # and judged by these
_TYPED_ROWS = 15  # enough to tell which columns hold numbers
_TOTAL = re.compile(r"(?i)((grand ?)?totals?|sum|summe|gesamt|[合总總]\s*[计計]|平均值?)[:：]?")
_SUBTOTAL = re.compile(r".*(小[计計]|汇总|[Ss]ubtotal| Total)[:：]?")
SUBTOTAL_WORDS = tuple(word.encode() for word in ("小计", "小計", "汇总", "ubtotal", " Total"))
_REMARK = re.compile(r"\s*[^\W\d][^\d:：]{0,15}(：|: )")  # such as "Source: the ledger"


@dataclass
class Layout:
    names: list[str]
    positions: list[int]  # of the named columns within a row
    first_row: int  # index of the first row of data
    width: int  # fields in a usual row
    header: list[str]  # the row of names as it is written; empty if there is none
    notes: list[str]

    def sample(self, rows: Sequence[Row]) -> dict[str, list[str]]:
        body = [
            row for row in rows[self.first_row :][:SAMPLE_ROWS] if len(row) > self.positions[-1]
        ]
        return {
            name: [row[position] for row in body]
            for name, position in zip(self.names, self.positions, strict=True)
        }


def find_layout(rows: Sequence[Row], grid: Grid) -> Layout:
    """Find the table in the first rows of the file that `grid` is opening."""
    top, header = _Top(rows), grid.options.header
    if not top.filled_rows:
        raise ValueError(f"{grid.source.name} is empty.")
    start = top.row_naming(grid.expected) if header is not False else None
    guessed = start is None and header is None
    if start is None:
        start = top.first_table_row()
        header = top.is_header(start) if header is None else header
    has_header = header is not False
    notes = [f"Skipped {start} row(s) above the table."] if any(map(_count, rows[:start])) else []
    first_row = start + has_header
    if has_header and not grid.every_row and top.is_units(first_row):
        notes.append(f"Skipped row {first_row + 1}, which holds units, not data.")
        first_row += 1

    body = [row for row in rows[first_row:] if _count(row)] or [rows[start]]
    width = Counter(map(len, body)).most_common(1)[0][0]
    used = {j for j in range(width) if any(j < len(row) and row[j].strip() for row in body)}
    if has_header:
        titles = [tidy(cell) for cell in rows[start]]
        if len(titles) == width - 1 and all(titles) and _has_row_names(body, width):
            titles.insert(0, "")
        positions = [j for j, title in enumerate(titles) if title or j in used]
    else:
        titles, positions = [""] * width, list(range(min(used), max(used) + 1))
    names = distinct_names([titles[j] for j in positions], notes)
    if guessed and has_header and all(map(_is_value, names)):
        notes.append("Took the first row for a header, since it counts up (--no-header overrules).")
    if not has_header:
        notes.append(f"No header: the columns are named {names[0]} to {names[-1]}.")
    written = list(rows[start]) if has_header else []
    return Layout(names, positions, first_row, max(width, positions[-1] + 1), written, notes)


def count_footer(rows: Sequence[Row], notes: list[str]) -> int:
    """Return how many of these last rows lie below the table: totals, remarks and blanks."""
    end = len(rows)
    width = max(map(_count, rows), default=0)
    for index in range(end - 1, 0, -1):
        row, cells = rows[index], [cell for cell in rows[index] if cell.strip()]
        is_remark = 0 < 2 * len(cells) <= width and all(map(_REMARK.match, cells))
        if _is_total(row, rows[:index]):
            end = index
        elif not is_remark and (_count(row[1:]) or any(map(_is_value, row))):
            break
        elif (is_remark and width > 2) or (not cells and (width > 2 or index == end - 1)):
            end = index
    for row in filter(_count, rows[end:]):
        notes.append(f"Skipped a row below the table: {quoted(tidy(' '.join(row)))}.")
    return len(rows) - end


def is_subtotal(row: Iterable[str], width: int) -> bool:
    """Whether a row within a table of `width` columns adds up others."""
    cells = filter(None, map(str.strip, row))
    if not _SUBTOTAL.fullmatch(next(cells, "")):
        return False
    sums = list(cells)
    return 0 < len(sums) < width - 1 and all(map(_is_value, sums))


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    filled = [(j, cell.strip()) for j, cell in enumerate(row) if cell.strip()]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0][1]):
        return False
    column, word = filled[0]
    cells = [other[column].strip() for other in above if column < len(other)]
    stands_out = len(filled) < max(map(_count, above)) or any(map(_is_value, cells))
    sums = all(_is_value(cell) or is_gap(cell) for _, cell in filled[1:])
    return stands_out and word not in cells and sums


def _has_row_names(body: Sequence[Row], width: int) -> bool:
    """R's write.table gives each row a name, and that column no title."""
    firsts = {row[0] for row in body if len(row) == width and row[-1].strip()}
    return len(firsts) > max(1, 0.9 * len(body))


def _count(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _is_value(cell: str) -> bool:
    return parse_number(cell) is not None or is_date(cell)


class _Top:
    """The first rows of a file, and what their columns usually hold."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._whole_rows = rows
        self.rows = rows = [
            row[:_TOP_COLUMNS] if _count(row[:_TOP_COLUMNS]) else row for row in rows
        ]
        self.filled_rows = [index for index, row in enumerate(rows) if _count(row)]
        self.counts = {index: _count(rows[index]) for index in self.filled_rows[:_TOP_ROWS]}
        late = [rows[index] for index in (self.filled_rows[1:] or self.filled_rows)[-_TYPED_ROWS:]]
        self.width = Counter(map(len, late)).most_common(1)[0][0] if late else 0
        self.numeric = []
        for j in range(self.width):
            cells = [row[j] for row in late if j < len(row) and not is_gap(row[j])]
            if 2 * sum(map(_is_value, cells)) > len(cells):
                self.numeric.append(j)

    def row_naming(self, expected: Collection[str]) -> int | None:
        """Return the first row that holds most of the expected names."""
        keys = set(map(name_key, expected))
        found = {}
        for index in self.counts if keys else ():
            found[index] = len(keys.intersection(map(name_key, self._whole_rows[index])))
            if found[index] == len(keys):
                break
        best = max(found, key=found.__getitem__, default=None)
        return best if best is not None and 2 * found[best] > len(keys) else None

    def first_table_row(self) -> int:
        """Return the header, or else the first row of data."""
        fullest = min(max(self.counts.values()), self.width)
        wide = [
            index
            for index, count in self.counts.items()
            if (2 * count > fullest or self._opens_table(index)) and not self._is_comment(index)
        ] or self.filled_rows
        start = wide[0]
        for position, index in enumerate(wide[:10]):
            if self._is_surely_data(index):
                break
            if position and self._is_better_header(index, start, wide[:position]):
                start = index
        return start

    def _is_comment(self, index: int) -> bool:
        return self.rows[index][0].startswith("#") and len(self.rows[index]) != self.width

    def _opens_table(self, index: int) -> bool:
        """Whether a row with many gaps is yet a header (of pandas' index, say) or data."""
        row, count = self.rows[index], self.counts[index]
        if len(row) != self.width:
            return False
        if self.width == 2:
            return not row[0].strip()
        if count > 2:
            return bool(self.numeric) and not self._words(row)
        return sum(map(_is_value, row)) == 2

    def _is_surely_data(self, index: int) -> bool:
        """Whether a row has numbers where they belong, and is no detail such as "Rows,17"."""
        row = self.rows[index]
        fits = any(_is_value(row[j]) for j in self.numeric if j < len(row)) and not self._words(row)
        return fits and (self.counts[index] > 2 or (self.counts[index] > 1 and _is_value(row[0])))

    def _is_better_header(self, index: int, start: int, earlier: list[int]) -> bool:
        """Whether a row holds the names, and the earlier ones export details or group names."""
        row, count = self.rows[index], self.counts[index]
        if count < self.counts[start] or self._recurring(index):
            return False
        after_gap = index - 1 not in self.counts
        fuller = all(count > self.counts[other] for other in earlier)
        if not self.numeric:
            labels_follow = index + 1 in self.counts and self._recurring(index + 1)
            labels_begin = labels_follow and not any(map(self._recurring, earlier))
            return after_gap and (fuller or labels_begin)
        under_groups = index == start + 1 and len(set(self.rows[start])) < len(self.rows[start])
        all_names = len(self._words(row)) == len(self.numeric) and not self.is_units(index)
        return all_names and (after_gap or fuller or under_groups)

    def is_header(self, index: int) -> bool:
        row = self.rows[index]
        words = self._words(row)
        numbers = [row[j].strip() for j in self.numeric if j < len(row) and _is_value(row[j])]
        if numbers:
            if self._recurring(index):
                return False
            if words:  # "id,2023,2024" is a header, but one stray word does not make one
                return 4 * len(words) >= len(numbers) or _counts_up(numbers)
            return _counts_up(numbers) and (len(numbers) > 2 or numbers == ["0", "1"])
        if words:
            return True
        text = self._beside_sentences(index)
        if self._recurring(index):  # but in "text,spam" a name is also a label
            return text.isidentifier() and len(text) < 12
        return not (len(row) == 2 and len(text.split()) > 6)

    def is_units(self, index: int) -> bool:
        """Whether a row has words such as "kg" over the numbers, and little else."""
        if index not in self.counts:
            return False
        row, numeric = self.rows[index], set(self.numeric)
        words = self._words(row)
        if self.numeric and not "".join(row).strip("-–— "):  # no units, or a ruled line
            return True
        if not words or any(_is_value(cell) for cell in row):
            return False
        others = [cell for j, cell in enumerate(row) if j not in numeric and not is_gap(cell)]
        if all(cell.strip()[0] in "([（" for cell in words + others):
            return True
        return not others and len(numeric) < self.width and index - 1 in self.counts

    def _words(self, row: Row) -> list[str]:
        """Return the row's words that stand in columns of numbers."""
        cells = [row[j] for j in self.numeric if j < len(row)]
        return [cell for cell in cells if not is_gap(cell) and not _is_value(cell)]

    def _below(self, index: int, j: int) -> list[str]:
        own = self.rows[index]
        return [row[j] for row in self.rows[index + 1 :] if j < len(row) and row != own]

    def _recurring(self, index: int) -> bool:
        """Whether the row's labels appear again below, as values do and names do not."""
        row, numeric, votes = self.rows[index], set(self.numeric), []
        for j in [j for j in range(len(row)) if j not in numeric and not is_gap(row[j])][:30]:
            cells = self._below(index, j)
            levels = set(cells)
            if 2 * len(levels) <= len(cells) + 2 and levels:
                votes.append(label_key(row[j]) in set(map(label_key, levels)))
        return 2 * sum(votes) > len(votes)

    def _beside_sentences(self, index: int) -> str:
        """Return the row's cell in the first column of long text, if there is one."""
        for j, cell in enumerate(self.rows[index][:30]):
            cells = self._below(index, j)
            if 2 * sum(len(other) > 25 for other in cells) > len(cells):
                return cell.strip()
        return ""


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether cells read 0, 1, 2 or 2023, 2024, as the names of numbered columns do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    return all(int(right) == int(left) + 1 for left, right in pairwise(cells))
