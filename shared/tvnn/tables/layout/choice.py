"""Picks the table to read, and refuses rows of numbers that only look like one."""

from string import ascii_uppercase

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.limits import MAX_ROWS
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.blocks import Block, block_below_header, find_blocks, split_side_by_side
from tvnn.tables.layout.hints import Hint, hint
from tvnn.tables.layout.values import unit_advice
from tvnn.tables.options import ReadOptions, fold

MINOR = 0.25  # Of the largest table's numbers: below it, a block with no times is not data.
LISTED = 20

PLATE_WIDTHS = (3, 4, 6, 8, 12, 24, 48)
FAR = 1e4  # Times the largest value below.


class SeveralTablesError(InputError):
    """`titles[i]` describes the table that the `table` option picks as i + 1."""

    code = "several_tables"

    def __init__(self, problem: str, titles: tuple[str, ...] = (), main: int = 0) -> None:
        listing = "; ".join(f"{n}: {title}" for n, title in enumerate(titles[:LISTED], 1))
        super().__init__(
            problem
            + f" {listing}. Pick one by number or title, such as "
            + option("table", str(main + 1))
            + "."
        )
        self.titles = titles


def choose_block(
    sheets: list[Sheet], options: ReadOptions
) -> tuple[Block, tuple[str, ...], list[Notice]]:
    """The table, a description of each table if there are several, and what was skipped."""
    found = [block for sheet in sheets for block in _blocks(sheet, options)]
    sizes = [int((b.kinds == NUMBER).sum()) for b in found]
    if not any(sizes):
        raise InputError(
            "The file has no rows of numbers; it is empty or holds only text. It needs a row of "
            "column names, then one row of values for each time." + unit_advice(*sheets),
            code="no_table",
        )
    largest = max(sizes)
    main = found[sizes.index(largest)]
    tables = [
        block
        for block, size in zip(found, sizes, strict=True)
        if _is_data(block, size / largest) or _is_like(block, main)
    ]
    titles = tuple(_describe(block) for block in tables) if len(tables) > 1 else ()
    block = main if options.table is None else _pick(tables, options.table.strip())
    if options.header_row is None and not options.transpose:
        refuse_plate_grids(block)
    if options.table is None and titles:
        raise SeveralTablesError(
            f"The file holds {len(tables)} tables.", titles, tables.index(main)
        )
    if options.skip_rows is None:
        refuse_settings_on_top(block)
    filled = block.sheet.filled_rows()
    outside = int(filled.sum() - filled[block.start : block.stop].sum()) - (block.top < block.start)
    notices = []
    if outside:
        message = f"Skipped {count(outside, 'row')} of titles, units or notes around the table."
        notices.append(Notice(code="rows_skipped", message=message))
    if others := sum(
        bool(sheet.kinds.any()) for sheet in sheets if sheet.cells is not block.sheet.cells
    ):
        message = f"Read the sheet {quote(block.sheet.name)}, and not {count(others, 'other')}."
        notices.append(Notice(code="sheets_skipped", message=message))
    return block, titles, notices


def _blocks(sheet: Sheet, options: ReadOptions) -> list[Block]:
    if options.skip_rows or options.skip_footer:
        filled = np.flatnonzero(sheet.filled_rows())
        kept = filled[: max(0, len(filled) - (options.skip_footer or 0))]
        start = sheet.typed + min(options.skip_rows or 0, len(sheet))
        rows = np.arange(start, kept.max(initial=-1) + 1)
        sheet = sheet.take(np.append(0, rows) if sheet.typed else rows)
    if options.header_row is None:
        blocks = find_blocks(sheet)
    elif sheet.typed:
        raise InputError(
            "These columns have names of their own, so " + option("header_row") + " does not apply."
        )
    elif options.header_row == 0:
        blocks = block_below_header(sheet, None)
    else:
        places = np.flatnonzero(sheet.rows == min(options.header_row, MAX_ROWS) - 1)
        blocks = block_below_header(sheet, int(places[0])) if len(places) else []
    return [part for block in blocks for part in split_side_by_side(block)]


def _is_data(block: Block, share: float) -> bool:
    rows = block.stop - block.start
    if share == 1 or (rows > 2 and share >= MINOR and not _is_settings(block)):
        return True
    if block.header is None or rows < 3 or share == 0:
        return False
    kinds = block.kinds
    named = any(hint(name) is Hint.TIME for name in block.sheet.row(block.header))
    return bool(named or (kinds == TIME).all(axis=0).any())


def _is_like(block: Block, main: Block) -> bool:
    """Rows of the main table's names or shape are data too, however few."""
    own, usual = block.kinds, main.sheet.kinds[main.start]
    if block.header is None or block.sheet is not main.sheet or len(own) < 2:
        return False
    if main.header is not None and block.sheet.row(block.header) == main.sheet.row(main.header):
        return True
    return bool((own == usual).all()) and usual[usual != EMPTY][0] != TEXT


def _is_settings(block: Block) -> bool:
    """Names beside values of mixed kinds, with no header."""
    kinds = block.kinds
    return block.header is None and not np.all(kinds == NUMBER, axis=0).any()


def _describe(block: Block) -> str:
    body = block.sheet.take(slice(block.start, block.stop))
    height, width = body.filled_rows().sum(), len(body.filled_columns())
    size = f"{height:,} × {width:,} cells from row {body.rows[0] + 1}"
    size += f", column {body.columns[0] + 1}" if body.columns[0] else ""
    return f"{quote(block.title())} ({size})" if block.title() else size


def _pick(tables: list[Block], wanted: str) -> Block:
    numbered = {str(number): [block] for number, block in enumerate(tables, 1)}
    for fitting in (
        numbered.get(wanted, []),
        [block for block in tables if fold(block.title()) == fold(wanted)],
        [block for block in tables if fold(block.sheet.name) == fold(wanted)],
        [block for block in tables if fold(wanted) in fold(block.title())],
    ):
        if len(fitting) == 1:
            return fitting[0]
    titles = tuple(_describe(block) for block in tables) if len(tables) > 1 else ("the only one",)
    raise SeveralTablesError(f"No one table matches {quote(wanted)}. The file holds", titles)


def refuse_plate_grids(block: Block) -> None:
    """Columns numbered as a plate's are, over rows that are lettered or that share one time."""
    sheet, top = block.sheet, block.top
    for row in range(top, min(top + 3, block.stop - 2)):
        numbers = sheet.numbers[row][sheet.kinds[row] == NUMBER]
        if len(numbers) not in PLATE_WIDTHS or (numbers != np.arange(len(numbers)) + 1).any():
            continue
        below = sheet.take(slice(row + 1, block.stop))
        below = below.take(np.flatnonzero(below.filled_rows())[:100])
        first = below.filled_columns()[0]
        kinds, letters = below.kinds[:, first], below.column(first).to_pylist()
        shared = kinds[0] in (NUMBER, TIME) and (kinds == EMPTY).mean() >= 0.5
        if shared or (len(numbers) > 5 and letters[:4] == list(ascii_uppercase[:4])):
            raise InputError(
                f"From row {sheet.rows[row] + 1}, each reading is a grid shaped like the plate. "
                "Export the run with one row for each time and one column for each well (often "
                "called the column, list or time format). If this is no plate, use "
                + option("header_row", int(sheet.rows[row]) + 1)
                + ".",
                code="plate_grids",
            )


def refuse_settings_on_top(block: Block) -> None:
    """A start time over rows of numbers: a date, or seconds since 1970, far above all others."""
    sheet = block.sheet.take(slice(block.start, block.stop))
    columns = np.flatnonzero(sheet.kinds[0])
    if len(sheet) < 8 or len(columns) == 0 or (sheet.kinds[1, columns] != NUMBER).any():
        return
    first, second, below = (
        np.abs(sheet.numbers[rows][..., columns]) for rows in (0, 1, slice(2, None))
    )
    largest, dated = np.fmax.reduce(below), sheet.kinds[0, columns] == TIME
    if (dated | (first > FAR * np.fmax(largest, second))).all() and largest.any():
        row, rate = sheet.rows[0] + 1, second[0] >= 1 and second[0] % 1 == 0 and np.ptp(second) == 0
        what = "a start time, and the next the rate" if rate else "a setting, such as a start time"
        odd = (
            "a time among numbers"
            if dated.any()
            else f"over {FAR:,.0f} times as large as any below it"
        )
        raise InputError(
            f"Row {row} is {odd}. If it is {what}, use "
            + option("skip_rows", int(row + rate))
            + ". If it is data, use "
            + option("skip_rows", 0)
            + ".",
            code="ambiguous_header",
        )
