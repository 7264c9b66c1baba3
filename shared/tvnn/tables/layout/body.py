"""One table: the names of its columns, and its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.series.arrays import Flags, Integers
from tvnn.tables.formats.cells import EMPTY, MISSING, NUMBER, TEXT, TIME, matches
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.blocks import Block, spanned_names
from tvnn.tables.layout.hints import Hint, hint
from tvnn.tables.write import FORMULA_STARTS


@dataclass(frozen=True, eq=False)
class Body:
    names: tuple[str, ...]
    hints: tuple[Hint, ...]
    sheet: Sheet

    @classmethod
    def named(cls, header: list[str], sheet: Sheet, *, headed: bool = True) -> Self:
        """Without its columns that have neither a name nor a value."""
        filled = (sheet.kinds != EMPTY).any(axis=0)
        if not filled.any():
            raise InputError("The table has names but no values beside them.", code="no_table")
        kept = np.flatnonzero(filled | np.array([bool(name) for name in header]))
        sheet, header = sheet.take(columns=kept), [_name(header[index]) for index in kept]
        word = "row" if sheet.transposed else "column"
        names = (name or f"{word} {n + 1}" for name, n in zip(header, sheet.columns, strict=True))
        # Only in first place is a nameless column an index, as pandas and R write it.
        hints = (
            hint(name) if name or (headed and index == 0) else Hint.NONE
            for index, name in enumerate(header)
        )
        return cls(tuple(names), tuple(hints), sheet)

    @classmethod
    def of_block(cls, block: Block) -> Self:
        sheet = block.sheet.take(block.rows())
        if block.header is None:
            return cls.named([""] * len(sheet.columns), sheet, headed=False)
        header = spanned_names(block.sheet, block.header, block.start) or block.sheet.row(
            block.header
        )
        fields = max(index for index, name in enumerate(header) if name or index == 0) + 1
        if header[0].endswith("="):  # The names follow a key, whatever times precede their values.
            read = np.isin(sheet.kinds, (NUMBER, MISSING)).any(axis=0)
            stop = np.flatnonzero(read).max(initial=0) + 1
            names = ([""] * stop + header[1:fields])[-stop:]
            header, fields = names + [""] * (len(header) - stop), stop
        extra = (sheet.kinds[:, fields:] == NUMBER).any(axis=1)
        if extra.any() and sheet.kinds[:, fields].any():  # Past an empty column, they are notes.
            raise InputError(
                f"Row {sheet.rows[extra.argmax()] + 1} has more values than the header has names "
                f"({fields}). Name every column, and put quotes around numbers that hold a comma. "
                "If another row holds the names, give it with "
                + option("header_row")
                + " (0 for none), and skip settings with "
                + option("skip_rows")
                + ".",
                code="ragged_rows",
            )
        return cls.named(header, sheet)

    def __len__(self) -> int:
        return len(self.sheet)

    def keep(self, rows: Flags) -> "Body":
        if rows.all():
            return self
        return Body(self.names, self.hints, self.sheet.take(np.flatnonzero(rows)))

    @cached_property
    def counts(self) -> dict[int, Integers]:
        """For each kind of cell, how many each column has."""
        return {kind: (self.sheet.kinds == kind).sum(axis=0) for kind in (NUMBER, TIME, TEXT)}

    @cached_property
    def numeric(self) -> Flags:
        """Mostly numbers, no text at all, or more varied in its numbers than in its words.

        So "suppressed" on most rows leaves a variable, and notes with a number among them are text.
        """
        numbers, others = self.counts[NUMBER], self.counts[TEXT] + self.counts[TIME]
        numeric: Flags = (others == 0) | (numbers >= others) & (4 * numbers > min(len(self), 20))
        for column in np.flatnonzero(~numeric & (numbers > 1) & (self.counts[TIME] == 0)).tolist():
            codes, kinds = self.sheet.codes(column)[0], self.sheet.kinds[:, column]
            own, words = (len(np.unique(codes[kinds == kind])) for kind in (NUMBER, TEXT))
            numeric[column] = own > words
        # Negatives as accountants write them, (2.5) and 2.5-, are to be reported, not dropped.
        worded, top = np.flatnonzero(~numeric), np.arange(min(len(self), 4))
        cells = self.sheet.texts(top[:, None], worded) if len(top) > 2 else None
        if cells:
            signed = matches(cells, r"\([\d.,]+\)|[\d.,]+-").reshape(len(top), -1)
            numeric[worded] = signed.mean(axis=0) > 0.5
        return numeric

    def place(self, row: int, column: int | None = None) -> str:
        """Where a cell is in the file, for a message."""
        along, across = ("column", "row") if self.sheet.transposed else ("row", "column")
        name = "" if column is None else f", {across} {quote(self.names[column])}"
        return f"{along} {self.sheet.rows[row] + 1}{name}"


def _name(cell: str) -> str:
    """On one line, and without the apostrophe that kept a spreadsheet from running it."""
    escaped = cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS)
    return " ".join(cell[escaped:].splitlines())
