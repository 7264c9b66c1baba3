"""Forecasts that need no model: repeat the last value, or the last season."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.backtest.metrics import LEVELS, Forecast
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season
from tvnn_forecast.analysis.dynamics.standardised import Standardised

NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
EVERY = slice(None)


class Repeater:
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
