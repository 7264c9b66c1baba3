"""Finds steps in level, which a test of the operator cannot see.

An autoregression explains a step as a unit root and one outlying row, and the larger the step,
the better that fit. So a step is tested as an intervention instead (Box and Tiao 1975): a level
that changes within a few rows, under AR(1) noise, against no change and against a gradual one.
"""

import bisect
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats, Integers
from tvnn_forecast.analysis.dynamics.break_tests import FALSE_ALARM_RATE, ar1_errors, ramps
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season

MIN_SIDE, MAX_SIDE = 12, 4096
"""The rows on either side of a step that are compared."""
MAX_PASSES = 4
MIN_TESTS, ROWS_PER_TEST = 32, 8  # Bounds the time, in a series that is all jumps.
ABRUPT, GRADUAL = (1, 2, 4), 12
"""The rows that a change takes."""
# Twice the log-likelihood by which a step must beat a short ramp, and a straight line. In noise a
# short ramp fits a true step about as well, so between steady levels the step may lose a little.
RAMP_MARGIN, LINE_MARGIN, UNSTEADY_MARGIN = -5.0, 8.0, 15.0
MIN_Z, CLEAR_Z = 4.0, 6.0
MAX_VARIANCE_RATIO = 3.0
"""Of a moving mean, over what white noise would give, for a level to count as steady.
It also counts as steady beside a step that is `CLEAR_Z` times its usual shift."""
LASTING_ROWS = 64
MIN_CYCLES = 5
MAX_LEVELS = 128  # A segment is compared with this many of the newest levels.
SAME_VARIANCE = 6.0  # The largest ratio within one regime.
EXACT = 1e-9  # The variance that stands for no noise, in a column of variance 1.


class Step(NamedTuple):
    row: int
    size: float
    side: int  # How many rows on either side showed it.
    over_none: float  # Twice the log-likelihood by which it beats no change,
    over_gradual: float  # and the best gradual change.


def find_steps(columns: Floats, times: Integers) -> list[int]:
    """The rows at which any column steps. They have variance 1, and have been through `despike`."""
    # A χ² tail with one degree of freedom, shared among the rows and columns.
    critical = 2 * math.log(columns.size / FALSE_ALARM_RATE) + 2
    tests = MIN_TESTS + len(columns) // (ROWS_PER_TEST * columns.shape[1])
    steps = [step for column in columns.T for step in _steps_of(column, times, critical, tests)]
    rows: list[int] = []
    for step in sorted(steps, key=lambda step: -step.over_none):
        at = bisect.bisect(rows, step.row)
        if all(abs(step.row - row) >= MIN_SIDE for row in rows[max(0, at - 1) : at + 1]):
            rows.insert(at, step.row)
    return rows


def despike(column: Floats) -> Floats:
    """Hampel's filter: a value far from the running median gives way to it. Steps are unharmed."""
    median = np.pad(np.sort(sliding_window_view(column, 9))[:, 4], 4, "reflect", reflect_type="odd")
    distance = np.abs(column - median)
    # The upper quartile of 49 rows, at every 8th. A median would be 0 among low counts.
    usual = np.sort(sliding_window_view(np.pad(distance, (20, 28), "reflect"), 49)[::8])[:, 36]
    usual = np.maximum(usual.repeat(8)[: len(column)], _resolution(column))
    return np.where(distance > 3.5 * usual, median, column)


def _resolution(column: Floats) -> float:
    gaps = np.diff(np.unique(column))
    return float(gaps.min()) if len(gaps) else 0.0


def _noise_floor(column: Floats) -> float:
    """A slow curve that was rounded is a staircase, whose stairs are noise."""
    moves, unit = np.abs(np.diff(column)), _resolution(column)
    rounded = np.median(moves) == 0 and np.ptp(column) > 8 * unit > 6 * np.median(moves[moves > 0])
    return max(EXACT, unit**2 if rounded else 0)


def _steps_of(column: Floats, times: Integers, critical: float, tests: int) -> list[Step]:
    """Strongest first. No window crosses a step that is known, so each pass may uncover more."""
    floor = _noise_floor(column)
    bounds = [0, len(column)]
    steps: list[Step] = []
    failed: dict[int, set[tuple[int, int]]] = defaultdict(set)  # The windows, by neighbourhood.
    for _ in range(MAX_PASSES):
        known = len(steps)
        for row, side in _candidates(column, np.array(bounds), floor, critical):
            at = bisect.bisect(bounds, row)
            start, stop = max(bounds[at - 1], row - side), min(bounds[at], row + side)
            tried = failed[row // MIN_SIDE]
            if min(row - start, stop - row) < MIN_SIDE or (start, stop) in tried or len(tried) > 2:
                continue
            if (tests := tests - 1) < 0:
                break
            window = slice(start, stop)
            if step := _test(column[window], times[window], row - start, floor, critical):
                steps.append(step._replace(row=start + step.row))
                bounds.insert(at, start + step.row)
            else:
                tried.add((start, stop))
        if len(steps) == known or tests < 0:
            break
    return _without_cycles(column, _confirm(column, sorted(steps)))


def _candidates(
    column: Floats, bounds: Integers, floor: float, critical: float
) -> list[tuple[int, int]]:
    """Row and side of each peak of a Wald statistic that running sums give, strongest first."""
    count = math.ceil(2 * math.log2(min(len(column) / 2, MAX_SIDE) / MIN_SIDE)) + 1
    widths = np.round(MIN_SIDE * np.sqrt(2) ** np.arange(count)).astype(int)
    grids = [np.arange(MIN_SIDE, len(column) - MIN_SIDE + 1, each // 12) for each in widths]
    rows, sides = np.concatenate(grids), np.repeat(widths, [len(grid) for grid in grids])
    at = bounds.searchsorted(rows, "right")
    starts, stops = np.maximum(bounds[at - 1], rows - sides), np.minimum(bounds[at], rows + sides)
    roomy = np.minimum(rows - starts, stops - rows) >= MIN_SIDE
    rows, sides, starts, stops = rows[roomy], sides[roomy], starts[roomy], stops[roomy]

    moves = np.diff(column, prepend=column[0])
    sums, squares, moved = (np.append(0, each.cumsum()) for each in (column, column**2, moves**2))
    left, right, total = rows - starts, stops - rows, stops - starts
    before, after = (sums[rows] - sums[starts]) / left, (sums[stops] - sums[rows]) / right
    variance = (squares[stops] - squares[starts] - left * before**2 - right * after**2) / total
    roughness = (moved[stops] - moved[starts + 1] - moves[rows] ** 2) / total
    variance, roughness = np.maximum(variance, floor), np.maximum(roughness, floor)
    rho = np.maximum(1 - roughness / (2 * variance), 0)
    # Generalised least squares weighs the jump itself against the difference of the means.
    weight = (1 - rho) ** 2 * left * right / total
    wald = (rho * moves[rows] + weight * (after - before)) ** 2 / (rho + weight)
    wald /= variance * (1 - rho**2)

    # Where a straight line fits better than two levels, only the jump can speak for a step.
    moments = np.append(0, (np.arange(len(column)) * column).cumsum())
    tilt = (
        moments[stops] - moments[starts] - (starts + stops - 1) / 2 * (sums[stops] - sums[starts])
    )
    sloping = 12 * tilt**2 / (total**3 - total) > (after - before) ** 2 * left * right / total
    wald[sloping] = (moves[rows] ** 2 / roughness)[sloping]
    # Under a long memory the evidence is all in the jump, and a wide window only costs time.
    wald[(rho > 0.9) & (sides > LASTING_ROWS)] = 0

    peaks = np.flatnonzero(wald > critical)
    nearby = (peaks[:, None] + np.arange(-6, 7)).clip(0, len(wald) - 1)
    peaks = peaks[wald[peaks] >= (wald[nearby] * (sides[nearby] == sides[peaks, None])).max(axis=1)]
    peaks = peaks[np.argsort(-wald[peaks], kind="stable")]
    return list(zip(rows[peaks].tolist(), sides[peaks].tolist(), strict=True))


def _test(window: Floats, times: Integers, near: int, floor: float, critical: float) -> Step | None:
    """The step that fits best close to the row `near`, if it passes the likelihood-ratio tests."""
    rows = len(window)
    splits = np.arange(MIN_SIDE, rows - MIN_SIDE + 1)
    splits = splits[np.abs(splits - near) <= max(2, rows // 16)]
    cusum = np.cumsum(window - window.mean())[splits - 1]
    split = int(splits[np.argmax(cusum**2 / (splits * (rows - splits)))])
    before, after = window[:split], window[split:]
    size = float(after.mean() - before.mean())
    # Welch's statistic. The likelihood pools the variances, which misjudges a burst of counts.
    if size**2 < critical * (before.var() / len(before) + after.var() / len(after)):
        return None

    slow = GRADUAL * 2.0 ** np.arange(math.ceil(math.log2(rows / GRADUAL)))
    abrupt = ramps(rows, split + np.array([-0.5, 0, 0.5]), np.array(ABRUPT)[:, None])
    gradual = ramps(rows, split + np.outer(slow, [-0.25, 0, 0.25]), slow[:, None])
    shapes = np.vstack([np.zeros(rows), times - times[0], gradual, abrupt])
    # Across a gap a series has had longer to move, so that move counts for less.
    errors = ar1_errors(window, shapes, 1 / np.diff(times)) + rows * floor
    ratios = (rows - 4) * np.log(errors / errors[-len(abrupt) :].min())
    margins = np.interp(slow.repeat(3), [0, rows], [RAMP_MARGIN, LINE_MARGIN])
    ratios = ratios[: -len(abrupt)]
    if (ratios < [critical, LINE_MARGIN, *margins]).any():
        return None
    return Step(split, size, max(split, rows - split), ratios[0], ratios[1:].min())


def _confirm(column: Floats, steps: list[Step]) -> list[Step]:
    """Judges each step again on all the rows between its neighbours, as others are dropped."""
    for _ in range(MAX_PASSES):
        bounds = [0, *(step.row for step in steps), len(column)]
        kept = []
        for start, step, stop in zip(bounds, steps, bounds[2:], strict=False):
            before, after = column[start : step.row][-MAX_SIDE:], column[step.row : stop][:MAX_SIDE]
            if _lasts(before, after, step) and _stands_out(before, after, step):
                kept.append(step)
        if kept == steps:
            break
        steps = kept
    return steps


def _lasts(before: Floats, after: Floats, step: Step) -> bool:
    """The onset of a pulse that dies away is no step, so the levels are read at a distance."""
    reach = max(LASTING_ROWS, step.side)
    halves = [*np.array_split(before[-reach:], 2), *np.array_split(after[:reach], 2)]
    first, second, third, last = (half.mean() / step.size for half in halves)
    # A trend against the step is the same on both sides, and is not held against it.
    drift = min(0, second - first) if abs(second - first - (last - third)) < 0.08 else 0
    return bool(last - first - 3 * drift > 0.5)


def _stands_out(before: Floats, after: Floats, step: Step) -> bool:
    """Scores the shift in a moving mean at the step against its shifts on either side.

    This needs no model of the noise, so it holds for heavy tails and for chaos.
    """
    shorter, longer = sorted([len(before), len(after)])
    width = min(shorter, longer // 4, max(32, step.side // 2))
    sums = np.r_[0, before, after].cumsum()
    shifts = (sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]) / width
    at = len(before) - width
    others = shifts[np.abs(np.arange(len(shifts)) - at) >= width]
    z = (shifts[at] - others.mean()) * np.sign(step.size) / math.sqrt(others.var() + EXACT)
    white = np.square(np.r_[np.diff(before), np.diff(after)]).mean() / width
    usual = np.square(others).mean()
    steady = usual <= max(MAX_VARIANCE_RATIO * white, (shifts[at] / CLEAR_Z) ** 2)
    return bool(z > MIN_Z and (steady or step.over_gradual > UNSTEADY_MARGIN))


def _without_cycles(column: Floats, steps: list[Step]) -> list[Step]:
    """Drops the edges of a square or sawtooth wave, which leave the mean of a period as it was."""
    if not steps:
        return []
    # A few turns between two levels are an experiment's blocks. Steps all one way are resets.
    cycles = MIN_CYCLES if len({step.size > 0 for step in steps}) > 1 else 3
    correlation = autocorrelation([column[:, None]], len(column) // cycles)
    period = int(strongest_season(correlation, ()))
    if not period or correlation[period] < 0.5 * correlation[1]:
        return steps
    changes = column[period:] - column[:-period]
    return [
        step
        for step in steps
        if changes[max(0, step.row - period) : step.row].mean() / step.size > 0.5
    ]


def standardise_between(values: Floats, steps: list[int]) -> Floats:
    """Each segment between steps at mean 0 and variance 1, or at 0 where it is constant."""
    parts = np.split(values, steps)
    return np.vstack(
        [(each - each.mean(axis=0)) / np.sqrt(each.var(axis=0) + EXACT) for each in parts]
    )


def group_levels(columns: Floats, steps: list[int]) -> list[int]:
    """For each segment between steps, the first one with the same level and spread."""
    parts = np.split(columns, steps)
    rows = np.array([len(part) for part in parts])[:, None]
    means = np.array([part.mean(axis=0) for part in parts])
    variances = np.array([part.var(axis=0) for part in parts]) + EXACT
    # Four standard errors, and half a standard deviation for noise that is autocorrelated.
    tolerances = variances * (16 / rows + 0.12)
    labels, firsts = [0], [0]
    for at in range(1, len(parts)):
        known = [first for first in firsts[-MAX_LEVELS:] if first != labels[-1]]
        shift = np.square(means[known] - means[at]) / (tolerances[known] + tolerances[at])
        spread = np.abs(np.log(variances[known] / variances[at])) / math.log(SAME_VARIANCE)
        distance = np.maximum(shift, spread).max(axis=1)
        if (distance < 1).any():
            labels.append(known[distance.argmin()])
        else:
            labels.append(at)
            firsts.append(at)
    return labels
