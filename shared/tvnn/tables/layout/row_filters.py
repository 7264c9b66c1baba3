"""Rows that are not readings: totals, truncated lines, and events that a device logs."""

import re
from collections.abc import Sequence

import numpy as np

from tvnn.errors import InputError
from tvnn.messages import count
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.uneven import SMALL_SHARE
from tvnn.tables.formats.cells import NUMBER, TIME, matches
from tvnn.tables.formats.sheet import Sheet
from tvnn.tables.layout.body import Body

TOTALS = (
    r"(grand |overall |column |row |sub-? ?)?(totals?|sums?|summe|gesamt|mean|average|avg|median)"
)
TOTAL = re.compile(f"{TOTALS}:?", re.IGNORECASE)
# MAX, min and sd are also genes, so these end a table only where the rows are times.
SUMMARY = re.compile(f"({TOTALS}|min|max|sd):?", re.IGNORECASE)
COINCIDENCE = 1e-3  # The chance below which a row that equals the means is taken for them.

MOST_KINDS = 20
MOST_COLUMNS = 24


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
        rows[filled[0]] = _is_summary_row(body, filled[0], filled[1:])
        for last in (-1, -2, -3):  # A standard deviation or so may follow it.
            rows[filled[last:]] |= _is_summary_row(body, filled[last], filled[:last])
    return rows


def without_total_columns(body: Body) -> Body:
    """Without Total, Mean and the like after the variables, if at least two of those remain."""
    stop = len(body.names)
    while stop and TOTAL.fullmatch(body.names[stop - 1]):
        stop -= 1
    if stop == len(body.names) or stop < 3:
        return body
    return Body(body.names[:stop], body.hints[:stop], body.sheet.take(columns=np.arange(stop)))


def _is_summary_row(body: Body, row: int, others: Integers) -> bool:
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


def truncated_row(sheet: Sheet) -> Flags:
    """The last row, if it alone ends early, as when a recording stops in mid-line."""
    rows, filled = np.zeros(len(sheet), dtype=bool), np.flatnonzero(sheet.filled_rows())
    if len(filled) > 3 and not sheet.transposed:
        lengths = sheet.cells.lengths[sheet.rows[filled]]
        needed = sheet.columns[np.flatnonzero(sheet.kinds[filled[-2]])[-1]] + 1
        rows[filled[-1]] = lengths[-1] < needed <= lengths[:-1].min()
    return rows


def check_row_lengths(sheet: Sheet, columns: list[int]) -> None:
    """A few short rows are damage. Many are a writer that leaves out empty cells at the end."""
    if sheet.transposed or not columns:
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


def event_columns(times: Floats, filled: Flags) -> Flags | None:
    """The columns that are filled only between the readings of the fullest one.

    None if no row lies between readings. `filled` is [rows, columns].
    """
    if filled.all():
        return None
    main = filled[:, filled.sum(axis=0).argmax()]
    readings = np.unique(times[main])
    if len(readings) < 4 or main.all():
        return None
    between = ~main & _between(times, readings)
    if not between.any():
        return None
    return np.asarray(2 * filled[between].sum(axis=0) > filled.sum(axis=0))


def event_rows(body: Body, columns: Sequence[int], times: Floats, groups: Integers) -> Flags:
    """The rows of each rare kind, in any of these text columns, that the grid does not need."""
    events = np.zeros(len(times), dtype=bool)
    if not columns or len(times) < 8:
        return events
    # The series are laid end to end, so that one search serves them all.
    line = times - times.min() + groups * (3 * np.ptp(times))
    intervals = np.diff(np.unique(line))
    if len(intervals) == 0 or intervals.min() > 0.7 * np.median(intervals):
        return events
    for column in columns[:MOST_COLUMNS]:
        codes, names = body.sheet.codes(column)
        sizes = np.bincount(codes)
        if 1 < len(names) <= MOST_KINDS and 2 * sizes.max() > len(codes):
            readings = np.unique(line[codes == sizes.argmax()])
            if len(readings) > 3:
                between = _between(line, readings) & (codes != sizes.argmax())
                events |= (2 * np.bincount(codes, weights=between) > sizes)[codes]
    return events & bool(events.sum() <= max(1, SMALL_SHARE * len(events)))


def _between(times: Floats, readings: Floats) -> Flags:
    """Whether each time falls inside one ordinary step of the readings."""
    step = np.median(np.diff(readings))
    after = np.clip(np.searchsorted(readings, times), 1, len(readings) - 1)
    before, later = readings[after - 1], readings[after]
    return (before < times) & (times < later) & (later - before < 1.4 * step)
