"""Runs the delay DMD at the time scales that a series has, and keeps the cycles that are real."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.dynamics.delay_dmd import Course, decompose

MIN_ROWS = 8
MAX_DELAYS = 256
COARSENING = 16
MOST_GROWTH_IN_A_TURN = 2.0  # As a logarithm. A faster rise or fall leaves no second peak to see.
SURPRISE = 7.0  # Minus the logarithm of the chance that noise makes a given spectral peak.


def find_courses(components: Floats, lengths: Sequence[int]) -> list[Course]:
    """What is slower than a window is taken from block means, as in multi-resolution DMD."""
    typical = int(np.median(np.repeat(lengths, lengths)))  # The run that a typical row is in.
    if typical < MIN_ROWS:
        return []
    delays = min(MAX_DELAYS, max(4, typical // 3))
    courses = _without_false_cycles(decompose(components, lengths, delays), components, delays)
    spans = list(pairwise(np.cumsum([0, *lengths])))
    if typical > 3 * MAX_DELAYS:
        longest = slice(*spans[int(np.argmax(lengths))])
        courses = [_sharpened(course, longest, delays) for course in courses]
    if typical < 6 * MAX_DELAYS:
        return courses
    blocks = [np.arange(start, stop, COARSENING) for start, stop in spans]
    firsts = np.concatenate(blocks)
    sizes = np.diff(firsts, append=len(components))
    means = np.add.reduceat(components, firsts) / sizes[:, None]
    middles, rows = firsts + (sizes - 1) / 2, np.arange(len(components))
    slow = [
        Course(course.eigenvalue ** (1 / COARSENING), np.interp(rows, middles, course.path))
        for course in find_courses(means, [len(block) for block in blocks])
        if course.period > delays / COARSENING
    ]
    return [course for course in courses if course.period <= 1.1 * delays] + slow


def _without_false_cycles(courses: list[Course], components: Floats, delays: int) -> list[Course]:
    """DMD writes even a random walk as a sum of waves. A real cycle is a peak in the spectrum."""
    # Differences flatten the spectrum of a wandering level, and the taper keeps a peak narrow.
    changes = np.diff(components, axis=0)
    rows = len(changes)
    power = np.abs(np.fft.rfft(changes * np.hanning(rows)[:, None], 2 * rows, axis=0)) ** 2
    frequencies = np.fft.rfftfreq(2 * rows)

    def stands_out(period: float) -> bool:
        distance = np.abs(frequencies - 1 / period)
        peak = distance <= max(0.25 / delays, 0.5 / rows)
        around = (distance > 2 / rows) & (distance < max(1 / period, 8 / rows))
        if not around.any():
            return True
        background = np.median(power[around], axis=0) / math.log(2) + 1e-12 * power.max()
        # Under noise the sum is close to a gamma variable, with one unit of shape for each value.
        independent = max(1.0, peak.sum() / 4)
        shape = independent * components.shape[1]
        total = independent * (power[peak].mean(axis=0) / background).sum()
        return bool(total > shape + math.sqrt(2 * shape * SURPRISE) + SURPRISE)

    def repeats(period: float) -> bool:
        """A train of outbreaks has a comb of harmonics, among which no one peak stands out."""
        whole, half = (
            np.square(components[lag:] - components[:-lag]).mean()
            for lag in (round(period), round(period / 2))
        )
        return bool(whole < 0.75 * half)

    def dominates(course: Course) -> bool:
        return bool(2 * np.nansum(np.abs(course.path) ** 2) > 0.6 * np.square(components).sum())

    def is_harmonic(period: float) -> bool:
        multiples = (abs(1 / period - n / each.period) for each in cycles for n in (2, 3))
        return any(distance < 0.15 / delays for distance in multiples)

    trends: list[Course] = []
    cycles: list[Course] = []
    for course in courses:
        size, period = abs(course.eigenvalue), course.period
        if period > 1.1 * rows or abs(math.log(size)) * period > MOST_GROWTH_IN_A_TURN:
            trends.append(Course(complex(size), course.path))
        elif (
            (period < rows / 1.5 and (stands_out(period) or repeats(period)))
            # A few turns leave a spectrum no room for a peak, so there the main pattern counts.
            or (period > rows / 4 and dominates(course))
            or is_harmonic(period)
        ):
            cycles.append(course)
    return trends + cycles


def _sharpened(course: Course, run: slice, delays: int) -> Course:
    """Moves the frequency to the nearest peak of a whole run, which resolves more than a window."""
    if not course.eigenvalue.imag:
        return course
    size = 2 ** math.ceil(math.log2(max(2**17, 8 * (run.stop - run.start))))
    power = np.abs(np.fft.fft(np.nan_to_num(course.path[run]), size))
    bins = np.arange(size // 2)
    near = bins[np.abs(bins / size - 1 / course.period) < 0.25 / delays]
    if len(near) == 0:
        return course
    frequency = near[power[near].argmax()] / size
    return Course(cmath.rect(abs(course.eigenvalue), 2 * math.pi * frequency), course.path)
