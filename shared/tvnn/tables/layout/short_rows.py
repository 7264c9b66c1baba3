"""Rows of a text file that have fewer cells than the others."""

import numpy as np

from tvnn.errors import InputError
from tvnn.messages import count
from tvnn.series.arrays import Flags
from tvnn.tables.formats.sheet import Sheet


def cut_row(sheet: Sheet) -> Flags:
    """The last row, if it alone ends early, as when a recording stops in mid-line."""
    rows, filled = np.zeros(len(sheet), dtype=bool), np.flatnonzero(sheet.filled_rows())
    if len(filled) > 3 and not sheet.flipped:
        lengths = sheet.cells.lengths[sheet.rows[filled]]
        needed = sheet.columns[np.flatnonzero(sheet.kinds[filled[-2]])[-1]] + 1
        rows[filled[-1]] = lengths[-1] < needed <= lengths[:-1].min()
    return rows


def check_row_lengths(sheet: Sheet, columns: list[int]) -> None:
    """A few short rows are damage. Many are a writer that leaves out empty cells at the end."""
    if sheet.flipped or not columns:
        return
    lengths, needed = sheet.cells.lengths[sheet.rows], sheet.columns[columns].max() + 1
    short = (lengths < needed) & sheet.kinds.any(axis=1)
    if 0 < short.sum() <= len(sheet) / 2 and (sheet.kinds[~short][:, max(columns)] != 0).any():
        row = int(short.argmax())
        raise InputError(
            f"Row {sheet.rows[row] + 1} has {count(int(lengths[row]), 'cell')}, but the others "
            f"have {lengths[~short].min()}. Keep the separator where a value is missing.",
            code="ragged_rows",
        )
