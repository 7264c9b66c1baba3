"""Events that a device logs between its regular readings: calibrations, meals, manual scans."""

from collections.abc import Sequence

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.tables.layout.body import Body

MOST_KINDS = 20
MOST_COLUMNS = 24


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
    return events


def _between(times: Floats, readings: Floats) -> Flags:
    """Whether each time falls inside one ordinary step of the readings."""
    step = np.median(np.diff(readings))
    after = np.clip(np.searchsorted(readings, times), 1, len(readings) - 1)
    before, later = readings[after - 1], readings[after]
    return (before < times) & (times < later) & (later - before < 1.4 * step)
