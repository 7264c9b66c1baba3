"""Times that are written as one number: 0830, 202501, 20250131, or a spreadsheet's serial."""

import numpy as np
import pyarrow.compute as pc

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.grids import DAY, SECOND
from tvnn.series.stamps import Stamps, UnreadableTimeError, finest_precision, unit_in
from tvnn.tables.formats.cells import matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.calendar_parts import CLOCK_PARTS, clock_of, from_parts, from_weeks
from tvnn.tables.layout.dates import parse_moments
from tvnn.tables.layout.vocabulary import calendar_part, is_dated, is_weekly, words_of
from tvnn.tables.options import ReadOptions

SERIAL_OF_EPOCH = 25_569  # 1970-01-01 in a spreadsheet.
HIGHEST = {"month": 12, "day": 31, "hour": 24, "minute": 59, "second": 59}
SERIALS = (10_000, 80_000)  # 1927 to 2119.
UNSEPARATED_DATES = (
    (r"(\d\d?)\.((?:19|20)\d\d)", r"\1-\2"),
    (r"(\d\d?)(\d\d)((?:19|20)\d\d)", r"\1-\2-\3"),
    (r"(\d\d?)(\d\d)(\d\d)", r"\1-\2-\3"),
)


def from_digits(
    body: Body, column: int, numbers: Floats, options: ReadOptions
) -> tuple[Stamps, list[Notice]]:
    """Plain numbers, unless they spell a clock, a week or a date."""
    name = body.names[column]
    unit, dated = unit_in(name), is_dated(name)
    if calendar_part(name) in ("week", "month") and _are_dotted_periods(numbers):
        numbers = np.rint(100 * numbers)
    if not unit and (clock := clock_in_digits(numbers)) is not None:
        message = "Read the times as a clock: 830 or 8.30 is 08:30."
        return clock, [Notice(code="clock_digits", message=message)]
    serial = dated or ("timestamp" in words_of(name) and not unit and bool((numbers % 1).any()))
    if unit in ("millisecond", "second", "minute") and not serial:
        return Stamps("number", numbers, unit=unit), []
    if _are_year_weeks(numbers) and (serial or is_weekly(name) or np.ptp(numbers // 100)):
        return from_weeks(numbers // 100, numbers % 100, name, options.week_system)
    if packed := _from_packed(numbers, dated=serial):
        return packed
    for digits, spelling in UNSEPARATED_DATES if dated else ():
        if matches(texts := body.sheet.column(column), digits).all():
            texts = pc.replace_substring_regex(texts, f"^{digits}$", spelling)
            return parse_moments(texts, options.date_order), []
    return Stamps("number", numbers, unit=unit), []


def clock_in_digits(numbers: Floats, *, of_day: bool = False) -> Stamps | None:
    """0830, 8.30 or 083000 as 08:30, where they are more even as a clock than as plain numbers.

    Numbers that are known to be a time `of_day` need only be valid as a clock.
    """
    dotted = bool((numbers % 1 > 0).any())
    digits = np.rint(100 * numbers) if dotted else numbers
    distinct = np.unique(digits[~np.isnan(digits)])
    if len(distinct) < (1 if of_day else 6) or distinct[0] < 0 or distinct[-1] < 100:
        return None
    if dotted and not (distinct % 50).any():  # 8.5 is half past eight.
        return None
    scale = 100 if dotted or distinct[-1] <= 2400 else 1  # To six digits.

    def parts(digits: Floats) -> dict[str, Floats]:
        full = scale * digits
        return {"hour": full // 10_000, "minute": full // 100 % 100, "second": full % 100}

    if any(part.max() > HIGHEST[name] for name, part in parts(distinct).items()):
        return None
    plain, clock = (
        np.unique(np.diff(times), return_counts=True)[1].max(initial=0)
        for times in (distinct, clock_of(parts(distinct)))
    )
    if not of_day and not (clock > plain and clock >= 0.85 * (len(distinct) - 1)):
        return None
    return Stamps(
        "elapsed", np.asarray(clock_of(parts(digits))), "s" if scale == 1 else "m", width=2
    )


def _from_packed(numbers: Floats, *, dated: bool) -> tuple[Stamps, list[Notice]] | None:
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


def _are_dotted_periods(numbers: Floats) -> bool:
    """2025.05, for a week or a month."""
    periods = 100 * (numbers % 1)
    whole = np.abs(periods - np.rint(periods)) < 1e-6
    return bool(
        (whole & (periods > 0.5) & (periods < 53.5) & (numbers > 1900) & (numbers < 2100)).all()
    )


def _are_year_weeks(numbers: Floats) -> bool:
    """202452, which can be no month."""
    years, weeks = np.divmod(numbers, 100)
    return bool(
        1900 <= years.min() <= years.max() < 2100 and weeks.min() >= 1 and 12 < weeks.max() <= 53
    )
