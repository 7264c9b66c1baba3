"""Finds a series' season by autocorrelation, for training and for the seasonal baseline."""

from collections.abc import Iterable, Sequence

import numpy as np

from tvnn.series.arrays import Floats

MAX_ROWS = 50_000
MAX_COLUMNS = 32


def autocorrelation(runs: Iterable[Floats], lags: int) -> Floats:
    """At lags 0 to `lags`, averaged over columns and runs, each without its straight-line trend.

    The runs are [rows, columns], in units near 1. A sample stands for many rows or columns.
    """
    total = np.zeros(lags + 1)
    for whole in runs:
        run = whole[-MAX_ROWS:, :: -(-whole.shape[1] // MAX_COLUMNS)]
        run = run - run.mean(axis=0)
        line = np.linspace(-1, 1, len(run))[:, None]
        run = run - line * (line * run).sum(axis=0) / np.square(line).sum()
        run = run / (run.std(axis=0) + 1e-9)
        power = np.square(np.abs(np.fft.rfft(run, 2 * len(run), axis=0))).sum(axis=1)
        found = np.fft.irfft(power)[: min(len(run), lags + 1)]
        total[: len(found)] += found
    return total / (float(total[0]) + 1e-30)


def strongest_season(correlation: Floats, calendar: Sequence[float]) -> float:
    """The calendar cycle, or else the lag, at which the series is most like itself; 0 if none.

    A season shows as a rebound: the correlation falls, and then climbs again.
    """
    rebound = correlation - np.minimum.accumulate(correlation)
    fitting = [period for period in calendar if round(period) < len(rebound)]
    if fitting and rebound[round(best := max(fitting, key=lambda p: rebound[round(p)]))] > 0.1:
        return best
    inner = correlation[1:-1]
    peaks = 1 + np.flatnonzero((inner > correlation[:-2]) & (inner >= correlation[2:]))
    peaks = peaks[(rebound[peaks] > 0.3) & (correlation[peaks] > 0.2)]
    if len(peaks) == 0:
        return 0
    return float(peaks[correlation[peaks] >= 0.9 * correlation[peaks].max()][0])
