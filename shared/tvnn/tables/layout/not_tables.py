"""Rows of numbers that look like a table of times and variables, and are not one."""

from string import ascii_uppercase

import numpy as np

from tvnn.errors import InputError
from tvnn.tables.formats.cells import EMPTY, NUMBER, TIME
from tvnn.tables.layout.blocks import Block

PLATE_WIDTHS = (3, 4, 6, 8, 12, 24, 48)
FAR = 1e4  # Times the largest value below.


def refuse_plate_grids(block: Block) -> None:
    """Columns numbered as a plate's are, over rows that are lettered or that share one time."""
    sheet, top = block.sheet, block.start if block.header is None else block.header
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
                "called the column, list or time format). If this is no plate, pass "
                f"--header-row {sheet.rows[row] + 1}.",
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
            f"Row {row} is {odd}. If it is {what}, pass --skip-rows {row + rate}. If it is data, "
            "pass --skip-rows 0.",
            code="ambiguous_header",
        )
