"""CSV and its relatives.

Each block of the file takes the fastest way that is right for it: Arrow parsing numbers as it
goes; Arrow reading text, if some number is oddly written; or the `csv` module, if rows are uneven.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from maxlogit.files import source as sources
from maxlogit.files.source import HEAD_BYTES, unix_lines
from maxlogit.files.tables.grid import EMPTY_ROW, SAMPLE_ROWS, Chunk, Grid
from maxlogit.files.tables.layout import (
    FOOTER_ROWS,
    SUBTOTAL_WORDS,
    count_footer,
    find_layout,
    is_subtotal,
)
from maxlogit.files.tables.names import name_key
from maxlogit.files.tables.numbers import MISSING, PLAIN_NUMBER, has_two_readings
from maxlogit.files.tables.records import (
    NO_SEPARATOR,
    Block,
    find_separator,
    marks_enclose_cells,
    record_blocks,
    split_rows,
)
from maxlogit.files.threads import map_in_order

_LABELS = pa.dictionary(pa.int32(), pa.string())
_PLAIN_LINES = {
    point: re.compile("(?:(?>{})\n)+".format(PLAIN_NUMBER.replace(r"\.", re.escape(point))))
    for point in ".,"
}


@dataclass
class _Parsed:
    """A block with one row per record, blank ones too."""

    columns: list[pa.Array]
    skipped: np.ndarray
    problems: dict[int, str] = field(default_factory=dict)


class DelimitedGrid(Grid):
    separator: str

    def prepare(self) -> None:
        source = self.source
        head = source.head()
        self.separator = find_separator(head, self.options.separator, source.suffix)
        first_line = head.lstrip().partition("\n")[0].strip('"')
        if self.options.separator is None and name_key(first_line) in map(name_key, self.expected):
            self.separator = NO_SEPARATOR  # a single column, however many commas its cells have
        first = next(record_blocks(source, self.separator, max(HEAD_BYTES, len(head))), None)
        rows = list(islice(self._split(first), SAMPLE_ROWS)) if first else []
        if re.match('"?sep=', head):
            rows[0] = []
        self._layout = layout = find_layout(rows, self)
        self.names, self.has_header, self.notes = layout.names, bool(layout.header), layout.notes
        self.sample = layout.sample(rows)
        # Arrow indexes these anew for each column. Any others are found when a block is reread.
        seen = MISSING.intersection(chain([""], *rows)) if layout.width > 200 else MISSING
        self._gaps = sorted(seen)
        self._top_rows = rows[: layout.first_row]
        self._opens_empty = re.compile(rb'\n[ "]*%s' % re.escape(self.separator.encode()))

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        layout = self._layout
        positions = dict(zip(layout.names, layout.positions, strict=True))
        point = "," if "," in numbers.values() else "."
        types = [pa.string()] * layout.width
        for name in names:
            cells = self.sample[name]
            if name in numbers and _are_plain_numbers(cells, numbers[name], point):
                types[positions[name]] = pa.float64()
            elif 2 * len(set(cells)) < len(cells):
                types[positions[name]] = _LABELS

        next_row = layout.first_row + 1
        for parsed in map_in_order(partial(self._parse, types, point), self._body()):
            rows = np.arange(next_row, next_row + len(parsed.skipped))
            problems = {next_row + index: why for index, why in parsed.problems.items()}
            next_row += len(rows)
            columns = {name: parsed.columns[positions[name]] for name in names}
            if parsed.skipped.any():
                kept = pa.array(~parsed.skipped)
                columns = {name: cells.filter(kept) for name, cells in columns.items()}
                rows = rows[~parsed.skipped]
            if len(rows):
                yield Chunk(columns, rows, problems)

    def _split(self, block: Block) -> Iterator[list[str]]:
        return split_rows(block.data.decode(), self.separator, block.quoted)

    def _body(self) -> Iterator[Block]:
        """Yield the blocks, less what stands above and below the table."""
        width = self._layout.width  # each column has a cost for each block
        size = sources.BLOCK_BYTES * min(1 + width // 200, 3 + width // 4000, 16)
        to_skip = len(self._top_rows) + sum(cell.count("\n") for r in self._top_rows for cell in r)
        for block in record_blocks(self.source, self.separator, size):
            start = 0
            for line_end in islice(re.finditer(rb"\r\n?|\n", block.data), to_skip):
                start, to_skip = line_end.end(), to_skip - 1
            block.data = block.data[start:] if start else block.data
            if block.last and block.data:
                block.data = self._without_footer(block)
            if block.data:
                yield block

    def _without_footer(self, block: Block) -> bytes:
        data, mark = unix_lines(block.data), self.separator.encode()
        edges = [data.index(b"\n", len(data.rstrip(b"\n " + mark))) + 1]
        while edges[0] and len(edges) <= FOOTER_ROWS:
            edges.insert(0, data.rfind(b"\n", 0, edges[0] - 1) + 1)
        lines = [data[start : end - 1] for start, end in pairwise(edges)]
        if block.quoted and any(line.count(b'"') % 2 for line in lines[-10:]):
            return data[: edges[-1]]
        rows = [next(self._split(Block(line, block.quoted)), []) for line in lines]
        return data[: edges[-1 - count_footer(rows, self.notes)]]

    def _parse(self, types: list[pa.DataType], point: str, block: Block) -> _Parsed:
        if self.separator == " " and not block.quoted:
            block = Block(_single_spaced(block.data), False)
        padded_quotes = block.quoted and f'{self.separator} "'.encode() in block.data
        padded_quotes = padded_quotes and not marks_enclose_cells(block.data, self.separator)
        if self.separator.isascii() and not (padded_quotes or self._has_subtotals(block)):
            as_text = [pa.string() if type == pa.float64() else type for type in types]
            for attempt in (types, as_text):
                try:
                    columns = self._parse_with_arrow(block, attempt, point)
                except pa.ArrowInvalid:
                    continue
                blank = _blank_rows(columns)
                if blank.any() and self.every_row and self._opens_empty.search(b"\n" + block.data):
                    break
                # Once typed, a row of NA looks blank too.
                if (attempt == as_text or not blank.any()) and self._is_regular(columns):
                    return _Parsed(columns, blank & (len(self.names) > 1))
        return self._parse_uneven(block)

    def _has_subtotals(self, block: Block) -> bool:
        data = block.data
        # Seeking a byte is ten times as fast as seeking a word.
        for word in (word for word in SUBTOTAL_WORDS if all(byte in data for byte in word)):
            for match in islice(re.finditer(word, data), 100):
                line = data[data.rfind(b"\n", 0, match.start()) + 1 : data.find(b"\n", match.end())]
                if is_subtotal(next(self._split(Block(line, block.quoted))), len(self.names)):
                    return True
        return False

    def _parse_with_arrow(
        self, block: Block, types: list[pa.DataType], point: str
    ) -> list[pa.Array]:
        keys = list(map(str, range(len(types))))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block.data),
            pyarrow.csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=len(block.data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if block.quoted else False,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(keys, types, strict=True)),
                null_values=self._gaps,
                decimal_point=point,
                check_utf8=False,
            ),
        )
        return table.combine_chunks().to_batches()[0].columns

    def _is_regular(self, columns: list[pa.Array]) -> bool:
        """Whether no cell lies outside the named columns, and no row repeats the header."""
        positions = self._layout.positions
        outside = [columns[j] for j in set(range(len(columns))).difference(positions)]
        if outside and not _blank_rows(outside).all():
            return False
        if not self._layout.header or any(column.type == pa.float64() for column in columns):
            return True
        last = columns[positions[-1]].cast(pa.string())
        return not pc.any(pc.equal(last, self._layout.header[-1])).as_py()

    def _parse_uneven(self, block: Block) -> _Parsed:
        layout = self._layout
        needed, named = layout.positions[-1] + 1, set(layout.positions)
        rows, skipped, problems = [], [], {}
        has_subtotals = self._has_subtotals(block)
        for index, row in enumerate(self._split(block)):
            if len(self.names) == 1:
                row, skip = row or [""], False
            else:
                text = "".join(row).strip()
                skip = not text or row == layout.header or (len(row) < needed and text[0] == "#")
                if not text and len(row) >= needed and self.every_row:
                    skip, problems[index] = False, EMPTY_ROW
                if has_subtotals and is_subtotal(row, len(self.names)):
                    skip = self.skips_subtotal(index, problems)
            skipped.append(skip)
            if len(row) != needed or needed != len(named):
                extra = any(cell.strip() for j, cell in enumerate(row) if j not in named)
                if not skip and (extra or len(row) < needed):
                    problems[index] = (
                        f"the row has {len(row)} cell(s), which do not match the table's "
                        f"{len(named)} column(s). Quote any cell that holds the separator"
                    )
                row = (row + [""] * needed)[:needed]
            rows.append(row)
        columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
        return _Parsed(columns, np.array(skipped), problems)


def _single_spaced(data: bytes) -> bytes:
    data = unix_lines(data).replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")


def _are_plain_numbers(cells: list[str], mark: str | None, point: str) -> bool:
    """Whether Arrow, told that the decimal mark is `point`, reads these cells as we would."""
    if mark != point and (mark is not None or any(map(has_two_readings, cells))):
        return False
    values = set(map(str.strip, cells)) - MISSING
    return bool(_PLAIN_LINES[point].fullmatch("\n".join(values) + "\n"))


def _blank_rows(columns: list[pa.Array]) -> np.ndarray:
    blank = np.ones(len(columns[0]), bool)
    for column in sorted(columns, key=lambda column: column.type != pa.float64()):
        if column.type == pa.float64():
            empty = column.is_null()
        else:
            empty = pc.equal(pc.utf8_trim_whitespace(column.cast(pa.string())), "")
        blank &= empty.to_numpy(zero_copy_only=False)
        if not blank.any():
            break
    return blank
