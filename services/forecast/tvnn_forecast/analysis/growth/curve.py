"""A growth curve's fastest rate, lag and plateau, from a classic shape or else from a smooth."""

from typing import NamedTuple

import numpy as np

from tvnn.series.arrays import Floats
from tvnn_forecast.analysis.growth.shapes import Fitted, best_shape
from tvnn_forecast.analysis.growth.smooth import smooth

LEAST_ROWS = 8
GRID = np.linspace(0, 1, 240)
DRAWS = 400
LEVELLED = 0.1
"""A curve has reached its plateau once its rate has fallen to this share of the fastest."""
LEAST_EXPLAINED = 0.8


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Curve(NamedTuple):
    method: str
    max_rate: Estimate
    time: float  # Of the fastest rate, counted from the first row, as the lag is.
    lag: Estimate
    plateau: Estimate | None


def fit_curve(times: Floats, values: Floats) -> Curve | None:
    """None where the values are not one rise that stands out from their noise."""
    span, top = float(np.ptp(times)), float(values.max())
    if (fit := _fit((times - times[0]) / span, values / top)) is None:
        return None
    # The estimate first, then other likely fits.
    shocks = np.random.default_rng(0).normal(size=(fit.doubt.shape[1], 1 + DRAWS))
    shocks[:, 0] = 0
    slopes, doubts = (np.gradient(each, GRID, axis=0, edge_order=2) for each in fit[1:3])
    sure = slopes - 2 * np.linalg.norm(doubts, axis=1)
    # A spline's is found by its lower bound, or the noisiest stretch would hold the fastest rate.
    fastest = int((sure if fit.method == "spline" else slopes).argmax())
    climbed = np.diff(fit.logs).clip(0).sum()
    once = 0.1 * np.ptp(fit.logs) < climbed < 2 * np.ptp(fit.logs)
    if sure[fastest] <= 0 or fit.explained < LEAST_EXPLAINED or not once:
        return None
    places = [0, fastest, fastest + int(fit.logs[fastest:].argmax())]
    start, then, highest = fit.logs[places, None] + fit.doubt[places] @ shocks
    rate = (slopes[fastest] + doubts[fastest] @ shocks).clip(1e-9)
    levelled = (slopes[fastest:] < LEVELLED * rate[0]).any()
    return Curve(
        method=fit.method,
        max_rate=_estimate(rate / span),
        time=span * GRID[fastest],
        # Where the tangent at the fastest rate leaves the first row's level.
        lag=_estimate(span * (GRID[fastest] - (then - start) / rate).clip(0, 1)),
        plateau=_estimate(top * np.exp(highest.clip(max=50))) if levelled else None,
    )


def _fit(times: Floats, values: Floats) -> Fitted | None:
    if np.ptp(values) == 0:
        return None
    if shape := best_shape(times, values, GRID):
        return shape
    return smooth(times, np.log(values), GRID) if values.min() > 0 else None


def _estimate(drawn: Floats) -> Estimate:
    low, high = np.quantile(drawn[1:], [0.025, 0.975])
    return Estimate(drawn[0], min(low, drawn[0]), max(high, drawn[0]))
