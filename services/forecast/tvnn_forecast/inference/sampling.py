"""Sample paths, and what they answer: the chance of passing a threshold, and peaks.

The model gives each step and column its quantiles. A Gaussian copula orders them into paths: an
autoregression on the series' own past says how long an error lasts, and its residuals say which
columns err together.
"""

import zlib
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvnn.errors import InputError, TooLargeError, quote, quote_some
from tvnn.schemas.forecast import (
    EVENT_PATHS,
    MAX_FORECAST_CELLS,
    Chance,
    Events,
    Peak,
    Threshold,
    level_key,
)
from tvnn.series.arrays import Floats
from tvnn_forecast.inference.components import leading_directions
from tvnn_forecast.inference.context import spaced_rows
from tvnn_forecast.inference.prediction import Prediction

LEVELS = tuple(NormalDist().cdf(score / 7) for score in range(-23, 24))
"""Paths are drawn from the quantiles at these levels, 0.0005 to 0.9995."""
ROWS = 512
LAGS = 12
RIDGE = 1.0
FACTORS = 8
PERSISTENT_SHARE = 0.1
"""The share of an error's variance that lasts the whole horizon, as a misjudged level does."""


def answer(asked: Events, made: Prediction, fine: Floats) -> dict[str, Any]:
    """The reply's `samples`, `thresholds` and `peaks`. `fine` are the quantiles at `LEVELS`."""
    everyone = range(len(made.columns))
    thresholds = [(at, each) for each in asked.thresholds for at in _places(each, made.columns)]
    # With the id, so that the paths of two locations are not the same draws.
    name = (made.frame.id or "").encode(errors="replace")
    random = np.random.default_rng([asked.seed, zlib.crc32(name)])
    found: dict[str, Any] = {}
    if asked.samples:
        found["samples"] = np.ascontiguousarray(
            _draw_paths(made, fine, everyone, asked.samples, random)
        )
    places = everyone if asked.peaks else sorted({at for at, _ in thresholds})
    if not places:
        return found
    if (asked.samples or 0) >= EVENT_PATHS:
        places, drawn = everyone, found["samples"]
    else:
        drawn = _draw_paths(made, fine, places, EVENT_PATHS, random)
    paths = dict(zip(places, drawn.T, strict=True))
    if made.measured is not None:  # What has been measured is no event to come.
        measured = made.is_measured
        paths = {at: np.where(measured[:, [at]], np.nan, own) for at, own in paths.items()}
    if thresholds:
        found["thresholds"] = [
            _chance(each, made.columns[at], paths[at]) for at, each in thresholds
        ]
    if asked.peaks:
        found["peaks"] = [_peak(made.columns[at], paths[at], made.levels) for at in everyone]
    return found


def path_cells(events: Events | None, steps: int, columns: int) -> int:
    """How many numbers are drawn or, for a threshold, looked at."""
    if events is None:
        return 0
    looks = sum(columns if each.column is None else 1 for each in events.thresholds)
    samples = events.samples or 0
    counted = max(samples, EVENT_PATHS) * max(looks, columns * events.peaks)
    return steps * max(counted, max(samples, len(LEVELS)) * columns)


def check_path_cells(cells: int) -> None:
    if cells > MAX_FORECAST_CELLS:
        raise TooLargeError(
            f"The paths would hold {cells:,} values, and the limit is {MAX_FORECAST_CELLS:,}. "
            "Ask for fewer samples, columns or series, or a shorter horizon. Thresholds and peaks "
            f"take {EVENT_PATHS:,} paths.",
            code="too_many_cells",
        )


def _places(threshold: Threshold, columns: Sequence[str]) -> Sequence[int]:
    if threshold.column is None:
        return range(len(columns))
    if threshold.column not in columns:
        raise InputError(
            f"A threshold names {quote(threshold.column)}, which has no forecast. "
            f"Choose from {quote_some(columns)}.",
            code="missing_columns",
        )
    return [columns.index(threshold.column)]


def _chance(threshold: Threshold, column: str, paths: Floats) -> Chance:
    """`paths` is [steps, count], here and below, and NaN in the rows that were measured."""
    passes = paths > threshold.value if threshold.side == "above" else paths < threshold.value
    return Chance(
        column=column,
        above=threshold.above,
        below=threshold.below,
        by_step=np.where(np.isnan(paths[:, 0]), np.array(None), passes.mean(axis=1)).tolist(),
        any=passes.any(axis=0).mean(),
    )


def _peak(column: str, paths: Floats, levels: Sequence[float]) -> Peak:
    heights = np.fmax.reduce(paths)
    highest = paths == heights
    levels = sorted({0.5, *levels})
    return Peak(
        column=column,
        by_step=(highest / highest.sum(axis=0)).mean(axis=1).tolist(),
        quantiles=dict(zip(map(level_key, levels), np.quantile(heights, levels), strict=True)),
    )


def _draw_paths(
    made: Prediction, fine: Floats, places: Sequence[int], count: int, random: np.random.Generator
) -> Floats:
    """[count, steps, places], from the quantiles `fine`, at `LEVELS`.

    Each cell's values are one from each of `count` equally likely slices of its distribution.
    """
    frame = made.frame.select([made.columns[place] for place in places])
    past = spaced_rows(frame, np.array([len(frame) - 1]), min(ROWS, len(frame)))[0].T
    order = _errors(past, len(made.values), count, random).argsort(axis=2)
    at = np.interp((np.arange(count) + random.random(count)) / count, LEVELS, range(len(LEVELS)))
    below = np.minimum(at.astype(int), len(LEVELS) - 2)
    quantiles = fine[..., places].T
    rising = quantiles[..., below] + np.diff(quantiles)[..., below] * (at - below)
    for own, seen in zip(rising, past, strict=True):
        own[:] = _as_measured(own, seen[seen == seen])
    paths = np.empty(order.shape)
    np.put_along_axis(paths, order, rising, axis=2)
    assert made.support is not None
    support = made.support.select([*places])
    possible = support.rounded(
        support.project(paths.T, paths.T if len(places) == len(made.columns) else None)
    )
    return (
        possible
        if made.measured is None
        else np.where(made.is_measured[:, places], paths.T, possible)
    )


def _as_measured(values: Floats, past: Floats) -> Floats:
    """Whole numbers stay whole, and a series that rests at 0 has nothing just above it.

    Each goes to the nearer side on the scale of square roots, on which the model learned the jump.
    """
    lowest = past.min(initial=np.inf)
    if (past != np.rint(past)).any():
        return np.where(values < past[past > 0].min() / 4, 0, values) if lowest == 0 else values
    if lowest < 0:
        return np.asarray(np.rint(values) + 0.0)
    below = np.floor(values)
    return np.asarray(below + (values > (below + 0.5 + np.sqrt(below * (below + 1))) / 2))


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
    spread = np.sqrt(np.square(errors[:, lags:, :1]).cumsum(axis=1) / (1 - PERSISTENT_SHARE))
    return np.asarray(errors[:, lags:, 1:] / spread + PERSISTENT_SHARE**0.5 * shocks[:, :1])


def _autoregression(past: Floats) -> tuple[Floats, Floats]:
    """Each column's weights, oldest lag first, and residuals.

    The Yule–Walker fit, which is always stable. It reads ranks, so that a spike counts as one row.
    """
    observed = past == past
    rising = np.sort(past, axis=1)
    ranks = np.array(
        [
            (order.searchsorted(own) + order.searchsorted(own, "right")) / max(1, n) - 1
            for order, own, n in zip(rising, past, observed.sum(axis=1), strict=True)
        ]
    )
    lags = max(1, min(LAGS, past.shape[1] // 8))
    scores = np.where(observed, ranks, 0) * 3**0.5
    # The fit closes the gaps up. Any value in their place would make a series rougher or smoother.
    closed = np.take_along_axis(scores, observed.argsort(axis=1, kind="stable"), axis=1)
    windows = sliding_window_view(np.pad(closed, ((0, 0), (lags, lags))), lags + 1, axis=1)
    moments = windows.swapaxes(1, 2) @ windows + RIDGE * np.eye(lags + 1)
    weights: Floats = np.asarray(
        np.linalg.solve(moments[:, :lags, :lags], moments[:, :lags, lags:])
    )
    inner = sliding_window_view(scores, lags + 1, axis=1)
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
