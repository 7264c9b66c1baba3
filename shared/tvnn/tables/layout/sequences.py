"""Whether a column of numbers behaves as a clock or a counter does."""

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.spacing import evenness
from tvnn.tables.layout.digits import clock_in_digits


def rises_evenly(numbers: Floats) -> bool:
    """By one amount, but for rounding, a few skipped rows, and restarts for each subject."""
    seen = numbers[~np.isnan(numbers)]
    rises = np.diff(seen)
    if len(rises) < 2 or (usual := np.median(rises)) <= 0:
        return False
    strays = np.abs(seen - np.linspace(seen[0], seen[-1], len(seen)))
    if len(rises) > 8 and strays.max() <= 1.1 * np.ptp(rises) <= 0.6 * usual:  # 0.33, 0.67, 1.0
        return True
    even = np.abs(rises / usual - 1) < 0.02
    multiple = np.abs(rises / usual - np.rint(rises / usual)) < 0.02
    return bool(even.mean() >= 0.8 and multiple.mean() >= 0.98)


def wraps(numbers: Floats) -> bool:
    """Whether a counter overflows (254, 255, 0), which a restart for each subject does not."""
    rises = np.diff(numbers)
    falls = np.flatnonzero(rises < 0)
    if len(falls) == 0 or np.nanmin(numbers) not in (0, 1):
        return False
    top, stride = np.nanmax(numbers), max(1, np.nanmedian(rises))
    overflows = top >= 63 and (np.log2(top + stride) % 1 == 0 or numbers[0] > stride)
    return bool(
        overflows and np.mean(rises == stride) >= 0.8 and np.median(rises[falls]) <= -0.9 * top
    )


def is_unnamed_clock(numbers: Floats) -> bool:
    """Even numbers, or a clock in digits."""
    return rises_evenly(numbers) or (clock_in_digits(numbers) is not None and mostly_rises(numbers))


def is_unix_time(numbers: Floats) -> bool:
    """Seconds, or their fractions, since 1970."""
    least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    units = (1, 1e3, 1e6, 1e9)
    recent = any(1e9 * per < least < most < min(3e9 * per, 1.01 * least) for per in units)
    return recent and mostly_rises(numbers)


def mostly_rises(numbers: Floats) -> bool:
    rises = np.diff(numbers[~np.isnan(numbers)])
    moves = rises[rises != 0]
    return len(moves) > 0 and bool(max((moves > 0).mean(), (moves < 0).mean()) >= 0.8)


def is_clock(numbers: Floats) -> bool:
    """For a column whose name hints at time: it rises, or its values are an even grid."""
    seen = numbers[~np.isnan(numbers)]
    distinct, times = np.unique(seen, return_counts=True)
    even = rises_evenly(distinct) and np.ptp(times) <= max(1, times.max() // 2)
    rises = np.diff(seen)
    return bool(even or evenness(rises, 0.4) >= 0.7 or (len(rises) > 0 and (rises > 0).all()))


def is_day_in_numbers(numbers: Floats) -> bool:
    """A clock in digits, or every hour from 0 to 23."""
    return np.array_equal(np.unique(numbers), np.arange(24)) or clock_in_digits(numbers) is not None


def fits_a_day(numbers: Floats) -> bool:
    """For a column that is named as the time, beside a date."""
    hours = 0 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) - 8 <= 16
    return bool(hours) or clock_in_digits(numbers, of_day=True) is not None


def counts_rows(numbers: Floats) -> bool:
    """Whole numbers that go up or down by one, or that would if the rows were sorted."""
    if len(numbers) < 8 or (numbers % 1).any():
        return False
    stepping = np.mean(np.abs(np.diff(numbers)) == 1) >= 0.9 and mostly_rises(numbers)
    return bool(stepping or (np.diff(np.sort(numbers)) == 1).all())
