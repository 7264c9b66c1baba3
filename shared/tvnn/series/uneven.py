"""Whether times have a step of their own, and what to ask for where they have none."""

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import count, option
from tvnn.series.arrays import Flags, Floats
from tvnn.series.axis import SECOND, GridFit
from tvnn.series.spacing import OFF_GRID
from tvnn.series.step import DAY, SECONDS
from tvnn.series.timestamps import Timestamps

SMALL_SHARE = 0.1  # Of the rows: the most that a repair may drop, merge or displace unasked.
NEWEST = "newest"  # The `step` that keeps only the rows since the step last changed.
ROUND_STEPS = {
    f"{number}{word}": number * SECONDS[unit]
    for word, unit, numbers in (
        ("ms", "millisecond", (1, 2, 5, 10, 20, 50, 100, 200, 500)),
        ("s", "second", (1, 2, 5, 10, 30)),
        ("min", "minute", (1, 2, 5, 10, 15, 30)),
        ("h", "hour", (1, 2, 3, 6, 12)),
        ("d", "day", (1,)),
        ("w", "week", (1, 2)),
        ("month", "month", (1, 3, 12)),
    )
    for number in numbers
}


def has_step(fit: GridFit) -> bool:
    """Whether the times lie on this grid, but for jitter, some gaps and a few strays."""
    apart = np.diff(fit.ticks)
    skips = np.count_nonzero(apart > 1)
    if skips > max(1, len(apart) * SMALL_SHARE):
        sparser = (np.diff(apart) >= 0).all()  # By design: readings are not lost in that order.
        loose = fit.moved and np.median(np.abs(fit.shifts)) > 0.02
        if sparser or skips > len(apart) / (4 if loose and fit.step.unit != "week" else 2):
            return False
    if not fit.moved:
        return True
    # A sensor restarts at any moment, so it is intervals that count. A few fit any step by chance.
    strays = (np.abs(np.diff(fit.shifts)) > min(OFF_GRID, 0.1 + len(apart) / 100)) | (apart == 0)
    step, days = fit.step, (fit.step.seconds or 0) / DAY
    if (step.kind == "calendar" or step.unit == "day") and step.unit not in ("month", "year"):
        strays |= np.abs(fit.shifts[1:]) * days * bool(days % 7) >= 0.5  # To another date.
    return bool(strays.sum() <= max(len(apart) >= 8, len(apart) * SMALL_SHARE))


def no_step(stamps: Timestamps) -> InputError:
    return InputError(
        "The times are too uneven to have a step, which a forecast needs. For a file, "
        + _resampling(stamps, np.median(np.diff(stamps.instants()))),
        code="uneven_time",
    )


def changed_step(stamps: Timestamps, start: int, time: object) -> InputError:
    parts = np.split(np.diff(stamps.instants()), [start - 1])
    return InputError(
        f"The time step changes at {quote(time)}, after {count(start, 'row')}, and a forecast "
        "needs one step. For a file, "
        + option("step", NEWEST)
        + " keeps only the rows from there on, and "
        + _resampling(stamps, max(map(np.median, parts))),
        code="uneven_time",
    )


def _resampling(stamps: Timestamps, interval: float) -> str:
    """Advises the first round step that is about as long as `interval`."""
    if stamps.kind == "number":
        step = np.format_float_positional(interval, 2, fractional=False, trim="-")
    else:
        fitting = (s for s, size in ROUND_STEPS.items() if size * SECOND >= 0.85 * interval)
        step = next(fitting, "12month")
        if stamps.kind == "elapsed" and "month" in step:
            step = f"{interval / SECOND / DAY:.0f}d"
    return (
        option("step", step)
        + " averages the rows into even steps; add "
        + option("repeats", "sum")
        + " for totals."
    )


def newest_step_starts(times: Floats) -> int:
    """The first time at the newest step, where that differs from the one before; otherwise 0."""
    intervals = times[1:] - times[:-1]
    if len(intervals) < 6 or intervals.max() < 1.5 * intervals.min():
        return 0
    newest = _alike(intervals, np.sort(intervals[-5:])[2])
    start = len(newest) - 1 - int(np.where(newest, 1, -1)[::-1].cumsum().argmax())
    if start < 4 or not newest[start]:
        return 0
    older = _alike(intervals, np.median(intervals[:start]))
    ratio = abs(np.log2(np.median(intervals[:start]) / intervals[start]))
    # Lost readings often make an interval twice or three times as long, and seldom more.
    fewest, share = (3, 0.5) if ratio >= 2 else (8, 0.8)
    for own, elsewhere in ((newest[start:], newest[:start]), (older[:start], older[start:])):
        # The chance of so many such intervals, if they were only gaps or strays in the other part.
        chance = ((elsewhere.sum() + 0.5) / (len(elsewhere) + 1)) ** own.sum()
        if own.mean() <= share or own.sum() < fewest or chance > 1e-4:
            return 0
    return start + 1 if ratio > 0.5 else 0


def _alike(intervals: Floats, usual: float) -> Flags:
    """As February is to January."""
    return np.asarray(np.abs(intervals - usual) < 0.12 * usual)
