"""The errors of single forecast cells, and the scores that their sums make."""

import numpy as np

from tvnn.schemas.backtest import Scores
from tvnn.series.arrays import Flags, Floats
from tvnn.tables.hubverse import HUBVERSE_LEVELS

LEVELS = HUBVERSE_LEVELS
INTERVAL_80 = LEVELS.index(0.1), LEVELS.index(0.9)
INTERVAL_95 = LEVELS.index(0.025), LEVELS.index(0.975)
TERMS = 7

Forecast = tuple[Floats, Floats]  # Values, and quantiles at `LEVELS`.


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
    forecast: Forecast, truth: Floats, scored: Flags, ranges: Floats, usual_change: Floats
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
    mase = errors / np.where(usual_change > 0, usual_change, ranges)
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
