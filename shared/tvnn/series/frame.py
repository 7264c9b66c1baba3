"""One series in memory: values on a regular time axis."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice, Series, SeriesVersions
from tvnn.series.arrays import Floats, Integers, Objects
from tvnn.series.axis import JsonTime, TimeAxis
from tvnn.series.limits import MAX_MAGNITUDE, check_shape
from tvnn.series.repairs import Repairs, Repeats
from tvnn.series.timestamps import Timestamps, parse_times
from tvnn.series.versions import Reports, Versions


@dataclass(frozen=True, eq=False)
class Frame:
    """Missing values stay NaN here, so a cut at a backtest's origin holds nothing from after it."""

    columns: tuple[str, ...]
    values: Floats  # [rows, columns]
    axis: TimeAxis
    id: str | None = None
    labels: Objects | None = None  # One for each row; None marks an unlabelled row.
    left_out: tuple[str, ...] = ()  # In the file, but empty or no longer reported.
    versions: Versions | None = None  # A cut keeps them all, those of later rows too.

    @classmethod
    def from_series(
        cls, series: Series, repeats: Repeats | Literal["keep"] | None = None, uneven: bool = False
    ) -> tuple[Self, list[Notice]]:
        columns, values = series.columns, _values(series.values, len(series.columns))
        zone, versions = series.time_zone, series.versions
        return cls.from_array(
            columns, values, series.time, series.id, repeats, zone, versions, uneven
        )

    @classmethod
    def from_array(
        cls,
        columns: Sequence[str],
        values: Floats,
        time: Sequence[JsonTime] | None = None,
        id: str | None = None,
        repeats: Repeats | Literal["keep"] | None = None,
        time_zone: str | None = None,
        versions: SeriesVersions | None = None,
        uneven: bool = False,
    ) -> tuple[Self, list[Notice]]:
        """Checks and repairs a series whose values are already [rows, columns]."""
        check_names(columns)
        _check_values(columns, values, time)
        stamps = None if time is None else parse_times(time)
        if stamps is not None and time_zone is not None:
            stamps = stamps.in_zone(time_zone)
        repairs = Repairs(repeats=repeats, uneven=uneven)
        values, axis, source = repairs.arrange(values, stamps)
        frame = cls(tuple(columns), values, axis, id)
        if versions:
            frame = replace(frame, versions=_versions(frame, versions, stamps, source))
        return frame, repairs.notices()

    @classmethod
    def from_values(cls, columns: Iterable[str], values: ArrayLike, id: str | None = None) -> Self:
        """With numbered rows, and no repairs."""
        names = tuple(columns)
        table = np.asarray(values, dtype=np.float64).reshape(len(np.asarray(values)), len(names))
        return cls(names, table, TimeAxis.of_rows(len(table)), id)

    def __len__(self) -> int:
        return len(self.values)

    def to_series(self) -> Series:
        numbered = self.axis.step.kind == "rows" and self.axis.times(0, 1) == [0]
        versions = None
        if (own := self.versions) and (kept := np.isin(own.ticks, self.axis.ticks)).any():
            versions = SeriesVersions.model_construct(
                time=self.axis.grid.times(own.ticks[kept]),
                as_of=[own.labels[number] for number in own.numbers[kept].tolist()],
                values=with_nulls(own.values[kept]),
            )
        return Series.model_construct(
            columns=list(self.columns),
            values=with_nulls(self.values),
            time=None if numbered else self.axis.times(),
            time_zone=self.axis.time_zone,
            id=self.id,
            versions=versions,
        )

    def head(self, rows: int) -> "Frame":
        return self.slice(0, rows)

    def slice(self, start: int, stop: int) -> "Frame":
        labels = None if self.labels is None else self.labels[start:stop]
        values, axis = self.values[start:stop], self.axis.slice(start, stop)
        return Frame(self.columns, values, axis, self.id, labels, self.left_out, self.versions)

    def places(self, columns: Sequence[str]) -> Integers:
        """Of these columns. Those that were left out come after the others."""
        return _places((*self.columns, *self.left_out), columns)

    def select(self, columns: Sequence[str]) -> "Frame":
        """These columns, in this order. One that was left out comes back with no values."""
        if tuple(columns) == self.columns:
            return self
        places = self.places(columns)
        values, versions = _take(self.values, places), self.versions
        versions = versions and replace(versions, values=_take(versions.values, places))
        return replace(self, columns=tuple(columns), values=values, left_out=(), versions=versions)

    def as_of(self, number: int) -> "Frame":
        """As it stood in one of its versions, with none after it. Later rows are left empty."""
        assert self.versions is not None
        values = self.versions.at(self.axis.ticks, number)
        values[np.isnan(self.values)] = np.nan  # Placeholders, and columns that are not scored.
        return replace(self, values=values, versions=self.versions.until(number))


def with_nulls(values: Floats) -> list[list[float | None]]:
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return cells.tolist()  # type: ignore[no-any-return]


def _take(values: Floats, places: Integers) -> Floats:
    taken = values.take(places, axis=1, mode="clip")
    taken[:, places >= values.shape[1]] = np.nan
    return taken


def _versions(
    frame: Frame, given: SeriesVersions, stamps: Timestamps | None, source: Integers
) -> Versions | None:
    try:
        values, entries = _values(given.values, len(frame.columns)), len(given.time)
        _check_values(frame.columns, values, given.time)
        if stamps is None or len(given.as_of) != entries:
            raise InputError("Give each entry an `as_of`, and the series its `time`.")
        times, as_of = parse_times(given.time), parse_times(given.as_of)
        if not np.isin(times.instants(), stamps.instants()).any():
            raise InputError("No entry's `time` is one of the series'. Write them alike.")
        reports = Reports(np.zeros(entries, np.int64), times, as_of, values, np.arange(entries) + 1)
        reports = reports.in_order()
        if conflicts := reports.conflicts():
            raise conflicts[0]
        reports = reports.merged().carried_forward()
        versions = Versions.of(reports, stamps, source, frame.axis)
        newest = versions.at(frame.axis.ticks, len(versions.dates) - 1) if versions else np.nan
        if len(rows := np.flatnonzero((np.abs(newest - frame.values) > 0).any(axis=1))):
            raise InputError(
                f"The newest version of {quote_some(map(frame.axis.time, rows.tolist()))} differs "
                "from the series' `values`. Include the version that those are from.",
                code="conflicting_versions",
            )
    except InputError as error:
        raise InputError("In `versions`: " + error.message, code=error.code) from None
    return versions


def _places(names: Sequence[str], wanted: Sequence[str]) -> Integers:
    """Letter case matters only between two names that differ in nothing else."""
    place = {name: index for index, name in enumerate(names)}
    if not place.keys() >= set(wanted):
        loose = {name.casefold(): index for name, index in place.items()}
        have, want = (Counter(map(str.casefold, each)) for each in (names, wanted))
        for name in wanted:
            if have[name.casefold()] == want[name.casefold()] == 1:
                place[name] = loose[name.casefold()]
    if missing := [name for name in wanted if name not in place]:
        raise InputError(
            f"The series lacks {count(len(missing), 'column')}: {quote_some(missing, 10)}. It has "
            f"{quote_some(names, 10)}. For a file, "
            + option("rename")
            + " gives a column another name.",
            code="missing_columns",
        )
    return np.array([place[name] for name in wanted], dtype=np.int64)


def check_names(columns: Sequence[str]) -> None:
    if len(set(columns)) < len(columns):
        repeated = [name for name, times in Counter(columns).items() if times > 1]
        raise InputError(
            f"A column name is repeated: {quote_some(repeated)}. Give each column its own name.",
            code="duplicate_column",
        )


def _values(given: Sequence[Sequence[float | None]], width: int) -> Floats:
    if (rows := len(given)) and set(map(len, given)) != {width}:
        index = next(i for i, row in enumerate(given) if len(row) != width)
        raise InputError(
            f"Row {index + 1} has {count(len(given[index]), 'value')}, but the series has "
            f"{count(width, 'column')}. Use null for a missing value.",
            code="ragged_rows",
        )
    cells = chain.from_iterable(given)
    return np.fromiter(cells, np.float64, rows * width).reshape(rows, width)


def _check_values(columns: Sequence[str], values: Floats, time: Sequence[JsonTime] | None) -> None:
    rows = len(values)
    if rows == 0:
        raise InputError("The series has no rows. Put them in `values`.", code="too_few_rows")
    if values.shape != (rows, len(columns)):
        raise InputError(
            f"Each row needs {count(len(columns), 'value')}, one for each column.",
            code="ragged_rows",
        )
    check_shape(rows, len(columns))
    if time is not None and len(time) != rows:
        raise InputError(
            f"The series has {count(len(time), 'time')} for {count(rows, 'row')}. "
            "Give one time for each row, or leave `time` out.",
            code="invalid_time",
        )
    if (huge := np.abs(values) > MAX_MAGNITUDE).any():
        row, column = np.argwhere(huge)[0]
        raise InputError(
            f"The value in row {row + 1} of {quote(columns[column])} is beyond "
            f"±{MAX_MAGNITUDE:g}. Rescale the column, or use null for a missing value.",
            code="invalid_value",
        )


def targets_of(frame: Frame, known: Collection[str]) -> Frame:
    """The other columns, up to the last row that has a value of one of them."""
    if not known:
        return frame
    names = [name for name in frame.columns if name not in known]
    if not names:
        raise InputError(
            "Every column with values is named as known, so none is left to forecast. Name only "
            "the drivers with "
            + option("known")
            + ". If the others were left out, read the data with it too.",
            code="no_variables",
        )
    targets = frame.select(names)
    rows = np.flatnonzero(~np.isnan(targets.values).all(axis=1))
    return targets.head(int(rows[-1]) + 1) if len(rows) else targets


def flags_ahead(frame: Frame) -> Sequence[str]:
    """Columns of 0 or 1 that alone fill the last rows, as a calendar of holidays does."""
    values = frame.values
    if len(frame) == 0 or not np.isnan(values[-1]).any():
        return ()
    seen = ~np.isnan(values)
    measures = (seen & (values != 0) & (values != 1)).any(axis=0)
    stop = np.flatnonzero(seen[:, measures].any(axis=1)).max(initial=-1) + 1
    ahead = seen[stop:].any(axis=0) & (stop >= len(frame) / 2)
    return [frame.columns[place] for place in np.flatnonzero(ahead)]
