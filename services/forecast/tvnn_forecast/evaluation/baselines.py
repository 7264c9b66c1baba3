"""Forecasts that need no model: repeat the last value, or the last season."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.dynamics.modes import leading_modes
from tvnn_forecast.dynamics.standardised import Standardised
from tvnn_forecast.evaluation.metrics import LEVELS, column_ranges

NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])


class Repeater:
    """Repeats the `lag` rows before an origin. A lag of 1 is the last-value forecast.

    Its intervals are normal, and widen as a random walk of its own earlier errors would.
    """

    def __init__(self, frame: Frame, lag: int) -> None:
        self._frame, self._lag = frame, lag
        rows = np.arange(len(frame))[:, None]
        self._newest = np.maximum.accumulate(np.where(np.isnan(frame.values), 0, rows), axis=0)
        self._errors = np.abs(frame.values - _values_at(frame, frame.axis.ticks - lag))

    def predict(self, origin: int, horizon: int) -> tuple[Floats, Floats]:
        """Values [horizon, columns] and quantiles [levels, horizon, columns]."""
        frame, ahead = self._frame, np.arange(horizon)
        last = np.take_along_axis(frame.values, self._newest[origin - 1 : origin], axis=0)
        values = _values_at(frame, frame.axis.ticks[origin - 1] + 1 - self._lag + ahead % self._lag)
        values = np.where(np.isnan(values), last, values)
        spread = np.sqrt((ahead[:, None] // self._lag + 1) * self.mean_error(origin, power=2))
        return values, values + NORMAL_QUANTILES[:, None, None] * spread

    def mean_error(self, origin: int, power: int = 1) -> Floats:
        """For each column, over the rows before `origin`; 0 where there is none."""
        errors = self._errors[:origin]
        known = np.count_nonzero(errors == errors, axis=0)
        return np.asarray(np.nansum(errors**power, axis=0) / np.maximum(known, 1))


def choose_season(histories: Sequence[Frame]) -> int | None:
    """The calendar cycle that repeats best in these rows, or else their leading oscillation."""
    longest = max(histories, key=len)
    if len(longest) == 0:
        return None
    lags = [round(period) for period in longest.axis.step.periods() if period < len(longest) - 1]
    if lags:
        return min(lags, key=lambda lag: _repeat_error(longest, lag))
    series = Standardised.of(longest)
    modes = leading_modes(series, longest.axis) if series else []
    periods = (round(mode.period_rows) for mode in modes if mode.period_rows)
    return next((period for period in periods if 2 * period <= len(longest)), None)


def _repeat_error(frame: Frame, lag: int) -> float:
    return float((Repeater(frame, lag).mean_error(len(frame)) / column_ranges(frame.values)).sum())


def _values_at(frame: Frame, ticks: Integers) -> Floats:
    """NaN where the frame has no row, so that a lag stays true across a long gap."""
    rows = np.searchsorted(frame.axis.ticks, ticks).clip(max=len(frame) - 1)
    return np.where((frame.axis.ticks[rows] == ticks)[:, None], frame.values[rows], np.nan)
