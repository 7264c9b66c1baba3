"""Picks the table to read where a file holds more than one."""

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.blocks import Block, find_blocks
from tvnn.tables.layout.names import fold
from tvnn.tables.layout.vocabulary import Hint, hint
from tvnn.wording import count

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
    sheets: list[Sheet], wanted: str | None
) -> tuple[Block, tuple[str, ...], list[Notice]]:
    """The table, a description of each table if there are several, and what was passed over."""
    found = [block for sheet in sheets for block in find_blocks(sheet)]
    sizes = [int((b.sheet.kinds[b.start : b.stop] == NUMBER).sum()) for b in found]
    if not any(sizes):
        raise InputError(
            "The file has no rows of numbers; it is empty or holds only text. It needs a row of "
            "column names, then one row of values for each time.",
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
    if wanted is None and titles:
        raise SeveralTablesError(f"The file holds {len(tables)} tables.", titles)
    block = tables[0] if wanted is None else _pick(tables, wanted.strip())
    top = block.start if block.header is None else block.header
    filled = block.sheet.filled_rows()
    outside = int(filled.sum() - filled[block.start : block.stop].sum()) - (top < block.start)
    notices = []
    if outside:
        message = f"Skipped {count(outside, 'row')} of titles, units or notes around the table."
        notices.append(Notice(code="rows_skipped", message=message))
    if others := sum(bool(sheet.kinds.any()) for sheet in sheets if sheet is not block.sheet):
        message = f"Read the sheet {quote(block.sheet.name)}, and not {count(others, 'other')}."
        notices.append(Notice(code="sheets_skipped", message=message))
    return block, titles, notices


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
    size = f"{len(body):,} × {len(body.filled_columns()):,} cells from row {block.start + 1}"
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
