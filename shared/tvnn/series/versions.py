"""The versions, or vintages, of a series: what each row's values were on each date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tvnn.errors import InputError
from tvnn.messages import option
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.axis import DAY, JsonTime, TimeAxis
from tvnn.series.repairs import Repeats, combine_rows
from tvnn.series.timestamps import Timestamps

DAYS_IN = {"D": 1, "W": 7, "M": 31}
ROWS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Reports:
    """Rows as they were given. Each holds the values of one series and time, as of one date."""

    series: Integers
    times: Timestamps
    as_of: Timestamps
    values: Floats
    lines: Integers  # For messages.

    def take(self, rows: Integers | Flags) -> "Reports":
        times, as_of = self.times.take(rows), self.as_of.take(rows)
        return Reports(self.series[rows], times, as_of, self.values[rows], self.lines[rows])

    def in_order(self) -> "Reports":
        """By series, then time, then version. What follows takes them in this order."""
        return self.take(np.lexsort((self.as_of.instants(), self.times.instants(), self.series)))

    @cached_property
    def starts(self) -> Integers:
        """The first report of each series and time."""
        return _starts(self.series, self.times.instants())

    @property
    def ends(self) -> Integers:
        """And the newest."""
        return np.append(self.starts[1:] - 1, len(self.values) - 1)

    @cached_property
    def _version_starts(self) -> Integers:
        return _starts(self.series, self.times.instants(), self.as_of.instants())

    def conflicts(self) -> dict[int, InputError]:
        """For each series in which one version gives a time two values, the first such case."""
        if len(starts := self._version_starts) == len(self.values):
            return {}
        least, most = np.fmin.reduceat(self.values, starts), np.fmax.reduceat(self.values, starts)
        clashes, stops = (least < most).any(axis=1), np.append(starts[1:], len(self.values))
        starts, stops = starts[clashes], stops[clashes]
        return {
            int(self.series[starts[at]]): InputError(
                "One version gives different values for the same time, in "
                f"{_rows(self.lines[starts[at] : stops[at]])}. Correct them or, for a file, use "
                + option("repeats", "sum")
                + " (or mean, or last), or name the column that tells them apart with "
                + option("id_column")
                + ".",
                code="conflicting_versions",
            )
            for at in np.unique(self.series[starts], return_index=True)[1]
        }

    def merged(self, repeats: Repeats = "last") -> "Reports":
        """One report for each time and version."""
        if len(starts := self._version_starts) == len(self.values):
            return self
        return replace(self.take(starts), values=combine_rows(self.values, starts, repeats))

    def carried_forward(self) -> "Reports":
        """An empty cell leaves the row's earlier value standing."""
        given = ~np.isnan(self.values)
        given[self.starts] = True
        rows = np.maximum.accumulate(given * np.arange(len(given))[:, None])
        return replace(self, values=np.take_along_axis(self.values, rows, axis=0))


@dataclass(frozen=True, eq=False)
class Versions:
    """Entry i: from version `numbers[i]` on, the row at `ticks[i]` stood at `values[i]`."""

    ticks: Integers  # Rising, as the numbers do within each.
    numbers: Integers
    values: Floats
    dates: Floats  # Of each version, in ticks: 10.5 is half a step after the row at tick 10.
    labels: list[JsonTime]  # Of each version, as a payload has it.

    @classmethod
    def of(
        cls, reports: Reports, stamps: Timestamps, source: Integers, axis: TimeAxis
    ) -> Self | None:
        """Of one series, whose rows are `stamps[source]`. None if no value was ever revised."""
        stamps, row_ticks = stamps.take(source[source >= 0]), axis.ticks[source >= 0]
        reports = reports.take(np.isin(reports.times.instants(), stamps.instants()))
        if len(np.unique(stamps.values)) < 2 or not len(reports.values):
            return None
        ticks = row_ticks[stamps.instants().searchsorted(reports.times.instants())]
        _, firsts, numbers = np.unique(reports.as_of.instants(), True, True)
        newest = np.full(len(firsts), ticks[0])
        np.maximum.at(newest, numbers, ticks)
        as_of, values = reports.as_of.take(firsts), reports.values
        dates = _in_ticks(as_of, stamps, row_ticks)
        if dates is None or (as_of.kind == "number" and np.mean(dates[numbers] < ticks) > 0.5):
            dates = np.maximum.accumulate(newest).astype(np.float64)  # Versions are only counted.
        # Drivers alone may be given ahead, and most versions may report a period in progress.
        ahead = np.where(np.isnan(values).any(axis=1), 0, ticks - dates[numbers]).round(6)
        in_progress = len(np.unique(numbers[ahead > 0])) > len(dates) / 2
        early = ahead >= 1 if in_progress else ahead > 0
        if early.any():
            raise InputError(
                "A version is dated before the time that it reports on, in "
                f"{_rows(reports.lines[early])}. Correct the dates or, if a file's two columns of "
                "dates are the other way round, name them with "
                + option("time_column")
                + " and "
                + option("as_of")
                + ".",
                code="version_before_row",
            )
        same_row = ticks[1:] == ticks[:-1]
        if not (same_row & (np.abs(np.diff(values, axis=0)) > 0).any(axis=1)).any():
            return None
        restated = same_row & np.isclose(values[1:], values[:-1], 0, 0, True).all(axis=1)
        # Each version keeps its newest row, so that one which changed nothing is still on record.
        kept = np.append(True, ~restated) | (ticks == newest[numbers])
        return cls(ticks[kept], numbers[kept], values[kept], dates, _labels(as_of))

    def at(self, ticks: Integers, numbers: Integers | int) -> Floats:
        """[..., columns]: these rows as they stood in these versions; NaN if not yet reported."""
        size = len(self.dates)
        keys = self.ticks * size + self.numbers
        entries = keys.searchsorted(ticks * size + numbers, "right") - 1
        found = (entries >= 0) & (self.ticks[entries] == ticks)
        return np.where(found[..., None], self.values[entries], np.nan)

    def until(self, number: int) -> "Versions":
        """Those that existed when this one came out."""
        kept, dates, labels = self.numbers <= number, self.dates[: number + 1], self.labels
        return Versions(
            self.ticks[kept], self.numbers[kept], self.values[kept], dates, labels[: number + 1]
        )

    def newest_ticks(self) -> Integers:
        """For each version, its newest row with a value."""
        newest, valued = np.full(len(self.dates), self.ticks[0] - 1), self.values == self.values
        np.maximum.at(newest, self.numbers[valued.any(axis=1)], self.ticks[valued.any(axis=1)])
        return np.maximum.accumulate(newest)

    def first_with(self, tick: int) -> int:
        """The number of the first version that reached this row."""
        return min(int(self.newest_ticks().searchsorted(tick)), len(self.dates) - 1)


def _rows(lines: Integers) -> str:
    first, *others = np.sort(lines)[:ROWS_NAMED].tolist()
    if len(lines) > ROWS_NAMED:
        others.append(f"{len(lines) - ROWS_NAMED:,} more")
    if not others:
        return f"row {first}"
    return f"rows {', '.join(map(str, [first, *others[:-1]]))} and {others[-1]}"


def _starts(*keys: Integers | Floats) -> Integers:
    return np.flatnonzero(np.append(True, np.any([key[1:] != key[:-1] for key in keys], axis=0)))


def _in_ticks(as_of: Timestamps, rows: Timestamps, ticks: Integers) -> Floats | None:
    """None where the versions are not dated on the rows' own clock."""
    if as_of.kind != rows.kind:
        return None
    times = as_of.values
    if as_of.precision != rows.precision and as_of.precision in DAYS_IN:
        times = times + DAYS_IN[as_of.precision] * DAY - 1  # A date lasts its whole day.
    beyond = times - times.clip(rows.values[0], rows.values[-1])
    step = np.ptp(rows.values) / max(1, int(np.ptp(ticks)))
    return np.asarray(np.interp(times, rows.values, ticks) + beyond / step)


def _labels(as_of: Timestamps) -> list[JsonTime]:
    if as_of.kind != "calendar":
        return [round(each) if each.is_integer() else each for each in as_of.values.tolist()]
    unit = "D" if as_of.precision in DAYS_IN else as_of.precision
    return list(map(str, as_of.values.astype(np.int64).view("M8[us]").astype(f"M8[{unit}]")))
