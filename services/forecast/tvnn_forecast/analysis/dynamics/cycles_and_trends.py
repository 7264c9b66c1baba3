"""The cycle and the trend of one column, where they are more than noise would give.

The noise is AR(1), up to a random walk, in means of blocks of rows. Averaging brings most other
noise with a short memory close to that.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.dynamics.break_tests import ar1_errors, ramps
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season

# Critical values. The first two are twice a log-likelihood ratio.
CRITICAL_TREND, CRITICAL_WAVE, CRITICAL_Z = 20.0, 21.0, 4.0
TREND_BLOCKS, BLOCKS_IN_CYCLE = 48, 8
LEVEL_PRECISION = 0.08
MIN_TURN = 0.25  # Of the range, for a trend to have turned back.
MAX_TREND_SHARE = 0.9  # Of the variance. Past it, what repeats may be no more than rounding.
TINY = 1e-12


class Trend(NamedTuple):
    levels: list[float]  # At the start, at the turn if there is one, and at the end.
    significant: bool  # If not, the level did move, but no more than a random walk might.


def repeat_period(values: Floats) -> float | None:
    """The lag at which [rows, columns] repeat, whatever their shape: an ECG has no leading wave."""
    line = np.linspace(-1, 1, len(values))
    if (
        np.square(line @ values).sum() / (line @ line)
        > MAX_TREND_SHARE * len(values) * values.var(axis=0).sum()
    ):
        return None
    correlation = autocorrelation([values], len(values) // 3)
    lag = int(strongest_season(correlation, ()))
    if not lag:
        return None
    before, peak, after = correlation[lag - 1 : lag + 2]
    return float(lag + (before - after) / (2 * (before - 2 * peak + after)))


def is_harmonic(values: Floats, wave: float, period: float) -> bool:
    """Whether the wave is only a part of each repetition, as a pulse's second beat is."""
    if not 1.5 * wave < period < 6.5 * wave:
        return False
    correlation = autocorrelation([values], round(period))
    return bool(correlation[round(wave)] < 0.5 * correlation[-1])


def is_cycle(column: Floats, period: float) -> bool:
    """Ranks keep a few large values from deciding. The values themselves show a train of spikes."""
    ranks = _ranks(column)
    return _repeats(ranks, period) or _repeats(column, period) or _is_wave(ranks, period)


def _is_wave(column: Floats, period: float) -> bool:
    """A likelihood-ratio test of a sinusoid, on a quadratic trend with AR(1) noise."""
    size = max(1, int(period / BLOCKS_IN_CYCLE))
    means = _block_means(column, len(column) // size)
    time = np.linspace(-1, 1, len(means))
    angle = 2 * np.pi * np.arange(len(means)) * len(column) / len(means) / period
    table = np.column_stack([np.vander(time, 3), np.cos(angle), np.sin(angle), means])
    errors = []
    for rho in np.linspace(0, 1, 6):
        whitened = table[1:] - rho * table[:-1]
        for inputs in (whitened[:, :3], whitened[:, :5]):
            fit = inputs @ np.linalg.lstsq(inputs, whitened[:, 5])[0]
            errors.append(np.square(whitened[:, 5] - fit).sum() + TINY)
    return (len(means) - 7) * math.log(min(errors[::2]) / min(errors[1::2])) > CRITICAL_WAVE


def _repeats(column: Floats, period: float) -> bool:
    """Whether the correlation rebounds after one period, and less surely after two."""
    if 3 * period > len(column):
        return False
    lags = np.round(period * np.array([0.5, 1, 2])).astype(int)
    correlation = autocorrelation([column[:, None]], lags[-1])
    fisher = np.arctanh((correlation[lags] / (1 - lags / len(column))).clip(-0.99, 0.99))
    memory = 1 + 2 * np.square(correlation[1 : lags[0]]).sum()  # Bartlett's formula.
    z = (fisher[1:] - fisher[0]) / np.sqrt(2 * memory / (len(column) - lags[1:]))
    return bool(z[0] > CRITICAL_Z and z[1] > CRITICAL_Z / 2)


def find_trend(column: Floats, period: float | None = None) -> Trend | None:
    """None if the level stays put, or turns more than once. A cycle's `period` is averaged out."""
    within_cycle = 0.0
    if period:
        cycles = int(len(column) / period)
        if cycles < 3:
            return None
        means = _block_means(column[: round(cycles * period)], cycles)
        column, within_cycle = means, math.sqrt(max(0, column.var() - means.var()))
    means = _block_means(column, min(len(column), TREND_BLOCKS))
    significant = max(_trend_ratio(means), _trend_ratio(_ranks(means))) > CRITICAL_TREND

    # Levels are read from the shortest blocks whose means are precise beside how far they move.
    noise = np.diff(column, 2).std() / math.sqrt(6)
    size = max(1, (noise / (LEVEL_PRECISION * means.std() + TINY)) ** 2)
    levels = _block_means(column, max(3, int(len(column) / size)))
    extent, error = np.ptp(levels), noise * math.sqrt(len(levels) / len(column))
    if significant and extent > max(4 * error, 0.25 * within_cycle):
        turn = max(MIN_TURN * extent, 5 * error)
        last, peak, trough = len(levels) - 1, int(levels.argmax()), int(levels.argmin())
        for ends in ([0, last], [0, peak, last], [0, trough, last]):
            if all(_setback(levels[start : stop + 1]) < turn for start, stop in pairwise(ends)):
                return Trend(levels[ends].tolist(), True)
    if abs(levels[-1] - levels[0]) > max(0.6 * extent, 4 * noise, 2 * within_cycle):
        return Trend(levels[[0, -1]].tolist(), False)
    return None


def _trend_ratio(means: Floats) -> float:
    """Twice the log-likelihood that the best ramp, early or late, adds to AR(1) noise."""
    count = len(means)
    shapes = ramps(count, count * np.linspace(0, 1, 9), count / np.array([[1], [2], [4], [8]]))
    errors = ar1_errors(means, np.vstack([np.arange(count), shapes]), np.ones(count - 1))
    # Noise alone has no drift, so its regression has no constant.
    centred = means - means.mean()
    rho = np.clip(centred[1:] @ centred[:-1] / (centred[:-1] @ centred[:-1] + TINY), 0, 1)
    alone = np.square(centred[1:] - rho * centred[:-1]).sum()
    return (count - 5) * math.log((alone + TINY) / (errors.min() + TINY)) if count > 5 else 0.0


def _setback(levels: Floats) -> float:
    """The largest move against the way from the first level to the last."""
    rising = levels if levels[-1] > levels[0] else -levels
    return float((np.maximum.accumulate(rising) - rising).max())


def _ranks(values: Floats) -> Floats:
    """From 0 to 1. Equal values share a rank."""
    _, places, counts = np.unique(values.round(9), return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places] / len(values))


def _block_means(column: Floats, count: int) -> Floats:
    """Of `count` equal blocks, whose edges may cut a row."""
    edges = np.linspace(0, len(column), count + 1)
    sums = np.interp(edges, np.arange(len(column) + 1), np.append(0, column.cumsum()))
    return np.asarray(np.diff(sums) * count / len(column))
