"""Excel and OpenDocument workbooks, through Calamine."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from maxlogit.files.tables.columns import as_written
from maxlogit.files.tables.grid import (
    EMPTY_ROW,
    SAMPLE_ROWS,
    Chunk,
    Grid,
    cell_array,
    cell_text,
)
from maxlogit.files.tables.layout import FOOTER_ROWS, count_footer, find_layout, is_subtotal
from maxlogit.files.tables.names import listing

# A sheet is read whole, with room for every cell up to the farthest one.
MAX_CELLS = 200_000_000
MAX_UNPACKED_BYTES = 8 * 2**30


class WorkbookGrid(Grid):
    def prepare(self) -> None:
        rows, note = self.source.remembered(("sheet", self.options.sheet), self._read)
        top = _as_text(rows[:SAMPLE_ROWS])
        self._layout = layout = find_layout(top, self)
        self.names, self.has_header = layout.names, bool(layout.header)
        self.notes += note + layout.notes
        self.sample = layout.sample(top)
        body = rows[layout.first_row :]
        while body and _is_empty(body[-1]):
            body.pop()
        self._body = body[: len(body) - count_footer(_as_text(body[-FOOTER_ROWS:]), self.notes)]

    def _read(self) -> tuple[list[list[Any]], list[str]]:
        source, notes = self.source, list[str]()
        with source.open() as file:
            data = io.BytesIO(file.read())
        try:
            _check_size(data)
            data.seek(0)
            with CalamineWorkbook.from_filelike(data) as workbook:
                return _rows_of(self._choose_sheet(workbook, notes)), notes
        except (
            CalamineError,
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            hint = ". If it is text, give --format csv." * ("detect" in str(error))
            raise ValueError(f"{source.name} cannot be read as a workbook: {error}{hint}") from None

    def _choose_sheet(self, workbook: CalamineWorkbook, notes: list[str]) -> CalamineSheet:
        """Return the sheet asked for, or else the visible one with the most cells."""
        if self.options.sheet is not None:
            if self.options.sheet not in workbook.sheet_names:
                raise ValueError(
                    f"it has no sheet {self.options.sheet!r}. Its sheets are "
                    f"{listing(workbook.sheet_names)}."
                )
            return _load(workbook, self.options.sheet)
        names = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if not names:
            raise ValueError("it has no visible sheet. Name one with --sheet.")
        sheet = max((_load(workbook, name) for name in names), key=lambda s: s.height * s.width)
        if len(names) > 1:
            notes.append(
                f"Read sheet {sheet.name!r}, the largest of {listing(names)} (--sheet picks one)."
            )
        return sheet

    def chunks(self, names: Sequence[str], numbers: dict[str, str | None]) -> Iterator[Chunk]:
        positions = dict(zip(self.names, self._layout.positions, strict=True))
        kept, problems = {}, dict[int, str]()
        for number, row in enumerate(self._body, self._layout.first_row + 1):
            if _is_empty(row):
                skip, problems[number] = not self.every_row, EMPTY_ROW
            elif "" in row and is_subtotal(map(cell_text, row), len(self.names)):
                skip = self.skips_subtotal(number, problems)
            else:
                skip = row == self._layout.header
            if not skip:
                kept[number] = row
        if kept:
            cells = list(zip(*kept.values(), strict=True))
            columns = {name: _column(cells[positions[name]]) for name in names}
            yield Chunk(columns, np.array(list(kept)), problems if self.every_row else {})


def _load(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _rows_of(sheet: CalamineSheet) -> list[list[Any]]:
    """Return the cells. One that is merged over several rows counts in each of them."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _is_empty(row: list[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in row)


def _column(cells: Sequence[Any]) -> Any:
    is_plain = set(map(type, cells)) == {float}
    return as_written(cell_array(cells if is_plain else list(map(_value, cells))))


def _value(cell: Any) -> Any:
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    return None if cell == "" else cell


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[cell_text(_value(cell)) for cell in row] for row in rows]


def _check_size(data: io.BytesIO) -> None:
    if not zipfile.is_zipfile(data):
        return
    archive = zipfile.ZipFile(data)
    too_large = sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with archive.open(member) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                width = sum(26**i * (code - 64) for i, code in enumerate(reversed(corner[1])))
                too_large |= width * int(corner[2]) > MAX_CELLS
    if too_large:
        raise ValueError(
            f"it is past the limit ({MAX_CELLS:,} cells in a sheet, "
            f"{MAX_UNPACKED_BYTES // 2**30} GiB unpacked). Save the table as CSV."
        )
