"""Picks the table to read where a file holds more than one."""

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.limits import MAX_ROWS
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.blocks import Block, block_under, find_blocks
from tvnn.tables.layout.names import fold
from tvnn.tables.layout.not_tables import refuse_plate_grids, refuse_settings_on_top
from tvnn.tables.layout.side_by_side import split_across
from tvnn.tables.layout.vocabulary import Hint, hint
from tvnn.tables.options import ReadOptions

MINOR = 0.25  # Of the largest table's numbers: below it, a block with no times is not data.
LISTED = 20


class SeveralTablesError(InputError):
    """`titles[i]` describes the table that `--table i+1` picks."""

    code = "several_tables"

    def __init__(self, problem: str, titles: tuple[str, ...] = ()) -> None:
        listing = "; ".join(f"{n}: {title}" for n, title in enumerate(titles[:LISTED], 1))
        super().__init__(f"{problem} {listing}. Pick one by number or title, such as --table 1.")
        self.titles = titles


def choose_block(
    sheets: list[Sheet], options: ReadOptions
) -> tuple[Block, tuple[str, ...], list[Notice]]:
    """The table, a description of each table if there are several, and what was passed over."""
    found = [block for sheet in sheets for block in _blocks(sheet, options)]
    sizes = [int((b.sheet.kinds[b.start : b.stop] == NUMBER).sum()) for b in found]
    if not any(sizes):
        raise InputError(
            "The file has no rows of numbers; it is empty or holds only text. It needs a row of "
            "column names, then one row of values for each time. If the numbers have a unit "
            "beside them, name it with --strip.",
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
        raise SeveralTablesError(f"The file holds {len(tables)} tables.", titles)
    if options.skip_rows is None:
        refuse_settings_on_top(block)
    top = block.start if block.header is None else block.header
    filled = block.sheet.filled_rows()
    outside = int(filled.sum() - filled[block.start : block.stop].sum()) - (top < block.start)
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
        raise InputError("These columns have names of their own, so --header-row does not apply.")
    elif options.header_row == 0:
        blocks = block_under(sheet, None)
    else:
        places = np.flatnonzero(sheet.rows == min(options.header_row, MAX_ROWS) - 1)
        blocks = block_under(sheet, int(places[0])) if len(places) else []
    return [part for block in blocks for part in split_across(block)]


def _is_data(block: Block, share: float) -> bool:
    rows = block.stop - block.start
    if share == 1 or (rows > 2 and share >= MINOR and not _is_settings(block)):
        return True
    if block.header is None or rows < 3 or share == 0:
        return False
    kinds = block.sheet.kinds[block.start : block.stop]
    named = any(hint(name) is Hint.TIME for name in block.sheet.row(block.header))
    return bool(named or (kinds == TIME).all(axis=0).any())


def _is_like(block: Block, main: Block) -> bool:
    """Rows of the main table's shape are data too, however few."""
    own, usual = block.sheet.kinds[block.start : block.stop], main.sheet.kinds[main.start]
    if block.header is None or block.sheet is not main.sheet or len(own) < 2:
        return False
    return bool((own == usual).all()) and usual[usual != EMPTY][0] != TEXT


def _is_settings(block: Block) -> bool:
    """Names beside values of mixed kinds, with no header."""
    kinds = block.sheet.kinds[block.start : block.stop]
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
