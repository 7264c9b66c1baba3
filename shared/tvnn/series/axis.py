"""The times of a frame's rows, and of the rows that will follow them.

A grid turns whole numbers (ticks) into times, written as the user wrote them. A `TimeAxis` is a
grid and the tick of each row.
"""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Literal, Protocol, Self
from zoneinfo import ZoneInfo

import numpy as np

from tvnn.errors import InputError
from tvnn.series.arrays import Floats, Integers
from tvnn.series.step import Step

SECOND = 1_000_000  # Clock times are held in microseconds.
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONDAY = -3 * DAY  # The start of the week that holds day 0, 1970-01-01.

JsonTime = str | int | float
Precision = Literal["M", "W", "D", "m", "s", "ms", "us"]
RESOLUTION = {"M": DAY, "W": DAY, "D": DAY, "m": MINUTE, "s": SECOND, "ms": 1000, "us": 1}

ROWS = Step()


class Grid(Protocol):
    def times(self, ticks: Integers) -> list[JsonTime]: ...

    def positions(self, ticks: Integers) -> Floats:
        """Steps since a fixed epoch."""


@dataclass(frozen=True)
class NumberGrid:
    """0.25, 0.5, ...; or, with text around the number, CT18, CT19, ..."""

    origin: float = 0.0
    size: float = 1.0
    decimals: int = 0
    affixes: tuple[str, str] | None = None
    width: int = 0

    def times(self, ticks: Integers) -> list[JsonTime]:
        numbers = (self.origin + ticks * self.size).tolist()
        if self.affixes is not None:
            before, after = self.affixes
            rounded = (round(number, self.decimals) for number in numbers)
            return [f"{before}{number:0{self.width}.15g}{after}" for number in rounded]
        if self.decimals == 0:
            return [round(number) for number in numbers]
        return [round(number, self.decimals) + 0.0 for number in numbers]

    def positions(self, ticks: Integers) -> Floats:
        return self.origin / self.size + ticks.astype(np.float64)


@dataclass(frozen=True)
class ElapsedGrid:
    """0:14:16, ..., 24:14:16."""

    origin: float
    size: float
    precision: Precision
    width: int

    def times(self, ticks: Integers) -> list[JsonTime]:
        unit = RESOLUTION[self.precision]
        instants = np.rint((self.origin + ticks * self.size) / unit).astype(np.int64) * unit
        return [self._write(instant) for instant in instants.tolist()]

    def positions(self, ticks: Integers) -> Floats:
        return self.origin / self.size + ticks.astype(np.float64)

    def _write(self, instant: int) -> str:
        seconds, fraction = divmod(abs(instant), SECOND)
        tail = f":{seconds % 60:02}.{fraction:06}"
        kept = {"s": 3, "ms": 7, "us": 10}.get(self.precision, 0)
        sign = "-" if instant < 0 else ""
        return f"{sign}{seconds // 3600:0{self.width}}:{seconds // 60 % 60:02}{tail[:kept]}"


@dataclass(frozen=True, eq=False)
class Zone:
    """The UTC offset at each time of a grid.

    A zone with a name follows its own rules, in future rows too. Otherwise only the offsets that
    the series showed are known, and the newest one holds.
    """

    starts: Floats  # Where each offset begins, on the grid's own clock.
    offsets: Floats
    # The grid's clock is the wall clock, as for daily rows; or else UTC plus the newest offset.
    on_wall_clock: bool
    name: str | None = None
    zulu: bool = False  # Whether an offset of zero is written Z.

    def offsets_at(self, instants: Floats) -> Floats:
        if self.name is None:
            return self.offsets[np.maximum(np.searchsorted(self.starts, instants, "right") - 1, 0)]
        if self.on_wall_clock:
            return utc_offsets(self.name, instants, on_wall_clock=True)
        return utc_offsets(self.name, instants - self.offsets[-1])

    def suffix(self, offset: float) -> str:
        if self.zulu and not offset:
            return "Z"
        hours, minutes = divmod(round(abs(offset) / MINUTE), 60)
        return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def utc_offsets(zone: str, times: Floats, *, on_wall_clock: bool = False) -> Floats:
    """Of an IANA time zone, at times that are in UTC or on its wall clock."""
    rules = ZoneInfo(zone)
    # Clocks change on the quarter hour, so each quarter is looked up once.
    quarter, limits = 15 * MINUTE, (-719_000 * DAY, 2_932_000 * DAY)  # Years 1 to 9999.
    quarters, which = np.unique(np.clip(times, *limits) // quarter, return_inverse=True)
    starts = (quarters.astype(np.int64) * quarter).astype("M8[us]").tolist()
    if not on_wall_clock:
        starts = [rules.fromutc(start.replace(tzinfo=rules)) for start in starts]
    offsets = np.array([rules.utcoffset(start) for start in starts], dtype="m8[us]")
    return offsets.astype(np.float64)[which]


@dataclass(frozen=True)
class Calendar:
    """What the calendar grids share: instants to ISO 8601."""

    precision: Precision
    zone: Zone | None

    def instants(self, ticks: Integers) -> Floats:
        raise NotImplementedError

    def wall_clock(self, instants: Floats) -> Floats:
        if self.zone is None or self.zone.on_wall_clock:
            return instants
        shift: Floats = self.zone.offsets_at(instants) - self.zone.offsets[-1]
        return instants + shift

    def times(self, ticks: Integers) -> list[JsonTime]:
        instants = self.instants(ticks)
        whole = np.rint(self.wall_clock(instants) / RESOLUTION[self.precision]).astype(np.int64)
        if self.precision == "W":
            epoch = date(1970, 1, 1).toordinal()
            days = np.minimum(whole + epoch, date.max.toordinal()).tolist()
            weeks = (date.fromordinal(day).isocalendar() for day in days)
            return [f"{week.year}-W{week.week:02}" for week in weeks]
        stamps = whole.view("M8[D]" if self.precision == "M" else f"M8[{self.precision}]")
        texts: list[JsonTime] = np.datetime_as_string(stamps, unit=self.precision).tolist()
        if self.zone is None:
            return texts
        offsets = self.zone.offsets_at(instants).tolist()
        suffixes = {offset: self.zone.suffix(offset) for offset in set(offsets)}
        return [f"{text}{suffixes[offset]}" for text, offset in zip(texts, offsets, strict=True)]


@dataclass(frozen=True)
class ClockGrid(Calendar):
    """A fixed length of time between rows."""

    origin: float
    size: float

    def instants(self, ticks: Integers) -> Floats:
        return self.origin + ticks * self.size

    def positions(self, ticks: Integers) -> Floats:
        return self.wall_clock(self.instants(ticks)) / self.size


@dataclass(frozen=True)
class MonthGrid(Calendar):
    """Every so many months, on one day of the month, or on its last if it is shorter."""

    origin: int
    size: int
    day: int
    time_of_day: float

    def instants(self, ticks: Integers) -> Floats:
        months = self.origin + ticks * self.size
        days: Integers = np.minimum(first_days(months) + self.day, first_days(months + 1)) - 1
        return days * float(DAY) + self.time_of_day

    def positions(self, ticks: Integers) -> Floats:
        return self.origin / self.size + ticks.astype(np.float64)


@dataclass(frozen=True, eq=False)
class ScheduleGrid(Calendar):
    """The same moments of every week: working days, Mondays and Thursdays, or opening hours."""

    moments: Floats  # Since the start of Monday.

    def instants(self, ticks: Integers) -> Floats:
        weeks, places = np.divmod(ticks, len(self.moments))
        instants: Floats = MONDAY + weeks * float(WEEK) + self.moments[places]
        return instants

    def positions(self, ticks: Integers) -> Floats:
        return ticks.astype(np.float64)


@dataclass(frozen=True, eq=False)
class GridFit:
    """Where some times lie on a grid."""

    step: Step
    grid: Grid
    ticks: Integers  # One for each time; never falling.
    shifts: Floats = field(default_factory=lambda: np.zeros(0))  # In steps, if any time is moved.

    @property
    def moved(self) -> int:
        return int(np.count_nonzero(self.shifts))

    @classmethod
    def on_calendar(
        cls, times: Floats, step: Step, grid: MonthGrid | ScheduleGrid, ticks: Integers
    ) -> Self:
        return cls(step, grid, ticks, (times - grid.instants(ticks)) / SECOND / (step.seconds or 1))


def first_days(months: Integers) -> Integers:
    """The first day of each month, both counted from January 1970."""
    return months.astype("M8[M]").astype("M8[D]").astype(np.int64)


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """Row i lies at tick `ticks[i]` of the grid. Ticks rise by 1, except across a long gap.

    Read as sampled, they may rise unevenly, on a grid fine enough for all, and in an experiment
    repeat.
    """

    step: Step
    grid: Grid
    ticks: Integers
    uneven: InputError | None = None  # Why these times cannot be forecast, if they have no step.

    @classmethod
    def of_rows(cls, rows: int) -> Self:
        return cls(ROWS, NumberGrid(), np.arange(rows, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.ticks)

    @cached_property
    def key(self) -> bytes:
        """The same for axes of the same times."""
        ends = self.times(0, 1), self.times(len(self), len(self) + 2), self.time_zone
        return repr((vars(self.step), ends)).encode() + self.ticks.tobytes()

    @property
    def time_zone(self) -> str | None:
        """The IANA name, where it is known."""
        return self.grid.zone.name if isinstance(self.grid, Calendar) and self.grid.zone else None

    def times(self, start: int = 0, stop: int | None = None) -> list[JsonTime]:
        """The times of these rows. Rows past the end continue the pattern."""
        return self.grid.times(self._ticks(start, stop))

    def time(self, row: int) -> JsonTime:
        return self.times(row, row + 1)[0]

    def positions(self, start: int = 0, stop: int | None = None) -> Floats:
        """Steps since a fixed epoch on the local clock, so a time keeps its phase in a season."""
        return self.grid.positions(self._ticks(start, stop))

    def slice(self, start: int, stop: int) -> "TimeAxis":
        return TimeAxis(self.step, self.grid, self.ticks[start:stop], self.uneven)

    def jumps(self) -> Integers:
        """The rows that follow a long stretch of time with no rows."""
        if len(self) == 0 or self.uneven or self.ticks[-1] - self.ticks[0] == len(self) - 1:
            return self.ticks[:0]
        return np.flatnonzero(np.diff(self.ticks) > 1) + 1

    def _ticks(self, start: int, stop: int | None) -> Integers:
        rows = len(self)
        stop = rows if stop is None else stop
        if start >= 0 and stop <= rows:
            return self.ticks[start:stop]
        wanted = np.arange(start, stop, dtype=np.int64)
        if rows == 0:
            return wanted
        if start >= rows:
            return wanted + int(self.ticks[-1] - rows + 1)
        nearest: Integers = np.minimum(np.maximum(wanted, 0), rows - 1)  # Quicker than np.clip.
        return np.asarray(self.ticks[nearest] + wanted - nearest)
