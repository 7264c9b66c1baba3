"""A backtest's scores, and the baselines that they are set beside."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from tvnn.schemas.backtest import Scores
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.tables.hubverse import HUBVERSE_LEVELS
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season
from tvnn_forecast.analysis.dynamics.standardised import Standardised

LEVELS = HUBVERSE_LEVELS
INTERVAL_80 = LEVELS.index(0.1), LEVELS.index(0.9)
INTERVAL_95 = LEVELS.index(0.025), LEVELS.index(0.975)
TERMS = 7

Forecast = tuple[Floats, Floats]  # Values, and quantiles at `LEVELS`.
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
EVERY = slice(None)


def column_ranges(values: Floats) -> Floats:
    """What makes columns comparable in a score. A constant column takes its size, or 1."""
    high, low = np.fmax.reduce(values, axis=0), np.fmin.reduce(values, axis=0)
    return np.where(high > low, high - low, np.where(np.abs(high) > 0, np.abs(high), 1.0))


def weighted_interval_score(quantiles: Floats, truth: Floats) -> Floats:
    """Twice the pinball loss, averaged over `LEVELS`, the first axis (Bracher et al. 2021)."""
    levels = np.reshape(LEVELS, (-1,) + (1,) * truth.ndim)
    misses = truth - quantiles
    return np.asarray(2 * np.maximum(levels * misses, (levels - 1) * misses).mean(axis=0))


def error_terms(
    forecast: Forecast, truth: Floats, scored: Flags, ranges: Floats, naive_error: Floats
) -> Floats:
    """[TERMS, horizon, columns], and 0 where not `scored`. The last two are for each column."""
    values, quantiles = forecast
    errors = np.abs(values - truth)
    slack = 1e-6 * ranges  # An exact forecast, with an interval of no width, is no miss.
    inside = [
        (quantiles[low] - slack <= truth) & (truth <= quantiles[high] + slack)
        for low, high in (INTERVAL_80, INTERVAL_95)
    ]
    wis = weighted_interval_score(quantiles, truth)
    mase = errors / np.where(naive_error > 0, naive_error, ranges)
    return np.where(scored, np.stack([errors**2, errors, wis, mase, *inside, scored]), 0.0)


def in_ranges(terms: Floats, ranges: Floats) -> Floats:
    """Terms [..., TERMS, horizon, columns], as fractions of each column's range."""
    powers = np.array([2, 1, 1, 0, 0, 0, 0])
    return np.asarray(terms / ranges ** powers[:, None, None])


def scores_of(sums: Floats, last_value: Floats) -> Scores | None:
    """From a method's summed terms, and the last value's. None if nothing was scored."""
    if sums[-1] == 0:
        return None
    squared, mae, wis, mase, inside_80, inside_95 = (sums[:-1] / sums[-1]).tolist()
    return Scores(
        rmse=squared**0.5,
        mae=mae,
        mase=mase,
        wis=wis,
        coverage_80=inside_80,
        coverage_95=inside_95,
        relative_wis=sums[2] / last_value[2] if last_value[2] else None,
    )


class SeasonalNaive:
    """Repeats the `lag` rows before an origin. A lag of 1 is the last-value forecast.

    Its intervals are normal, and widen as a random walk of its own earlier errors would.
    """

    def __init__(self, frame: Frame, lag: int) -> None:
        self._frame, self._lag = frame, lag
        rows = np.arange(len(frame))[:, None]
        self._newest = np.maximum.accumulate(np.where(np.isnan(frame.values), 0, rows), axis=0)
        self._errors = np.abs(frame.values - _values_at(frame, frame.axis.ticks - lag))

    def predict(self, origin: int, horizon: int, columns: slice = EVERY) -> Forecast:
        """Values [horizon, columns] and quantiles [levels, horizon, columns]."""
        frame, ahead = self._frame, np.arange(horizon)
        newest = self._newest[origin - 1 : origin, columns]
        last = np.take_along_axis(frame.values[:, columns], newest, axis=0)
        ticks = frame.axis.ticks[origin - 1] + 1 - self._lag + ahead % self._lag
        values = _values_at(frame, ticks, columns)
        values = np.where(np.isnan(values), last, values)
        spread = np.sqrt((ahead[:, None] // self._lag + 1) * self.mean_error(origin, columns, 2))
        return values, values + NORMAL_QUANTILES[:, None, None] * spread

    def mean_error(self, origin: int, columns: slice, power: int = 1) -> Floats:
        """For each column, over the rows before `origin`; 0 where there is none."""
        errors = self._errors[:origin, columns]
        known = np.count_nonzero(errors == errors, axis=0)
        return np.asarray(np.nansum(errors**power, axis=0) / np.maximum(known, 1))


def choose_season(histories: Sequence[Frame]) -> int | None:
    """In rows, from the longest of these series. None if it shows no cycle."""
    longest = max(histories, key=len)
    if (series := Standardised.of(longest)) is None:
        return None
    runs = np.split(series.values, np.cumsum(series.lengths)[:-1])
    correlation = autocorrelation(runs, max(series.lengths) - 1)
    return round(strongest_season(correlation, longest.axis.step.periods())) or None


def _values_at(frame: Frame, ticks: Integers, columns: slice = EVERY) -> Floats:
    """NaN where the frame has no row, so that a lag stays true across a long gap."""
    rows = np.searchsorted(frame.axis.ticks, ticks).clip(max=len(frame) - 1)
    return np.where((frame.axis.ticks[rows] == ticks)[:, None], frame.values[rows, columns], np.nan)
