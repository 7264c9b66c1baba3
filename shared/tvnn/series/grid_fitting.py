"""Chooses the grid that sorted times lie on: months, a schedule, a fixed length, or numbers.

A schedule skips the same days or hours in every week. What it skips is closed, not missing.
"""

from decimal import Decimal

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.axis import (
    DAY,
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

MINUTE = 60 * SECOND  # A schedule's rows are at least this far apart.


def fit_grid(stamps: Timestamps, step: Step | None = None) -> GridFit:
    """Without a `step`, the times show their own. For numbers, one is given in their unit."""
    if stamps.kind == "number":
        return _numbers(stamps, step)
    times, zone = _clock(stamps)
    if step is not None and step.unit in ("month", "year"):
        return _month_bins(times, stamps.precision, zone, step)
    if stamps.kind == "calendar" and step is None and len(times) > 1:
        intervals = times[1:] - times[:-1]
        shortest, longest = float(intervals.min()), float(intervals.max())
        fit = None
        if longest >= 28 * DAY:
            fit = _months(times, stamps.precision, zone, even=shortest == longest)
        if fit is None and shortest < longest and longest > 1.5 * DAY:
            fit = fit_weekdays(times, stamps.precision, zone)
        if fit is None and shortest < longest:
            fit = fit_daily_rounds(times, stamps.precision, zone)
        if fit is not None:
            return fit
    if step is None:
        spacing = find_spacing(times, clock=True)
    else:
        spacing = bins(times, step.size * SECONDS[step.unit] * SECOND, clock=True)
    precision = stamps.precision
    if spacing.size < RESOLUTION[precision] or (precision == "M" and len(times) > 1):
        precision = finest_precision(np.array([spacing.origin, spacing.size]), "D")
    step = Step.of_seconds(stamps.kind, spacing.size / SECOND)
    if stamps.kind == "elapsed":
        grid: Grid = ElapsedGrid(spacing.origin, spacing.size, precision, stamps.width)
    elif (fit := fit_opening_hours(spacing, step, precision, zone)) is not None:
        return fit
    else:
        grid = ClockGrid(precision, zone, spacing.origin, spacing.size)
    return GridFit(step, grid, spacing.ticks, spacing.moved)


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
    return GridFit(step, grid, spacing.ticks, spacing.moved)


def _decimals(number: float, digits: int, beside: float = 0.0) -> int:
    """The decimal places that write `number`, less the noise of floats as large as `beside`."""
    scale = max(abs(number), beside)
    exact = round(Decimal(number), max(0, digits - 3 - Decimal(scale).adjusted()))
    return max(0, -int(exact.normalize().as_tuple().exponent)) if exact else 0


def _clock(stamps: Timestamps) -> tuple[Floats, Zone | None]:
    """Hourly rows are even in UTC across a clock change; daily rows are even in local time."""
    if stamps.offsets is None:
        return stamps.values, None
    changes = np.flatnonzero(stamps.offsets[1:] != stamps.offsets[:-1]) + 1
    on_wall_clock = True
    if len(changes):
        local, universal = np.diff(stamps.values), np.diff(stamps.instants())
        usual = np.median(universal)
        even_locally = np.sum(local == usual) >= np.sum(universal == usual)
        on_wall_clock = bool(local.min() >= 0 and (even_locally or usual >= 0.9 * DAY))
    times = stamps.values if on_wall_clock else stamps.instants()
    firsts = np.append(0, changes)
    offsets = stamps.offsets[firsts]
    names = tuple(_offset_name(offset, stamps.zulu) for offset in offsets.tolist())
    return times, Zone(times[firsts], offsets, names, on_wall_clock)


def _offset_name(offset: float, zulu: bool) -> str:
    hours, minutes = divmod(round(abs(offset) / (60 * SECOND)), 60)
    return "Z" if zulu and not offset else f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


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


def fit_weekdays(times: Floats, precision: Precision, zone: Zone | None) -> GridFit | None:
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


def fit_daily_rounds(times: Floats, precision: Precision, zone: Zone | None) -> GridFit | None:
    """A few readings at set but uneven hours of each day: 08:00, 12:00 and 18:00."""
    hours = np.unique(times % DAY)
    if not 2 <= len(hours) <= min(12, len(times) / 3):
        return None
    size = float(np.gcd.reduce(np.append(np.diff(hours), DAY).astype(np.int64)))
    if size == np.diff(hours).min():
        return None  # They lie on an even grid.
    spacing = Spacing(float(times[0]), size, ((times - times[0]) // size).astype(np.int64))
    step = Step.of_seconds("calendar", round(DAY / SECOND / len(hours)))
    fit = fit_opening_hours(spacing, step, precision, zone)
    return fit if fit is not None and np.mean(np.diff(fit.ticks) == 1) >= 0.7 else None


def fit_opening_hours(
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
    return GridFit(step.model_copy(update={"schedule": schedule}), grid, ticks, spacing.moved)
