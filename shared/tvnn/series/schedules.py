"""Times that skip the same days or hours in every week. What is skipped is closed, not missing."""

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.grids import DAY, MONDAY, SECOND, WEEK, Fit, Precision, ScheduleGrid, Zone
from tvnn.series.spacing import Spacing
from tvnn.series.step import Step

MINUTE = 60 * SECOND  # A schedule's rows are at least this far apart.


def fit_weekdays(times: Floats, precision: Precision, zone: Zone | None) -> Fit | None:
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
    return Fit.on_calendar(times, step, grid, ticks)


def fit_daily_rounds(times: Floats, precision: Precision, zone: Zone | None) -> Fit | None:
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
) -> Fit | None:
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
    return Fit(step.model_copy(update={"schedule": schedule}), grid, ticks, spacing.moved)
