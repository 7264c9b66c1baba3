"""Dates, clock times and durations as people and spreadsheets spell them, whole or in parts.

Nothing ambiguous is guessed.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from epiweeks import Week

from tvnn.errors import InputError, quote
from tvnn.messages import join, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import DAY, HOUR, SECOND, Precision
from tvnn.series.spacing import evenness
from tvnn.series.timestamps import (
    UNIT_OF_WORD,
    Timestamps,
    UnreadableTimeError,
    finest_precision,
    zone_names,
)
from tvnn.tables.formats.cells import (
    CLOCK_AFTER_DATE,
    DATE,
    DURATION,
    TIME_PATTERN,
    WEEK_WORD,
    WEEKDAY,
    ZONE,
    matches,
    normalise,
)
from tvnn.tables.layout.hints import words_of
from tvnn.tables.options import DateOrder, WeekSystem

EPOCH = date(1970, 1, 1).toordinal()
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBER = {name: n for n, name in enumerate(MONTHS, 1)} | {
    "mär": 3,
    "mai": 5,
    "okt": 10,
    "dez": 12,
}
PARTS = (
    rf"^(?P<date>(?:{DATE})?)(?:^|$|[t:]|,? +)(?P<clock>(?:-?{CLOCK_AFTER_DATE})?)(?P<zone>{ZONE})$"
)
UNORDERED = re.compile(rf"{WEEKDAY}(\d\d?)[-/.](\d\d?)[-/.](\d+)")
MONTHLY = re.compile(
    r"\d{4}[-/ ]?(m?\d\d?|[a-z]{3,}\.?)|\d\d?[-/]\d{4}|[a-zä]{3,}\W+\d+|\d+\D+\d+[月월]"
)
PIVOT = 69  # Two-digit years, as strptime reads them.

UNITS = UNIT_OF_WORD | {"hh": "hour", "mm": "minute", "ss": "second"}

CLOCK_PARTS = ("hour", "minute", "second")
HIGHEST = {"month": 12, "day": 31, "hour": 24, "minute": 59, "second": 59}
NUMBERED_PART = r"[^\d]{0,10}(?P<number>\d\d?)[^\d]{0,10}"  # Q3, Week 51, 2nd
WEEK_NOTICES = {
    "cdc": (
        "Read year and week as CDC (MMWR) weeks, dated by the Saturday that ends each. "
        "For ISO weeks, use " + option("week_system", "iso") + "."
    ),
    "iso": (
        "Read year and week as ISO weeks, dated by the Sunday that ends each. "
        "For CDC (MMWR) weeks, use " + option("week_system", "cdc") + "."
    ),
}


def parse_datetimes(
    texts: pa.Array, order: DateOrder | None, beside: Floats | None = None
) -> Timestamps:
    """Dates with or without a clock time, or clock times alone (elapsed time).

    `beside` is the time of day in another column, which may help to settle the `order`.
    """
    with suppress(pa.ArrowInvalid):
        if texts[0].as_py()[4:5] == "-":
            seconds = len(texts[-1].as_py()) > 16
            return from_timestamps(texts.cast(pa.timestamp("us")), seconds=seconds)
    spelling = pc.utf8_lower(normalise(texts))
    if matches(spelling, DURATION).any():
        spelling = pa.array([as_clock(text) for text in spelling.to_pylist()])
    parts = pc.extract_regex(spelling, PARTS)
    if not (read := matches(spelling, TIME_PATTERN)).all():
        problem: str = (
            "is not a date or a time. Correct it, or name the text around it with "
            + option("strip")
            + "."
        )
        raise UnreadableTimeError(int(read.argmin()), texts[int(read.argmin())], problem)
    dates, clocks, zones = (parts.field(name).dictionary_encode() for name in range(3))
    spelled = [with_colons(text) for text in clocks.dictionary.to_pylist()]
    clock = _per_row(clocks, [read_clock(text) for text in spelled], texts, "is not a valid time.")
    seconds = any(text.count(":") >= 2 for text in spelled)
    days = dates.dictionary.to_pylist()
    if days == [""]:
        width = min(2, *(text.index(":") for text in spelled))
        return Timestamps(
            "elapsed", clock, finest_precision(clock, "s" if seconds else "m"), width=width
        )
    order = order or _infer_order(
        days, _spans_midnight(clock if beside is None else beside, len(days))
    )
    problem = "is not a valid date" + (f" when read {order}." if order else ".")
    values = DAY * _per_row(dates, [_day(text, order) for text in days], texts, problem) + clock
    # A zone's abbreviation gives no sure offset, so those times stay on their wall clock.
    names = [re.sub("^(?!gmt)[a-z]+t$", "", name.strip()) for name in zones.dictionary.to_pylist()]
    if not any(names):
        if spelled == [""] and all(MONTHLY.fullmatch(text) for text in days):
            return Timestamps("calendar", values, "M")
        return _calendar(values, seconds)
    problem = "has no UTC offset, though other times have one."
    offsets = _per_row(zones, [read_offset(name) for name in names], texts, problem)
    precision = finest_precision(values, "s" if seconds else "m")
    return Timestamps("calendar", values, precision, offsets, zulu=names[0].isalpha())


def from_timestamps(times: pa.Array, *, seconds: bool) -> Timestamps:
    """`seconds` says whether they were written with seconds, as later times then are."""
    instants, zone = _microseconds(times), times.type.tz
    if zone is None:
        return _calendar(instants, seconds)
    local = _microseconds(pc.local_timestamp(times))
    precision = finest_precision(local, "s")
    stamps = Timestamps("calendar", local, precision, local - instants, zulu=zone == "UTC")
    return stamps.in_zone(zone) if zone != "UTC" and zone in zone_names() else stamps


def _microseconds(times: pa.Array) -> Floats:
    return np.asarray(times.cast(pa.int64()).to_numpy(), dtype=np.float64)


def _calendar(values: Floats, seconds: bool) -> Timestamps:
    """Times that are all midnight are dates, however they were saved."""
    if (np.rint(values / DAY) * DAY == values).all():
        return Timestamps("calendar", values, "D")
    return Timestamps("calendar", values, finest_precision(values, "s" if seconds else "m"))


def _per_row(
    encoded: pa.Array, read: Sequence[float | None], texts: pa.Array, problem: str
) -> Floats:
    """From each distinct spelling's value to each row's."""
    values: Floats = np.array(read, dtype=np.float64)[encoded.indices.to_numpy()]
    if np.isnan(values).any():
        index = int(np.isnan(values).argmax())
        raise UnreadableTimeError(index, texts[index], f"{problem} Correct it.")
    return values


def _spans_midnight(clock: Floats, days: int) -> bool:
    """Whether readings go round the clock, so that one day's last is next to another's first."""
    distinct = np.unique(clock)
    if len(distinct) < 2 or len(clock) <= days:
        return False
    return bool(DAY - np.ptp(distinct) <= 1.5 * np.quantile(np.diff(distinct), 0.5, method="lower"))


def _evenness(days: Integers) -> float:
    return evenness(np.diff(np.sort(days)).astype(np.float64), 0.12)


def _infer_order(texts: Sequence[str], round_the_clock: bool) -> DateOrder | None:
    """The one order under which every date such as 01/04/2025 exists."""
    unordered = [text for text in texts if UNORDERED.fullmatch(text)]
    if not unordered:
        return None
    orders: tuple[DateOrder, ...] = get_args(DateOrder)
    readings = {order: [_day(text, order) for text in unordered] for order in orders}
    valid = {o: np.array(days) for o, days in readings.items() if None not in days}
    if len(valid) > 1 and "year-first" in valid:
        # Most dates with a two-digit year could be year-first. That reading is dropped if another
        # order packs them closer together, and as evenly.
        year_first = valid["year-first"]
        if len(year_first) == 1 or any(
            np.ptp(days) < np.ptp(year_first) and _evenness(days) >= _evenness(year_first) - 0.01
            for days in valid.values()
        ):
            del valid["year-first"]
    unbroken = {o: days for o, days in valid.items() if np.ptp(days) < len(days) > 1}
    if round_the_clock and len(unbroken) == 1:
        valid = unbroken
    if len({days.tobytes() for days in valid.values()}) > 1:
        raise InputError(
            f"Dates such as {quote(unordered[-1])} are ambiguous: nothing in the file settles "
            f"whether they are {' or '.join(valid)}. Use "
            + join(" or ", (option("date_order", order) for order in valid))
            + ".",
            code="ambiguous_date",
        )
    return min(orders, key=lambda order: (order not in valid, readings[order].count(None)))


def _day(text: str, order: DateOrder | None) -> int | None:
    """Days since 1970, or None if there is no such date."""
    try:
        return _date(re.sub(f"^{WEEKDAY}", "", text), order).toordinal() - EPOCH
    except (ValueError, KeyError):
        return None


def _date(text: str, order: DateOrder | None) -> date:
    digits = re.findall(r"\d+", text)
    words = re.findall(r"[a-zä]+", re.sub(r"(?<=\d)(st|nd|rd|th)", "", text))
    if not digits:
        raise ValueError(text)
    if len(digits[0]) == 4 or (order == "year-first" and len(digits[-1]) <= 2):
        year, *rest = digits
    else:
        *rest, year = digits
        if order == "year-first" and not words:
            raise ValueError(text)
        rest = rest[::-1] if order == "day-first" else rest
    number = int(year) + (0 if len(year) == 4 else 1900 if int(year) >= PIVOT else 2000)
    fields = [int(field) for field in rest]
    if words and re.fullmatch(WEEK_WORD, words[0]):
        return date.fromisocalendar(number, fields[0], (*fields, 7)[1])
    if words == ["q"]:
        return date(number, 3 * fields[0] - 2, 1)
    if words and words != ["m"]:
        fields.insert(0, MONTH_NUMBER[words[0][:3]])
    return date(number, fields[0], (*fields, 1)[1])


def infer_clock_unit(
    stamps: Timestamps, texts: pa.Array, name: str
) -> tuple[Timestamps, list[Notice]]:
    """01:30 was read as an hour and a half. The column or its name may show that it is 90 s."""
    short, fractional = matches(texts, r"\d+:\d\d"), matches(texts, r"\d+:\d\d\.\d+")
    if not (short | fractional).any():
        return stamps, []
    # In "Time (15 min)" the unit is the step's.
    units = set(map(UNITS.get, re.findall(r"\d+\W?[a-z]*|[a-z]+", name.lower())))
    times = stamps.values
    named = "hour" not in units and not units.isdisjoint({"minute", "second"})
    # A stopwatch goes from 59:59 to 1:00:00.
    stopwatch = DAY < times[short].max(initial=0) < 60 * HOUR and not short.all()
    if named or fractional.any() or (stopwatch and HOUR <= times[~short].min() <= 2 * HOUR):
        times = np.where(short, times / 60, times)
        precision = finest_precision(times, "s")
        return replace(stamps, values=times, precision=precision, unit="minute", width=1), []
    if "hour" in units or not short.all() or (times[0] >= HOUR and times.max() <= DAY):
        return stamps, []
    message = (
        f"Read times such as {quote(texts[-1])} as hours and minutes. If they are minutes and "
        "seconds, add (mm:ss) to their column's name."
    )
    return stamps, [Notice(code="clock_unit", message=message)]


def as_clock(text: str) -> str:
    """A duration in any spelling as h:mm:ss."""
    if days := re.fullmatch(r"(\d{1,4})(?:\.| days?,? )(\d\d?)(:\d\d:\d\d)", text):
        return f"{24 * int(days[1]) + int(days[2])}{days[3]}"
    if short := re.fullmatch(r"(\d{1,6})(:\d\d\.\d+)", text):
        return f"{int(short[1]) // 60}:{int(short[1]) % 60:02}{short[2]}"
    if text and (
        units := re.fullmatch(r"(?:(\d{1,6}) ?h ?)?(?:(\d{1,6}) ?min ?)?(?:(\d\d?) ?s)?", text)
    ):
        hours, minutes, seconds = (int(part or 0) for part in units.groups())
        return f"{hours + minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return text


def with_colons(clock: str) -> str:
    """8, 8.15 and 8h15 as 8:00 and 8:15."""
    if not clock or ":" in clock:
        return clock
    return re.sub(r"^(\d+)(?![\d:])", r"\1:00", re.sub(r"(?<=\d)[.h](?=\d)", ":", clock))


def read_clock(text: str) -> float | None:
    if not text:
        return 0.0
    hours, minutes, seconds, *_ = (
        *map(float, re.findall(r"\d+(?:\.\d+)?", re.sub(r",|:(?=\d{3}\b)", ".", text))),
        0,
    )
    if minutes >= 60 or seconds >= 61 or ("m" in text and hours > 12):
        return None
    if "m" in text:
        hours = hours % 12 + 12 * ("p" in text)
    return round((hours * 3600 + minutes * 60 + seconds) * SECOND) * (-1 if text[0] == "-" else 1)


def read_offset(name: str) -> float | None:
    if not (offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", name)):
        return 0.0 if name else None
    return int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3] or 0)) * 60 * SECOND


def from_weeks(
    years: Floats, weeks: Floats, names: str, given: WeekSystem | None
) -> tuple[Timestamps, list[Notice]]:
    """In the `given` system, or else in the one that the columns' `names` suggest."""
    european = {"iso", "kw", "woche", "kalenderwoche", "semaine"} & set(words_of(names))
    system = given or ("iso" if european else "cdc")

    def week_end(year: int, week: int) -> date:
        return date.fromordinal(Week(year, week, system).enddate().toordinal())

    problem = (
        f"is not a week of the {system.upper()} calendar. Correct it, or set "
        + option("week_system")
        + "."
    )
    _refuse_seasons(years, weeks, 52)
    stamps = Timestamps("calendar", _dates([years, weeks], week_end, problem), "D")
    return stamps, [Notice(code="week_system", message=WEEK_NOTICES[system])]


def from_parts(parts: Mapping[str, Floats]) -> Timestamps:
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
    values += clock_from_parts(parts)
    coarsest: Precision = "M" if "month" in parts and "day" not in parts else "D"
    return Timestamps("calendar", values, finest_precision(values, coarsest))


def clock_from_parts(parts: Mapping[str, Floats]) -> Floats | float:
    """Microseconds since midnight."""
    hour, minute, second = (parts.get(name, 0.0) for name in CLOCK_PARTS)
    return ((60 * hour + minute) * 60 + second) * SECOND


def clock_in_digits(numbers: Floats, *, of_day: bool = False) -> Timestamps | None:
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
        for times in (distinct, clock_from_parts(parts(distinct)))
    )
    if not of_day and not (clock > plain and clock >= 0.85 * (len(distinct) - 1)):
        return None
    return Timestamps(
        "elapsed", np.asarray(clock_from_parts(parts(digits))), "s" if scale == 1 else "m", width=2
    )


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
