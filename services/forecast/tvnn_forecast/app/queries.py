"""A forecast request as the forecaster's query."""

from typing import NamedTuple, Self

from tvnn.schemas.common import Notice
from tvnn.schemas.events import Events
from tvnn.schemas.forecast import DEFAULT_QUANTILES, ForecastRequest
from tvnn.series.frame import Frame
from tvnn_forecast.inference.pipeline import Query


class ParsedRequest(NamedTuple):
    model: str | None
    query: Query
    notices: list[Notice]
    koopman: bool

    @classmethod
    def of(cls, request: ForecastRequest) -> Self:
        frame, notices = Frame.from_series(request.series)
        levels = DEFAULT_QUANTILES if request.quantiles is None else request.quantiles
        events = None
        if request.wanted:  # Not the request itself, which would keep the series' lists alive.
            events = Events(**{name: getattr(request, name) for name in Events.model_fields})
        query = Query(frame, request.horizon, levels, events, tuple(request.known or ()))
        return cls(request.model, query, notices, request.koopman)
