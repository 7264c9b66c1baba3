"""Chooses the grid that sorted times lie on: months, weekdays, a fixed length, or numbers."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from tvnn.series.arrays import Floats, Integers
from tvnn.series.grids import (
    DAY,
    RESOLUTION,
    SECOND,
    THURSDAY,
    ClockGrid,
    ElapsedGrid,
    Grid,
    MonthGrid,
    NumberGrid,
    Precision,
    WeekdayGrid,
    Zone,
    first_days,
)
from tvnn.series.spacing import find_spacing
from tvnn.series.stamps import Stamps, finest_precision
from tvnn.series.step import Step


@dataclass(frozen=True, eq=False)
class Fit:
    step: Step
    grid: Grid
    ticks: Integers  # One for each time; never falling.
    moved: int = 0


def fit_grid(stamps: Stamps, size: float | None = None) -> Fit:
    """`size`, in the unit of the stamps' values, imposes a step."""
    if stamps.kind == "number":
        spacing = find_spacing(stamps.values, clock=False, size=size)
        decimals = max(_decimals(spacing.size, 12), _decimals(spacing.origin, 15, spacing.size))
        numbers = NumberGrid(spacing.origin, spacing.size, decimals, stamps.affixes, stamps.width)
        step = Step(kind="number", size=spacing.size, unit=stamps.unit)
        return Fit(step, numbers, spacing.ticks, spacing.moved)
    times, zone = _clock(stamps)
    if stamps.kind == "calendar" and size is None and len(times) > 1:
        intervals = times[1:] - times[:-1]
        shortest, longest = float(intervals.min()), float(intervals.max())
        fit = None
        if longest >= 28 * DAY:
            fit = _months(times, stamps.precision, zone, even=shortest == longest)
        if fit is None and shortest < longest and longest > 1.5 * DAY:
            fit = _weekdays(times, stamps.precision, zone)
        if fit is not None:
            return fit
    spacing = find_spacing(times, clock=True, size=size)
    precision = stamps.precision
    if spacing.size < RESOLUTION[precision] or (precision == "M" and len(times) > 1):
        precision = finest_precision(np.array([spacing.origin, spacing.size]), "D")
    grid: Grid = ClockGrid(precision, zone, spacing.origin, spacing.size)
    if stamps.kind == "elapsed":
        grid = ElapsedGrid(spacing.origin, spacing.size, precision, stamps.width)
    step = Step.of_seconds(stamps.kind, spacing.size / SECOND)
    return Fit(step, grid, spacing.ticks, spacing.moved)


def _decimals(number: float, digits: int, beside: float = 0.0) -> int:
    """The decimal places that write `number`, less the noise of floats as large as `beside`."""
    scale = max(abs(number), beside)
    exact = round(Decimal(number), max(0, digits - 3 - Decimal(scale).adjusted()))
    return max(0, -int(exact.normalize().as_tuple().exponent)) if exact else 0


def _clock(stamps: Stamps) -> tuple[Floats, Zone | None]:
    """Hourly rows are even in UTC across a clock change; daily rows are even in local time."""
    if stamps.offsets is None:
        return stamps.values, None
    changes = np.flatnonzero(stamps.offsets[1:] != stamps.offsets[:-1]) + 1
    on_wall_clock = True
    if len(changes):
        local, universal = np.diff(stamps.values), np.diff(stamps.instants())
        usual = np.median(universal)
        even_locally = np.sum(local == usual) > np.sum(universal == usual)
        on_wall_clock = bool(local.min() >= 0 and (even_locally or usual >= 0.9 * DAY))
    times = stamps.values if on_wall_clock else stamps.instants()
    firsts = np.append(0, changes)
    offsets = stamps.offsets[firsts]
    names = tuple(_offset_name(offset, stamps.zulu) for offset in offsets.tolist())
    return times, Zone(times[firsts], offsets, names, on_wall_clock)


def _offset_name(offset: float, zulu: bool) -> str:
    hours, minutes = divmod(round(abs(offset) / (60 * SECOND)), 60)
    return "Z" if zulu and not offset else f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def _months(times: Floats, precision: Precision, zone: Zone | None, even: bool) -> Fit | None:
    days = (times // DAY).astype(np.int64)
    months = days.astype("M8[D]").astype("M8[M]").astype(np.int64)
    apart, days_apart = np.diff(months), np.diff(days)
    if ((apart == 0) & (days_apart > 0)).any() or not apart.any():
        return None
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
    ticks = (months - months[0]) // size
    years = size % 12 == 0
    step = Step(
        kind="calendar", size=size / 12 if years else size, unit="year" if years else "month"
    )
    return Fit(step, grid, ticks, int(np.count_nonzero(grid.instants(ticks) != times)))


def _weekdays(times: Floats, precision: Precision, zone: Zone | None) -> Fit | None:
    days = (times // DAY).astype(np.int64)
    if ((np.diff(days) == 0) & (np.diff(times) > 0)).any():
        return None
    weeks, weekday = np.divmod(days + THURSDAY, 7)
    seen = np.unique(weekday)
    working = seen[-1] <= 4 and len(seen) >= 4 and weeks[-1] > weeks[0]
    if working:
        seen = np.arange(5)
    elif len(seen) in (1, 7) or np.bincount(weekday)[seen].min() < 3:
        return None
    ticks = weeks * len(seen) + np.searchsorted(seen, weekday)
    if np.mean(np.diff(ticks) <= 1) < 0.7:
        return None
    grid = WeekdayGrid(precision, zone, tuple(seen.tolist()), float(times[-1] % DAY))
    step = Step(kind="calendar", size=7 / len(seen), unit="day")
    if working:
        step = Step(kind="calendar", size=1, unit="working day")
    return Fit(step, grid, ticks, int(np.count_nonzero(grid.instants(ticks) != times)))
