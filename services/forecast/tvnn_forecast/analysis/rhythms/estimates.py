"""Each column's rhythm with its uncertainty, from one table of values on shared times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import fdtrc, stdtrit

from tvnn.cancellation import check_cancelled
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.repairs import combine_rows
from tvnn_forecast.analysis.rhythms import search
from tvnn_forecast.analysis.rhythms.cosinor import Columns, Wave

LEAST_VALUES = 6
FEW_TIMES = 8
"""At up to this many times, it takes many columns to tell shared noise from a wave's shape."""
MANY_COLUMNS = 20
MOST_REPLICATES = 12
"""More values than this in quick succession are a recording."""
CELLS_AT_ONCE = 50_000
REFINEMENTS = 3
NEAR = 1.5
"""Peaks are fitted at a day, week or year that is within this many half-widths of the period."""
LEVEL_COST = 2
"""In noise variances: what a trend pays for each of its levels, as in Akaike's criterion."""
ONE_CYCLE_COST = 12
"""Over one cycle many true rhythms look much like a trend, which must therefore win clearly."""


class Estimates(NamedTuple):
    """Arrays over the columns, in the unit of the times. NaN where a column was not tested."""

    p: Floats
    frequency: Floats
    frequency_error: Floats  # A standard error; 0 for a frequency that was given.
    cycle: Floats  # The period at which the rest were fitted.
    peak: Floats  # The time of one near the middle of the series.
    amplitude: Floats
    covariance: Floats  # [columns, 2, 2]: of the cosine's weights, along and across the estimate.
    mesor: Floats
    mesor_error: Floats
    freedom: Floats


def t_margin(error: Floats, freedom: Floats) -> Floats:
    """Half of the 95% interval."""
    distinct, places = np.unique(freedom, return_inverse=True)
    return np.asarray(stdtrit(distinct, 0.975)[places] * error)


def time_points(times: Floats, period: float) -> tuple[Floats, Integers]:
    """The times at which samples were taken, and the first row of each.

    Replicates share a time point. So do a few samples that were taken one after another, far
    closer to each other than to the next lot, where the lots alone could show that period.
    """
    gaps = np.diff(times)
    starts = np.flatnonzero(np.r_[True, gaps > gaps.max(initial=0) / 4])
    sizes = np.diff(starts, append=len(times))
    width = (times[starts + sizes - 1] - times[starts]).max()
    if (
        len(starts) > 3
        and 1 < np.median(sizes) <= MOST_REPLICATES
        and 0 < width < gaps[starts[1:] - 1].min() / 2
        and np.diff(times[starts]).max() < period / 2
    ):
        return np.add.reduceat(times, starts) / sizes, starts
    return np.unique(times, return_index=True)


@dataclass(eq=False)
class Table:
    """Replicates are independent samples; one value at each time is an autocorrelated series."""

    times: Floats  # Rising, and repeated for replicates.
    values: Floats  # [columns, rows]
    period: float | None
    calendar: Sequence[float]  # The lengths of the day, the week and the year.
    independent: bool = False
    averaged: bool = False  # Whether replicates turned out to share their noise.

    def __post_init__(self) -> None:
        shortest = self.period or min(self.calendar, default=0)
        self.distinct, self.starts = time_points(self.times, shortest)
        self.independent |= len(self.distinct) < len(self.times)
        self.step = float(np.median(np.diff(self.distinct))) if len(self.distinct) > 1 else 1.0
        self.span = float(np.ptp(self.times)) + self.step
        # A period far out of reach is refused later, and only has to be safe to compute with.
        periods = (
            [np.clip(self.period, self.step, 2 * self.span + 4 * self.step)]
            if self.period
            else [each for each in self.calendar if 2 * self.step < each <= self.span / 0.9]
        )
        self.known = [self.step / each for each in periods]
        # Over one cycle, a line is nearly a sine, and would take half of the rhythms with it.
        self.trend = not self.independent or self.span >= 1.5 * max(periods, default=0)
        self.counts = (self.values == self.values).sum(axis=1)
        self.times_seen = (self.means == self.means).sum(axis=1)
        self.enough = np.flatnonzero((self.counts >= LEAST_VALUES) & (self.times_seen > 2))

    @cached_property
    def means(self) -> Floats:
        """[columns, distinct times]."""
        if len(self.distinct) == len(self.times):
            return self.values
        return combine_rows(self.values.T, self.starts, "mean").T

    def chunks(self) -> Iterator[tuple[slice, Columns]]:
        """Of the columns that have `enough` values."""
        size, rows = max(1, CELLS_AT_ONCE // len(self.times)), self.times / self.step
        for at in range(0, len(self.enough), size):
            check_cancelled()
            part = slice(at, at + size)
            values = self.values[self.enough[part]]
            yield part, Columns.of(rows, values, self.independent, self.trend)

    def test(self) -> Estimates:
        """Sets each column's p-value and frequency, and estimates the rest at that."""
        self.p, self.frequency, self.memory = np.zeros((3, len(self.enough)))
        searched = self.period is None
        if self.independent:
            trials = [search.frequencies(each, self.known, searched) for _, each in self.chunks()]
            posterior = None
        else:
            trials = [
                search.try_frequencies(c.ranked(), self.known, searched) for _, c in self.chunks()
            ]
            posterior = search.likely_memories(trials) if trials else None
            if trials:
                self.memory = search.likely_memories(trials, given_rhythm=True) @ search.MEMORIES
        for (part, columns), tried in zip(self.chunks(), trials, strict=True):
            own = None if posterior is None else posterior[part]
            columns = columns if own is None else columns.ranked()
            self.frequency[part], self.p[part] = search.choose(columns, tried, own)
            self.p[part][(columns.scale == 0) | ~tried.share.any(axis=1)] = np.nan
        found = self.estimate(np.full(len(self.values), np.nan))
        if self._noise_is_shared(found):
            self.times, self.values, self.independent = self.distinct, self.means, False
            self.__post_init__()
            self.averaged = True
            return self.test()
        self.p[self._is_trend(found)[self.enough]] = 1
        found.p[self.enough] = self.p
        return found

    def estimate(self, imposed: Floats) -> Estimates:
        """At the frequency of each column's test, or at the `imposed` one if that is a number."""
        fields = {name: np.full(len(self.values), np.nan) for name in Estimates._fields}
        found = Estimates(**fields | {"covariance": np.full((len(self.values), 2, 2), np.nan)})
        for part, columns in self.chunks():
            places, memory = self.enough[part], self.memory[part]
            tested = self.p[part] == self.p[part]
            frequency = fitted = self.frequency[part]
            error = np.zeros(len(places))
            if self.period is None:
                frequency, error, freedom = _refined(columns, frequency, memory)
                fitted = frequency
                reach = np.minimum(NEAR * t_margin(error, freedom), 0.5 / columns.span)
                for known in self.known:
                    fitted = np.where(np.abs(frequency - known) <= reach, known, fitted)
                given = imposed[places] * self.step
                frequency, fitted = (
                    np.where(given > 0, given, each) for each in (frequency, fitted)
                )
                error[given > 0] = 0
            wave = columns.fit(columns.terms(fitted), fitted, memory)
            angle = np.arctan2(wave.weights[:, 3], wave.weights[:, 2])
            turn, variance = rotation(angle), wave.near_variance * columns.scale**2
            own = Estimates(
                p=self.p[part],
                frequency=frequency / self.step,
                frequency_error=error / self.step,
                cycle=self.step / fitted,
                peak=self.step * (columns.centre + angle / (2 * np.pi * fitted)),
                amplitude=wave.amplitude * columns.scale,
                covariance=turn.mT @ wave.covariance[:, 2:, 2:] @ turn * variance[:, None, None],
                mesor=columns.mean + wave.weights[:, 0] * columns.scale,
                mesor_error=np.sqrt(wave.covariance[:, 0, 0] * variance),
                freedom=wave.near_freedom,
            )
            for whole, each in zip(found, own, strict=True):
                whole[places[tested]] = each[tested]
        return found

    def _lack_of_fit(self, found: Estimates, chosen: Flags) -> Columns:
        """What the fitted line and cosine leave of the means at each time."""
        turns = (self.distinct - found.peak[chosen, None]) / found.cycle[chosen, None]
        wave = found.amplitude[chosen, None] * np.cos(2 * np.pi * turns)
        return Columns.of(self.distinct, self.means[chosen] - wave, True, self.trend)

    def _pure_error(self, chosen: Flags) -> Floats:
        """The variance of a mean, as its replicates show it."""
        means = np.repeat(self.means[chosen], np.diff(self.starts, append=len(self.times)), axis=1)
        count, times = self.counts[chosen], self.times_seen[chosen]
        squares = np.nansum(np.square(self.values[chosen] - means), axis=1)
        return np.asarray(squares / (count - times).clip(1) * times / count + 1e-100)

    def _noise_is_shared(self, found: Estimates) -> bool:
        """The lack-of-fit test: whether most columns' replicates stray from the fit together."""
        tested = found.p == found.p
        few = len(self.distinct) <= FEW_TIMES
        if len(self.distinct) == len(self.times) or tested.sum() < (MANY_COLUMNS if few else 1):
            return False
        times = self.times_seen[tested]
        freedoms = (times - 4).clip(1), (self.counts[tested] - times).clip(1)
        left = self._lack_of_fit(found, tested).scale ** 2
        p = np.median(fdtrc(*freedoms, times * left / freedoms[0] / self._pure_error(tested)))
        waves = np.median(left / (left + found.amplitude[tested] ** 2 / 2)) < 0.2
        return bool(p < 0.1 and not (few and (waves or p > 0.05)))

    def _is_trend(self, found: Estimates) -> Flags:
        """Whether one rise or fall fits a column to within its noise, and better than its cosine.

        Over more than a cycle and a half, a rise and then a fall is no rhythm either. But a wave
        that comes twice is one, however steep its baseline.
        """
        if not (trend := found.p < 0.2).any():
            return trend
        left, times = self._lack_of_fit(found, trend), self.times_seen[trend]
        bends = np.square(np.diff(left.values, 2)).mean(axis=1, where=left.valid[:, 2:])
        replicated = len(self.distinct) < len(self.times)
        noise = self._pure_error(trend) if replicated else bends / 6 * left.scale**2
        misfit, levels = _isotonic(self.means[trend], self.span >= 1.5 * found.cycle[trend])
        cost = misfit + noise * (LEVEL_COST * (levels - 2) + ONE_CYCLE_COST * (not self.trend))
        trend[trend] = (cost < times * left.scale**2) & (misfit < 3 * times * noise)
        long = trend & (self.span >= 1.8 * found.cycle)
        long &= (
            np.min([(half == half).sum(axis=1) for half in np.array_split(self.means, 2, 1)], 0) > 4
        )
        if long.any():
            trend[long] = ~_comes_twice(
                self.distinct / self.step, self.means[long], self.step / found.cycle[long]
            )
        return trend


def rotation(angle: Floats) -> Floats:
    """[columns, 2, 2]."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(-1, 2, 2)


def _comes_twice(rows: Floats, values: Floats, frequency: Floats) -> Flags:
    """Whether each half has the cosine, in one phase, and at no less than a quarter of the size."""
    waves, errors = [], []
    for times, half in zip(np.array_split(rows, 2), np.array_split(values, 2, 1), strict=True):
        columns = Columns.of(times, half, independent=True, trend=True)
        wave = columns.fit(columns.terms(frequency), frequency, 0 * frequency)
        turn = np.exp(2j * np.pi * frequency * columns.centre) * columns.scale
        waves.append((wave.weights[:, 2] + 1j * wave.weights[:, 3]) * turn)
        errors.append(np.sqrt(wave.near_variance * 2 / columns.count) * columns.scale)
    sizes = np.abs(waves)
    clear = (sizes > np.maximum(3 * np.array(errors), sizes.max(axis=0) / 4)).all(axis=0)
    return np.asarray(clear & (np.abs(np.angle(waves[0] * waves[1].conj())) < np.pi / 4))


def _isotonic(values: Floats, turning: Flags) -> tuple[Floats, Integers]:
    """The sum of squares and the levels of the best curve that never turns, or does so once."""
    seen, rows = values == values, np.arange(values.shape[1])
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    scaled = np.nan_to_num((values - low[:, None]) / (high - low + 1e-300)[:, None], nan=0.5)
    signed = np.vstack([scaled, 1 - scaled])
    falling = np.tile(turning, 2)[:, None] & (rows > signed.argmax(axis=1)[:, None])
    # Each stretch is lifted above the last, so that one regression fits them all.
    lifted = np.where(falling, 3 - signed, signed) + 4 * np.arange(len(signed))[:, None]
    weights = np.vstack([seen, seen]) + 1e-9
    fit = isotonic_regression(lifted.ravel(), weights=weights.ravel()).x.reshape(lifted.shape)
    misfits = np.vecdot(np.square(lifted - fit), weights).reshape(2, -1)
    best = misfits.argmin(axis=0) * len(values) + np.arange(len(values))
    return misfits.min(axis=0) * (high - low) ** 2, 1 + (np.diff(fit[best]) > 0).sum(axis=1)


def _refined(columns: Columns, start: Floats, memory: Floats) -> tuple[Floats, Floats, Floats]:
    """Gauss–Newton steps, which stay on the peak that they start from. With the error's size."""
    frequency, reach = start, 0.5 / columns.span
    wave: Wave = columns.fit(columns.terms(start), start, memory)
    for _ in range(REFINEMENTS):
        terms, weights = columns.terms(frequency), wave.weights
        turning = weights[:, 3, None] * terms[:, 2] - weights[:, 2, None] * terms[:, 3]
        by_cycle = (2 * np.pi * columns.times / columns.span[:, None] * turning)[:, None]
        wave = columns.fit(np.concatenate([terms, by_cycle], axis=1), frequency, memory)
        frequency = (frequency + wave.weights[:, 4] / columns.span).clip(
            start - reach, start + reach
        )
        frequency = np.minimum(frequency, 0.49 / columns.spacing)
    error = np.sqrt(wave.covariance[:, 4, 4] * wave.near_variance) / columns.span
    return frequency, error, wave.near_freedom
