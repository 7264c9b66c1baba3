"""Rows and columns that sum up the others, and so are not data."""

import re

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.tables.formats.cells import NUMBER, TIME, matches
from tvnn.tables.layout.body import Body

TOTALS = (
    r"(grand |overall |column |row |sub-? ?)?(totals?|sums?|summe|gesamt|mean|average|avg|median)"
)
TOTAL = re.compile(f"{TOTALS}:?", re.IGNORECASE)
# MAX, min and sd are also genes, so these end a table only where the rows are times.
SUMMARY = re.compile(f"({TOTALS}|min|max|sd):?", re.IGNORECASE)
COINCIDENCE = 1e-3  # The chance below which a row that equals the means is taken for them.


def total_rows(body: Body) -> Flags:
    """Total, Mean and the like at the end; and a first or last row of sums or means."""
    sheet, rows = body.sheet, np.zeros(len(body), dtype=bool)
    for row in range(len(body) - 1, max(len(body) - 10, 0), -1):
        filled = np.flatnonzero(sheet.kinds[row])
        if len(filled) == 0:
            continue
        word = sheet.cell(row, filled[0])
        if (
            not SUMMARY.fullmatch(word)
            or matches(sheet.column(filled[0]), re.escape(word)).sum() > 1
        ):
            break
        rows[row] = True
    filled = np.flatnonzero(sheet.filled_rows() & ~rows)
    if len(filled) > 4:
        rows[filled[0]] = _sums_up(body, filled[0], filled[1:])
        for last in (-1, -2, -3):  # A standard deviation or so may follow it.
            rows[filled[last:]] |= _sums_up(body, filled[last], filled[:last])
    return rows


def without_total_columns(body: Body) -> Body:
    """Without Total, Mean and the like after the variables, if at least two of those remain."""
    stop = len(body.names)
    while stop and TOTAL.fullmatch(body.names[stop - 1]):
        stop -= 1
    if stop == len(body.names) or stop < 3:
        return body
    return Body(body.names[:stop], body.hints[:stop], body.sheet.take(columns=np.arange(stop)))


def _sums_up(body: Body, row: int, others: Integers) -> bool:
    """Whether each number in a row is its column's sum or mean, and not by chance."""
    kinds, chance = body.sheet.kinds[row], 1.0
    if (kinds == TIME).any():
        return False
    for column in np.flatnonzero(kinds == NUMBER):
        own, rest = float(body.sheet.numbers[row, column]), body.sheet.numbers[others, column]
        rest = rest[~np.isnan(rest)]
        if np.isclose(rest.sum(), own, rtol=1e-3, atol=0):
            # A few small counts, or a series that doubles, may add up to their last by chance.
            if np.count_nonzero(rest) > 3 and abs(own) > max(9, 2.2 * np.abs(rest).max()):
                chance = 0.0
        elif len(rest) and (as_mean := _chance_of_mean(own, rest)) is not None:
            chance *= as_mean
        else:
            return False
    return chance < COINCIDENCE


def _chance_of_mean(own: float, rest: Floats) -> float | None:
    """That one more reading equals the mean to as many digits. None if `own` is not the mean."""
    decimals = np.format_float_positional(own, 9, fractional=False).partition(".")[2]
    digit = 10.0 ** -len(decimals)
    if abs(own - rest.mean()) > 0.51 * digit:
        return None
    # A wave with no noise comes back to its mean again and again.
    return (
        1.0
        if (np.abs(rest - own) < digit / 2).any()
        else min(1.0, digit / (2.5 * float(rest.std()) or digit))
    )
