"""Reads the time of each row from the columns that hold it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.axis import DAY, SECOND
from tvnn.series.timestamps import (
    LARGEST,
    Timestamps,
    UnreadableTimeError,
    finest_precision,
    parse_times,
    unit_in,
)
from tvnn.tables.formats.cells import MONTH_NAME, NUMBER, TEXT, TIME, is_value, matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.dates import (
    CLOCK_PARTS,
    HIGHEST,
    MONTH_NUMBER,
    NUMBERED_PART,
    clock_from_parts,
    clock_in_digits,
    from_parts,
    from_timestamps,
    from_weeks,
    infer_clock_unit,
    parse_datetimes,
)
from tvnn.tables.layout.hints import calendar_part, is_dated, is_weekly, words_of
from tvnn.tables.layout.replicates import without_replicates
from tvnn.tables.layout.row_filters import TOTAL
from tvnn.tables.options import ReadOptions

YEAR_WEEK = r"(?P<year>(?:19|20)\d\d)[-/ ]?[wW]?(?P<week>\d\d?)"
SEASON = r"(?P<year>\d{4})[-/](?P<end>\d\d)"
REPLICATES = Notice(
    code="replicates",
    message="Took the last digit or letter of each time as a replicate.",
)

SERIAL_OF_EPOCH = 25_569  # 1970-01-01 in a spreadsheet.
SERIALS = (10_000, 80_000)  # 1927 to 2119.
UNSEPARATED_DATES = (
    (r"(\d\d?)\.((?:19|20)\d\d)", r"\1-\2"),
    (r"(\d\d?)(\d\d)((?:19|20)\d\d)", r"\1-\2-\3"),
    (r"(\d\d?)(\d\d)(\d\d)", r"\1-\2-\3"),
)


def timed_rows(body: Body, columns: list[int], values: Flags) -> tuple[Flags, Integers]:
    """The rows that have a time, and those that should: amid the data, and marked in `values`.

    Others, such as patient details and totals, are not data.
    """
    column = columns[0]
    kinds = body.sheet.kinds[:, column]
    timed = is_value(kinds)
    if body.numeric[column]:  # "End time, 2024-01-01" below a column of seconds
        timed &= (kinds == NUMBER) | values
    if not body.numeric[column] and body.counts[TEXT][column] > timed.sum():
        timed |= matches(body.sheet.column(column), r".*\d.*")
    elif (words := kinds == TEXT).any():  # A mistyped time starts as the others do.
        timed |= words & values & matches(body.sheet.column(column), r"\d.*")
    if not timed.any():
        raise InputError(
            f"The column {quote(body.names[column])} holds no dates, times or numbers. Name "
            "another with "
            + option("time_column")
            + ", or use "
            + option("time_column", "none")
            + " to number the rows.",
            code="invalid_time",
        )
    rows = np.flatnonzero(timed)
    lost = rows[0] + np.flatnonzero((values & ~timed)[rows[0] : rows[-1]])
    return timed, lost[~matches(body.sheet.texts(lost, np.array([column])), TOTAL.pattern)]


def missing_time(body: Body, row: int, column: int) -> InputError:
    return InputError(
        f"There is no readable time in {body.place(row, column)}, though there are values "
        "beside it. Fill it in, or remove those values. If the table ends above that row, "
        "skip the rest with " + option("skip_footer") + ".",
        code="invalid_time",
    )


def read_times(
    body: Body, columns: list[int], options: ReadOptions
) -> tuple[Timestamps, list[Notice]]:
    try:
        if len(columns) == 1:
            return _one_column(body, columns[0], options)
        return _several_columns(body, columns, options)
    except UnreadableTimeError as error:
        place = body.place(error.index, columns[0] if len(columns) == 1 else None)
        raise InputError(
            f"The time in {place}, {quote(error.found)}, "
            + error.problem
            + " To read the rows in their order, with no times, use "
            + option("time_column", "none")
            + ".",
            code=error.code,
        ) from None


def _one_column(body: Body, column: int, options: ReadOptions) -> tuple[Timestamps, list[Notice]]:
    if (stored := body.sheet.timestamps(column)) is not None:
        return from_timestamps(stored, seconds=True), []
    labelled = not body.numeric[column] and not body.counts[TIME][column]
    if (labelled or body.sheet.transposed) and (
        times := without_replicates(body.sheet.column(column).to_pylist())
    ):
        return _replicated(times, unit_in(body.names[column])), [REPLICATES]
    name = body.names[column]
    _refuse_days_without_year(body, column)
    if is_weekly(name) or options.week_system:
        texts = body.sheet.column(column)
        if matches(texts, YEAR_WEEK).all():
            pairs = pc.extract_regex(texts, YEAR_WEEK)
            years, weeks = (pairs.field(n).cast("float64").to_numpy() for n in range(2))
            spelling = "iso" if matches(texts, r"\d+-W\d\d").all() else name
            return from_weeks(years, weeks, spelling, options.week_system)
    if body.numeric[column]:
        return from_digits(body, column, _numbers(body, column), options)
    texts = body.sheet.column(column)
    if not body.counts[TIME][column]:
        return parse_times(texts.to_pylist()), []
    if (years := _first_years(texts)) is not None:
        message = f"Read {quote(texts[0])} and the like as the year in which each begins."
        return Timestamps("number", years, unit="year"), [Notice(code="seasons", message=message)]
    stamps = parse_datetimes(texts, options.date_order)
    return infer_clock_unit(stamps, texts, name) if stamps.kind == "elapsed" else (stamps, [])


def _first_years(texts: pa.Array) -> Floats | None:
    """Of seasons or financial years: 2001/02, 2002/03, which are not months."""
    if len(texts) < 2 or not matches(texts[:1], SEASON)[0] or not matches(texts, SEASON).all():
        return None
    years, ends = (
        pc.extract_regex(texts, SEASON).field(n).cast("float64").to_numpy() for n in (0, 1)
    )
    return years if ((years + 1) % 100 == ends).all() and np.ptp(years) else None


def _replicated(times: list[str], unit: str) -> Timestamps:
    stamps = parse_times(times)
    return replace(stamps, affixes=None, unit=unit) if stamps.affixes == ("", "") else stamps


def _several_columns(
    body: Body, columns: list[int], options: ReadOptions
) -> tuple[Timestamps, list[Notice]]:
    names = [body.names[column] for column in columns]
    parts = {calendar_part(name): column for name, column in zip(names, columns, strict=True)}
    counted = calendar_part(names[0]) == "day" and body.numeric[columns[0]]
    if "year" in parts and {"month", "quarter", "day"} & parts.keys():
        return from_parts(
            {part: _numbers(body, column) for part, column in parts.items() if part}
        ), []
    if body.counts[TIME][columns[0]] or counted:
        clock = _time_of_day(body, columns[1:])
        if clock is not None and clock.kind == "elapsed":
            if counted:
                days = Timestamps("elapsed", _numbers(body, columns[0]) * DAY, unit="day", width=2)
            else:
                days = parse_datetimes(
                    body.sheet.column(columns[0]), options.date_order, clock.values
                )
            if counted or days.kind == "calendar":
                values = days.values + clock.values
                precision = finest_precision(values, clock.precision)
                return replace(days, values=values, precision=precision), []
    elif len(columns) == 2 and not {"month", "day"} & parts.keys():
        year, week = (
            _numbers(body, parts.get(p, columns[n])) for n, p in enumerate(("year", "week"))
        )
        return from_weeks(year, week, " ".join(names), options.week_system)
    raise InputError(
        f"The columns {quote_some(names)} do not make one time. For "
        + option("time_column")
        + ", name one column; a date and a time of day; a year and a week; or a year, a month and "
        "a day.",
        code="invalid_time",
    )


def _time_of_day(body: Body, columns: list[int]) -> Timestamps | None:
    if not body.numeric[columns[0]]:  # With AM or PM, if that has a column of its own.
        texts = (body.sheet.column(column).cast(pa.string()) for column in columns)
        return parse_datetimes(pc.binary_join_element_wise(*texts, " "), None)
    parts = dict(zip(CLOCK_PARTS, (_numbers(body, column) for column in columns), strict=False))
    if len(columns) == 1 and (clock := clock_in_digits(parts["hour"], of_day=True)) is not None:
        return clock
    return Timestamps("elapsed", np.asarray(clock_from_parts(parts)), "m")


def _refuse_days_without_year(body: Body, column: int) -> None:
    """'Mar 14' is not March 2014 beside 'Mar 15', and a date of 14.03 is no number."""
    top = body.sheet.texts(np.arange(min(len(body), 200)), np.array([column]))
    if matches(top, rf"{MONTH_NAME}[-/ ]\d\d").all():
        months = pc.utf8_slice_codeunits(top, 0, 3).to_numpy(zero_copy_only=False)
        yearless = 2 * np.sum(
            (months[1:] == months[:-1]) & (np.diff(body.sheet.codes(column)[0][:200]) != 0)
        ) > len(top)
    else:
        yearless = is_dated(body.names[column]) and matches(top, r"[0-3]?\d\.[0-3]\d\.?").all()
    if yearless:
        raise UnreadableTimeError(0, top[0], "has no year. Add it.")


def _numbers(body: Body, column: int) -> Floats:
    numbers = body.sheet.numbers[:, column]
    if not body.numeric[column] and calendar_part(body.names[column]) == "month":
        codes, names = body.sheet.codes(column)
        months = [MONTH_NUMBER.get(name[:3].lower(), np.nan) for name in names.to_pylist()]
        numbers = np.array(months, dtype=np.float64)[codes]
    elif not body.numeric[column] and calendar_part(body.names[column]) in ("week", "quarter"):
        found = pc.extract_regex(body.sheet.column(column), f"^{NUMBERED_PART}$")
        numbers = pc.struct_field(found, 0).cast("float64").to_numpy(zero_copy_only=False)
    if (wrong := ~(np.abs(numbers) <= LARGEST)).any():
        row = int(wrong.argmax())
        problem = "is not a number like the other times. Correct it."
        raise UnreadableTimeError(row, body.sheet.cell(row, column), problem)
    return numbers


def from_digits(
    body: Body, column: int, numbers: Floats, options: ReadOptions
) -> tuple[Timestamps, list[Notice]]:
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
        return Timestamps("number", numbers, unit=unit), []
    if _are_year_weeks(numbers) and (serial or is_weekly(name) or np.ptp(numbers // 100)):
        return from_weeks(numbers // 100, numbers % 100, name, options.week_system)
    if packed := _from_packed(numbers, dated=serial):
        return packed
    for digits, spelling in UNSEPARATED_DATES if dated else ():
        if matches(texts := body.sheet.column(column), digits).all():
            texts = pc.replace_substring_regex(texts, f"^{digits}$", spelling)
            return parse_datetimes(texts, options.date_order), []
    return Timestamps("number", numbers, unit=unit), []


def _from_packed(numbers: Floats, *, dated: bool) -> tuple[Timestamps, list[Notice]] | None:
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
        stamps = Timestamps("calendar", values, finest_precision(values, "D"))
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
