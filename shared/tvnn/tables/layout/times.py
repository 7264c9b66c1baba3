"""Reads the time of each row from the columns that hold it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.grids import DAY
from tvnn.series.stamps import (
    LARGEST,
    Stamps,
    UnreadableTimeError,
    finest_precision,
    parse_times,
    unit_in,
)
from tvnn.tables.formats.cells import MONTH, NUMBER, TEXT, TIME, matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.calendar_parts import (
    CLOCK_PARTS,
    NUMBERED_PART,
    clock_of,
    from_parts,
    from_weeks,
)
from tvnn.tables.layout.clocks import settle_unit
from tvnn.tables.layout.dates import MONTH_NUMBER, from_timestamps, parse_moments
from tvnn.tables.layout.digits import clock_in_digits, from_digits
from tvnn.tables.layout.replicates import without_replicates
from tvnn.tables.layout.totals import TOTAL
from tvnn.tables.layout.vocabulary import calendar_part, is_dated, is_weekly
from tvnn.tables.options import ReadOptions

YEAR_WEEK = r"(?P<year>(?:19|20)\d\d)[-/ ]?[wW]?(?P<week>\d\d?)"
SEASON = r"(?P<year>\d{4})[-/](?P<end>\d\d)"
REPLICATES = Notice(
    code="replicates",
    message="Took the last digit or letter of each time as a replicate, and averaged them.",
)


def timed_rows(body: Body, columns: list[int], values: Flags) -> Flags:
    """The rows that have a time. Others, such as patient details and totals, are not data.

    `values` marks the rows that hold a value. Amid the data, such a row must have a time.
    """
    column = columns[0]
    kinds = body.sheet.kinds[:, column]
    timed: Flags = (kinds == NUMBER) | (kinds == TIME)
    if body.numeric[column]:  # "End time, 2024-01-01" below a column of seconds
        timed &= (kinds == NUMBER) | values
    if not body.numeric[column] and body.counts[TEXT][column] > timed.sum():
        timed |= matches(body.sheet.column(column), r".*\d.*")
    elif (words := kinds == TEXT).any():  # A mistyped time starts as the others do.
        timed |= words & values & matches(body.sheet.column(column), r"\d.*")
    if not timed.any():
        raise InputError(
            f"The column {quote(body.names[column])} holds no dates, times or numbers. "
            "Name another with --time-column, or pass --time-column none to number the rows.",
            code="invalid_time",
        )
    rows = np.flatnonzero(timed)
    lost = rows[0] + np.flatnonzero((values & ~timed)[rows[0] : rows[-1]])
    lost = lost[~matches(body.sheet.texts(lost, np.array([column])), TOTAL.pattern)]
    if len(lost):
        raise InputError(
            f"There is no readable time in {body.place(lost[0], column)}, though "
            "there are values beside it. Fill it in, or remove those values. If the table "
            "ends above that row, pass over the rest with --skip-footer.",
            code="invalid_time",
        )
    return timed


def read_times(body: Body, columns: list[int], options: ReadOptions) -> tuple[Stamps, list[Notice]]:
    try:
        if len(columns) == 1:
            return _one_column(body, columns[0], options)
        return _several_columns(body, columns, options)
    except UnreadableTimeError as error:
        place = body.place(error.index, columns[0] if len(columns) == 1 else None)
        raise InputError(
            f"The time in {place}, {quote(error.found)}, {error.problem} To read the rows in "
            "their order, with no times, pass --time-column none.",
            code=error.code,
        ) from None


def _one_column(body: Body, column: int, options: ReadOptions) -> tuple[Stamps, list[Notice]]:
    if (stored := body.sheet.timestamps(column)) is not None:
        return from_timestamps(stored, seconds=True), []
    labelled = not body.numeric[column] and not body.counts[TIME][column]
    if (labelled or body.sheet.flipped) and (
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
        return Stamps("number", years, unit="year"), [Notice(code="seasons", message=message)]
    stamps = parse_moments(texts, options.date_order)
    return settle_unit(stamps, texts, name) if stamps.kind == "elapsed" else (stamps, [])


def _first_years(texts: pa.Array) -> Floats | None:
    """Of seasons or financial years: 2001/02, 2002/03, which are not months."""
    if len(texts) < 2 or not matches(texts[:1], SEASON)[0] or not matches(texts, SEASON).all():
        return None
    years, ends = (
        pc.extract_regex(texts, SEASON).field(n).cast("float64").to_numpy() for n in (0, 1)
    )
    return years if ((years + 1) % 100 == ends).all() and np.ptp(years) else None


def _replicated(times: list[str], unit: str) -> Stamps:
    stamps = parse_times(times)
    return replace(stamps, affixes=None, unit=unit) if stamps.affixes == ("", "") else stamps


def _several_columns(
    body: Body, columns: list[int], options: ReadOptions
) -> tuple[Stamps, list[Notice]]:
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
                days = Stamps("elapsed", _numbers(body, columns[0]) * DAY, unit="day", width=2)
            else:
                days = parse_moments(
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
        f"The columns {quote_some(names)} do not make one time. For --time-column, name one "
        "column; a date and a time of day; a year and a week; or a year, a month and a day.",
        code="invalid_time",
    )


def _time_of_day(body: Body, columns: list[int]) -> Stamps | None:
    if not body.numeric[columns[0]]:  # With AM or PM, if that has a column of its own.
        texts = (body.sheet.column(column).cast(pa.string()) for column in columns)
        return parse_moments(pc.binary_join_element_wise(*texts, " "), None)
    parts = dict(zip(CLOCK_PARTS, (_numbers(body, column) for column in columns), strict=False))
    if len(columns) == 1 and (clock := clock_in_digits(parts["hour"], of_day=True)) is not None:
        return clock
    return Stamps("elapsed", np.asarray(clock_of(parts)), "m")


def _refuse_days_without_year(body: Body, column: int) -> None:
    """'Mar 14' is not March 2014 beside 'Mar 15', and a date of 14.03 is no number."""
    top = body.sheet.texts(np.arange(min(len(body), 200)), np.array([column]))
    if matches(top, rf"{MONTH}[-/ ]\d\d").all():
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
