"""The newest slope of the logarithm, over as many rows as it has held for."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from tvnn.series.arrays import Floats

LEAST_ROWS = 3
NOISE_ROWS = 24
WIDENING = 1.3
AGREEMENT = 1.5


class Slope(NamedTuple):
    rate: float
    margin: float  # Half of the 95% interval.
    rows: int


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
