"""Chooses the grid that sorted times lie on: months, a schedule, a fixed length, or numbers.

A schedule skips the same days or hours in every week. What it skips is closed, not missing.
"""

from decimal import Decimal

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.axis import (
    DAY,
    MINUTE,
    MONDAY,
    RESOLUTION,
    SECOND,
    WEEK,
    ClockGrid,
    ElapsedGrid,
    Grid,
    GridFit,
    MonthGrid,
    NumberGrid,
    Precision,
    ScheduleGrid,
    Zone,
    first_days,
)
from tvnn.series.spacing import Spacing, bins, find_spacing
from tvnn.series.step import SECONDS, Step
from tvnn.series.timestamps import Timestamps, finest_precision


def fit_grid(stamps: Timestamps, step: Step | None = None) -> GridFit:
    """Without a `step`, the times show their own. For numbers, one is given in their unit."""
    if stamps.kind == "number":
        return _numbers(stamps, step)
    if stamps.offsets is not None:
        return _zoned(stamps, stamps.offsets, step)
    return _clock_times(stamps, stamps.values, None, step)


def _clock_times(
    stamps: Timestamps, times: Floats, zone: Zone | None, step: Step | None
) -> GridFit:
    if step is not None and step.unit in ("month", "year"):
        return _month_bins(times, stamps.precision, zone, step)
    if stamps.kind == "calendar" and step is None and len(times) > 1:
        intervals = times[1:] - times[:-1]
        shortest, longest = float(intervals.min()), float(intervals.max())
        fit = None
        if longest >= 28 * DAY:
            fit = _months(times, stamps.precision, zone, even=shortest == longest)
        if fit is None and shortest < longest and longest > 1.5 * DAY:
            fit = _weekdays(times, stamps.precision, zone)
        if fit is None and shortest < longest:
            fit = _daily_schedule(times, stamps.precision, zone)
        if fit is not None:
            return fit
    if step is None:
        spacing = find_spacing(times, clock=True)
    else:
        spacing = bins(times, step.size * SECONDS[step.unit] * SECOND, clock=True)
    precision, elapsed = stamps.precision, stamps.kind == "elapsed"
    if spacing.size < RESOLUTION[precision] or (precision == "M" and len(times) > 1):
        precision = finest_precision(np.array([spacing.origin, spacing.size]), "D")
    step = Step.of_seconds("elapsed" if elapsed else "calendar", spacing.size / SECOND)
    if elapsed:
        grid: Grid = ElapsedGrid(spacing.origin, spacing.size, precision, stamps.width)
    elif (fit := _opening_hours(spacing, step, precision, zone)) is not None:
        return fit
    else:
        grid = ClockGrid(precision, zone, spacing.origin, spacing.size)
    return GridFit(step, grid, spacing.ticks, spacing.shifts)


def fit_exactly(stamps: Timestamps) -> GridFit:
    """Distinct times on a grid that is fine enough to move none of them."""
    if stamps.kind == "number":
        unit = 10.0 ** (np.ceil(np.log10(np.ptp(stamps.values))) - 9)
        size = unit * np.gcd.reduce(np.rint((stamps.values - stamps.values[0]) / unit).astype(int))
        return _numbers(stamps, Step(size=float(f"{size:.12g}")))
    times = np.maximum.accumulate(stamps.values)  # On the wall clock, which may be set back.
    offsets = (times - times[0]).astype(np.int64)
    size = float(np.gcd.reduce(offsets) or SECOND)
    zone = None if stamps.offsets is None else _zone(stamps, stamps.offsets, times, True)
    grid: Grid = ClockGrid(stamps.precision, zone, times[0], size)
    if stamps.kind == "elapsed":
        grid = ElapsedGrid(times[0], size, stamps.precision, stamps.width)
    return GridFit(Step.of_seconds(stamps.kind, size / SECOND), grid, offsets // int(size))


def _numbers(stamps: Timestamps, step: Step | None) -> GridFit:
    if step is None:
        spacing = find_spacing(stamps.values, clock=False)
    else:
        spacing = bins(stamps.values, step.size, clock=False)
    decimals = spacing.decimals
    if decimals is None:
        decimals = max(_decimals(spacing.size, 12), _decimals(spacing.origin, 15, spacing.size))
    grid = NumberGrid(spacing.origin, spacing.size, decimals, stamps.affixes, stamps.width)
    step = Step(kind="number", size=spacing.size, unit=stamps.unit)
    return GridFit(step, grid, spacing.ticks, spacing.shifts)


def _decimals(number: float, digits: int, beside: float = 0.0) -> int:
    """The decimal places that write `number`, less the noise of floats as large as `beside`."""
    scale = max(abs(number), beside)
    exact = round(Decimal(number), max(0, digits - 3 - Decimal(scale).adjusted()))
    return max(0, -int(exact.normalize().as_tuple().exponent)) if exact else 0


def _zoned(stamps: Timestamps, offsets: Floats, step: Step | None) -> GridFit:
    """Across a clock change, daily and longer steps keep to the wall clock, and so do schedules.

    Shorter steps keep to absolute time, unless more of the rows are even on the wall clock.
    """
    changes = bool(np.ptp(offsets))

    def fit(on_wall_clock: bool) -> GridFit:
        if on_wall_clock:  # Which goes back in autumn, while a grid needs sorted times.
            times = np.maximum.accumulate(stamps.values)
        else:
            times = stamps.instants() + offsets[-1]
        return _clock_times(stamps, times, _zone(stamps, offsets, times, on_wall_clock), step)

    if not changes and stamps.time_zone is None:
        return fit(on_wall_clock=True)  # With one offset throughout, the two clocks agree.
    if changes and not _may_follow_wall_clock(stamps, step):
        return fit(on_wall_clock=False)
    local = fit(on_wall_clock=True)
    if isinstance(local.grid, ClockGrid) and local.grid.size < DAY:
        return min(fit(on_wall_clock=False), local, key=lambda each: each.moved)
    return local


def _zone(stamps: Timestamps, offsets: Floats, times: Floats, on_wall_clock: bool) -> Zone:
    firsts = np.append(0, np.flatnonzero(offsets[1:] != offsets[:-1]) + 1)
    return Zone(times[firsts], offsets[firsts], on_wall_clock, stamps.time_zone, stamps.zulu)


def _may_follow_wall_clock(stamps: Timestamps, step: Step | None) -> bool:
    if step is not None and step.size * SECONDS[step.unit] * SECOND >= DAY:
        return True
    local, absolute = np.diff(stamps.values), np.diff(stamps.instants())
    usual = np.median(absolute)
    even_locally = np.sum(local == usual) >= np.sum(absolute == usual)
    return bool(local.min() >= 0 and (even_locally or usual >= 0.9 * DAY))


def _months(times: Floats, precision: Precision, zone: Zone | None, even: bool) -> GridFit | None:
    days = (times // DAY).astype(np.int64)
    months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
    apart, days_apart = np.diff(months), np.diff(days)
    if ((apart == 0) & (days_apart > 0)).any() or not apart.any():
        return None
    if len(np.unique(times)) > len(np.unique(days)) ** 2:
        return None  # More readings in a visit than there are visits: each is a recording.
    day = days - first_days(months) + 1
    length = first_days(months + 1) - first_days(months)
    anchor = 31 if (day == length).all() else int(day.max())
    if (day != np.minimum(anchor, length)).any():
        # First Mondays or last working days are monthly too; every 4 or 13 weeks is not.
        if even or np.ptp(day) > 10 or len(times) < 4:
            return None
        anchor = int(np.median(day))
    size = int(np.gcd.reduce(apart))
    grid = MonthGrid(precision, zone, int(months[0]), size, anchor, float(times[-1] % DAY))
    return GridFit.on_calendar(times, _month_step(size), grid, (months - months[0]) // size)


def _month_bins(times: Floats, precision: Precision, zone: Zone | None, step: Step) -> GridFit:
    """Calendar months, quarters or years, unless the times have that step already."""
    size = round(step.size * (12 if step.unit == "year" else 1))
    own = _months(times, precision, zone, even=False)
    if own is not None and own.step == _month_step(size):
        return own
    periods = (times // DAY).astype("M8[D]").astype("M8[M]").astype(np.int64) // size
    grid = MonthGrid("D" if precision == "W" else precision, zone, periods[0] * size, size, 1, 0.0)
    return GridFit.on_calendar(times, _month_step(size), grid, periods - periods[0])


def _month_step(months: int) -> Step:
    if months % 12:
        return Step(kind="calendar", size=months, unit="month")
    return Step(kind="calendar", size=months // 12, unit="year")


def _weekdays(times: Floats, precision: Precision, zone: Zone | None) -> GridFit | None:
    days = ((times - MONDAY) // DAY).astype(np.int64)
    if ((np.diff(days) == 0) & (np.diff(times) > 0)).any():
        return None
    weeks, weekday = np.divmod(days, 7)
    seen = np.unique(weekday)
    working = seen[-1] <= 4 and len(seen) >= 4 and weeks[-1] > weeks[0]
    if working:
        seen = np.arange(5)
    elif len(seen) in (1, 7) or np.bincount(weekday)[seen].min() < 3:
        return None
    ticks = weeks * len(seen) + np.searchsorted(seen, weekday)
    if np.mean(np.diff(ticks) <= 1) < 0.7:
        return None
    step = Step(kind="calendar", size=7 / len(seen), unit="day")
    if working:
        step = Step(kind="calendar", size=1, unit="working day")
    grid = ScheduleGrid(precision, zone, seen * float(DAY) + times[-1] % DAY)
    return GridFit.on_calendar(times, step, grid, ticks)


def _daily_schedule(times: Floats, precision: Precision, zone: Zone | None) -> GridFit | None:
    """A few readings at set but uneven hours of each day: 08:00, 12:00 and 18:00."""
    hours = np.unique(times % DAY)
    if not 2 <= len(hours) <= min(12, len(times) / 3):
        return None
    size = float(np.gcd.reduce(np.append(np.diff(hours), DAY).astype(np.int64)))
    if size == np.diff(hours).min():
        return None  # They lie on an even grid.
    spacing = Spacing(float(times[0]), size, ((times - times[0]) // size).astype(np.int64))
    step = Step.of_seconds("calendar", round(DAY / SECOND / len(hours)))
    fit = _opening_hours(spacing, step, precision, zone)
    return fit if fit is not None and np.mean(np.diff(fit.ticks) == 1) >= 0.7 else None


def _opening_hours(
    spacing: Spacing, step: Step, precision: Precision, zone: Zone | None
) -> GridFit | None:
    """A grid without the hours that are always skipped, if those explain most of the gaps."""
    size, apart = spacing.size, np.diff(spacing.ticks)
    if not MINUTE <= size < DAY or DAY % size or apart.max(initial=0) < 2:
        return None
    if zone is not None and not zone.on_wall_clock:
        return None
    day, week = round(DAY / size), round(WEEK / size)
    first, phase = divmod(spacing.origin - MONDAY, size)
    ticks = int(first) + spacing.ticks
    # How often each slot of the week was skipped. An outage of over a week says nothing of hours.
    gaps = np.flatnonzero((apart > 1) & (apart <= week))
    starts = (ticks[gaps] + 1) % week
    edges = np.bincount(starts, minlength=2 * week)
    edges -= np.bincount(starts + apart[gaps] - 1, minlength=2 * week)
    skipped = edges.cumsum().reshape(2, 7, day).sum(axis=0)
    unseen = np.bincount(ticks % week, minlength=week).reshape(7, day) == 0
    closed = unseen & (skipped > 1) | unseen.all(axis=0) & (skipped.sum(axis=0) > 1)
    if closed.any():  # Where nights are closed, one Saturday or Sunday is enough to show it.
        closed[5:] |= (unseen & (skipped > 0))[5:].all(axis=1, keepdims=True)
    if closed.mean() < 1 / 8 or skipped[closed].sum() < 0.6 * skipped.sum():
        return None
    slots = np.flatnonzero(~closed)
    schedule = int((~closed).sum(axis=1).max()), len(slots)
    grid = ScheduleGrid(precision, zone, slots * size + phase)
    ticks = ticks // week * len(slots) + np.searchsorted(slots, ticks % week)
    # Outages may overlap by chance; closures begin and end on time.
    long = gaps[apart[gaps] > day / 8]
    left = np.diff(ticks)[long]
    if np.sum(left == 1) < max(2, np.sum(left < apart[long]) / 4):
        return None
    return GridFit(step.model_copy(update={"schedule": schedule}), grid, ticks, spacing.shifts)
