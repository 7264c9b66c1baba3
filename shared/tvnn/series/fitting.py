"""Chooses the grid that sorted times lie on: months, a schedule, a fixed length, or numbers."""

from decimal import Decimal

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.grids import (
    DAY,
    RESOLUTION,
    SECOND,
    ClockGrid,
    ElapsedGrid,
    Fit,
    Grid,
    MonthGrid,
    NumberGrid,
    Precision,
    Zone,
    first_days,
)
from tvnn.series.schedules import fit_daily_rounds, fit_opening_hours, fit_weekdays
from tvnn.series.spacing import bins, find_spacing
from tvnn.series.stamps import Stamps, finest_precision
from tvnn.series.step import SECONDS, Step


def fit_grid(stamps: Stamps, step: Step | None = None) -> Fit:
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
    return Fit(step, grid, spacing.ticks, spacing.moved)


def _numbers(stamps: Stamps, step: Step | None) -> Fit:
    if step is None:
        spacing = find_spacing(stamps.values, clock=False)
    else:
        spacing = bins(stamps.values, step.size, clock=False)
    decimals = spacing.decimals
    if decimals is None:
        decimals = max(_decimals(spacing.size, 12), _decimals(spacing.origin, 15, spacing.size))
    grid = NumberGrid(spacing.origin, spacing.size, decimals, stamps.affixes, stamps.width)
    step = Step(kind="number", size=spacing.size, unit=stamps.unit)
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


def _months(times: Floats, precision: Precision, zone: Zone | None, even: bool) -> Fit | None:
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
    return Fit.on_calendar(times, _month_step(size), grid, (months - months[0]) // size)


def _month_bins(times: Floats, precision: Precision, zone: Zone | None, step: Step) -> Fit:
    """Calendar months, quarters or years, unless the times have that step already."""
    size = round(step.size * (12 if step.unit == "year" else 1))
    own = _months(times, precision, zone, even=False)
    if own is not None and own.step == _month_step(size):
        return own
    periods = (times // DAY).astype("M8[D]").astype("M8[M]").astype(np.int64) // size
    grid = MonthGrid("D" if precision == "W" else precision, zone, periods[0] * size, size, 1, 0.0)
    return Fit.on_calendar(times, _month_step(size), grid, periods - periods[0])


def _month_step(months: int) -> Step:
    if months % 12:
        return Step(kind="calendar", size=months, unit="month")
    return Step(kind="calendar", size=months // 12, unit="year")
