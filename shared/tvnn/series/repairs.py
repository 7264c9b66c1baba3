"""Puts rows in order on a regular grid. Files and JSON series get the same repairs here."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import Message, count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.axis import DAY, HOUR, ROWS, GridFit, TimeAxis
from tvnn.series.grid_fitting import fit_exactly, fit_grid
from tvnn.series.limits import check_shape
from tvnn.series.spacing import evenness
from tvnn.series.step import Step
from tvnn.series.timestamps import Timestamps
from tvnn.series.uneven import (
    SMALL_SHARE,
    changed_step,
    has_step,
    newest_step_starts,
    no_step,
)

Repeats = Literal["mean", "sum", "last"]
Zeros = Literal["keep", "missing"]

SHORT_GAP = 6  # The most rows in a row that are interpolated.
FEWEST_EMPTY = 4  # Rows, to be taken for a pattern.

MESSAGES = {
    "rows_sorted": "The rows were not in time order, and were sorted.",
    "midnight_crossed": "The clock starts again, as at midnight, so its hours run on.",
    "cycle_crossed": "The times start again, as at a new year or day, so their count runs on.",
    "repeats_merged": "Merged {rows} that repeated the time and values of another.",
    "repeats_combined": "Combined {rows} with another of the same time.",
    "step_changed": (
        "The time step changes, so {rows} at an earlier step were left out. For a file, "
        + option("step")
        + " averages every row into one grid."
    ),
    "empty_rows": "Left out {rows} with no values, at times that never have any.",
    "closed_hours": "The same hours have no rows in every day or week, so forecasts skip them too.",
    "times_snapped": "Moved the times of {rows} to the nearest point of an even grid.",
    "rows_averaged": (
        "Averaged {rows} with a neighbour that fell in the same time step. For a file, "
        + option("repeats", "sum")
        + " adds them up."
    ),
    "rows_combined": "Combined {rows} with a neighbour that fell in the same time step.",
    "partial_total": "Left out the last total, as its {rows} fill only a part of the step.",
    "rows_missing": "Added {rows} that the times skipped, as missing values.",
    "placeholder_zeros": (
        "Took {rows} where every column is 0 as placeholders for missing values. If they are real, "
        "use " + option("zeros", "keep") + "."
    ),
    "doubtful_zeros": (
        "Kept {rows} of 0 in a column that is otherwise never near 0. If they mean that nothing "
        "was reported, use " + option("zeros", "missing") + "."
    ),
    "empty_end": "Left out {rows} with no values at the end; forecasts follow the last value.",
}

# The counts at which a unit starts again.
CYCLES = {"hour": (24,), "day": (28, 29, 30, 31, 365, 366), "week": (52, 53), "month": (12,)}

FEWEST_ROWS = 4  # To judge what a column is otherwise like.
SMALL_COUNT = 5  # Counts below this reach 0 by chance.


@dataclass
class Repairs:
    """Arranges series, and counts what it changes so that a panel gets each notice once."""

    step: Step | None = None  # To combine rows into.
    repeats: Repeats | Literal["keep"] | None = None  # To keep them is to keep uneven times too.
    zeros: Zeros | None = None
    drivers: Sequence[int] = ()  # Places of columns whose zeros are always data.
    uneven: bool = False  # Whether times with no step are kept as they are, or refused.
    newest: bool = False  # Whether any number of rows at an earlier step may be left out.
    likely_id: str | None = None  # The columns to advise, where times repeat.
    counts: Counter[str] = field(default_factory=Counter)

    def notices(self) -> list[Notice]:
        return [
            Notice(code=code, message=_with_count(MESSAGES[code], rows))
            for code, rows in self.counts.items()
            if rows
        ]

    def arrange(
        self,
        values: Floats,
        stamps: Timestamps | None,
        names: Integers | None = None,
        unselected: Floats | None = None,
    ) -> tuple[Floats, TimeAxis, Integers]:
        """The values, their axis, and the given row behind each new one (-1 for none).

        `names` are the rows' numbers in messages; by default they count from 1. `unselected` are
        the file's other variables, which help to judge its zeros.
        """
        source = np.arange(len(values), dtype=np.int64)
        if stamps is not None:
            stamps = self._unwrap(stamps)
            instants = stamps.instants()
            if (instants[1:] < instants[:-1]).any():
                source = np.argsort(instants, kind="stable")
                values, stamps = values[source], stamps.take(source)
                self.counts["rows_sorted"] += 1
        if self.zeros != "keep" and not values.all():
            values = self._mask_placeholder_zeros(
                values, None if unselected is None else unselected[source]
            )
        if np.isnan(values[-1]).all() and (reported := _reported(values)).any():
            kept = np.arange(len(values) - reported[::-1].argmax())
            self.counts["empty_end"] += len(values) - len(kept)
            values, stamps, source = values[kept], stamps and stamps.take(kept), source[kept]
        if stamps is None:
            return values, TimeAxis.of_rows(len(values)), source
        if self.repeats == "keep":
            return self._as_sampled(values, stamps, source)
        if self.repeats or not self.step:
            values, stamps, source = self._merge_repeats(values, stamps, source, names)
        counts = self.counts.copy()
        try:
            return self._on_grid(values, stamps, source, names)
        except InputError as error:
            if not self.uneven or error.code != "uneven_time":
                raise
            self.counts, fit = counts, fit_exactly(stamps)
            return values, TimeAxis(fit.step, fit.grid, fit.ticks, error), source

    def _as_sampled(
        self, values: Floats, stamps: Timestamps, source: Integers
    ) -> tuple[Floats, TimeAxis, Integers]:
        """Every row at its own time. Rows that share one are replicates, unless all are copies."""
        with suppress(InputError):
            values, stamps, source = replace(self, repeats=None)._merge_repeats(
                values, stamps, source, None
            )
        _, firsts, places = np.unique(stamps.instants(), return_index=True, return_inverse=True)
        fit = fit_grid(distinct := stamps.take(firsts))
        # A sensor restarts at any moment, so a long gap may be no whole number of steps.
        jitter = 0.12 + np.diff(fit.ticks) / 100
        near = not fit.moved or (has_step(fit) and (np.abs(np.diff(fit.shifts)) < jitter).all())
        if fit.step.schedule or not near:
            fit = fit_exactly(distinct)
        return values, TimeAxis(fit.step, fit.grid, fit.ticks[places]), source

    def _unwrap(self, stamps: Timestamps) -> Timestamps:
        for code, repair in (
            ("cycle_crossed", unwrap_cycle),
            ("midnight_crossed", unwrap_midnight),
        ):
            if (repaired := repair(stamps)) is not None:
                self.counts[code] += 1
                return repaired
        return stamps

    def _mask_placeholder_zeros(self, values: Floats, unselected: Floats | None) -> Floats:
        measures = np.ones(values.shape[1], dtype=bool)
        measures[[*self.drivers]] = False
        own = values[:, measures] if self.drivers else values
        whole = own if unselected is None else np.hstack([own, unselected])
        rows = zero_rows(own) if self.zeros == "missing" else placeholder_rows(whole)
        if rows is None:
            return values
        # One column cannot show that nobody reported.
        if self.zeros is None and whole.shape[1] == 1:
            self.counts["doubtful_zeros"] += int(rows.sum())
            return values
        self.counts["placeholder_zeros"] += int(rows.sum())
        return np.where(rows[:, None] & measures, np.nan, values)

    def _on_grid(
        self, values: Floats, stamps: Timestamps, source: Integers, names: Integers | None
    ) -> tuple[Floats, TimeAxis, Integers]:
        if self.step is None and (rows := self._rows_at_step(values, stamps)) is not None:
            values, stamps, source = values[rows], stamps.take(rows), source[rows]
        fit = fit_grid(stamps, self.step)
        if self.step is None:
            if self.drivers:
                self._check_drivers_keep_step(values, stamps, fit.step)
            if not has_step(fit):
                raise no_step(stamps)
            if len(values) > 8 and fit.ticks[-1] - fit.ticks[-2] > np.ptp(fit.ticks[:-1]):
                raise InputError(
                    f"The time in row {_name(source[-1], names)}, {_time(stamps, -1)!r}, is long "
                    "after all the others, so a forecast would have only that row to go on. "
                    "Correct it, or remove the row.",
                    code="uneven_time",
                )
        elif self.repeats == "sum" and (partial := _partial_step(stamps, fit.ticks)):
            self.counts["partial_total"] += partial
            values, source = values[:-partial], source[:-partial]
            fit = replace(fit, ticks=fit.ticks[:-partial], shifts=fit.shifts[:-partial])
        ticks = fit.ticks
        self.counts["times_snapped"] += fit.moved
        self.counts["closed_hours"] += fit.step.schedule is not None
        if not (ticks[1:] - ticks[:-1] == 1).all():
            values, ticks, source = self._fill_grid(values, fit, source)
        known = len(ticks) > 1 or self.step is not None
        return values, TimeAxis(fit.step if known else ROWS, fit.grid, ticks), source

    def _check_drivers_keep_step(self, values: Floats, stamps: Timestamps, step: Step) -> None:
        """Meals that are logged between readings must not change the readings' step."""
        rows = np.flatnonzero(~np.isnan(np.delete(values, self.drivers, axis=1)).all(axis=1))
        if len(rows) < FEWEST_EMPTY or rows[-1] - rows[0] < len(rows):
            return
        if (own := fit_grid(stamps.take(rows)).step) != step:
            raise InputError(
                f"The targets have a step of {own.describe()}, and some drivers have rows between "
                "theirs. Put each event, such as a meal, in the row of a reading. For a measure "
                "such as temperature, " + option("step") + " averages the rows into one grid.",
                code="uneven_time",
            )

    def _rows_at_step(self, values: Floats, stamps: Timestamps) -> Integers | None:
        """The rows to keep, or None for all. It is the rows with values that show the step."""
        rows = np.flatnonzero(_reported(values))
        reported = stamps if len(rows) == len(values) else stamps.take(rows)
        if start := newest_step_starts(times := reported.instants()):
            share = max(start / len(rows), (times[start - 1] - times[0]) / np.ptp(times))
            if share > SMALL_SHARE and not self.newest:
                raise changed_step(reported, start, _time(reported, start))
            self.counts["step_changed"] += start
            return rows[start:]
        if len(rows) < FEWEST_EMPTY or rows[-1] - rows[0] + 1 - len(rows) < FEWEST_EMPTY:
            return None
        own, whole = (fit_grid(stamps.take(r)) for r in (rows, np.arange(rows[0], rows[-1] + 1)))
        # Values at random times leave the grid to the empty rows.
        if has_step(own) and np.ptp(own.ticks) < 0.9 * np.ptp(whole.ticks):
            self.counts["empty_rows"] += len(values) - len(rows)
            return rows
        return None

    def _merge_repeats(
        self, values: Floats, stamps: Timestamps, source: Integers, names: Integers | None
    ) -> tuple[Floats, Timestamps, Integers]:
        instants = stamps.instants()
        if (later := instants[1:] != instants[:-1]).all():
            return values, stamps, source
        starts = np.flatnonzero(np.append(True, later))
        least, most = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        if self.repeats is None and len(clashes := np.argwhere(least < most)):
            group, column = clashes[0]
            rows = np.flatnonzero(instants == instants[starts[group]])
            cells = values[rows, column]
            pair = source[rows[[np.nanargmin(cells), np.nanargmax(cells)]]]
            first, second = sorted(_name(row, names) for row in pair)
            time = _time(stamps, rows[0])
            raise InputError(
                f"Rows {first} and {second} have the same time, {quote(time)}, but different "
                "values. "
                + repeats_advice(self.likely_id)
                + " If these are not times, use "
                + option("time_column", "none")
                + ".",
                code="duplicate_time",
            )
        code = "repeats_combined" if self.repeats else "repeats_merged"
        self.counts[code] += len(values) - len(starts)
        merged = (
            most if self.repeats in (None, "keep") else combine_rows(values, starts, self.repeats)
        )
        return merged, stamps.take(starts), source[starts]

    def _fill_grid(
        self, values: Floats, fit: GridFit, source: Integers
    ) -> tuple[Floats, Integers, Integers]:
        """One row for each tick, with empty rows in short gaps. Long gaps stay as jumps."""
        ticks, starts = np.unique(fit.ticks, return_index=True)
        if len(ticks) < len(values):
            how: Repeats = "mean" if self.repeats in (None, "keep") else self.repeats
            code = "rows_averaged" if how == "mean" else "rows_combined"
            self.counts[code] += len(values) - len(ticks)
            values, source = combine_rows(values, starts, how), source[starts]
        apart = np.diff(ticks)
        spans = np.append(np.where(apart <= SHORT_GAP + 1, apart, 1), 1)
        places, rows = np.cumsum(spans) - spans, int(spans.sum())
        check_shape(rows, values.shape[1])
        self.counts["rows_missing"] += rows - len(ticks)
        filled, origins = np.full((rows, values.shape[1]), np.nan), np.full(rows, -1)
        filled[places], origins[places] = values, source
        return filled, np.repeat(ticks - places, spans) + np.arange(rows), origins


def repeats_advice(likely_id: str | None) -> Message:
    first = Message("Different subjects each need their own series, or a column that names them.")
    if likely_id:
        first = "If they are of different subjects, use " + option("id_column", likely_id) + "."
    return (
        first
        + " If they are of one subject, remove one or, for a file, use "
        + option("repeats", "mean")
        + " (or sum, or last)."
    )


def _name(row: int, names: Integers | None) -> int:
    return int(row + 1 if names is None else names[row])


def _time(stamps: Timestamps, row: int) -> str:
    return str(fit_grid(stamps.take(np.array([row]))).grid.times(np.zeros(1, dtype=np.int64))[0])


def _partial_step(stamps: Timestamps, ticks: Integers) -> int:
    """How many even rows lie in the last step, if fewer than in any whole one; otherwise 0."""
    rows = np.unique(ticks, return_counts=True)[1]
    even = len(rows) > 2 and evenness(np.diff(stamps.instants()), 0.12) > 1 - SMALL_SHARE
    return int(rows[-1]) if even and rows[-1] < 0.9 * rows[1:-1].min() else 0


def _with_count(template: str, rows: int) -> Message:
    parts, text = Message(template).parts, count(rows, "row")
    return Message(*(part.format(rows=text) if isinstance(part, str) else part for part in parts))


def occurrence(keys: Integers) -> Integers:
    """For each key, how often it has come before."""
    order, counts = np.argsort(keys, kind="stable"), np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def combine_rows(values: Floats, starts: Integers, how: Repeats) -> Floats:
    """One row for each stretch that begins at one of `starts`. Missing values take no part."""
    seen = ~np.isnan(values)
    counts = np.add.reduceat(seen, starts, dtype=np.float64)
    if how == "last":
        rows = np.maximum.reduceat(seen * np.arange(len(values))[:, None], starts)
        combined = np.take_along_axis(values, rows, axis=0)
    else:
        combined = np.add.reduceat(np.nan_to_num(values), starts)
        combined /= np.maximum(counts, 1) if how == "mean" else 1
    return np.where(counts > 0, combined, np.nan)


def _reported(values: Floats) -> Flags:
    first = values[:, 0] == values[:, 0]
    return first if first.all() else np.asarray((values == values).any(axis=1))


def unwrap_midnight(stamps: Timestamps) -> Timestamps | None:
    """23:55, 00:00 is five minutes on, if the times otherwise rise by about as much.

    Minutes and seconds start again each hour.
    """
    if stamps.kind != "elapsed":
        return None
    intervals, cycle = np.diff(stamps.values), HOUR if stamps.unit == "minute" else DAY
    back = intervals < 0
    if not back.any() or 2 * back.sum() > len(back) or stamps.values.max() >= cycle:
        return None
    if (intervals[back] + cycle).max() > min(cycle / 2, 3 * np.median(intervals[~back])):
        return None
    return replace(stamps, values=stamps.values + cycle * np.append(0, np.cumsum(back)))


def unwrap_cycle(stamps: Timestamps) -> Timestamps | None:
    """Weeks 51, 52, 1, 2 are in order already. Sorting would put the newest rows first."""
    if stamps.unit not in CYCLES:
        return None
    unit = DAY if stamps.kind == "elapsed" else 1  # A day of the month, with its time of day.
    way = -1 if 2 * np.sum(np.diff(stamps.values) < 0) > len(stamps.values) else 1
    times = stamps.values[::way]
    intervals = np.diff(times)
    back = np.flatnonzero(intervals <= 0)
    if len(back) != 1 or len(times) < 4 or times[-1] >= times[0] or times.min() < 0:
        return None
    usual, jump = np.median(intervals[intervals > 0]), intervals[back[0]]
    cycle = next((c * unit for c in CYCLES[stamps.unit] if c >= times.max() // unit), None)
    if cycle is None or not 0 < jump + cycle <= 3 * usual:
        return None
    if stamps.unit == "day" and cycle <= 31 * unit and times[0] - times[-1] <= usual:
        return None  # Days 16 to 30, then 1 to 15, are as likely two files in the wrong order.
    return replace(stamps, values=(times + cycle * (np.arange(len(times)) > back[0]))[::way])


def zero_rows(values: Floats) -> Flags:
    """The rows with a 0, and no other value."""
    zeros = values == 0
    return np.asarray(zeros.any(axis=1) & (zeros | np.isnan(values)).all(axis=1))


def placeholder_rows(values: Floats) -> Flags | None:
    """Runs of all-zero rows in an era that has ended, if some column could not have reached 0.

    Zeros that keep coming back, as on closed weekends, are data.
    """
    blank = zero_rows(values)
    paired = blank[1:] & blank[:-1]
    if not paired.any():
        return None
    between = np.diff(np.flatnonzero(blank), prepend=-1, append=len(blank)) - 1
    others = values[~blank]
    if between[-1] <= 1.5 * between[:-1].max() or len(others) < FEWEST_ROWS:
        return None
    if not np.nansum(np.abs(np.diff(others, axis=0))):
        return None  # A signal that is only ever on or off.
    candidates = np.flatnonzero(~(others == 0).any(axis=0))
    if not any(_never_near_zero(others[:, column]) for column in candidates):
        return None
    in_runs: Flags = np.append(paired, False) | np.append(False, paired)
    return in_runs


def _never_near_zero(column: Floats) -> bool:
    seen = column[~np.isnan(column)]
    if len(seen) < FEWEST_ROWS or seen.min() < 0 < seen.max():
        return False
    least, most = np.abs(seen).min(), np.abs(seen).max()
    if least < SMALL_COUNT and (seen == np.rint(seen)).all():
        return False
    move = np.quantile(np.abs(np.diff(seen)), 0.75)
    return bool(least > 0.02 * most and least > (1.5 if least > 0.3 * most else 3) * move)
