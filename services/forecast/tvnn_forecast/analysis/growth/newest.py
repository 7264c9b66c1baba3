"""The newest slope of the logarithm, over as many rows as it has held for."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import TimeAxis
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season

LEAST_ROWS = 3
NOISE_ROWS = 24
WIDENING = 1.3
AGREEMENT = 1.5
WEEKS_SEEN = 8
BATCH = 5
"""A count of 0 means that nothing was reported where this many or more come on each day."""


class Slope(NamedTuple):
    rate: float
    margin: float  # Half of the 95% interval.
    rows: int


def reporting_periods(
    axis: TimeAxis, ticks: Integers, values: Floats
) -> tuple[Integers, Integers, Floats]:
    """The first and last tick that each value covers, and the values for each tick.

    A line through part of a week measures the weekend, so a weekly pattern is averaged by weeks.
    A count that follows days with no report is spread over them, if it holds their cases too.
    """
    if _follows_the_week(axis, ticks, values):
        ticks, values = ticks[-7 * WEEKS_SEEN :], values[-7 * WEEKS_SEEN :]
        return ticks[::7], ticks[6::7], values.reshape(-1, 7).mean(axis=1)
    reported = values > 0
    if not _is_daily_count(axis, values) or not reported[-1]:
        return ticks, ticks, values
    lasts, counts = ticks[reported], values[reported]
    days = np.diff(lasts, prepend=lasts[0] - 1)
    firsts, level = lasts.copy(), counts[0] / np.median(days)
    for at in range(len(counts)):
        if counts[at] > level * np.sqrt(days[at]) and days[at] > 1:
            firsts[at], counts[at] = lasts[at] - days[at] + 1, counts[at] / days[at]
        level = counts[at] if at else level
    return (firsts[1:], lasts[1:], counts[1:]) if np.median(days) > 1 else (firsts, lasts, counts)


def _is_daily_count(axis: TimeAxis, values: Floats) -> bool:
    daily = (axis.step.seconds or 86_400) >= 86_400
    return bool(daily and not (values % 1).any() and values[-NOISE_ROWS:].mean() >= BATCH)


def _follows_the_week(axis: TimeAxis, ticks: Integers, values: Floats) -> bool:
    rows = 7 * WEEKS_SEEN
    if axis.step.rows_in("week") != 7 or len(ticks) < rows or ticks[-1] - ticks[-rows] >= rows:
        return False
    changes = np.diff(np.log(values[-rows:].clip(0) + 0.01 * values.max() / rows))[:, None]
    correlation = autocorrelation([changes], 14)
    return strongest_season(correlation, ()) == 7 and correlation[7] > 0.4


def newest_slope(times: Floats, logs: Floats, rows: int | None, least_noise: float) -> Slope:
    """A straight line through the newest `rows`.

    By default, the window widens for as long as its slope agrees with those of all the narrower
    ones (the intersection of confidence intervals; Goldenshluger and Nemirovski 1997).
    """
    noises = scatter(times[-NOISE_ROWS:], logs[-NOISE_ROWS:])
    noise = max(least_noise, float(np.sqrt(np.square(noises).mean())))
    rows = min(rows or _steady_rows(times, logs, noise), len(logs))
    rate, reach, residuals = _line(times[-rows:], logs[-rows:])
    # A wide window shows what neighbouring rows cannot: noise that wanders.
    memory = max(0.0, float(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300)))
    spread = np.sqrt(residuals @ residuals / (rows - 2) * (1 + memory) / (1 - memory))
    error = max(noise, float(spread)) / reach
    margin = stdtrit(max(1, len(noises) // 2), 0.975) * error
    return Slope(rate, float(margin), rows)


def scatter(times: Floats, logs: Floats) -> Floats:
    """How far each inner row is from the line between its neighbours, scaled to the noise's size.

    Gasser, Sroka and Jennen-Steinmetz 1986.
    """
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    between = (1 - share) * logs[:-2] + share * logs[2:]
    return np.asarray((logs[1:-1] - between) / np.sqrt(1 + share**2 + (1 - share) ** 2))


def _steady_rows(times: Floats, logs: Floats, noise: float) -> int:
    low, high = -np.inf, np.inf
    rows = steady = LEAST_ROWS
    while steady < len(logs):
        rate, reach, _ = _line(times[-rows:], logs[-rows:])
        low = max(low, rate - AGREEMENT * noise / reach)
        high = min(high, rate + AGREEMENT * noise / reach)
        if low > high:
            break
        steady, rows = rows, min(len(logs), int(WIDENING * rows) + 1)
    # Disagreement shows only once the window has run some way past a bend.
    return steady if low <= high else max(LEAST_ROWS, round(steady / WIDENING**2))


def _line(times: Floats, logs: Floats) -> tuple[float, float, Floats]:
    """The slope, the noise over its standard error, and the residuals."""
    away, rise = times - times.mean(), logs - logs.mean()
    rate = float(away @ rise / (away @ away))
    return rate, float(np.sqrt(away @ away)), rise - rate * away


def rounding(values: Floats) -> float:
    """The noise that rounding adds, where ties show that there is any."""
    recent, levels = values[-NOISE_ROWS:], np.unique(values)
    if len(levels) == 1 or len(np.unique(recent)) == len(recent):
        return 0.0
    return float(np.diff(levels).min() / np.sqrt(12))
