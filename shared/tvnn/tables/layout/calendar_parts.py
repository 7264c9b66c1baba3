"""Dates that are written as numbers: YEAR and WEEK, 202501, 20250131, or a spreadsheet's serial."""

from collections.abc import Callable, Mapping
from datetime import date

import numpy as np
from epiweeks import Week

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.grids import DAY, SECOND, Precision
from tvnn.series.stamps import Stamps, UnreadableTimeError, finest_precision
from tvnn.tables.layout.dates import EPOCH
from tvnn.tables.options import WeekSystem

SERIAL_OF_EPOCH = 25_569  # 1970-01-01 in a spreadsheet.
HIGHEST = {"month": 12, "day": 31, "hour": 24, "minute": 59, "second": 59}
SERIALS = (10_000, 80_000)  # 1927 to 2119.
CLOCK_PARTS = ("hour", "minute", "second")
NUMBERED_PART = r"[^\d]{0,10}(?P<number>\d\d?)[^\d]{0,10}"  # Q3, Week 51, 2nd
WEEK_NOTICES = {
    "cdc": "Read year and week as CDC (MMWR) weeks, dated by the Saturday that ends each. "
    "For ISO weeks, pass --week-system iso.",
    "iso": "Read year and week as ISO weeks, dated by the Sunday that ends each. "
    "For CDC (MMWR) weeks, pass --week-system cdc.",
}


def from_weeks(years: Floats, weeks: Floats, system: WeekSystem) -> tuple[Stamps, Notice]:
    def week_end(year: int, week: int) -> date:
        return date.fromordinal(Week(year, week, system).enddate().toordinal())

    problem = f"is not a week of the {system.upper()} calendar. Correct it, or set --week-system."
    stamps = Stamps("calendar", _dates([years, weeks], week_end, problem), "D")
    return stamps, Notice(code="week_system", message=WEEK_NOTICES[system])


def from_parts(parts: Mapping[str, Floats]) -> Stamps:
    """A year with a quarter, a month, a month and a day, or a day of the year; and any clock."""
    problem = "is not a valid date. Correct it."
    if "month" in parts or "quarter" in parts:
        months = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
        days = parts.get("day", np.ones(len(months)))
        values = _dates([parts["year"], months, days], date, problem)
    else:
        values = _dates([parts["year"], parts["day"]], _day_of_year, problem)
    values += clock_of(parts)
    coarsest: Precision = "M" if "month" in parts and "day" not in parts else "D"
    return Stamps("calendar", values, finest_precision(values, coarsest))


def clock_of(parts: Mapping[str, Floats]) -> Floats | float:
    """Microseconds since midnight."""
    hour, minute, second = (parts.get(name, 0.0) for name in CLOCK_PARTS)
    return ((60 * hour + minute) * 60 + second) * SECOND


def clock_in_digits(numbers: Floats, *, of_day: bool = False) -> Stamps | None:
    """0830 or 8.30 as 08:30, where they are more even as a clock than as plain numbers.

    Numbers that are known to be a time `of_day` need only be valid as a clock.
    """
    digits = np.rint(100 * numbers) if (numbers % 1 > 0).any() else numbers
    distinct = np.unique(digits[~np.isnan(digits)])
    if len(distinct) < (1 if of_day else 6) or not 0 <= distinct[0] <= distinct[-1] <= 2400:
        return None
    if distinct[-1] < 100 or (distinct % 100 >= 60).any():
        return None
    plain, clock = (
        np.unique(np.diff(times), return_counts=True)[1].max(initial=0)
        for times in (distinct, distinct // 100 * 60 + distinct % 100)
    )
    if digits is not numbers and not (distinct % 50).any():  # 8.5 is half past eight.
        return None
    if not of_day and not (clock > plain and clock >= 0.85 * (len(distinct) - 1)):
        return None
    return Stamps("elapsed", (digits // 100 * 60 + digits % 100) * 60 * SECOND, "m", width=2)


def from_packed(numbers: Floats, *, dated: bool) -> tuple[Stamps, list[Notice]] | None:
    """The dates that numbers spell. Unless the column is named as dates, all must be valid."""
    least, most = numbers.min(), numbers.max()
    names = ("year", "month", "day", *CLOCK_PARTS)[: max(2, len(f"{most:.0f}") // 2 - 1)]
    years = numbers // 100 ** (len(names) - 1)
    if (numbers == np.rint(numbers)).all() and years.min() >= 1800 and years.max() <= 2200:
        parts = {name: numbers // 100**place % 100 for place, name in enumerate(names[:0:-1])}
        in_range = all(parts[name].max() <= HIGHEST[name] for name in parts)
        try:
            if in_range or (dated and len(names) == 3):
                return from_parts({"year": years, **parts}), []
        except UnreadableTimeError:
            if dated and len(names) <= 3:  # Longer numbers may be seconds since 1970.
                raise
    if dated and SERIALS[0] <= least and most <= SERIALS[1]:
        values = np.rint((numbers - SERIAL_OF_EPOCH) * (DAY / SECOND)) * SECOND
        message = "Read the dates as spreadsheet serial numbers (45292 is 2024-01-01)."
        stamps = Stamps("calendar", values, finest_precision(values, "D"))
        return stamps, [Notice(code="serial_dates", message=message)]
    return None


def _day_of_year(year: int, day: int) -> date:
    found = date.fromordinal(date(year, 1, 1).toordinal() + day - 1)
    if found.year != year:
        raise ValueError(day)
    return found


def _dates(fields: list[Floats], build: Callable[..., date], problem: str) -> Floats:
    distinct, first, which = np.unique(
        np.column_stack(fields), axis=0, return_index=True, return_inverse=True
    )
    days = np.empty(len(distinct))
    for index, numbers in enumerate(distinct.tolist()):
        try:
            if not all(number.is_integer() for number in numbers):
                raise ValueError(numbers)
            days[index] = build(*map(int, numbers)).toordinal() - EPOCH
        except (ValueError, OverflowError):
            found = " ".join(f"{number:g}" for number in numbers)
            raise UnreadableTimeError(int(first[index]), found, problem) from None
    return days[which] * DAY
