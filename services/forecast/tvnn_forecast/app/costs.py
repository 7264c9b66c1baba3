"""What each kind of request costs, in the cells of `tvnn.server.workers`.

`benchmarks/bounded.py` tries these rates on the largest requests that they allow.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tvnn.messages import option
from tvnn.schemas.common import Time
from tvnn.schemas.experiment import Grouping
from tvnn.schemas.growth import GrowthRequest
from tvnn.schemas.rhythms import RhythmsRequest
from tvnn.series.chain_ladder import SNAPSHOTS
from tvnn.series.frame import Frame
from tvnn.series.gaps import LONGEST_DELAY
from tvnn.server import Cost
from tvnn_forecast.analysis.anomalies import lead_in
from tvnn_forecast.analysis.backtest.run import SCORES_AS_CELLS, SHOWN_CELLS, PlannedBacktest
from tvnn_forecast.analysis.backtest.split import first_row
from tvnn_forecast.inference.covariates import fit_cells
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query
from tvnn_forecast.inference.sampling import path_cells

SERIES = 100
COLUMN_RUN = 50
"""One column in one run of a graph."""
DRIVER_CELL = 2
DESCRIPTOR = 200
NOWCAST_SNAPSHOT = 12
"""One column in one snapshot of a reporting triangle."""
MODEL_BYTES_IN_CELL = 2**16
INLINE_WORK, INLINE_CELLS = 2_000, 20_000

LESS_FORECAST = (
    "Send fewer rows, columns or series, or ask for a shorter horizon or fewer quantiles, samples, "
    "thresholds or drivers."
)
LESS_BACKTEST = (
    "Send fewer rows, columns or series at a time, or ask for fewer origins or a shorter horizon. "
    "The tvnn command takes larger data."
)
LESS_ANALYSIS = (
    "Send fewer rows, columns or series at a time, or average the rows to a longer step. The tvnn "
    "command takes larger data."
)


class Rates(NamedTuple):
    """Of an analysis, for each series, row and column."""

    series: int
    row: int
    column: int

    def cost(self, frames: Sequence[Frame]) -> Cost:
        work = sum(self.series + self.row * len(f) + self.column * len(f.columns) for f in frames)
        return Cost(work + _cells(frames) + sum(map(_nowcast, frames)), LESS_ANALYSIS)


ANOMALIES = Rates(series=SERIES, row=2, column=500)
ANOMALY_VALUE = 300
GROWTH = Rates(series=SERIES, row=2, column=300)
RHYTHMS = Rates(series=4 * SERIES, row=4, column=40)
CURVE, COMPARISON, DESIGN_CELL = 9_000, 40, 2
REGIMES = Rates(series=4_000, row=20, column=10)
MODES = Rates(series=4_000, row=4, column=40)


def anomalies(frames: Sequence[Frame], start: Time | None) -> Cost:
    """Each value that is scanned takes a forecast."""
    scanned = (min(len(f), len(f) - first_row(f, start) + lead_in(f)) for f in frames)
    values = sum(rows * len(f.columns) for rows, f in zip(scanned, frames, strict=True))
    advice = "Judge fewer rows, with " + option("start") + ". " + LESS_ANALYSIS
    return Cost(ANOMALY_VALUE * values + ANOMALIES.cost(frames).cells, advice)


def growth(frames: Sequence[Frame], request: GrowthRequest) -> Cost:
    """Most of it is for the models, which are fitted only to a column that outgrows its noise."""
    cells = 0
    for frame in frames:
        turns = int(np.bincount(frame.axis.ticks.searchsorted(frame.axis.ticks)).max())
        low, high = np.fmin.reduce(frame.values), np.fmax.reduce(frame.values)
        rising = 0
        if len(frame) >= 8:
            noise = np.median(np.abs(np.diff(frame.values, 3, axis=0)), axis=0)
            rising = (high - low > np.fmax(0.2 * np.abs(low), 2.5 * noise * (turns == 1))).sum()
        each = CURVE * int(rising) + GROWTH.column * len(frame.columns)
        cells += each * (turns if request.by or request.design else 1)
    work = GROWTH._replace(column=0).cost(frames).cells
    return Cost(work + cells + _comparisons(frames, request, 4), LESS_ANALYSIS)


def rhythms(frames: Sequence[Frame], request: RhythmsRequest) -> Cost:
    cells = RHYTHMS.cost(frames).cells + _comparisons(frames, request, 1)
    return Cost(cells, LESS_ANALYSIS)


def _comparisons(frames: Sequence[Frame], request: Grouping, measures: int) -> int:
    from tvnn_forecast.analysis.design import match_design  # It loads SciPy.

    design = match_design(frames, request)
    tests = measures * (1 if design.columns_are_units else len(frames[0].columns))
    pairs = len(design.pairs(design.groups(), tests))
    return COMPARISON * pairs * tests + DESIGN_CELL * sum(map(len, request.design or ()))


def dynamics(forecaster: Forecaster, frame: Frame) -> Cost:
    """Most of it is the reply's matrices, one for each segment."""
    size = forecaster.spec.operator_size
    matrices = len(frame) // forecaster.spec.segment * (size * (size + 4) + 24 + DESCRIPTOR)
    return Cost(matrices + MODES.cost([frame]).cells, LESS_ANALYSIS)


def forecast(forecaster: Forecaster, query: Query) -> Cost:
    query = query.with_model_drivers(forecaster)
    held, work = _held(forecaster, query), _work(forecaster, query)
    share = math.inf if query.known else max(held / INLINE_CELLS, work / INLINE_WORK)
    return Cost(max(held, work), LESS_FORECAST, share)


def backtest(planned: PlannedBacktest, complete: bool) -> Cost:
    """Its forecasts and their scores, and the part of them that the reply shows."""
    horizon, known = planned.horizon, tuple(planned.plan.known)
    models = {planned.forecaster, load_base()}
    work = shown = 0
    for frame, origins in zip(planned.frames, planned.schedule.origins, strict=True):
        width = len(frame.columns)
        fits = fit_cells(replace(frame, columns=frame.columns + known), known)
        each = sum(_runs(model, horizon, width) + DRIVER_CELL * fits for model in models)
        each += 2 * each * bool(frame.versions) + len(models) * _nowcast(frame)
        work += len(origins) * (each + horizon * width + frame.values.size // 500)
        shown += (len(origins) + SCORES_AS_CELLS) * horizon * width
    reply = 3 * (shown if complete else min(shown, SHOWN_CELLS))
    return Cost(work + _cells(planned.frames) + reply, LESS_BACKTEST)


def _width(forecaster: Forecaster, frame: Frame) -> int:
    return len(forecaster.columns_of(frame))


def _cells(frames: Sequence[Frame]) -> int:
    """With the rows that fill gaps, each row's time, and its versions."""
    versions = (frame.versions.values for frame in frames if frame.versions)
    return sum(each.size + len(each) for each in (*(frame.values for frame in frames), *versions))


def _nowcast(frame: Frame) -> int:
    if (versions := frame.versions) is None:
        return 0
    snapshots = 24 + min(SNAPSHOTS, int(np.ptp(versions.dates)))
    return len(frame.columns) * (NOWCAST_SNAPSHOT * snapshots + len(versions.ticks) // 50)


def _held(forecaster: Forecaster, query: Query) -> int:
    """The series, or else the reply with the paths behind its events."""
    width = _width(forecaster, query.frame)
    paths = path_cells(query.events, query.horizon, width)
    return max(_cells([query.frame]), paths + query.horizon * width * (2 + len(query.levels)))


def _work(forecaster: Forecaster, query: Query) -> int:
    values, forecasts = query.frame.values[-1 - LONGEST_DELAY :], 1
    if np.isnan(values[-1]).any():  # Columns that end apart take a forecast from each end.
        forecasts += len(np.unique((values == values)[::-1].argmax(axis=0)))
    runs = forecasts * _runs(forecaster, query.horizon, _width(forecaster, query.frame))
    once = runs + DRIVER_CELL * fit_cells(query.frame, query.known)
    return once * (1 + bool(query.events) + 2 * bool(query.frame.versions)) + _nowcast(query.frame)


def _runs(forecaster: Forecaster, horizon: int, width: int) -> int:
    runs = math.ceil(horizon / forecaster.spec.graph_steps) + forecaster.checks
    return runs * (COLUMN_RUN * width + forecaster.nbytes // MODEL_BYTES_IN_CELL)
