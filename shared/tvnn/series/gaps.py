"""Missing values: short gaps are interpolated, and long ones split a series into runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame, flags_ahead, targets_of
from tvnn.series.repairs import SHORT_GAP

__all__ = [
    "MISSING_VALUES",
    "SERIES_SPLIT",
    "SHORT_GAP",
    "Run",
    "gap_notices",
    "hold_values",
    "known_windows",
    "newest_run",
    "runs",
    "uneven_notices",
    "usable_columns",
]

LONGEST_DELAY = 26  # Rows that a column may lag the others before it counts as stopped.
MISSING_VALUES, SERIES_SPLIT = "missing_values", "series_split"


@dataclass(frozen=True, eq=False)
class Run:
    """Consecutive rows with no long gap, filled in as they look from the last of them.

    Only a column that has had no value by then is NaN. A window that ends earlier must be cut
    with `as_known`, since interpolation looks ahead.
    """

    start: int  # Row of the frame.
    values: Floats
    observed: Flags
    carried: Flags | bool = False  # The columns that had a value before the run.

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    @cached_property
    def last_known(self) -> Integers:
        """[rows, columns]: the newest row whose value was known by each row, or -1 for none."""
        rows = np.arange(len(self.values))[:, None]
        known = np.where(self.observed, rows, np.where(self.carried, 0, -1))
        return np.maximum.accumulate(known, axis=0)

    def as_known(self, rows: Integers) -> Floats:
        """Windows of `rows` [windows, length], each holding nothing from after its last row."""
        if self.observed.all():
            return self.values[rows]
        return known_windows(self.values, rows, self.last_known[rows[:, -1]])


def known_windows(values: Floats, rows: Integers, last_known: Integers) -> Floats:
    """[windows, length, columns]. Open gaps hold their last value; columns yet to begin are NaN."""
    held = np.minimum(rows[..., None], last_known[:, None])
    return np.where(held < 0, np.nan, values[held, np.arange(values.shape[1])])


def hold_values(frame: Frame, rows: int) -> Frame:
    """With each gap in its first `rows` filled by the value before."""
    own, places = frame.values[:rows], np.arange(rows)[:, None]
    held = np.take_along_axis(own, np.maximum.accumulate(~np.isnan(own) * places), axis=0)
    return replace(frame, values=np.vstack([held, frame.values[rows:]]))


def runs(frame: Frame) -> list[Run]:
    observed = ~np.isnan(frame.values)
    return [_fill(frame, observed, start, stop) for start, stop in _spans(frame, observed)]


def newest_run(frame: Frame, rows: int) -> tuple[Run, list[Notice]]:
    """At most `rows` rows that end at the frame's last row. Empty if that lies in a long gap."""
    total = len(frame)
    first = max(0, total - rows)
    newest = frame.values[first:]
    seen = newest == newest
    ticks = frame.axis.ticks
    if total == 0 or (seen.all() and ticks[-1] - ticks[first] == total - first - 1):
        return Run(first, newest, seen), []
    observed = ~np.isnan(frame.values)
    spans = _spans(frame, observed)
    if not spans or spans[-1][1] < total:
        message = f"The series ends in more than {SHORT_GAP} rows with no values."
        return Run(total, newest[:0], seen[:0]), [Notice(code="long_gap", message=message)]
    start = spans[-1][0]
    # Earlier rows than are asked for still anchor an interpolation into them.
    lead = max(start, first - SHORT_GAP - 1)
    whole = _fill(frame, observed, lead, total)
    cut = max(start, first) - lead
    carried = np.asarray(whole.observed[:cut].any(axis=0) | whole.carried)
    run = Run(lead + cut, whole.values[cut:], whole.observed[cut:], carried)
    notices = _fill_notices(frame.columns, run)
    if start > first and len(spans) > 1:
        message = (
            f"A long gap ends at {quote(frame.axis.time(start))}, so only the "
            f"{count(total - start, 'row')} from there on can be used."
        )
        notices.insert(0, Notice(code="long_gap", message=message))
    return run, notices


def usable_columns(
    frames: Sequence[Frame], keep_stopped: bool = False
) -> tuple[tuple[str, ...], list[Notice]]:
    """The columns that are still reported in at least one of the frames, which share them."""
    names = frames[0].columns
    reported, current = np.zeros((2, len(names)), dtype=bool)
    for frame in frames:
        if len(frame) and not np.isnan(frame.values[-1]).any():
            return names, []
        observed = ~np.isnan(frame.values[: len(targets_of(frame, flags_ahead(frame)))])
        observed = observed[observed.any(axis=1)]
        delay = max(SHORT_GAP, min(len(observed) // 5, LONGEST_DELAY))
        reported |= observed.any(axis=0)
        current |= observed[0 if keep_stopped else -delay - 1 :].any(axis=0)
        for column in np.flatnonzero(observed.any(axis=0) & ~current):  # It may be a sparse one.
            pauses = np.diff(np.flatnonzero(observed[:, column]), append=len(observed))
            current[column] = len(pauses) > 3 and pauses[-1] <= 3 * np.sort(pauses[:-1])[-3]
    notices = []
    for code, why, which in (
        ("empty_column", "no values", ~reported),
        ("stopped_column", "values that stopped being reported", reported & ~current),
    ):
        if left_out := [names[index] for index in np.flatnonzero(which)]:
            message = f"Left out {count(len(left_out), 'column')} with {why}: "
            message += f"{quote_some(left_out)}."
            if which[0] and reported[0]:
                message += " If the columns that run on are drivers, name them with "
                message += option("known") + "."
            notices.append(Notice(code=code, message=message))
    return tuple(names[index] for index in np.flatnonzero(current)), notices


def gap_notices(frames: Sequence[Frame]) -> list[Notice]:
    """What training and forecasting will do about the gaps in these frames."""
    missing, splits = np.zeros(len(frames[0].columns), dtype=np.int64), 0
    for frame in frames:
        observed = ~np.isnan(frame.values)
        if observed.all():
            splits += len(frame.axis.jumps())
            continue
        spans = _spans(frame, observed)
        splits += max(0, len(spans) - 1)
        for start, stop in spans:
            missing += stop - start - observed[start:stop].sum(axis=0)
    notices = []
    if missing.any():
        names = quote_some(frames[0].columns[index] for index in np.flatnonzero(missing))
        message = (
            f"Found {count(int(missing.sum()), 'missing value')} in {names}. They are never "
            "scored or trained on as if they had been measured."
        )
        notices.append(Notice(code=MISSING_VALUES, message=message))
    if splits:
        message = (
            f"The data has {count(splits, 'long gap')} of more than {SHORT_GAP} rows. "
            "No forecast is scored across one."
        )
        notices.append(Notice(code=SERIES_SPLIT, message=message))
    return notices


def uneven_notices(frames: Sequence[Frame]) -> list[Notice]:
    errors = (frame.axis.uneven for frame in frames if frame.axis.uneven)
    kept = "Kept the times as they are. "
    return [Notice(code="uneven_time", message=kept + e.message) for e in islice(errors, 1)]


def _spans(frame: Frame, observed: Flags) -> list[tuple[int, int]]:
    """Each run from its first value to its last; the newest also takes a short empty end."""
    rows = np.flatnonzero(observed.any(axis=1))
    if len(rows) == 0:
        return []
    breaks = np.flatnonzero(np.diff(frame.axis.ticks[rows]) > SHORT_GAP + 1)
    starts, stops = rows[np.append(0, breaks + 1)], rows[np.append(breaks, -1)] + 1
    if frame.axis.ticks[-1] - frame.axis.ticks[rows[-1]] <= SHORT_GAP:
        stops[-1] = len(frame)
    return list(zip(starts.tolist(), stops.tolist(), strict=True))


def _fill(frame: Frame, observed: Flags, start: int, stop: int) -> Run:
    values, seen = frame.values[start:stop], observed[start:stop]
    if seen.all():
        return Run(start, values, seen)
    values, rows = values.copy(), np.arange(start, stop)
    carried = np.zeros(len(frame.columns), dtype=bool)
    for column in np.flatnonzero(~seen.all(axis=0)):
        cells, holes = frame.values[:, column], rows[~seen[:, column]]
        known = rows[seen[:, column]]
        if start and not seen[0, column]:
            earlier = start - 1 - observed[:start, column][::-1].argmax()
            carried[column] = observed[earlier, column]
        if len(known):
            after = np.searchsorted(known, holes)
            left, right = known[np.maximum(after - 1, 0)], known[np.minimum(after, len(known) - 1)]
            short = right - left <= SHORT_GAP + 1
            values[holes - start, column] = np.where(
                short, np.interp(holes, known, cells[known]), cells[left]
            )
        if carried[column]:
            values[: known[0] - start if len(known) else None, column] = cells[earlier]
    return Run(start, values, seen, carried)


def _fill_notices(columns: Sequence[str], run: Run) -> list[Notice]:
    filled = ~run.observed & ~np.isnan(run.values)
    if not filled.any():
        return []
    names = quote_some(columns[index] for index in np.flatnonzero(filled.any(axis=0)).tolist())
    message = (
        f"Filled {count(int(filled.sum()), 'missing value')} in {names}: interpolated across "
        f"gaps of up to {SHORT_GAP} rows, and elsewhere held at the last known value."
    )
    return [Notice(code="gap_filled", message=message)]
