"""Excel workbooks. Numbers are taken as they are stored; other cells are read from their text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tvnn.errors import InputError
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Integers, Objects
from tvnn.series.limits import MAX_CELLS, MAX_UNPACKED_BYTES, check_limit, check_shape
from tvnn.tables.formats.cells import EMPTY, Markers, classify, classify_numbers
from tvnn.tables.formats.sheet import Sheet, infer_decimal
from tvnn.tables.options import DecimalMark

DAY_ZERO = datetime(1899, 12, 31)
REST_OF_1900 = range(DAY_ZERO.toordinal() + 60, DAY_ZERO.toordinal() + 500)
MARKED = re.compile(r"\d[.,]\d")
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")


@dataclass(frozen=True, eq=False)
class WorkbookCells:
    """Cells of any type. One becomes the text that a CSV would hold when that is asked for."""

    values: Objects  # [rows, columns]
    durations: bool  # Whether dates early in 1900 are clock times past 24 hours.

    @property
    def lengths(self) -> Integers:
        return np.full(len(self.values), self.values.shape[1])

    def at(self, rows: Integers, columns: Integers) -> pa.Array:
        cells = np.ravel(self.values[rows, columns])
        return pa.array([_text(cell, self.durations) for cell in cells], pa.string())


def workbook_sheets(
    data: bytes, decimal: DecimalMark | None, markers: Markers
) -> tuple[list[Sheet], list[Notice]]:
    sheets, notices = [], []
    for name, rows in _visible_sheets(data):
        values = np.array(rows, dtype=object, ndmin=2)
        check_shape(*values.shape)
        numbers = np.fromiter((c if isinstance(c, float) else np.nan for c in values.flat), float)
        kinds, numbers = classify_numbers(numbers.reshape(values.shape))
        rest = np.nonzero((kinds == EMPTY) & (values != ""))
        others = values[rest]
        # Only numbers that were typed or pasted as text have a decimal mark of their own.
        pasted = [cell for cell in others if isinstance(cell, str) and MARKED.search(cell)]
        mark = decimal or "point"
        if decimal is None and len(pasted) > 2:
            mark, assumed = infer_decimal(pa.array(pasted), ",", markers)
            notices += assumed
        days = {cell.toordinal() for cell in others if isinstance(cell, date)}
        cells = WorkbookCells(values, durations=days.isdisjoint(REST_OF_1900))
        kinds[rest], numbers[rest] = classify(cells.at(*rest), mark, markers)
        sheets.append(Sheet.of(cells, kinds, numbers, mark, markers, name))
    return sheets, notices


def _visible_sheets(data: bytes) -> Iterator[tuple[str, Sequence[Sequence[object]]]]:
    try:
        if data.startswith(b"PK"):
            _check_size(data)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for entry in book.sheets_metadata:
                visible = entry.visible == SheetVisibleEnum.Visible
                if visible and entry.typ == SheetTypeEnum.WorkSheet:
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


def _text(cell: object, durations: bool) -> str:
    """A clock past 24 hours is stored as a date early in 1900, and `durations` reads it back."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if durations and isinstance(cell, date) and cell.toordinal() < REST_OF_1900.start:
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        cell = moment - DAY_ZERO if moment >= DAY_ZERO else cell
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        seconds, fraction = divmod(round(abs(cell).total_seconds() * 1000), 1000)
        clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return "-" * (cell.days < 0) + (f"{clock}.{fraction:03}" if fraction else clock)
    return str(cell)
