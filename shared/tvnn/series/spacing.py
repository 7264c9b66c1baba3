"""Finds the even spacing behind sorted times that may have jitter, repeats and gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from math import floor, log10

import numpy as np

from tvnn.errors import InputError
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import DAY, HOUR, SECOND

OFF_GRID = 0.35  # Of a step: an interval further than this from a whole number of steps is odd.
MOST_ODD = 0.25  # The share of odd intervals past which the shortest are no step.
MOST_STEPS = 1e15  # Ticks stay exact as floats.
FEWEST_ROUNDED = 8  # Intervals, to tell rounding from jitter.
CLOCK_UNITS = (7 * DAY, DAY, HOUR, 60 * SECOND, SECOND)


@dataclass(frozen=True, eq=False)
class Spacing:
    """Time i is taken as `origin + ticks[i] * size`. Close neighbours may share a tick."""

    origin: float
    size: float
    ticks: Integers
    shifts: Floats = field(default_factory=lambda: np.zeros(0))  # In steps, if any time is moved.
    decimals: int | None = None  # That the times were rounded to, if coarser than the step's own.


def find_spacing(times: Floats, *, clock: bool) -> Spacing:
    """`clock` times are microseconds."""
    first, span, noise = float(times[0]), float(times[-1] - times[0]), _noise(times, clock)
    if span <= noise:
        return Spacing(first, float(DAY) if clock else 1.0, np.zeros(len(times), dtype=np.int64))
    intervals = times[1:] - times[:-1]
    if intervals.max() - intervals.min() <= noise < intervals[0]:
        size = span / len(intervals)
        size = size if clock else _roundest(size, noise / len(intervals), clock)
        return Spacing(first, size, np.arange(len(times), dtype=np.int64))
    if (rounded := _rounded(times, intervals, noise, clock)) is not None:
        return rounded
    size = _typical(intervals, noise, clock)
    _check_span(span, size)
    return _snap(times, intervals, size, noise)


def bins(times: Floats, size: float, *, clock: bool) -> Spacing:
    """Rows `size` apart whatever the intervals, in phase with the newest times if they agree.

    Otherwise they start at a round time or, if a day or longer, on the first day of the data.
    """
    noise = _noise(times, clock)
    _check_span(float(times[-1] - times[0]), size)
    newest = np.unique(times)[-5:]
    steps = (newest[:, None] - newest) / size
    agreeing = (np.abs(steps - np.rint(steps)) <= noise / size).sum(axis=1)
    anchor = float(times[0] // DAY * DAY) if clock and size >= DAY else 0.0
    if agreeing.max() >= max(2, len(newest) - 1):
        anchor = float(newest[agreeing.argmax()])
    ticks = np.floor((times - anchor + noise) / size).astype(np.int64)
    return _spacing(times, anchor, size, ticks, noise)


def evenness(intervals: Floats, tolerance: float) -> float:
    """The share of intervals that are within this fraction of the usual one."""
    if len(intervals) == 0:
        return 0.0
    usual = np.median(intervals)
    return float(np.mean(np.abs(intervals - usual) < tolerance * abs(usual)))


def _noise(times: Floats, clock: bool) -> float:
    """Decimal fractions are inexact as floats; whole microseconds are not."""
    return 0.0 if clock else 8 * float(np.spacing(max(abs(times[0]), abs(times[-1]))))


def _rounded(times: Floats, intervals: Floats, noise: float, clock: bool) -> Spacing | None:
    """An even clock written with too few digits: 256 Hz as 0.000, 0.004, ..., 0.020, 0.023."""
    spread, mean = float(np.ptp(intervals)), float(intervals.mean())
    if len(intervals) < FEWEST_ROUNDED or not noise < spread < mean / 1.6:
        return None
    decimals = -round(log10(spread))
    digit, ticks = 10.0**-decimals, np.arange(len(times), dtype=np.int64)
    if abs(spread - digit) > 2 * noise + 1e-9 * digit:
        return None
    slope = float(np.polyfit(ticks, times - times[0], 1)[0])
    for size in _round_sizes(slope, clock):
        errors = times - times[0] - ticks * size
        if np.ptp(errors) <= digit + 2 * noise:
            shift = 0 if np.abs(errors).max() <= digit / 2 + noise else errors.max() + errors.min()
            return Spacing(float(times[0] + shift / 2), size, ticks, decimals=max(0, decimals))
    return None


def _typical(intervals: Floats, noise: float, clock: bool) -> float:
    """The shortest common interval. Longer ones are gaps; shorter ones, extra readings."""
    positive = np.sort(intervals[intervals > noise])
    if len(positive) == 0:
        return float(intervals.sum())
    for share in (0.15, 0.5):
        seed = positive[int(share * (len(positive) - 1))]
        near = positive[(positive > 0.6 * seed) & (positive < 1.45 * seed)]
        near = positive[np.abs(positive / near[len(near) // 2] - 1) < 0.45]
        middle, mean = float(near[len(near) // 2]), float(near.mean())
        steps = positive / mean
        # The length of a gap says nothing about the step: sensors restart at any moment.
        odd = (np.abs(steps - np.maximum(np.rint(steps), 1)) > OFF_GRID) & (steps < 4)
        if odd.mean() <= MOST_ODD and 4 * len(near) >= np.count_nonzero(steps < 4):
            break
    usual = np.mean(np.abs(near - middle) <= noise) > 0.9 and _roundest(middle, 0, clock) == middle
    if usual and abs(mean - middle) <= max(1e-3, 0.25 / len(near)) * mean:
        return middle
    # A rounder step is better as long as the rows do not drift away from it.
    slack = min(0.25 * mean / len(near), max(float(np.ptp(near)) / len(near), 1e-3 * mean))
    # Jitter cancels along a stretch of readings, so only the ends of each one blur the mean.
    blur = 4 * float(near.std()) * (len(positive) - len(near) + 1) ** 0.5 / len(near)
    return _roundest(mean, max(slack, min(blur, 0.03 * mean), noise), clock)


def _roundest(size: float, slack: float, clock: bool) -> float:
    return next((c for c in _round_sizes(size, clock) if abs(c - size) <= slack), size)


def _round_sizes(size: float, clock: bool) -> Iterator[float]:
    """Steps near `size` that a device might have been set to, the roundest first."""
    power, second = floor(log10(size)), SECOND if clock else 1
    sizes = [float(round(size / unit) * unit) for unit in CLOCK_UNITS] if clock else []
    short = [round(size, -power), round(size, 1 - power)]
    if size < second:  # A whole number of samples a second.
        short[1:] = sorted([short[1], second / round(second / size)], key=lambda c: abs(c - size))
    exact = (round(size, digits - power) for digits in range(2, 15))
    return (each for each in chain(sizes, short, exact) if each > 0)


def _snap(times: Floats, intervals: Floats, size: float, noise: float) -> Spacing:
    """Rows about a step apart stay neighbours, even where their phase sits between two ticks."""
    breaks = np.flatnonzero(np.abs(intervals / size - 1) >= 0.5) + 1
    starts, stops = np.append(0, breaks), np.append(breaks, len(times))
    lengths = stops - starts
    within = np.arange(len(times)) - np.repeat(starts, lengths)
    # The newest rows set the phase, since the forecast continues them.
    long_enough = np.flatnonzero(lengths >= min(3, lengths.max()))[-1]
    recent = np.arange(max(starts[long_enough], stops[long_enough] - 15), stops[long_enough])
    phases = np.sort(times[recent] - (recent - recent[-1]) * size)
    anchor = float(phases[(len(phases) - 1) // 2])
    # 08:00:00 is a likelier start than 07:59:59, if the jitter reaches that far.
    on_the_step = round(anchor / size) * size
    drift = (times - on_the_step) / size
    drift -= np.rint(drift)
    if abs(anchor - on_the_step) < 0.05 * size and drift.min() <= 1e-9 and drift.max() >= -1e-9:
        anchor = on_the_step
    offsets = np.add.reduceat((times - anchor) / size - within, starts) / lengths
    ticks = np.repeat(np.floor(offsets + 0.5), lengths).astype(np.int64) + within
    if np.abs(times - anchor - ticks * size).max() > 1.5 * size:  # The step itself wanders.
        ticks = np.floor((times - anchor) / size + 0.5).astype(np.int64)
    ticks = np.maximum.accumulate(ticks)
    # Repeats of one time share its first tick.
    ticks = ticks[np.searchsorted(times, times)]
    return _spacing(times, anchor, size, ticks, noise + 1e-6 * size)


def _spacing(times: Floats, anchor: float, size: float, ticks: Integers, noise: float) -> Spacing:
    moves = times - anchor - ticks * size
    shifts = np.where(np.abs(moves) > noise, moves / size, 0)
    return Spacing(anchor + float(ticks[0]) * size, size, ticks - ticks[0], shifts)


def _check_span(span: float, size: float) -> None:
    if not size > 1e-15 or span / size > MOST_STEPS:
        raise InputError(
            "The time step is too small beside the span of the times. Check them for a stray "
            "value, or use another unit.",
            code="invalid_time",
        )
