"""A forecast request as the forecaster's query, and what answering it will cost."""

import math
from typing import NamedTuple, Self

import numpy as np

from tvnn.errors import TooLargeError
from tvnn.schemas.common import Notice
from tvnn.schemas.events import Events
from tvnn.schemas.forecast import DEFAULT_QUANTILES, ForecastRequest
from tvnn.series.frame import Frame
from tvnn_forecast.inference.drivers import fit_cells
from tvnn_forecast.inference.events import path_cells
from tvnn_forecast.inference.forecaster import Forecaster, Query

QUICK_CELLS = 20_000
QUICK_MODEL_BYTES = 8 * 2**20
QUICK_GRAPH_RUNS = 4
QUICK_COLUMN_RUNS = 32


class Asked(NamedTuple):
    model: str | None
    query: Query
    notices: list[Notice]

    @classmethod
    def of(cls, request: ForecastRequest) -> Self:
        frame, notices = Frame.from_series(request.series)
        levels = DEFAULT_QUANTILES if request.quantiles is None else request.quantiles
        events = None
        if request.wanted:  # Not the request itself, which would keep the series' lists alive.
            events = Events(**{name: getattr(request, name) for name in Events.model_fields})
        query = Query(frame, request.horizon, levels, events, tuple(request.known or ()))
        return cls(request.model, query, notices)


def reply_cells(query: Query, forecaster: Forecaster) -> int:
    """With the paths behind its events, and the fits of its drivers."""
    width = _width(query, forecaster)
    paths = path_cells(query.events, query.horizon, width)
    return paths + fit_cells(query) + query.horizon * width * (1 + len(query.levels))


def check_reply_size(cells: int, max_cells: int) -> None:
    if cells > max_cells:
        raise TooLargeError(
            f"The reply would take {cells:,} values, and the limit is {max_cells:,}. Ask for a "
            "shorter horizon, or fewer quantiles, samples, thresholds, drivers, columns or series.",
            code="too_many_cells",
        )


def is_quick(query: Query, forecaster: Forecaster) -> bool:
    """Whether it takes so few milliseconds that handing it to a thread would be a loss."""
    runs = math.ceil(query.horizon / forecaster.graph_steps)
    return (
        query.events is None
        and not query.known
        and forecaster.nbytes <= QUICK_MODEL_BYTES
        and runs <= QUICK_GRAPH_RUNS
        and runs * _width(query, forecaster) <= QUICK_COLUMN_RUNS
        and reply_cells(query, forecaster) <= QUICK_CELLS
        # Columns that end apart take a run each.
        and not np.isnan(query.frame.values[-1]).any()
    )


def _width(query: Query, forecaster: Forecaster) -> int:
    return len((forecaster.card or query.frame).columns)
