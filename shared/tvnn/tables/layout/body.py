"""One table: the names of its columns, and its rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.series.arrays import Flags, Integers
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT, TIME, matches
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.blocks import Block, spanned_names
from tvnn.tables.layout.vocabulary import Hint, hint
from tvnn.tables.write import FORMULA_STARTS

TOTALS = r"(grand |overall |column |row )?(totals?|sums?|summe|gesamt|mean|average|avg|median)"
TOTAL = re.compile(f"{TOTALS}:?", re.IGNORECASE)
# MAX, min and sd are also genes, so these end a table only where the rows are times.
SUMMARY = re.compile(f"({TOTALS}|min|max|sd):?", re.IGNORECASE)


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
        word = "row" if sheet.flipped else "column"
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
        extra = (sheet.kinds[:, fields:] == NUMBER).any(axis=1)
        if extra.any():
            raise InputError(
                f"Row {sheet.rows[extra.argmax()] + 1} has more values than the header has names "
                f"({fields}). Name every column, and put quotes around numbers that hold a comma.",
                code="ragged_rows",
            )
        return cls.named(header, sheet)

    def __len__(self) -> int:
        return len(self.sheet)

    def summary_rows(self) -> Flags:
        """Total, Mean and the like at the end; and a first or last row that adds up the others."""
        rows = np.zeros(len(self), dtype=bool)
        for row in range(len(self) - 1, max(len(self) - 10, 0), -1):
            filled = np.flatnonzero(self.sheet.kinds[row])
            if len(filled) == 0:
                continue
            word = self.sheet.cell(row, filled[0])
            if (
                not SUMMARY.fullmatch(word)
                or matches(self.sheet.column(filled[0]), re.escape(word)).sum() > 1
            ):
                break
            rows[row] = True
        filled = np.flatnonzero(self.sheet.filled_rows() & ~rows)
        if len(filled) > 4:
            rows[filled[0]] = self._is_sum(filled[0], filled)
            for stop in range(len(filled), len(filled) - 3, -1):  # A mean or so may follow it.
                rows[filled[stop - 1 :]] |= self._is_sum(filled[stop - 1], filled[:stop])
        return rows

    def _is_sum(self, row: int, among: Integers) -> bool:
        kinds = self.sheet.kinds[row]
        if (kinds == TIME).any() or not (kinds == NUMBER).any():
            return False
        numbers = self.sheet.take(among, np.flatnonzero(kinds == NUMBER)).numbers
        own, others = numbers[among == row][0], numbers[among != row]
        if not np.allclose(np.nansum(others, axis=0), own, rtol=1e-3, atol=0):
            return False
        # A few small counts, or a series that doubles, may add up to their last by chance.
        large = np.abs(own) > 2.2 * np.fmax.reduce(np.abs(others))
        return bool((large & ((np.abs(others) > 0).sum(axis=0) > 3) & (np.abs(own) > 9)).any())

    def cut_row(self) -> Flags:
        """The last row, if it alone ends early, as when a recording stops in mid-line."""
        rows, filled = np.zeros(len(self), dtype=bool), np.flatnonzero(self.sheet.filled_rows())
        if len(filled) > 3 and not self.sheet.flipped:
            lengths = self.sheet.cells.lengths[self.sheet.rows[filled]]
            needed = self.sheet.columns[np.flatnonzero(self.sheet.kinds[filled[-2]])[-1]] + 1
            rows[filled[-1]] = lengths[-1] < needed <= lengths[:-1].min()
        return rows

    def without_total_columns(self) -> "Body":
        """Without Total, Mean and the like after the variables, if at least two of those remain."""
        stop = len(self.names)
        while stop and TOTAL.fullmatch(self.names[stop - 1]):
            stop -= 1
        if stop == len(self.names) or stop < 3:
            return self
        return Body(self.names[:stop], self.hints[:stop], self.sheet.take(columns=np.arange(stop)))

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
        return numeric

    def place(self, row: int, column: int | None = None) -> str:
        """Where a cell is in the file, for a message."""
        along, across = ("column", "row") if self.sheet.flipped else ("row", "column")
        name = "" if column is None else f", {across} {quote(self.names[column])}"
        return f"{along} {self.sheet.rows[row] + 1}{name}"


def _name(cell: str) -> str:
    """On one line, and without the apostrophe that kept a spreadsheet from running it."""
    escaped = cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS)
    return " ".join(cell[escaped:].splitlines())
