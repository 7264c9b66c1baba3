"""Times of day, durations and UTC offsets, in microseconds."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tvnn.errors import quote
from tvnn.schemas.common import Notice
from tvnn.series.grids import DAY, HOUR, SECOND
from tvnn.series.stamps import UNIT_OF_WORD, Stamps, finest_precision
from tvnn.tables.formats.cells import matches

UNITS = UNIT_OF_WORD | {"hh": "hour", "mm": "minute", "ss": "second"}


def settle_unit(stamps: Stamps, texts: pa.Array, name: str) -> tuple[Stamps, list[Notice]]:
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
