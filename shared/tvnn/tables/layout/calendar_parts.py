"""Dates from their parts: a year with a week, a quarter, a month or a day."""

from collections.abc import Callable, Mapping
from datetime import date

import numpy as np
from epiweeks import Week

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.grids import DAY, SECOND, Precision
from tvnn.series.stamps import Stamps, UnreadableTimeError, finest_precision
from tvnn.tables.layout.dates import EPOCH
from tvnn.tables.layout.vocabulary import words_of
from tvnn.tables.options import WeekSystem

CLOCK_PARTS = ("hour", "minute", "second")
NUMBERED_PART = r"[^\d]{0,10}(?P<number>\d\d?)[^\d]{0,10}"  # Q3, Week 51, 2nd
WEEK_NOTICES = {
    "cdc": "Read year and week as CDC (MMWR) weeks, dated by the Saturday that ends each. "
    "For ISO weeks, pass --week-system iso.",
    "iso": "Read year and week as ISO weeks, dated by the Sunday that ends each. "
    "For CDC (MMWR) weeks, pass --week-system cdc.",
}


def from_weeks(
    years: Floats, weeks: Floats, names: str, given: WeekSystem | None
) -> tuple[Stamps, list[Notice]]:
    """In the `given` system, or else in the one that the columns' `names` suggest."""
    european = {"iso", "kw", "woche", "kalenderwoche", "semaine"} & set(words_of(names))
    system = given or ("iso" if european else "cdc")

    def week_end(year: int, week: int) -> date:
        return date.fromordinal(Week(year, week, system).enddate().toordinal())

    problem = f"is not a week of the {system.upper()} calendar. Correct it, or set --week-system."
    _refuse_seasons(years, weeks, 52)
    stamps = Stamps("calendar", _dates([years, weeks], week_end, problem), "D")
    return stamps, [Notice(code="week_system", message=WEEK_NOTICES[system])]


def from_parts(parts: Mapping[str, Floats]) -> Stamps:
    """A year with a quarter, a month, a month and a day, or a day of the year; and any clock."""
    problem = "is not a valid date. Correct it."
    if "month" in parts or "quarter" in parts:
        months = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
        days = parts.get("day", np.ones(len(months)))
        if "day" not in parts:
            _refuse_seasons(parts["year"], months, 12 if "month" in parts else 10)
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


def _refuse_seasons(years: Floats, periods: Floats, last: int) -> None:
    """Week 1 after week 52 of the same year: sorting would put that spring before its autumn."""
    rises, same = np.diff(periods), np.diff(years) == 0
    falls, onward = same & (periods[:-1] >= last) & (periods[1:] == 1), (rises > 0) & (rises <= 3)
    if not falls.any() or onward.mean() < 0.7:  # Shuffled rows may fall so by chance.
        return
    # Each series of a panel starts again too, but it repeats the times of the one before.
    if 2 * (onward & ~same).sum() >= falls.sum() or len(np.unique(100 * years + periods)) == len(
        years
    ):
        row = int(falls.argmax()) + 1
        problem = "follows the end of that year, as if years were seasons. Give calendar years."
        raise UnreadableTimeError(row, f"{years[row]:g} {periods[row]:g}", problem)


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
