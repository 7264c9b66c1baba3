"""Times as written (ISO 8601, elapsed, labelled or numeric) to numbers, keeping their form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, cast
from zoneinfo import available_timezones

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.axis import RESOLUTION, SECOND, JsonTime, Precision, utc_offsets
from tvnn.series.step import SECONDS

ISO_SHAPE = re.compile(r"0000-00-00(?:[T ]00:00(?::00(?:\.0{1,6})?)?)?")
ISO_START = re.compile(r"\d{4}(?:-\d\d|-W\d\d|\d{4}T)", re.ASCII)
ELAPSED = re.compile(r"(-?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?", re.ASCII)
LABELLED = re.compile(r"([^\d]{0,40}?)((?<![A-Za-z])-)?(\d{1,15}(?:\.\d{1,15})?)([^\d]{0,20})")
ZEROED = str.maketrans("123456789", "000000000")
LARGEST = 1e19  # Nanoseconds since 1970 fit.
UNIT_WORDS = {
    "millisecond": "ms msec millis millisecond milliseconds",
    "second": "s sec secs second seconds",
    "minute": "min mins minute minutes",
    "hour": "h hr hrs hour hours hpi hpf ct zt stunde stunden",
    "day": "d day days dpi tag tage jour",
    "week": "wk week weeks woche semaine",
    "month": "month months monat",
    "year": "yr year years jahr",
}
UNIT_OF_WORD = {word: unit for unit, words in UNIT_WORDS.items() for word in words.split()}
zone_names = cache(available_timezones)


@dataclass(frozen=True, eq=False)
class Timestamps:
    """One time for each row, in any order."""

    kind: Literal["number", "elapsed", "calendar"]
    values: Floats  # The numbers themselves, or microseconds on the local clock.
    precision: Precision = "s"
    offsets: Floats | None = None  # From UTC, in microseconds.
    zulu: bool = False  # Whether an offset of zero is written Z.
    time_zone: str | None = None  # The IANA name behind the offsets, where it is known.
    unit: str = ""  # Of numbers, or of the first part of an elapsed time if that is not the hour.
    affixes: tuple[str, str] | None = None
    width: int = 0  # Of a zero-padded number or hour.

    def take(self, rows: Integers | Flags) -> "Timestamps":
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, values=self.values[rows], offsets=offsets)

    def instants(self) -> Floats:
        """Values that sort in true order, whatever the offsets."""
        return self.values if self.offsets is None else self.values - self.offsets

    @property
    def seconds(self) -> float:
        """In one of the values; NaN where their unit is not known."""
        return SECONDS.get(self.unit, np.nan) if self.kind == "number" else 1 / SECOND

    def in_zone(self, name: str) -> "Timestamps":
        """The same instants, on the clock of an IANA time zone."""
        if self.offsets is None:
            raise InputError(
                "`time_zone` needs times with a UTC offset, such as 2025-01-31T08:00+01:00.",
                code="invalid_time",
            )
        if name not in zone_names():
            raise InputError(
                f"The time zone {quote(name)} is not known. Give an IANA name, such as "
                "Europe/Berlin.",
                code="invalid_time",
            )
        instants = self.instants()
        offsets = utc_offsets(name, instants)
        return replace(self, values=instants + offsets, offsets=offsets, time_zone=name)


class UnreadableTimeError(InputError):
    """Says which entry failed, so that a file's reader can name its line."""

    code = "invalid_time"

    def __init__(self, index: int, found: object, problem: str) -> None:
        super().__init__(f"The time in row {index + 1}, {quote(found)}, " + problem)
        self.index, self.found, self.problem = index, found, problem


def parse_times(times: Sequence[JsonTime]) -> Timestamps:
    kinds = set(map(type, times))
    if str not in kinds:
        return _numbers(cast(Sequence[float], times))
    if len(kinds) > 1:
        index = next(i for i, time in enumerate(times) if not isinstance(time, str))
        raise UnreadableTimeError(index, times[index], "is a number among text. Use one form.")
    texts = cast(Sequence[str], times)
    if ISO_START.match(texts[0]):
        return _uniform_iso(texts) or _any_iso(texts)
    if ELAPSED.fullmatch(texts[0]):
        return _elapsed(texts)
    if LABELLED.fullmatch(texts[0]):
        return _labelled(texts)
    raise UnreadableTimeError(0, texts[0], "is not ISO 8601 (2025-01-31T08:00) or a number.")


def unit_in(text: str) -> str:
    """The time unit that a header or label names: 'Time [s]', 'time_h', 'CT'."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", text).lower())
    return next((UNIT_OF_WORD[word] for word in reversed(words) if word in UNIT_OF_WORD), "")


def finest_precision(values: Floats, coarsest: Precision) -> Precision:
    """The first precision, from `coarsest` on, that writes these microseconds exactly."""
    order = cast(list[Precision], list(RESOLUTION))
    fitting = (p for p in order[order.index(coarsest) :] if not (values % RESOLUTION[p]).any())
    return next(fitting, "us")


def _numbers(numbers: Sequence[float]) -> Timestamps:
    if max(numbers) > LARGEST or min(numbers) < -LARGEST:
        index = next(i for i, number in enumerate(numbers) if abs(number) > LARGEST)
        raise UnreadableTimeError(index, "…", f"is beyond ±{LARGEST:g}. Use a larger unit.")
    return Timestamps("number", np.array(numbers, dtype=np.float64))


def _uniform_iso(texts: Sequence[str]) -> Timestamps | None:
    """The usual case, several times faster: every time has one shape, and one offset if any."""
    first = texts[0]
    shape = first.translate(ZEROED)
    clock = ISO_SHAPE.match(shape)
    if clock is None or ",".join(texts).translate(ZEROED) != ",".join([shape] * len(texts)):
        return None
    length = clock.end()
    zone = first[length:]
    if zone and (length == 10 or {text[length:] for text in texts} != {zone}):
        return None
    try:
        offset = datetime.fromisoformat(first).utcoffset()
        if zone and offset is None:
            return None
        local = [text[:length] for text in texts] if zone else texts
        values = np.array(local, dtype="M8[us]").view(np.int64).astype(np.float64)
    except ValueError:
        return None
    by_length: dict[int, Precision] = {10: "D", 16: "m", 19: "s", 21: "ms", 22: "ms", 23: "ms"}
    offsets = None if offset is None else np.full(len(texts), offset.total_seconds() * SECOND)
    return Timestamps("calendar", values, by_length.get(length, "us"), offsets, zulu=zone == "Z")


def _any_iso(texts: Sequence[str]) -> Timestamps:
    monthly = len(texts[0]) == 7
    epoch, tick = datetime(1970, 1, 1), timedelta(microseconds=1)
    values, offsets = np.empty(len(texts)), np.full(len(texts), np.nan)
    for index, text in enumerate(texts):
        try:
            moment = datetime.fromisoformat(f"{text}-01" if monthly else text)
        except ValueError:
            problem = "is not a valid ISO 8601 time, such as 2025-01-31 or 2025-01-31T08:00."
            raise UnreadableTimeError(index, text, problem) from None
        values[index] = (moment.replace(tzinfo=None) - epoch) // tick
        if (offset := moment.utcoffset()) is not None:
            offsets[index] = offset // tick
    naive = np.isnan(offsets)
    if naive.any() and not naive.all():
        index = int(naive.argmax())
        problem = "has no UTC offset, though other times have one. Give it to all or none."
        raise UnreadableTimeError(index, texts[index], problem)
    longest = max(map(len, texts))
    coarsest: Precision = "M" if monthly else "W" if longest == 8 else "D" if longest == 10 else "m"
    if re.search(r"[T ]\d\d:\d\d:\d\d", texts[-1]):
        coarsest = "s"
    precision = finest_precision(values, coarsest)
    zulu = texts[-1].endswith("Z")
    return Timestamps("calendar", values, precision, None if naive.any() else offsets, zulu)


def _elapsed(texts: Sequence[str]) -> Timestamps:
    values = np.empty(len(texts))
    for index, text in enumerate(texts):
        if not (match := ELAPSED.fullmatch(text)):
            raise UnreadableTimeError(index, text, f"is not written like {quote(texts[0])}.")
        sign, hours, minutes, seconds = match.groups()
        total = int(hours) * 3600 + int(minutes) * 60 + float(seconds or 0)
        values[index] = round((-total if sign else total) * SECOND)
    precision = finest_precision(values, "s" if texts[0].count(":") == 2 else "m")
    width = min(2, *(text.index(":") for text in texts))
    return Timestamps("elapsed", values, precision, width=width)


def _labelled(texts: Sequence[str]) -> Timestamps:
    values, width = np.empty(len(texts)), 0
    affixes = ("", "")
    for index, text in enumerate(texts):
        match = LABELLED.fullmatch(text)
        if match and index == 0:
            affixes = (match[1], match[4])
        if not match or (match[1].lower(), match[4].lower()) != tuple(map(str.lower, affixes)):
            raise UnreadableTimeError(index, text, f"is not written like {quote(texts[0])}.")
        values[index] = float((match[2] or "") + match[3])
        if match[3].startswith("0") and match[3].isdigit():
            width = max(width, len(match[3]))
    unit = unit_in(" ".join(affixes))
    return Timestamps("number", values, unit=unit, affixes=affixes, width=width)
