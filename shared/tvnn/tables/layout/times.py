"""Reads the time of each row from the columns that hold it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.grids import DAY
from tvnn.series.stamps import (
    LARGEST,
    UNIT_OF_WORD,
    Stamps,
    UnreadableTimeError,
    finest_precision,
    parse_times,
    unit_in,
)
from tvnn.series.step import SECONDS, Step
from tvnn.tables.formats.cells import MONTH, NUMBER, TEXT, TIME, matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.calendar_parts import (
    CLOCK_PARTS,
    NUMBERED_PART,
    clock_in_digits,
    clock_of,
    from_packed,
    from_parts,
    from_weeks,
)
from tvnn.tables.layout.dates import MONTH_NUMBER, from_timestamps, parse_moments
from tvnn.tables.layout.replicates import without_replicates
from tvnn.tables.layout.vocabulary import calendar_part, words_of
from tvnn.tables.options import ReadOptions, WeekSystem

YEAR_WEEK = r"(?P<year>(?:19|20)\d\d)[-/ ]?[wW]?(?P<week>\d\d?)"
REPLICATES = Notice(
    code="replicates",
    message="Took the last digit or letter of each time as a replicate, and averaged them.",
)
STEP_UNITS = {"w": "week", "mo": "month", "y": "year"}
STEP = re.compile(r"(\d{1,9}(?:\.\d{1,15})?|\.\d{1,15})? ?([a-z]*)")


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
    if (lost := (values & ~timed)[rows[0] : rows[-1]]).any():
        raise InputError(
            f"There is no readable time in {body.place(rows[0] + lost.argmax(), column)}, though "
            "there are values beside it. Fill it in, or remove those values.",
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


def parse_step(text: str | None, stamps: Stamps | None) -> Step | None:
    """`--step`; for numbers, in their own unit."""
    if text is None:
        return None
    if stamps is None:
        raise InputError("--step needs a time column. Name one with --time-column.")
    match = STEP.fullmatch(text.strip().lower())
    number, word = (float(match[1] or 1), match[2]) if match else (0.0, "")
    if word in ("q", "quarter", "quarters"):
        number, word = 3 * number, "month"
    unit = (UNIT_OF_WORD | STEP_UNITS).get(word)
    if number and stamps.kind == "number" and (not word or (unit and stamps.unit in SECONDS)):
        scale = SECONDS[unit] / SECONDS[stamps.unit] if unit else 1
        return Step(kind="number", size=number * scale, unit=stamps.unit)
    if number and unit and stamps.kind != "number":
        whole = stamps.kind == "calendar" and number.is_integer() and number <= 1200
        if whole or unit not in ("month", "year"):
            return Step(kind=stamps.kind, size=number, unit=unit)
    unitless = stamps.kind == "number" and stamps.unit not in SECONDS
    form = "a number" if unitless else "a length of time, such as 15min, 1h, 1d, 1w or 1month"
    raise InputError(f"--step {quote(text)} does not suit these times. Give {form}.")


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
    weekly = "week" in map(calendar_part, words_of(name))
    if weekly or options.week_system:
        texts = body.sheet.column(column)
        if matches(texts, YEAR_WEEK).all():
            pairs = pc.extract_regex(texts, YEAR_WEEK)
            years, weeks = (pairs.field(n).cast("float64").to_numpy() for n in range(2))
            spelling = "iso" if matches(texts, r"\d+-W\d\d").all() else name
            stamps, notice = from_weeks(years, weeks, _system(spelling, options))
            return stamps, [notice]
    if body.numeric[column]:
        numbers = _numbers(body, column)
        if calendar_part(name) in ("week", "month") and _are_dotted_periods(numbers):
            numbers = np.rint(100 * numbers)
        dated = _is_dated(name)
        dated |= "timestamp" in words_of(name) and not unit_in(name) and bool((numbers % 1).any())
        if not unit_in(name) and (clock := clock_in_digits(numbers)) is not None:
            message = "Read the times as a clock: 830 or 8.30 is 08:30."
            return clock, [Notice(code="clock_digits", message=message)]
        timed = unit_in(name) in ("millisecond", "second", "minute") and not dated
        if (dated or weekly) and _are_year_weeks(numbers):
            stamps, notice = from_weeks(numbers // 100, numbers % 100, _system(name, options))
            return stamps, [notice]
        packed = None if timed else from_packed(numbers, dated=dated)
        return packed or (Stamps("number", numbers, unit=unit_in(name)), [])
    texts = body.sheet.column(column)
    if body.counts[TIME][column]:
        return parse_moments(texts, options.date_order), []
    return parse_times(texts.to_pylist()), []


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
        stamps, notice = from_weeks(year, week, _system(" ".join(names), options))
        return stamps, [notice]
    raise InputError(
        f"The columns {quote_some(names)} do not make one time. For --time-column, name one "
        "column; a date and a time of day; a year and a week; or a year, a month and a day.",
        code="invalid_time",
    )


def _time_of_day(body: Body, columns: list[int]) -> Stamps | None:
    if not body.numeric[columns[0]]:
        return parse_moments(body.sheet.column(columns[0]), None) if len(columns) == 1 else None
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
        yearless = _is_dated(body.names[column]) and matches(top, r"[0-3]?\d\.[0-3]\d\.?").all()
    if yearless:
        raise UnreadableTimeError(0, top[0], "has no year. Add it.")


def _is_dated(name: str) -> bool:
    return not {"date", "datum", "datetime", "fecha", "month"}.isdisjoint(words_of(name))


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


def _system(names: str, options: ReadOptions) -> WeekSystem:
    european = {"iso", "kw", "woche", "kalenderwoche", "semaine"} & set(words_of(names))
    return options.week_system or ("iso" if european else "cdc")
