"""Sums of forecast errors, kept by horizon and by column."""

from collections.abc import Sequence

import numpy as np

from tvnn.schemas.backtest import Method, MethodScores, Scores
from tvnn.series.arrays import Flags, Floats
from tvnn.tables.hubverse import HUBVERSE_LEVELS

LEVELS = HUBVERSE_LEVELS
INTERVAL_80 = LEVELS.index(0.1), LEVELS.index(0.9)
INTERVAL_95 = LEVELS.index(0.025), LEVELS.index(0.975)


def column_ranges(values: Floats) -> Floats:
    """What makes columns comparable in a score. A constant column takes its size, or 1."""
    high, low = np.fmax.reduce(values, axis=0), np.fmin.reduce(values, axis=0)
    return np.where(high > low, high - low, np.where(np.abs(high) > 0, np.abs(high), 1.0))


def weighted_interval_score(quantiles: Floats, truth: Floats) -> Floats:
    """Twice the pinball loss, averaged over `LEVELS`, the first axis (Bracher et al. 2021)."""
    levels = np.reshape(LEVELS, (-1,) + (1,) * truth.ndim)
    misses = truth - quantiles
    return np.asarray(2 * np.maximum(levels * misses, (levels - 1) * misses).mean(axis=0))


class Tally:
    """One method's errors. Its size does not grow with the number of forecasts."""

    def __init__(self, horizon: int, columns: Sequence[str]) -> None:
        self._columns = columns
        self._by_horizon = np.zeros((7, horizon))
        self._by_column = np.zeros((7, len(columns)))

    def add(
        self,
        forecast: tuple[Floats, Floats],
        truth: Floats,
        scored: Flags,
        ranges: Floats,
        usual_change: Floats,
    ) -> None:
        """`forecast` is values and quantiles; the last two have one number for each column."""
        values, quantiles = forecast
        errors = np.abs(values - truth)
        slack = 1e-6 * ranges  # An exact forecast, with an interval of no width, is no miss.
        inside = [
            (quantiles[low] - slack <= truth) & (truth <= quantiles[high] + slack)
            for low, high in (INTERVAL_80, INTERVAL_95)
        ]
        wis = weighted_interval_score(quantiles, truth)
        mase = errors / np.where(usual_change > 0, usual_change, ranges)
        terms = np.where(scored, np.stack([errors**2, errors, wis, mase, *inside, scored]), 0.0)
        self._by_column += terms.sum(axis=1)
        terms[:3] /= np.stack([ranges**2, ranges, ranges])[:, None]
        self._by_horizon += terms.sum(axis=2)

    def scores(self, method: Method) -> MethodScores | None:
        """None if nothing was scored."""
        overall = _scores(self._by_horizon.sum(axis=1))
        if overall is None:
            return None
        return MethodScores(
            method=method,
            overall=overall,
            by_horizon=[_scores(sums) for sums in self._by_horizon.T],
            by_column=dict(zip(self._columns, map(_scores, self._by_column.T), strict=True)),
        )


def _scores(sums: Floats) -> Scores | None:
    if sums[-1] == 0:
        return None
    squared, mae, wis, mase, inside_80, inside_95 = (sums[:-1] / sums[-1]).tolist()
    return Scores(
        rmse=squared**0.5, mae=mae, mase=mase, wis=wis, coverage_80=inside_80, coverage_95=inside_95
    )
