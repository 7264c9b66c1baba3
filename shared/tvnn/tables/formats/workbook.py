"""Excel workbooks. Cells become the text that a CSV of the sheet would hold, at full precision."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tvnn.errors import InputError
from tvnn.schemas.common import Notice
from tvnn.series.limits import MAX_CELLS, MAX_UNPACKED_BYTES, check_limit
from tvnn.tables.formats.cells import Marks
from tvnn.tables.formats.sheet import Cells, Sheet, settle_decimal
from tvnn.tables.options import DecimalMark

DAY_ZERO = datetime(1899, 12, 31)
MARKED = re.compile(r"\d[.,]\d")
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")


def workbook_sheets(
    data: bytes, decimal: DecimalMark | None, marks: Marks
) -> tuple[list[Sheet], list[Notice]]:
    sheets, notices = [], []
    for name, rows in _visible_sheets(data):
        # Only numbers that were typed or pasted as text have a decimal mark of their own.
        pasted = [
            cell for row in rows for cell in row if isinstance(cell, str) and MARKED.search(cell)
        ]
        mark = decimal or "point"
        if decimal is None and len(pasted) > 2:
            mark, assumed = settle_decimal(Cells.of_rows([pasted]), ",", marks)
            notices += assumed
        days = {cell.toordinal() for row in rows for cell in row if isinstance(cell, date)}
        durations = days.isdisjoint(range(DAY_ZERO.toordinal() + 60, DAY_ZERO.toordinal() + 500))
        cells = Cells.of_rows([_text(cell, mark, durations) for cell in row] for row in rows)
        sheets.append(Sheet.of(cells, mark, marks, name))
    return sheets, notices


def _visible_sheets(data: bytes) -> Iterator[tuple[str, Sequence[Sequence[object]]]]:
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for entry in book.sheets_metadata:
                if (entry.typ, entry.visible) == (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    sheet = book.get_sheet_by_name(entry.name, load_merged_cells=False)
                    yield entry.name, sheet.to_python(skip_empty_area=False)
    except (
        *(CalamineError, zipfile.BadZipFile, zlib.error),
        *(EOFError, OSError, RuntimeError, ValueError, OverflowError),
    ) as error:
        raise InputError(
            "The file is a damaged or password-protected workbook. Save it again as xlsx or CSV.",
            code="unreadable_file",
        ) from error


def _check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        check_limit(sum(entry.file_size for entry in entries), MAX_UNPACKED_BYTES, "unpacked bytes")
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                "The file is a zip archive, not an xlsx workbook. Unpack it and choose one table, "
                "or save the table as xlsx or CSV.",
                code="unreadable_file",
            )
        cells = 0
        for entry in entries:
            with archive.open(entry) as part:
                cells += _area(part)
            check_limit(cells, MAX_CELLS, "cells")


def _area(part: IO[bytes]) -> int:
    """From A1 to the furthest filled cell, all of which is allocated when a sheet is loaded."""
    height, width, tail = 0, 0, b""
    while chunk := part.read(2**20):
        if places := FILLED_CELL.findall(tail + chunk):
            letters, rows = zip(*places, strict=True)
            furthest = max(set(letters), key=lambda name: (len(name), name))
            number = sum((letter - 64) * 26**power for power, letter in enumerate(furthest[::-1]))
            height, width = max(height, *map(int, set(rows))), max(width, number)
        tail = chunk[-200:]
    return height * width


def _text(cell: object, mark: DecimalMark, durations: bool) -> str:
    """A clock past 24 hours is stored as a date early in 1900, and `durations` reads it back."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", "." if mark == "point" else ",")
    if durations and isinstance(cell, date) and cell.toordinal() < DAY_ZERO.toordinal() + 60:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        cell = moment - DAY_ZERO if moment >= DAY_ZERO else cell
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        seconds, fraction = divmod(round(abs(cell).total_seconds() * 1000), 1000)
        clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return "-" * (cell.days < 0) + (f"{clock}.{fraction:03}" if fraction else clock)
    return str(cell)
