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
from tvnn.schemas.common import Notice, Series
from tvnn.series.arrays import Floats, Integers, Objects
from tvnn.series.axis import JsonTime, TimeAxis
from tvnn.series.limits import MAX_MAGNITUDE, check_shape
from tvnn.series.repairs import Repairs, Repeats
from tvnn.series.timestamps import parse_times


@dataclass(frozen=True, eq=False)
class Frame:
    """Missing values stay NaN here, so a cut at a backtest's origin holds nothing from after it."""

    columns: tuple[str, ...]
    values: Floats  # [rows, columns]
    axis: TimeAxis
    id: str | None = None
    labels: Objects | None = None  # One for each row; None marks an unlabelled row.
    left_out: tuple[str, ...] = ()  # In the file, but empty or no longer reported.

    @classmethod
    def from_series(
        cls, series: Series, repeats: Repeats | Literal["keep"] | None = None
    ) -> tuple[Self, list[Notice]]:
        values, time = _values(series), series.time
        return cls.from_array(series.columns, values, time, series.id, repeats, series.time_zone)

    @classmethod
    def from_array(
        cls,
        columns: Sequence[str],
        values: Floats,
        time: Sequence[JsonTime] | None = None,
        id: str | None = None,
        repeats: Repeats | Literal["keep"] | None = None,
        time_zone: str | None = None,
    ) -> tuple[Self, list[Notice]]:
        """Checks and repairs a series whose values are already [rows, columns]."""
        check_names(columns)
        _check_values(columns, values, time)
        stamps = None if time is None else parse_times(time)
        if stamps is not None and time_zone is not None:
            stamps = stamps.in_zone(time_zone)
        repairs = Repairs(repeats=repeats)
        values, axis, _ = repairs.arrange(values, stamps)
        return cls(tuple(columns), values, axis, id), repairs.notices()

    @classmethod
    def from_values(cls, columns: Iterable[str], values: ArrayLike, id: str | None = None) -> Self:
        """With numbered rows, and no repairs."""
        names = tuple(columns)
        table = np.asarray(values, dtype=np.float64).reshape(len(np.asarray(values)), len(names))
        return cls(names, table, TimeAxis.of_rows(len(table)), id)

    def __len__(self) -> int:
        return len(self.values)

    def to_series(self) -> Series:
        cells = self.values.astype(object)
        cells[np.isnan(self.values)] = None
        numbered = self.axis.step.kind == "rows" and self.axis.times(0, 1) == [0]
        return Series.model_construct(
            columns=list(self.columns),
            values=cells.tolist(),
            time=None if numbered else self.axis.times(),
            time_zone=self.axis.time_zone,
            id=self.id,
        )

    def head(self, rows: int) -> "Frame":
        return self.slice(0, rows)

    def slice(self, start: int, stop: int) -> "Frame":
        labels = None if self.labels is None else self.labels[start:stop]
        axis = self.axis.slice(start, stop)
        return Frame(self.columns, self.values[start:stop], axis, self.id, labels, self.left_out)

    def places(self, columns: Sequence[str]) -> Integers:
        """Of these columns. Those that were left out come after the others."""
        return _places((*self.columns, *self.left_out), columns)

    def select(self, columns: Sequence[str]) -> "Frame":
        """These columns, in this order. One that was left out comes back with no values."""
        if tuple(columns) == self.columns:
            return self
        places = self.places(columns)
        values = self.values.take(places, axis=1, mode="clip")
        values[:, places >= len(self.columns)] = np.nan
        return replace(self, columns=tuple(columns), values=values, left_out=())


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
            f"A column name is repeated: {quote_some(repeated)}. Give each column its own name or, "
            "if another row of the file holds the names, give that with "
            + option("header_row")
            + ". If the first rows are settings, skip them with "
            + option("skip_rows")
            + ".",
            code="duplicate_column",
        )


def _values(series: Series) -> Floats:
    rows, width = len(series.values), len(series.columns)
    if rows and set(map(len, series.values)) != {width}:
        index = next(i for i, row in enumerate(series.values) if len(row) != width)
        raise InputError(
            f"Row {index + 1} has {count(len(series.values[index]), 'value')}, but the series has "
            f"{count(width, 'column')}. Use null for a missing value.",
            code="ragged_rows",
        )
    cells = chain.from_iterable(series.values)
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
