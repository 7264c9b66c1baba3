"""Answers `/forecast` and `/forecast/batch`: from a body, through the pipeline, to a reply."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, Self

from fastapi import Response

from tvnn.errors import TooLargeError, TvnnError
from tvnn.problems import problem_of
from tvnn.schemas.common import MAX_BATCH, Notice, Payload
from tvnn.schemas.forecast import ForecastRequest
from tvnn.series.frame import Frame
from tvnn.server import Cost, Service, Task, json_response, parse_json
from tvnn.server.bodies import SMALL_BODY_BYTES, validate
from tvnn.server.metrics import Stopwatch
from tvnn_forecast.app import costs
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.pipeline import Query

Answer = dict[str, Any]


class ParsedRequest(NamedTuple):
    """A ForecastRequest with its series as an array."""

    model: str | None
    query: Query
    notices: list[Notice]
    koopman: bool

    @classmethod
    def of(cls, request: ForecastRequest) -> Self:
        frame, notices = Frame.from_series(request.series)
        return cls(request.model, Query.of(frame, request), notices, request.koopman)


class UncheckedBatch(Payload):
    """A BatchRequest whose requests are validated one by one, so that each fails alone."""

    requests: list[Any]


def predict(forecaster: Forecaster, requests: list[ParsedRequest]) -> list[Answer | TvnnError]:
    outcomes = pipeline.forecast(forecaster, [request.query for request in requests])
    return [
        outcome
        if isinstance(outcome, TvnnError)
        else outcome.payload(request.notices, request.koopman)
        for request, outcome in zip(requests, outcomes, strict=True)
    ]


def _parse_each(bodies: list[tuple[bytes, Stopwatch]]) -> list[ParsedRequest]:
    requests = [(own.time("parse", parse_json, body, ForecastRequest), own) for body, own in bodies]
    return [own.time("prepare", ParsedRequest.of, request) for request, own in requests]


def _answer_each(items: list[tuple[Forecaster, ParsedRequest, Stopwatch]]) -> list[Response]:
    """Each has a run of its own. A shared one would be quicker, but would round differently, and
    an answer must not depend on who else is calling."""
    made = [own.time("model", pipeline.forecast_one, model, r.query) for model, r, own in items]
    answers = [
        (own.time("model", prediction.payload, request.notices, request.koopman), own)
        for prediction, (_, request, own) in zip(made, items, strict=True)
    ]
    return [own.time("write", json_response, answer) for answer, own in answers]


class Forecasts:
    def __init__(self, service: Service, models: Forecasters) -> None:
        self._workers, self._metrics, self._models = service.workers, service.metrics, models

    async def one(self, body: bytes) -> Response:
        watch, inline = Stopwatch(), self._workers.inline
        with self._workers.reserve() as reservation:
            if (share := len(body) / SMALL_BODY_BYTES) <= 1:
                request = await inline.run(_parse_each, (body, watch), share)
            else:
                [request] = await reservation.parse(lambda: _parse_each([(body, watch)]))
            forecaster = await self._models.fetch(request.model)
            self._workers.check(cost := costs.forecast(forecaster, request.query))
            item = forecaster, request, watch
            if cost.loop_share <= 1:
                response = await inline.run(_answer_each, item, cost.loop_share)
            else:
                [response] = await reservation.run(lambda: _answer_each([item]), cost)
        self._metrics.stages("/forecast", forecaster.ref.name, **watch.seconds)
        return response

    async def batch(self, body: bytes) -> Response:
        watch = Stopwatch()

        def plan(body: bytes) -> Task[Response]:
            return watch.time("prepare", self._plan_batch, watch, body)

        return await self._workers.execute(plan, body)

    def _plan_batch(self, watch: Stopwatch, body: bytes) -> Task[Response]:
        documents = parse_json(body, UncheckedBatch).requests
        if len(documents) > MAX_BATCH:
            raise TooLargeError(
                f"The batch has {len(documents):,} requests, and the limit is {MAX_BATCH:,}. "
                "Send it in parts.",
                code="batch_too_large",
            )
        items: list[ParsedRequest | Answer] = []
        for document in documents:
            try:
                items.append(ParsedRequest.of(validate(document, ForecastRequest)))
            except TvnnError as error:
                items.append(_failure(error))
        cells = 0
        for forecaster, group in self._by_model(items):
            for index, request in group.items():
                try:
                    self._workers.check(cost := costs.forecast(forecaster, request.query))
                    cells += cost.cells
                except TooLargeError as error:
                    items[index] = _failure(error)
        return Task(Cost(cells, costs.LESS_FORECAST), partial(self._answer_batch, watch, items))

    def _answer_batch(self, watch: Stopwatch, items: list[Any]) -> Response:
        for forecaster, group in self._by_model(items):
            own = Stopwatch()
            outcomes = own.time("model", predict, forecaster, [*group.values()])
            for index, outcome in zip(group, outcomes, strict=True):
                items[index] = _failure(outcome) if isinstance(outcome, TvnnError) else outcome
            self._metrics.stages("/forecast/batch", forecaster.ref.name, **own.seconds)
        response = watch.time("write", json_response, {"results": items})
        self._metrics.stages("/forecast/batch", "", **watch.seconds)
        return response

    def _by_model(self, items: list[Any]) -> Iterator[tuple[Forecaster, dict[int, ParsedRequest]]]:
        """The requests that have no answer yet. One model at a time, so that a batch that names
        many cannot hold them all in memory."""
        groups: dict[str | None, dict[int, ParsedRequest]] = defaultdict(dict)
        for index, item in enumerate(items):
            if isinstance(item, ParsedRequest):
                groups[item.model][index] = item
        for choice, group in groups.items():
            try:
                forecaster = self._models.get(choice)
            except TvnnError as error:
                for index in group:
                    items[index] = _failure(error)
            else:
                yield forecaster, group


def _failure(error: TvnnError) -> Answer:
    return {"error": problem_of(error)}
