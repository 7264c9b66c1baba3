"""Dates and clock times as people and spreadsheets spell them. Nothing ambiguous is guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote
from tvnn.series.arrays import Floats, Integers
from tvnn.series.grids import DAY, Precision
from tvnn.series.spacing import evenness
from tvnn.series.stamps import Stamps, UnreadableTimeError, finest_precision
from tvnn.tables.formats.cells import (
    CLOCK_AFTER_DATE,
    DATE,
    DURATION,
    MOMENT,
    WEEK,
    WEEKDAY,
    ZONE,
    matches,
    plain,
)
from tvnn.tables.layout.clocks import as_clock, read_clock, read_offset, with_colons
from tvnn.tables.options import DateOrder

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


def parse_moments(texts: pa.Array, order: DateOrder | None, beside: Floats | None = None) -> Stamps:
    """Dates with or without a clock time, or clock times alone (elapsed time).

    `beside` is the time of day in another column, which may help to settle the `order`.
    """
    with suppress(pa.ArrowInvalid):
        if texts[0].as_py()[4:5] == "-":
            seconds = len(texts[-1].as_py()) > 16
            return from_timestamps(texts.cast(pa.timestamp("us")), seconds=seconds)
    spelling = pc.utf8_lower(plain(texts))
    if matches(spelling, DURATION).any():
        spelling = pa.array([as_clock(text) for text in spelling.to_pylist()])
    parts = pc.extract_regex(spelling, PARTS)
    if not (read := matches(spelling, MOMENT)).all():
        problem = "is not a date or a time. Correct it, or name the text around it with --strip."
        raise UnreadableTimeError(int(read.argmin()), texts[int(read.argmin())], problem)
    dates, clocks, zones = (parts.field(name).dictionary_encode() for name in range(3))
    spelled = [with_colons(text) for text in clocks.dictionary.to_pylist()]
    clock = _spread(clocks, [read_clock(text) for text in spelled], texts, "is not a valid time.")
    seconds = any(text.count(":") >= 2 for text in spelled)
    days = dates.dictionary.to_pylist()
    if days == [""]:
        width = min(2, *(text.index(":") for text in spelled))
        return Stamps(
            "elapsed", clock, finest_precision(clock, "s" if seconds else "m"), width=width
        )
    order = order or _settle_order(
        days, _pass_midnight(clock if beside is None else beside, len(days))
    )
    problem = "is not a valid date" + (f" when read {order}." if order else ".")
    values = DAY * _spread(dates, [_day(text, order) for text in days], texts, problem) + clock
    # A zone's abbreviation gives no sure offset, so those times stay on their wall clock.
    names = [re.sub("^(?!gmt)[a-z]+t$", "", name.strip()) for name in zones.dictionary.to_pylist()]
    if not any(names):
        if spelled == [""] and all(MONTHLY.fullmatch(text) for text in days):
            return Stamps("calendar", values, "M")
        return _calendar(values, seconds)
    problem = "has no UTC offset, though other times have one."
    offsets = _spread(zones, [read_offset(name) for name in names], texts, problem)
    precision = finest_precision(values, "s" if seconds else "m")
    return Stamps("calendar", values, precision, offsets, zulu=names[0].isalpha())


def from_timestamps(times: pa.Array, *, seconds: bool) -> Stamps:
    """`seconds` says whether they were written with seconds, as later times then are."""
    return _calendar(times.cast(pa.int64()).to_numpy().astype(np.float64), seconds)


def _calendar(values: Floats, seconds: bool) -> Stamps:
    """Times that are all midnight are dates, however they were saved."""
    coarsest: Precision = "D" if not (values % DAY).any() else "s" if seconds else "m"
    return Stamps("calendar", values, finest_precision(values, coarsest))


def _spread(
    encoded: pa.Array, read: Sequence[float | None], texts: pa.Array, problem: str
) -> Floats:
    """From each distinct spelling's value to each row's."""
    values: Floats = np.array(read, dtype=np.float64)[encoded.indices.to_numpy()]
    if np.isnan(values).any():
        index = int(np.isnan(values).argmax())
        raise UnreadableTimeError(index, texts[index], f"{problem} Correct it.")
    return values


def _pass_midnight(clock: Floats, days: int) -> bool:
    """Whether readings go round the clock, so that one day's last is next to another's first."""
    distinct = np.unique(clock)
    if len(distinct) < 2 or len(clock) <= days:
        return False
    return bool(DAY - np.ptp(distinct) <= 1.5 * np.quantile(np.diff(distinct), 0.5, method="lower"))


def _evenness(days: Integers) -> float:
    return evenness(np.diff(np.sort(days)).astype(np.float64), 0.12)


def _settle_order(texts: Sequence[str], round_the_clock: bool) -> DateOrder | None:
    """The one order under which every date such as 01/04/2025 exists."""
    unordered = [text for text in texts if UNORDERED.fullmatch(text)]
    if not unordered:
        return None
    orders: tuple[DateOrder, ...] = get_args(DateOrder)
    readings = {order: [_day(text, order) for text in unordered] for order in orders}
    valid = {o: np.array(days) for o, days in readings.items() if None not in days}
    if len(valid) > 1 and "year-first" in valid:
        # Most dates with a two-digit year could be year-first. That is no rival if another order
        # packs them closer together, and as evenly.
        rival = valid["year-first"]
        if len(rival) == 1 or any(
            np.ptp(days) < np.ptp(rival) and _evenness(days) >= _evenness(rival) - 0.01
            for days in valid.values()
        ):
            del valid["year-first"]
    unbroken = {o: days for o, days in valid.items() if np.ptp(days) < len(days) > 1}
    if round_the_clock and len(unbroken) == 1:
        valid = unbroken
    if len({days.tobytes() for days in valid.values()}) > 1:
        raise InputError(
            f"Dates such as {quote(unordered[-1])} are ambiguous: nothing in the file settles "
            f"whether they are {' or '.join(valid)}. Pass --date-order {' or '.join(valid)}.",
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
    if words and re.fullmatch(WEEK, words[0]):
        return date.fromisocalendar(number, fields[0], (*fields, 7)[1])
    if words == ["q"]:
        return date(number, 3 * fields[0] - 2, 1)
    if words and words != ["m"]:
        fields.insert(0, MONTH_NUMBER[words[0][:3]])
    return date(number, fields[0], (*fields, 1)[1])
