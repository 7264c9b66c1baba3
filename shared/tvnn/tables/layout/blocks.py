"""Finds the tables in a sheet, among titles, settings, empty rows and footers.

A table is a stretch of rows that hold numbers or times, under the row that names its columns.
"""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import digits

import numpy as np

from tvnn.series.arrays import Flags, Integers
from tvnn.series.limits import MAX_TABLES, check_limit
from tvnn.tables.formats.cells import (
    DATE,
    EMPTY,
    MISSING,
    NUMBER,
    TEXT,
    TIME,
    Kinds,
    is_value,
    matches,
)
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.hints import HIGH, LOW, TIME_HINTS, Hint, hint, words_of

NAMES_KEY = r"(channel|column)? ?(title|name|label)s? ?="
SCAN_ROWS = 40  # Rows examined on each side of a table's top edge.
UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,8}[/%°].{0,8}|units?|-"
    r"|(?:[\d.]+ )?[kmµμunp]?(?:g|l|m|s|v|a|mol|pa|hz)|h|min|sec|count"
    r"|bpm|ppm|mmhg|rfu|a\.?u\.?|deg ?[cf]|[ymdhs:-]{5,}",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Block:
    sheet: Sheet
    header: int | None
    start: int
    stop: int
    repeats: list[int] = field(default_factory=list)  # Rows that repeat the header.

    @property
    def top(self) -> int:
        """The first row, be it the header or not."""
        return self.start if self.header is None else self.header

    @property
    def kinds(self) -> Kinds:
        return self.sheet.kinds[self.start : self.stop]

    def rows(self) -> Integers:
        rows = np.arange(self.start, self.stop)
        return np.delete(rows, np.array(self.repeats) - self.start) if self.repeats else rows

    def title(self) -> str:
        """A lone cell just above the table, or else the sheet's name."""
        for row in range(self.top - 1, max(self.top - 3, -1), -1):
            filled = np.flatnonzero(self.sheet.kinds[row] != EMPTY)
            if len(filled):
                cell = self.sheet.cell(row, filled[0])
                return cell if len(filled) == 1 and not cell.endswith("=") else self.sheet.name
        return self.sheet.name


def find_blocks(sheet: Sheet) -> list[Block]:
    if sheet.typed:
        return [Block(sheet, 0, 1, len(sheet))] if len(sheet) > 1 and len(sheet.columns) else []
    kinds = sheet.kinds
    blank, textual = (kinds == EMPTY).all(axis=1), (kinds == TEXT).any(axis=1)
    data = np.asarray(is_value(kinds).any(axis=1))
    if textual.any():  # "Range=" begins a setting, whatever follows it.
        keyed = np.flatnonzero(data & (kinds[:, 0] == TEXT))
        data[keyed] = ~matches(sheet.texts(keyed, np.array([0])), r"\pL[\w ]*=")
    edges = np.flatnonzero(np.diff(data, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    if len(starts) == 0:
        return []
    # Rows that are only empty or missing never end a table, unless a header follows them.
    words_before = np.append(0, np.cumsum(textual))
    opens = np.append(True, words_before[starts[1:] + 1] > words_before[stops[:-1]])
    starts, stops = starts[opens], stops[np.append(opens[1:], True)]
    blocks: list[Block] = []
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        last = blocks[-1] if blocks else None
        block = _open(sheet, blank, last, start, stop)
        if last is None or not (block is None or _continues(last, block)):
            blocks.append(block or Block(sheet, None, start, stop))
            check_limit(len(blocks), MAX_TABLES, "separate tables")
        else:
            last.stop = stop
    for block in blocks:  # Rows of NA at the end still count.
        while block.stop < len(sheet) and not blank[block.stop]:
            if textual[block.stop] and not re.fullmatch(
                f"{LOW}|{HIGH}", "".join(sheet.row(block.stop)).lower()
            ):
                break
            block.stop += 1
    return blocks


def block_below_header(sheet: Sheet, header: int | None) -> list[Block]:
    """The first table below the row that the user named as its header, if there is one."""
    top = 0 if header is None else header + 1
    for found in find_blocks(sheet.take(slice(top, None)))[:1]:
        start = found.start
        if found.header is not None and (sheet.kinds[top + found.header] == NUMBER).any():
            start = found.header
        repeats = [top + row for row in found.repeats]
        return [Block(sheet, header, top + start, top + found.stop, repeats)]
    return []


def _open(sheet: Sheet, blank: Flags, last: Block | None, start: int, stop: int) -> Block | None:
    """The table that begins with these rows, or None if they continue the one before."""
    after = 0 if last is None else last.stop
    apart = last is None or bool(blank[after:start].any())
    titled = apart and not blank[after:start].all()
    kinds = sheet.kinds[start : min(stop, start + SCAN_ROWS)]
    has_value = is_value(kinds)
    columns = np.flatnonzero(3 * has_value.sum(axis=0) >= has_value.sum(axis=0).max())
    if apart or len(columns) > 1:
        above = [row for row in range(max(after, start - SCAN_ROWS), start) if not blank[row]]
        keys = sheet.texts(np.array(above, dtype=np.int64), np.array([0]))
        if (naming := matches(keys, NAMES_KEY)).any():
            return Block(sheet, above[int(naming.argmax())], start, stop)
        header = text_header(sheet, above, columns, apart)
        if header is None and above and spanned_names(sheet, above[-1], start):
            header = above[-1]
        if header is not None and not is_header_of_values(sheet, start, stop, under_names=True):
            textual = [r for r in above if r > header and (sheet.kinds[r, columns] == TEXT).any()]
            skipped = [row for row in textual if len(columns) > 1 or is_units(sheet, row, columns)]
            return Block(sheet, header, max([header, *skipped]) + 1, stop)
    if apart or last is None or last.header is None:
        # Settings such as "Date, 2024-01-01" may sit right on top of a header that holds numbers.
        widths = (kinds != EMPTY).sum(axis=1)
        for row in range(start, start + int(np.argmax(widths >= 0.75 * widths.max())) + 1):
            wide = 2 * widths[row - start] > widths.max()
            if wide and is_header_of_values(sheet, row, stop, under_names=False):
                return Block(sheet, row, row + 1, stop)
    return Block(sheet, None, start, stop) if titled else None


def _continues(last: Block, block: Block) -> bool:
    """Files that were joined end to end repeat their header. Notes the repeat."""
    sheet, header = block.sheet, block.header
    if last.header is None or header is None or sheet.row(header) != sheet.row(last.header):
        return False
    if (sheet.kinds[last.stop : header] != EMPTY).any():
        return False
    # The same first time and ids with other values begin another table.
    one, other = sheet.row(last.start), sheet.row(min(block.start, block.stop - 1))
    hints, kinds = list(map(hint, sheet.row(header))), sheet.kinds[last.start]
    keys = [c for c, kind in enumerate(kinds) if kind != NUMBER or hints[c] is not Hint.NONE]
    timed = TIME in kinds or Hint.TIME in hints
    if timed and one != other and all(one[column] == other[column] for column in keys):
        return False
    last.repeats += range(header, block.start)
    return True


def spanned_names(sheet: Sheet, row: int, start: int) -> list[str] | None:
    """Names that each span replicates: 'Time, Drug, , ' as 'Time, Drug 1, Drug 2, Drug 3'."""
    named = np.flatnonzero(sheet.kinds[row] != EMPTY)
    has_value = np.flatnonzero((sheet.kinds[start : start + SCAN_ROWS] == NUMBER).any(axis=0))
    if not 0 < 2 * (len(named) - 1) <= len(has_value) or (sheet.kinds[row, named] != TEXT).any():
        return None
    spans = np.split(has_value, np.searchsorted(has_value, named))[1:]
    if len(spans[0]) > 1 or any(len(span) < 2 or np.ptp(span) >= len(span) for span in spans[1:]):
        return None
    header = sheet.row(row)
    if len(named) == 2 and not _names_time(sheet, row, named[0]):
        return None  # As likely a setting and its value.
    if sheet.cells.lengths[sheet.rows[row]] <= sheet.columns[has_value[-1]] and len(named) == 2:
        return None  # As likely numbers that hold a comma.
    for first, span in zip(named[1:], spans[1:], strict=True):
        name = header[first]
        for number, column in enumerate(span, 1):
            header[column] = f"{name} {number}"
    return header


def text_header(sheet: Sheet, rows: list[int], columns: Integers, apart: bool) -> int | None:
    """The nearest of `rows` with names over most of the `columns` that hold values."""
    cells = sheet.kinds[rows][:, columns]
    words, markers = (cells == TEXT).sum(axis=1), (cells == MISSING).sum(axis=1)
    # X is a marker for a missing value, and also a name.
    named = (2 * (words + markers) >= len(columns)) & (words > 0)
    if apart and not named.any():
        named = markers == len(columns)
        named[1:] &= ~named[:-1]
    if len(columns) > 1:  # A title is one cell; pandas leaves one name out, but not the last.
        named &= (words + markers > 1) | (cells[:, -1] != EMPTY)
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


def is_header_of_values(sheet: Sheet, row: int, stop: int, *, under_names: bool) -> bool:
    """Whether a row that holds numbers or times is a header: "time, 1, 2" or "gene, 0, 2, 4"."""
    kinds, below = sheet.kinds[row], sheet.kinds[row + 1 : min(stop, row + SCAN_ROWS)]
    if len(below) == 0:
        return False
    has_value = 2 * is_value(below).sum(axis=0) > len(below)
    numeric = 2 * (below == NUMBER).sum(axis=0) > len(below)
    filled = np.flatnonzero(kinds != EMPTY)
    numbers = sheet.numbers[row][kinds == NUMBER]
    rises = np.diff(numbers)
    if ((kinds == TIME) & numeric).sum() > 1:
        return True
    if under_names:
        # Under a row of names, a word among numbers is a bad value, unless it names the time.
        time_like = has_value[filled[0]] or (len(rises) > 2 and (rises > 0).all())
        return bool(kinds[filled[0]] == TEXT and time_like and _names_time(sheet, row, filled[0]))
    if (has_value & (kinds == TEXT)).any() and (
        kinds[filled[0]] == TEXT or len(filled) < has_value.sum()
    ):
        return True
    has_corner = kinds[filled[0]] == TEXT or (below[:, : filled[0]] != EMPTY).any()
    if not has_corner or len(numbers) < 2 or (rises < 0).any() or not rises.any():
        return False
    whole = (4 * numbers == np.rint(4 * numbers)).all()
    named = _names_time(sheet, row, filled[0]) or hint(sheet.cell(row, filled[0])) is Hint.VARIABLE
    return bool(named or (whole and not _follows(sheet, row, kinds)))


def _names_time(sheet: Sheet, row: int, column: int) -> bool:
    return hint(sheet.cell(row, column)) in TIME_HINTS


def _follows(sheet: Sheet, row: int, kinds: Kinds) -> bool:
    """Whether the row before the empty ones above this has the same shape, so this is data too."""
    before = sheet.kinds[max(0, row - SCAN_ROWS) : row]
    before = before[(before != EMPTY).any(axis=1)]
    return (
        len(before) > 0
        and bool(((before[-1] == TEXT) == (kinds == TEXT)).all())
        and bool(((before[-1] == EMPTY) == (kinds == EMPTY)).mean() > 0.75)
    )


def split_side_by_side(block: Block) -> list[Block]:
    """A table begins at other times that follow an empty column or repeat the first times' name."""
    body = block.sheet.take(block.rows())
    kinds, width = body.kinds, len(body.columns)
    names = [""] * width if block.header is None else block.sheet.row(block.header)
    filled, numeric = (kinds != EMPTY).sum(axis=0), (kinds == NUMBER).sum(axis=0)
    named = np.array([hint(name.rstrip(digits) or name) is Hint.TIME for name in names]) & (
        numeric > 0
    )
    times = np.flatnonzero((2 * (kinds == TIME).sum(axis=0) > filled) | named).tolist()
    edges, first = [0], times[0] if times else 0
    last = np.flatnonzero(numeric).max(initial=0)
    for before, column in pairwise(times):
        between = list(range(before + 1, column))
        if not numeric[between].any() or column >= last:
            continue
        empty = [c for c in between if not filled[c] and not names[c]]
        twin = names[column] and _stem(names, column) == _stem(names, first)
        # Rows that a well's name leads are one table, with a clock for each of its readings.
        if twin and (kinds[0, : times[0]] == TEXT).any() and not (kinds[0, between] == TEXT).any():
            twin = matches(body.column(column)[:1], f"{DATE}.*")[0]
        if (empty or twin) and not body.column(column).equals(body.column(first)):
            edges.append(empty[-1] + 1 if empty else column)
            check_limit(len(edges), MAX_TABLES, "separate tables")
            first = column
    parts = (block.sheet.take(columns=slice(*ends)) for ends in pairwise([*edges, width]))
    return [replace(block, sheet=sheet) for sheet in parts] if len(edges) > 1 else [block]


def _stem(names: list[str], column: int) -> set[str]:
    """'date.1', or 'date_rsv' before 'rsv', gives 'date'."""
    words = {word.rstrip(digits) for word in words_of(names[column])}
    return words - {"", *words_of(names[column + 1])}
