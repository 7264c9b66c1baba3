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
from tvnn.series.arrays import Floats
from tvnn.series.grids import DAY, SECOND, Precision
from tvnn.series.stamps import Stamps, UnreadableTimeError, finest_precision
from tvnn.tables.formats.cells import CLOCK, DATE, DURATION, WEEKDAY, ZONE, matches, plain
from tvnn.tables.options import DateOrder

EPOCH = date(1970, 1, 1).toordinal()
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NUMBER = {name: n for n, name in enumerate(MONTHS, 1)} | {
    "mär": 3,
    "mai": 5,
    "okt": 10,
    "dez": 12,
}
PARTS = rf"^(?P<date>(?:{DATE})?)(?:^|$|t|,? +)(?P<clock>(?:-?{CLOCK})?)(?P<zone>{ZONE})$"
UNORDERED = re.compile(rf"{WEEKDAY}(\d\d?)[-/.](\d\d?)[-/.](\d+)")
MONTHLY = re.compile(r"\d{4}[-/ ]?(m?\d\d?|[a-z]{3,}\.?)|\d\d?[-/]\d{4}|[a-zä]{3,}\W+\d+")
PIVOT = 69  # Two-digit years, as strptime reads them.


def parse_moments(texts: pa.Array, order: DateOrder | None) -> Stamps:
    """Dates with or without a clock time, or clock times alone (elapsed time)."""
    with suppress(pa.ArrowInvalid):
        if texts[0].as_py()[4:5] == "-":
            seconds = len(texts[-1].as_py()) > 16
            return from_timestamps(texts.cast(pa.timestamp("us")), seconds=seconds)
    spelling = pc.utf8_lower(plain(texts))
    if matches(spelling, DURATION).any():
        spelling = pa.array([_as_clock(text) for text in spelling.to_pylist()])
    parts = pc.extract_regex(spelling, PARTS)
    if parts.null_count:
        index = pc.index(parts.is_null(), True).as_py()
        raise UnreadableTimeError(index, texts[index], "is not a date or a time. Correct it.")
    dates, clocks, zones = (parts.field(name).dictionary_encode() for name in range(3))
    spelled = clocks.dictionary.to_pylist()
    clock = _spread(clocks, [_clock(text) for text in spelled], texts, "is not a valid time.")
    seconds = any(text.count(":") == 2 for text in spelled)
    days = dates.dictionary.to_pylist()
    if days == [""]:
        width = min(2, *(text.index(":") for text in spelled))
        return Stamps(
            "elapsed", clock, finest_precision(clock, "s" if seconds else "m"), width=width
        )
    order = order or _settle_order(days, timed=len(spelled) > 2)
    problem = "is not a valid date" + (f" when read {order}." if order else ".")
    values = DAY * _spread(dates, [_day(text, order) for text in days], texts, problem) + clock
    names = [name.strip() for name in zones.dictionary.to_pylist()]
    if names == [""]:
        if spelled == [""] and all(MONTHLY.fullmatch(text) for text in days):
            return Stamps("calendar", values, "M")
        return _calendar(values, seconds)
    problem = "has no UTC offset, though other times have one."
    offsets = _spread(zones, [_offset(name) for name in names], texts, problem)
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


def _as_clock(text: str) -> str:
    if days := re.fullmatch(r"(\d{1,4})\.(\d\d)(:\d\d:\d\d)", text):
        return f"{24 * int(days[1]) + int(days[2])}{days[3]}"
    if text and (
        units := re.fullmatch(r"(?:(\d{1,6}) ?h ?)?(?:(\d{1,6}) ?min ?)?(?:(\d\d?) ?s)?", text)
    ):
        hours, minutes, seconds = (int(part or 0) for part in units.groups())
        return f"{hours + minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return text


def _clock(text: str) -> float | None:
    if not text:
        return 0.0
    hours, minutes, seconds, *_ = (
        *map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))),
        0,
    )
    if minutes >= 60 or seconds >= 61 or ("m" in text and hours > 12):
        return None
    if "m" in text:
        hours = hours % 12 + 12 * ("p" in text)
    return round((hours * 3600 + minutes * 60 + seconds) * SECOND) * (-1 if text[0] == "-" else 1)


def _offset(name: str) -> float | None:
    if name.isalpha() or not name:
        return 0.0 if name else None
    minutes = 60 * int(name[1:3]) + (int(name[-2:]) if len(name) > 3 else 0)
    return minutes * 60 * SECOND * (-1 if name[0] == "-" else 1)


def _settle_order(texts: Sequence[str], timed: bool) -> DateOrder | None:
    """The one order under which every date such as 01/04/2025 exists."""
    unordered = [text for text in texts if UNORDERED.fullmatch(text)]
    if not unordered:
        return None
    orders: tuple[DateOrder, ...] = get_args(DateOrder)
    readings = {order: [_day(text, order) for text in unordered] for order in orders}
    valid = {o: np.array(days) for o, days in readings.items() if None not in days}
    if len(valid) > 1 and "year-first" in valid:
        # Most dates with a two-digit year could be year-first. That is a rival only if it packs
        # them closer together than the usual orders do.
        spans = {order: np.ptp(days) for order, days in valid.items()}
        if spans.pop("year-first") >= min(spans.values()):
            del valid["year-first"]
    unbroken = {o: days for o, days in valid.items() if np.ptp(days) < len(days) > 1}
    if (
        timed and len(unbroken) == 1
    ):  # Readings through the day go on past midnight, not a month on.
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
    if words == ["w"]:
        return date.fromisocalendar(number, fields[0], (*fields, 7)[1])
    if words == ["q"]:
        return date(number, 3 * fields[0] - 2, 1)
    if words and words != ["m"]:
        fields.insert(0, MONTH_NUMBER[words[0][:3]])
    return date(number, fields[0], (*fields, 1)[1])
