"""Puts rows in order on a regular grid. Files and JSON series get the same repairs here."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import ROWS, TimeAxis
from tvnn.series.fitting import Fit, fit_grid
from tvnn.series.grids import DAY
from tvnn.series.limits import check_shape
from tvnn.series.placeholders import placeholder_rows
from tvnn.series.stamps import Stamps
from tvnn.wording import count

SHORT_GAP = 6  # The most rows in a row that are interpolated.
# The counts at which a unit starts again.
CYCLES = {"hour": (24,), "day": (28, 29, 30, 31, 365, 366), "week": (52, 53), "month": (12,)}

MESSAGES = {
    "rows_sorted": "The rows were not in time order, and were sorted.",
    "midnight_crossed": "The times pass midnight, so their hours run on past 24.",
    "cycle_crossed": "The times start again, as at a new year or day, so their count runs on.",
    "repeats_merged": "Merged {rows} that repeated the time and values of another.",
    "times_snapped": "Moved the times of {rows} to the nearest point of an even grid.",
    "rows_averaged": "Averaged {rows} with a neighbour that fell in the same time step.",
    "rows_missing": "Added {rows} that the times skipped, as missing values.",
    "placeholder_zeros": "Took {rows} where every column is 0 as missing: these are "
    "placeholders, since a column is otherwise never near 0.",
    "empty_end": "Left out {rows} with no values at the end; forecasts follow the last value.",
}


@dataclass
class Repairs:
    """Arranges series, and counts what it changes so that a panel gets each notice once."""

    size: float | None = None  # An imposed step, in the unit of the stamps.
    counts: Counter[str] = field(default_factory=Counter)

    def notices(self) -> list[Notice]:
        return [
            Notice(code=code, message=MESSAGES[code].format(rows=count(rows, "row")))
            for code, rows in self.counts.items()
            if rows
        ]

    def arrange(
        self, values: Floats, stamps: Stamps | None, names: Integers | None = None
    ) -> tuple[Floats, TimeAxis, Integers]:
        """The values, their axis, and the given row behind each new one (-1 for none).

        `names` are the rows' numbers in messages; by default they count from 1.
        """
        source = np.arange(len(values), dtype=np.int64)
        if stamps is None:
            axis = TimeAxis.of_rows(len(values))
        else:
            values, axis, source = self._on_grid(values, stamps, source, names)
        if (placeholders := placeholder_rows(values)) is not None:
            values = np.where(placeholders[:, None], np.nan, values)
            self.counts["placeholder_zeros"] += int(placeholders.sum())
        if len(values) > SHORT_GAP and np.isnan(values[-SHORT_GAP - 1 :]).all():
            reported = np.flatnonzero(~np.isnan(values).all(axis=1))
            if len(reported):
                stop = int(reported[-1]) + 1
                self.counts["empty_end"] += len(values) - stop
                return values[:stop], axis.slice(0, stop), source[:stop]
        return values, axis, source

    def _on_grid(
        self, values: Floats, stamps: Stamps, source: Integers, names: Integers | None
    ) -> tuple[Floats, TimeAxis, Integers]:
        if stamps.kind == "elapsed":
            stamps = self._past_midnight(stamps)
        elif stamps.kind == "number" and stamps.unit in CYCLES:
            stamps = self._past_cycle(stamps)
        instants = stamps.instants()
        if not (instants[1:] > instants[:-1]).all():
            if (instants[1:] < instants[:-1]).any():
                source = np.argsort(instants, kind="stable")
                values, stamps = values[source], stamps.take(source)
                self.counts["rows_sorted"] += 1
            if self.size is None:
                values, stamps, source = self._merge_repeats(values, stamps, source, names)
        fit = fit_grid(stamps, self.size)
        ticks = fit.ticks
        self.counts["times_snapped"] += fit.moved
        if not (ticks[1:] - ticks[:-1] == 1).all():
            values, ticks, source = self._fill_grid(values, fit, source)
        known = len(ticks) > 1 or self.size is not None
        return values, TimeAxis(fit.step if known else ROWS, fit.grid, ticks), source

    def _past_midnight(self, stamps: Stamps) -> Stamps:
        """23:55, 00:00 is five minutes on, if the times otherwise rise by about as much."""
        intervals = np.diff(stamps.values)
        back = intervals < 0
        if not back.any() or 2 * back.sum() > len(back) or stamps.values.max() >= DAY:
            return stamps
        if (intervals[back] + DAY).max() > min(DAY / 2, 3 * np.median(intervals[~back])):
            return stamps
        self.counts["midnight_crossed"] += 1
        return replace(stamps, values=stamps.values + DAY * np.append(0, np.cumsum(back)))

    def _past_cycle(self, stamps: Stamps) -> Stamps:
        """Weeks 51, 52, 1, 2 are in order already. Sorting would put the newest rows first."""
        way = -1 if 2 * np.sum(np.diff(stamps.values) < 0) > len(stamps.values) else 1
        times = stamps.values[::way]
        intervals = np.diff(times)
        back = np.flatnonzero(intervals <= 0)
        if len(back) != 1 or len(times) < 4 or times[-1] >= times[0] or times.min() < 0:
            return stamps
        usual, jump = np.median(intervals[intervals > 0]), intervals[back[0]]
        cycle = next((c for c in CYCLES[stamps.unit] if c >= times.max()), None)
        if cycle is None or not 0 < jump + cycle <= 3 * usual:
            return stamps
        if stamps.unit == "day" and cycle <= 31 and times[0] - times[-1] <= usual:
            return (
                stamps  # Days 16 to 30, then 1 to 15, are as likely two files in the wrong order.
            )
        self.counts["cycle_crossed"] += 1
        return replace(stamps, values=(times + cycle * (np.arange(len(times)) > back[0]))[::way])

    def _merge_repeats(
        self, values: Floats, stamps: Stamps, source: Integers, names: Integers | None
    ) -> tuple[Floats, Stamps, Integers]:
        instants = stamps.instants()
        starts = np.flatnonzero(np.append(True, instants[1:] != instants[:-1]))
        if len(starts) == len(values):
            return values, stamps, source
        least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        if len(clashes := np.argwhere(least < most)):
            group, column = clashes[0]
            rows = np.flatnonzero(instants == instants[starts[group]])
            cells = values[rows, column]
            pair = source[rows[[np.nanargmin(cells), np.nanargmax(cells)]]]
            first, second = sorted((pair + 1 if names is None else names[pair]).tolist())
            time = fit_grid(stamps.take(rows[:1])).grid.times(np.zeros(1, dtype=np.int64))[0]
            raise InputError(
                f"Rows {first} and {second} have the same time, {quote(time)}, but different "
                "values. Remove one. If they belong to different subjects, send each as its own "
                "series or, for a file, name their column with --id-column; --step averages "
                "replicates, and the hour that a clock change repeats.",
                code="duplicate_time",
            )
        self.counts["repeats_merged"] += len(values) - len(starts)
        return most, stamps.take(starts), source[starts]

    def _fill_grid(
        self, values: Floats, fit: Fit, source: Integers
    ) -> tuple[Floats, Integers, Integers]:
        """One row for each tick, with empty rows in short gaps. Long gaps stay as jumps."""
        ticks, starts = np.unique(fit.ticks, return_index=True)
        if len(ticks) < len(values):
            self.counts["rows_averaged"] += len(values) - len(ticks)
            seen = np.add.reduceat(~np.isnan(values), starts, dtype=np.float64)
            totals = np.add.reduceat(np.nan_to_num(values), starts)
            values, source = totals / np.where(seen, seen, np.nan), source[starts]
        apart = np.diff(ticks)
        spans = np.append(np.where(apart <= SHORT_GAP + 1, apart, 1), 1)
        places, rows = np.cumsum(spans) - spans, int(spans.sum())
        check_shape(rows, values.shape[1])
        self.counts["rows_missing"] += rows - len(ticks)
        filled, origins = np.full((rows, values.shape[1]), np.nan), np.full(rows, -1)
        filled[places], origins[places] = values, source
        return filled, np.repeat(ticks - places, spans) + np.arange(rows), origins
