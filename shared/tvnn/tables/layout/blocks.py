"""Finds the tables in a sheet, among titles, settings, empty rows and footers.

A table is a stretch of rows that hold numbers or times, under the row that names its columns.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from tvnn.series.arrays import Flags, Integers
from tvnn.series.limits import MAX_TABLES, check_limit
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.headers import LOOK, heads, is_units, spanned_names, worded_header
from tvnn.tables.layout.vocabulary import HIGH, LOW, Hint, hint


@dataclass(eq=False)
class Block:
    sheet: Sheet
    header: int | None
    start: int
    stop: int
    repeats: list[int] = field(default_factory=list)  # Rows that repeat the header.

    def rows(self) -> Integers:
        rows = np.arange(self.start, self.stop)
        return np.delete(rows, np.array(self.repeats) - self.start) if self.repeats else rows

    def title(self) -> str:
        """A lone cell just above the table, or else the sheet's name."""
        top = self.start if self.header is None else self.header
        for row in range(top - 1, max(top - 3, -1), -1):
            filled = np.flatnonzero(self.sheet.kinds[row] != EMPTY)
            if len(filled):
                return self.sheet.cell(row, filled[0]) if len(filled) == 1 else self.sheet.name
        return self.sheet.name


def find_blocks(sheet: Sheet) -> list[Block]:
    if sheet.typed:
        return [Block(sheet, 0, 1, len(sheet))] if len(sheet) > 1 and len(sheet.columns) else []
    kinds = sheet.kinds
    blank, worded = (kinds == EMPTY).all(axis=1), (kinds == TEXT).any(axis=1)
    data = ((kinds == NUMBER) | (kinds == TIME)).any(axis=1)
    edges = np.flatnonzero(np.diff(data, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    if len(starts) == 0:
        return []
    # Rows that are only empty or missing never end a table, unless a header follows them.
    words_before = np.append(0, np.cumsum(worded))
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
            if worded[block.stop] and not re.fullmatch(
                f"{LOW}|{HIGH}", "".join(sheet.row(block.stop)).lower()
            ):
                break
            block.stop += 1
    return blocks


def block_under(sheet: Sheet, header: int | None) -> list[Block]:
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
    kinds = sheet.kinds[start : min(stop, start + LOOK)]
    valued = (kinds == NUMBER) | (kinds == TIME)
    columns = np.flatnonzero(3 * valued.sum(axis=0) >= valued.sum(axis=0).max())
    if apart or len(columns) > 1:
        above = [row for row in range(max(after, start - LOOK), start) if not blank[row]]
        header = worded_header(sheet, above, columns, apart)
        if header is None and above and spanned_names(sheet, above[-1], start):
            header = above[-1]
        if header is not None and not heads(sheet, start, stop, evenly=False):
            worded = [r for r in above if r > header and (sheet.kinds[r, columns] == TEXT).any()]
            skipped = [row for row in worded if len(columns) > 1 or is_units(sheet, row, columns)]
            return Block(sheet, header, max([header, *skipped]) + 1, stop)
    if apart or last is None or last.header is None:
        # Settings such as "Date, 2024-01-01" may sit right on top of a header that holds numbers.
        widths = (kinds != EMPTY).sum(axis=1)
        for row in range(start, start + int(np.argmax(widths >= 0.75 * widths.max())) + 1):
            if 2 * widths[row - start] > widths.max() and heads(sheet, row, stop, evenly=True):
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
