"""Series whose step changes: reports that turn weekly, or samples taken ever less often."""

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.stamps import Stamps

NEAR = 0.05  # Of a step: an earlier reading this close to the newest grid is on it.


def rows_at_newest_step(stamps: Stamps, values: Floats) -> Integers | None:
    """The newest part, and any earlier readings on its grid. None if the step does not change."""
    times = stamps.instants()
    if not (start := _newest_step_starts(times)):
        return None
    newest, step = np.arange(start, len(times)), np.median(np.diff(times[start - 1 :]))
    if _may_be_totals(stamps, values) or step < np.median(np.diff(times[:start])):
        return newest
    steps = (times[start] - times[:start]) / step
    off = np.abs(steps - np.rint(steps))
    near = np.flatnonzero(off <= NEAR)
    near = near[np.argsort(off[near], kind="stable")]
    nearest = near[np.unique(np.rint(steps[near]), return_index=True)[1]]
    return np.append(np.sort(nearest), newest)


def _may_be_totals(stamps: Stamps, values: Floats) -> bool:
    """A day's cases and a week's are on different scales. A concentration is not."""
    dates = stamps.kind == "calendar" and stamps.precision in ("D", "W", "M")
    reports = stamps.kind == "calendar" or stamps.unit in ("day", "week")
    return dates or (reports and not (values % 1 > 0).any())


def _newest_step_starts(times: Floats) -> int:
    """The first time at the newest step, where that differs from the one before; otherwise 0."""
    intervals = times[1:] - times[:-1]
    if len(intervals) < 6 or intervals.max() < 1.5 * intervals.min():
        return 0
    newest = _alike(intervals, np.sort(intervals[-5:])[2])
    start = len(newest) - 1 - int(np.where(newest, 1, -1)[::-1].cumsum().argmax())
    if start < 4 or not newest[start]:
        return 0
    older = _alike(intervals, np.median(intervals[:start]))
    ratio = abs(np.log2(np.median(intervals[:start]) / intervals[start]))
    # Lost readings often make an interval twice or three times as long, and seldom more.
    fewest, share = (3, 0.5) if ratio >= 2 else (8, 0.8)
    for own, elsewhere in ((newest[start:], newest[:start]), (older[:start], older[start:])):
        # The chance of so many such intervals, if they were only gaps or strays in the other part.
        chance = ((elsewhere.sum() + 0.5) / (len(elsewhere) + 1)) ** own.sum()
        if own.mean() <= share or own.sum() < fewest or chance > 1e-4:
            return 0
    return start + 1 if ratio > 0.5 else 0


def _alike(intervals: Floats, usual: float) -> Flags:
    """As February is to January."""
    return np.asarray(np.abs(intervals - usual) < 0.12 * usual)
