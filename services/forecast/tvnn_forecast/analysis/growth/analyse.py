"""What `/growth` and `tvnn growth` return."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tvnn.errors import quote
from tvnn.progress import Progress
from tvnn.schemas.common import Notice
from tvnn.schemas.growth import ColumnGrowth, GrowthResponse
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import TimeAxis
from tvnn.series.clock import in_one_unit
from tvnn.series.frame import Frame
from tvnn.series.gaps import usable_columns
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation, strongest_season
from tvnn_forecast.analysis.growth import curve, newest

SIGNED = 0.1
"""A column that falls below zero by this share of its highest value is no amount."""
MOST_CURVE_ROWS = 1000
WEEKS_SEEN = 8

Found = dict[str, Any]


def measure_growth(
    frames: Sequence[Frame],
    window: int | None = None,
    notices: Iterable[Notice] = (),
    progress: Progress | None = None,
) -> GrowthResponse:
    frames = in_one_unit(frames)
    unit, total, records = frames[0].axis.step.unit, sum(len(f.columns) for f in frames), []
    for frame in frames:
        current = set(usable_columns([frame])[0])
        for name, values in zip(frame.columns, frame.values.T, strict=True):
            found = _column(frame.axis, values, window, name in current)
            records.append(ColumnGrowth(id=frame.id, column=name, **found))
            if progress:
                progress(len(records) / total, f"of {total:,} columns")
    return GrowthResponse(growth=records, time_unit=unit, notices=list(notices))


def _column(axis: TimeAxis, values: Floats, window: int | None, current: bool) -> Found:
    ticks, values = axis.ticks[values == values], values[values == values]
    if len(values) < newest.LEAST_ROWS:
        return {"reason": f"A rate needs {newest.LEAST_ROWS} values, and it has {len(values)}."}
    if values.min() <= -SIGNED * values.max():
        return {"reason": "Its values are zero or negative, and have no logarithm."}
    if current:
        now = _newest(axis, ticks, values, window)
    else:
        now = {
            "reason": f"No newest rate: its values stop at {quote(axis.grid.times(ticks[-1:])[0])}."
        }
    parts = now, _curve(axis, ticks, values)
    reasons = " ".join(part["reason"] for part in parts if "reason" in part)
    return parts[0] | parts[1] | {"reason": reasons or None}


def _newest(axis: TimeAxis, ticks: Integers, values: Floats, window: int | None) -> Found:
    days = 7 if _follows_the_week(axis, ticks, values) else 1
    if days > 1:  # Whole weeks, since a line through part of one measures the weekend.
        values = values[-days * WEEKS_SEEN :].reshape(-1, days).sum(axis=1)
        ticks = ticks[-days * WEEKS_SEEN :][days - 1 :: days]
        window = window and max(newest.LEAST_ROWS, window // days)
    first = np.flatnonzero(values <= 0).max(initial=-1) + 1
    if len(values) - first < newest.LEAST_ROWS:
        return {"reason": "One of its newest values is zero or negative, and has no logarithm."}
    slope = newest.newest_slope(
        axis.step.size * ticks[first:].astype(float),
        np.log(values[first:] / values[-1]),
        window,
        _rounding(values),
    )
    start, end = axis.grid.times(np.array([ticks[-slope.rows] + 1 - days, ticks[-1]]))
    found = _spread("rate", (slope.rate, slope.rate - slope.margin, slope.rate + slope.margin))
    if speed := abs(slope.rate):
        times = (
            math.log(2) / each if each > 0 else None
            for each in (speed, speed + slope.margin, speed - slope.margin)
        )
        found |= _spread("doubling_time" if slope.rate > 0 else "halving_time", times)
    return found | {"rate_start": start, "rate_end": end}


def _rounding(values: Floats) -> float:
    """The noise that rounding puts in the newest logarithm, where ties show that there is any."""
    recent, levels = values[-newest.NOISE_ROWS :], np.unique(values)
    if len(levels) == 1 or len(np.unique(recent)) == len(recent):
        return 0.0
    return float(np.diff(levels).min() / math.sqrt(12) / values[-1])


def _follows_the_week(axis: TimeAxis, ticks: Integers, values: Floats) -> bool:
    rows = 7 * WEEKS_SEEN
    if axis.step.rows_in("week") != 7 or len(ticks) < rows or ticks[-1] - ticks[-rows] >= rows:
        return False
    changes = np.diff(np.log(values[-rows:].clip(0) + 0.01 * values.max() / rows))[:, None]
    correlation = autocorrelation([changes], 14)
    return strongest_season(correlation, ()) == 7 and correlation[7] > 0.4


def _curve(axis: TimeAxis, ticks: Integers, values: Floats) -> Found:
    if len(values) < curve.LEAST_ROWS:
        return {"reason": f"A curve needs {curve.LEAST_ROWS} values."}
    starts = np.arange(0, len(values), math.ceil(len(values) / MOST_CURVE_ROWS))
    sizes = np.diff(starts, append=len(values))
    places, means = (np.add.reduceat(each, starts) / sizes for each in (ticks, values))
    if means.max() <= 0 or (fit := curve.fit_curve(axis.step.size * places, means)) is None:
        if values.min() <= 0:
            return {"reason": "No curve: some values are zero or negative, and have no logarithm."}
        return {"reason": "No curve: it is not one rise that stands out from its noise."}
    [time] = axis.grid.times(np.array([round(places[0] + fit.time / axis.step.size)]))
    found = _spread("max_rate", fit.max_rate) | _spread("lag", fit.lag)
    if fit.plateau is None:
        found["reason"] = "No plateau: it has not levelled off."
    else:
        found |= _spread("plateau", fit.plateau)
    return found | {"max_rate_time": time, "curve": fit.method}


def _spread(name: str, estimate: Iterable[float | None]) -> Found:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
