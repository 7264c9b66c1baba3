"""Which row names a table's columns."""

import re

import numpy as np

from tvnn.series.arrays import Integers
from tvnn.tables.formats.cells import EMPTY, MISSING, NUMBER, TEXT, TIME, Kinds
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.vocabulary import TIMELY, Hint, hint

LOOK = 40  # Rows examined on each side of a table's top edge.
UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,8}[/%°].{0,8}|units?|-"
    r"|(?:[\d.]+ )?[kmµμunp]?(?:g|l|m|s|v|a|mol|pa|hz)|h|min|sec|count"
    r"|bpm|ppm|mmhg|rfu|a\.?u\.?|deg ?[cf]|[ymdhs:-]{5,}",
    re.IGNORECASE,
)


def spanned_names(sheet: Sheet, row: int, start: int) -> list[str] | None:
    """Names that each span replicates: 'Time, Drug, , ' as 'Time, Drug 1, Drug 2, Drug 3'."""
    named = np.flatnonzero(sheet.kinds[row] != EMPTY)
    valued = np.flatnonzero((sheet.kinds[start : start + LOOK] == NUMBER).any(axis=0))
    if not 0 < 2 * (len(named) - 1) <= len(valued) or (sheet.kinds[row, named] != TEXT).any():
        return None
    spans = np.split(valued, np.searchsorted(valued, named))[1:]
    if len(spans[0]) > 1 or any(len(span) < 2 or np.ptp(span) >= len(span) for span in spans[1:]):
        return None
    header = sheet.row(row)
    if len(named) == 2 and not _names_time(sheet, row, named[0]):
        return None  # As likely a setting and its value.
    if sheet.cells.lengths[sheet.rows[row]] <= sheet.columns[valued[-1]] and len(named) == 2:
        return None  # As likely numbers that hold a comma.
    for first, span in zip(named[1:], spans[1:], strict=True):
        name = header[first]
        for number, column in enumerate(span, 1):
            header[column] = f"{name} {number}"
    return header


def worded_header(sheet: Sheet, rows: list[int], columns: Integers, apart: bool) -> int | None:
    """The nearest of `rows` with names over most of the `columns` that hold values."""
    cells = sheet.kinds[rows][:, columns]
    words, marks = (cells == TEXT).sum(axis=1), (cells == MISSING).sum(axis=1)
    # X is a mark for a missing value, and also a name.
    named = (2 * (words + marks) >= len(columns)) & (words > 0)
    if apart and not named.any():
        named = marks == len(columns)
        named[1:] &= ~named[:-1]
    if len(columns) > 1:  # A title is one cell; pandas leaves one name out, but not the last.
        named &= (words + marks > 1) | (cells[:, -1] != EMPTY)
    found = [rows[index] for index in np.flatnonzero(named)]
    # Up to three rows of units and the like may lie between the names and the values.
    stacked = [row for above, row in enumerate(found[:-5:-1]) if row == found[-1] - above]
    for row in stacked:
        names = sheet.texts(np.array([row]), columns).to_pylist()
        if hint(names[0]) is Hint.TIME:
            if row != found[-1] and all(names) and len(set(names)) == len(names) > 1:
                return row
            break
    while len(stacked) > 1 and is_units(sheet, stacked[0], columns):
        stacked.pop(0)
    return stacked[0] if stacked else None


def is_units(sheet: Sheet, row: int, columns: Integers) -> bool:
    """Whether a row says less than the full row of names above it."""
    if not (sheet.kinds[row, columns] == TEXT).any():
        return False
    cells, above = (sheet.texts(np.array([r]), columns).to_pylist() for r in (row, row - 1))
    if "" in above or len(set(above)) < len(above):
        return False
    units = sum(bool(UNIT.fullmatch(cell)) for cell in cells)
    return "" in cells or len(set(cells)) < len(cells) or 2 * units >= len(cells)


def heads(sheet: Sheet, row: int, stop: int, *, evenly: bool) -> bool:
    """Whether a row that holds numbers or times is a header: "time, 1, 2" or "gene, 0, 2, 4"."""
    kinds, below = sheet.kinds[row], sheet.kinds[row + 1 : min(stop, row + LOOK)]
    if len(below) == 0:
        return False
    valued = 2 * ((below == NUMBER) | (below == TIME)).sum(axis=0) > len(below)
    numeric = 2 * (below == NUMBER).sum(axis=0) > len(below)
    filled = np.flatnonzero(kinds != EMPTY)
    numbers = sheet.numbers[row][kinds == NUMBER]
    rises = np.diff(numbers)
    if ((kinds == TIME) & numeric).sum() > 1:
        return True
    if not evenly:
        # Under a row of names, a word among numbers is a stray, unless it names the time.
        timely = valued[filled[0]] or (len(rises) > 2 and (rises > 0).all())
        return bool(kinds[filled[0]] == TEXT and timely and _names_time(sheet, row, filled[0]))
    if (valued & (kinds == TEXT)).any() and (
        kinds[filled[0]] == TEXT or len(filled) < valued.sum()
    ):
        return True
    cornered = kinds[filled[0]] == TEXT or (below[:, : filled[0]] != EMPTY).any()
    if not cornered or len(numbers) < 2 or (rises < 0).any() or not rises.any():
        return False
    whole = (4 * numbers == np.rint(4 * numbers)).all()
    named = _names_time(sheet, row, filled[0]) or hint(sheet.cell(row, filled[0])) is Hint.VARIABLE
    return bool(named or (whole and not _follows(sheet, row, kinds)))


def _names_time(sheet: Sheet, row: int, column: int) -> bool:
    return hint(sheet.cell(row, column)) in TIMELY


def _follows(sheet: Sheet, row: int, kinds: Kinds) -> bool:
    """Whether the row before the empty ones above this has the same shape, so this is data too."""
    before = sheet.kinds[max(0, row - LOOK) : row]
    before = before[(before != EMPTY).any(axis=1)]
    return (
        len(before) > 0
        and bool(((before[-1] == TEXT) == (kinds == TEXT)).all())
        and bool(((before[-1] == EMPTY) == (kinds == EMPTY)).mean() > 0.75)
    )
