"""Dates that are written as numbers: YEAR and WEEK, 202501, 20250131, or a spreadsheet's serial."""

from collections.abc import Callable, Mapping
from datetime import date

import numpy as np
from epiweeks import Week

from tvnn.schemas.common import Notice
from tvnn.tables.arrays import Floats
from tvnn.tables.grids import DAY, SECOND, Precision
from tvnn.tables.layout.dates import EPOCH
from tvnn.tables.options import WeekSystem
from tvnn.tables.stamps import Stamps, UnreadableTimeError, finest_precision

SERIAL_OF_EPOCH = 25_569  # 1970-01-01 in a spreadsheet.
SERIALS = (10_000, 80_000)  # 1927 to 2119.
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
    """A year and a quarter, or a year and a month with any of day, hour and minute."""
    months = parts["month"] if "month" in parts else 3 * parts["quarter"] - 2
    days = parts.get("day", np.ones(len(months)))
    values = _dates([parts["year"], months, days], date, "is not a valid date. Correct it.")
    values += (60 * parts.get("hour", 0.0) + parts.get("minute", 0.0)) * 60 * SECOND
    coarsest: Precision = "M" if "month" in parts and "day" not in parts else "D"
    return Stamps("calendar", values, finest_precision(values, coarsest))


def from_packed(numbers: Floats) -> tuple[Stamps, list[Notice]] | None:
    """The dates in a column that is named as dates but holds numbers, if they can be dates."""
    least, most = numbers.min(), numbers.max()
    whole = (numbers == np.rint(numbers)).all()
    if whole and least >= 1800_01_01 and most <= 2200_12_31:
        parts = {"year": numbers // 10_000, "month": numbers // 100 % 100, "day": numbers % 100}
        return from_parts(parts), []
    if whole and least >= 1800_01 and most <= 2200_12 and (numbers % 100 <= 12).all():
        return from_parts({"year": numbers // 100, "month": numbers % 100}), []
    if SERIALS[0] <= least and most <= SERIALS[1]:
        values = np.rint((numbers - SERIAL_OF_EPOCH) * (DAY / SECOND)) * SECOND
        message = "Read the dates as spreadsheet serial numbers (45292 is 2024-01-01)."
        stamps = Stamps("calendar", values, finest_precision(values, "D"))
        return stamps, [Notice(code="serial_dates", message=message)]
    return None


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
