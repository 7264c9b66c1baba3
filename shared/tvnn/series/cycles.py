"""Times that start again, at midnight or with a new month or year, and are in order as they are."""

from dataclasses import replace

import numpy as np

from tvnn.series.grids import DAY, HOUR
from tvnn.series.stamps import Stamps

# The counts at which a unit starts again.
CYCLES = {"hour": (24,), "day": (28, 29, 30, 31, 365, 366), "week": (52, 53), "month": (12,)}


def past_midnight(stamps: Stamps) -> Stamps | None:
    """23:55, 00:00 is five minutes on, if the times otherwise rise by about as much.

    Minutes and seconds start again each hour.
    """
    if stamps.kind != "elapsed":
        return None
    intervals, cycle = np.diff(stamps.values), HOUR if stamps.unit == "minute" else DAY
    back = intervals < 0
    if not back.any() or 2 * back.sum() > len(back) or stamps.values.max() >= cycle:
        return None
    if (intervals[back] + cycle).max() > min(cycle / 2, 3 * np.median(intervals[~back])):
        return None
    return replace(stamps, values=stamps.values + cycle * np.append(0, np.cumsum(back)))


def past_cycle(stamps: Stamps) -> Stamps | None:
    """Weeks 51, 52, 1, 2 are in order already. Sorting would put the newest rows first."""
    if stamps.unit not in CYCLES:
        return None
    unit = DAY if stamps.kind == "elapsed" else 1  # A day of the month, with its time of day.
    way = -1 if 2 * np.sum(np.diff(stamps.values) < 0) > len(stamps.values) else 1
    times = stamps.values[::way]
    intervals = np.diff(times)
    back = np.flatnonzero(intervals <= 0)
    if len(back) != 1 or len(times) < 4 or times[-1] >= times[0] or times.min() < 0:
        return None
    usual, jump = np.median(intervals[intervals > 0]), intervals[back[0]]
    cycle = next((c * unit for c in CYCLES[stamps.unit] if c >= times.max() // unit), None)
    if cycle is None or not 0 < jump + cycle <= 3 * usual:
        return None
    if stamps.unit == "day" and cycle <= 31 * unit and times[0] - times[-1] <= usual:
        return None  # Days 16 to 30, then 1 to 15, are as likely two files in the wrong order.
    return replace(stamps, values=(times + cycle * (np.arange(len(times)) > back[0]))[::way])
