"""Whole futures, whose spread is the model's and whose errors move together as the series' do.

The model gives each step and column its quantiles. A Gaussian copula orders them into paths: an
autoregression on the series' own past says how long an error lasts, and its residuals say which
columns err together.
"""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.series.arrays import Floats
from tvnn_forecast.inference.components import leading_directions
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.windows import spaced_rows

LEVELS = tuple(NormalDist().cdf(score / 7) for score in range(-23, 24))
"""Paths are drawn from the quantiles at these levels, 0.0005 to 0.9995."""
ROWS = 512
LAGS = 12
RIDGE = 1.0
FACTORS = 8
LASTING = 0.1
"""The share of an error's variance that lasts the whole horizon, as a misjudged level does."""


def draw_paths(
    made: Prediction, places: Sequence[int], count: int, random: np.random.Generator
) -> Floats:
    """[count, steps, places], from a prediction at `LEVELS`.

    Each cell's values are one from each of `count` equally likely slices of its distribution.
    """
    frame = made.frame.select([made.columns[place] for place in places])
    past = spaced_rows(frame, np.array([len(frame) - 1]), min(ROWS, len(frame)))[0].T
    order = _errors(past, len(made.values), count, random).argsort(axis=2)
    at = np.interp((np.arange(count) + random.random(count)) / count, LEVELS, range(len(LEVELS)))
    below = np.minimum(at.astype(int), len(LEVELS) - 2)
    quantiles = made.quantiles[..., places].T
    rising = quantiles[..., below] + np.diff(quantiles)[..., below] * (at - below)
    counted = ((past == np.rint(past)) | np.isnan(past)).all(axis=1)
    rising[counted] = np.rint(rising[counted]) + 0.0
    paths = np.empty(order.shape)
    np.put_along_axis(paths, order, rising, axis=2)
    return paths.T


def _errors(past: Floats, steps: int, count: int, random: np.random.Generator) -> Floats:
    """[columns, steps, count] standard normal errors, from `past` [columns, rows]."""
    weights, residuals = _autoregression(past)
    columns, lags = weights.shape
    # The first path is the response to one shock, whose running norm is the errors' spread.
    errors = np.zeros((columns, lags + steps, 1 + count))
    shocks = _shocks(residuals, (steps + 1) * count, random).reshape(columns, steps + 1, count)
    errors[:, lags, 0], errors[:, lags:, 1:] = 1, shocks[:, 1:]
    for step in range(1, steps):
        errors[:, lags + step] += (weights[:, None] @ errors[:, step : step + lags])[:, 0]
    spread = np.sqrt(np.square(errors[:, lags:, :1]).cumsum(axis=1) / (1 - LASTING))
    return np.asarray(errors[:, lags:, 1:] / spread + LASTING**0.5 * shocks[:, :1])


def _autoregression(past: Floats) -> tuple[Floats, Floats]:
    """Each column's weights, oldest lag first, and residuals.

    The Yule–Walker fit, which is always stable. It reads ranks, so that a spike counts as one row.
    """
    seen = past == past
    rising = np.sort(past, axis=1)
    ranks = np.array(
        [
            (order.searchsorted(own) + order.searchsorted(own, "right")) / max(1, n) - 1
            for order, own, n in zip(rising, past, seen.sum(axis=1), strict=True)
        ]
    )
    lags = max(1, min(LAGS, past.shape[1] // 8))
    padded = np.pad(np.where(seen, ranks, 0) * 3**0.5, ((0, 0), (lags, lags)))
    windows = sliding_window_view(padded, lags + 1, axis=1)
    moments = windows.swapaxes(1, 2) @ windows + RIDGE * np.eye(lags + 1)
    weights: Floats = np.asarray(
        np.linalg.solve(moments[:, :lags, :lags], moments[:, :lags, lags:])
    )
    inner = windows[:, lags:-lags]
    return weights[..., 0], inner[..., lags] - (inner[..., :lags] @ weights)[..., 0]


def _shocks(residuals: Floats, count: int, random: np.random.Generator) -> Floats:
    """[columns, count], correlated as the residuals' leading factors are."""
    columns = len(residuals)
    shocks = random.standard_normal((columns, count), np.float32)
    if columns == 1:
        return shocks.astype(np.float64)
    unit = residuals / (np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-12)
    energies, directions = leading_directions(unit.T, FACTORS)
    loadings = directions * np.sqrt(energies)
    own = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=1, keepdims=True), 0))
    shared = random.standard_normal((len(energies), count), np.float32)
    return np.asarray(loadings @ shared + own * shocks)
