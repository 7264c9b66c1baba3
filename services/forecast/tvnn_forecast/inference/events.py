"""Forecasts with what their queries ask of whole paths: samples, thresholds and peaks."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tvnn.errors import InputError, TooLargeError, TvnnError, quote, quote_some
from tvnn.schemas.events import EVENT_PATHS, Chance, Events, Peak, Threshold
from tvnn.series.arrays import Floats
from tvnn_forecast.inference.drivers import predict_with_drivers
from tvnn_forecast.inference.forecaster import MAX_FORECAST_CELLS, Forecaster, Outcome, Query
from tvnn_forecast.inference.paths import LEVELS, draw_paths
from tvnn_forecast.inference.prediction import Prediction, level_key


def answer_queries(forecaster: Forecaster, queries: Sequence[Query]) -> list[Outcome]:
    """What users are given. Asking for events changes nothing else in an answer."""
    outcomes = predict_with_drivers(forecaster, queries)
    for index, (query, made) in enumerate(zip(queries, outcomes, strict=True)):
        if query.events and isinstance(made, Prediction):
            try:
                outcomes[index] = replace(
                    made, events=_events(forecaster, query, query.events, made)
                )
            except TvnnError as error:
                outcomes[index] = error
    return outcomes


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


def _events(
    forecaster: Forecaster, query: Query, asked: Events, made: Prediction
) -> dict[str, Any]:
    check_path_cells(path_cells(asked, *made.values.shape))
    everyone = range(len(made.columns))
    thresholds = [(at, each) for each in asked.thresholds for at in _places(each, made.columns)]
    [fine] = predict_with_drivers(forecaster, [query._replace(levels=LEVELS)])
    if isinstance(fine, TvnnError):
        raise fine
    # With the id, so that the paths of two locations are not the same draws.
    name = (made.frame.id or "").encode(errors="replace")
    random = np.random.default_rng([asked.seed, zlib.crc32(name)])
    found: dict[str, Any] = {}
    if asked.samples:
        found["samples"] = np.ascontiguousarray(draw_paths(fine, everyone, asked.samples, random))
    places = everyone if asked.peaks else sorted({at for at, _ in thresholds})
    if not places:
        return found
    if (asked.samples or 0) >= EVENT_PATHS:
        places, drawn = everyone, found["samples"]
    else:
        drawn = draw_paths(fine, places, EVENT_PATHS, random)
    paths = dict(zip(places, drawn.T, strict=True))
    for at, rows in made.measured.items():
        if at in paths:  # What has been measured is no event to come.
            paths[at] = np.where(np.arange(len(made.values))[:, None] < rows, np.nan, paths[at])
    if thresholds:
        found["thresholds"] = [
            _chance(each, made.columns[at], paths[at]) for at, each in thresholds
        ]
    if asked.peaks:
        found["peaks"] = [_peak(made.columns[at], paths[at], made.levels) for at in everyone]
    return found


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
    """`paths` is [steps, count], here and below."""
    passes = paths > threshold.value if threshold.side == "above" else paths < threshold.value
    return Chance(
        column=column,
        above=threshold.above,
        below=threshold.below,
        by_step=passes.mean(axis=1).tolist(),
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
