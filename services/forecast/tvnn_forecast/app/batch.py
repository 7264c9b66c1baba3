"""`/forecast/batch`. A request that fails, even in validation, costs the others nothing."""

from collections import defaultdict
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from fastapi import Request, Response

from tvnn.errors import TooLargeError, TvnnError
from tvnn.problems import problem_of
from tvnn.schemas.common import Payload
from tvnn.schemas.forecast import MAX_BATCH, BatchRequest, BatchResponse, ForecastRequest
from tvnn.server import ModelRegistry, Service, json_response, parse_json
from tvnn.server.validation import validate
from tvnn_forecast.app import costs
from tvnn_forecast.app.queries import ParsedRequest
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster

ROUTE = "/forecast/batch"

Result = dict[str, Any]


class Envelope(Payload):
    """A BatchRequest whose requests are still unchecked."""

    requests: list[Any]


def failure(error: TvnnError) -> Result:
    return {"error": problem_of(error)}


def read_one(document: Any) -> ParsedRequest | Result:
    try:
        return ParsedRequest.of(validate(document, ForecastRequest))
    except TvnnError as error:
        return failure(error)


def read_batch(body: bytes) -> list[ParsedRequest | Result]:
    documents = parse_json(body, Envelope).requests
    if len(documents) > MAX_BATCH:
        raise TooLargeError(
            f"The batch has {len(documents):,} requests, and the limit is {MAX_BATCH:,}. "
            "Send it in parts.",
            code="batch_too_large",
        )
    return [read_one(document) for document in documents]


def install(service: Service, models: ModelRegistry[Forecaster]) -> None:
    workers = service.workers

    def each_model(results: list[Any]) -> Iterator[tuple[Forecaster, dict[int, ParsedRequest]]]:
        """With its requests that have no result yet. One model at a time, so that a batch that
        names many cannot hold them all in memory."""
        groups: dict[str | None, dict[int, ParsedRequest]] = defaultdict(dict)
        for index, asked in enumerate(results):
            if isinstance(asked, ParsedRequest):
                groups[asked.model][index] = asked
        for choice, group in groups.items():
            try:
                forecaster = models.get(choice)
            except TvnnError as error:
                for index in group:
                    results[index] = failure(error)
            else:
                yield forecaster, group

    def admit(results: list[Any]) -> None:
        total = 0
        for forecaster, group in each_model(results):
            for index, asked in group.items():
                try:
                    cost = costs.forecast(forecaster, asked.query)
                    workers.charge(cost, costs.LESS_FORECAST)
                    total += cost
                except TooLargeError as error:
                    results[index] = failure(error)
        workers.charge(total, costs.LESS_FORECAST)

    def answer(body: bytes) -> Response:
        started = perf_counter()
        results = read_batch(body)
        admit(results)
        prepare = perf_counter() - started
        for forecaster, group in each_model(results):
            started = perf_counter()
            outcomes = pipeline.forecast(forecaster, [asked.query for asked in group.values()])
            for (index, asked), made in zip(group.items(), outcomes, strict=True):
                if isinstance(made, TvnnError):
                    results[index] = failure(made)
                else:
                    results[index] = made.payload(asked.notices, asked.koopman)
            service.metrics.stages(ROUTE, forecaster.ref.name, model=perf_counter() - started)
        predicted = perf_counter()
        response = json_response({"results": results})
        service.metrics.stages(ROUTE, "", prepare=prepare, write=perf_counter() - predicted)
        return response

    @service.post_json(
        ROUTE, BatchRequest, BatchResponse, tags=["forecast"], summary="Continue many series"
    )
    async def forecast_batch(request: Request) -> Response:
        return await workers.run(answer, await request.body())
