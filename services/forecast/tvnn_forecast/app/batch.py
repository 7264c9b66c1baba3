"""`/forecast/batch`. A request that fails, even in validation, costs the others nothing."""

from collections import defaultdict
from time import perf_counter
from typing import Any

from fastapi import Request, Response

from tvnn.errors import TooLargeError, TvnnError
from tvnn.problems import problem_of
from tvnn.schemas.common import Payload
from tvnn.schemas.forecast import MAX_BATCH, BatchRequest, BatchResponse, ForecastRequest
from tvnn.server import Catalogue, Service, json_response, parse_json
from tvnn.server.validation import validate
from tvnn_forecast.app.queries import Asked, check_reply_size, reply_cells
from tvnn_forecast.inference.events import answer_queries
from tvnn_forecast.inference.forecaster import Forecaster

ROUTE = "/forecast/batch"

Result = dict[str, Any]


class Envelope(Payload):
    """A BatchRequest whose requests are still unchecked."""

    requests: list[Any]


def failure(error: TvnnError) -> Result:
    return {"error": problem_of(error)}


def read_one(document: Any) -> Asked | Result:
    try:
        return Asked.of(validate(document, ForecastRequest))
    except TvnnError as error:
        return failure(error)


def read_batch(body: bytes, max_cells: int) -> list[Asked | Result]:
    documents = parse_json(body, Envelope, max_cells).requests
    if len(documents) > MAX_BATCH:
        raise TooLargeError(
            f"The batch has {len(documents):,} requests, and the limit is {MAX_BATCH:,}. "
            "Send it in parts.",
            code="batch_too_large",
        )
    return [read_one(document) for document in documents]


def install(service: Service, models: Catalogue[Forecaster]) -> None:
    max_cells = service.settings.max_cells

    def forecast_group(
        forecaster: Forecaster, group: dict[int, Asked], results: list[Any], cells: int
    ) -> int:
        """Puts each outcome in its place in `results`, and adds to the reply's count of cells."""
        started, accepted = perf_counter(), {}
        for index, asked in group.items():
            try:
                check_reply_size(own := reply_cells(asked.query, forecaster), max_cells)
            except TooLargeError as error:
                results[index] = failure(error)
            else:
                accepted[index], cells = asked.query, cells + own
        check_reply_size(cells, max_cells)
        outcomes = answer_queries(forecaster, list(accepted.values()))
        for index, outcome in zip(accepted, outcomes, strict=True):
            if isinstance(outcome, TvnnError):
                results[index] = failure(outcome)
            else:
                results[index] = outcome.payload(group[index].notices)
        service.metrics.stages(ROUTE, forecaster.ref.name, model=perf_counter() - started)
        return cells

    def answer(body: bytes) -> Response:
        started = perf_counter()
        results = read_batch(body, max_cells)
        prepare = perf_counter() - started
        groups: dict[str | None, dict[int, Asked]] = defaultdict(dict)
        for index, asked in enumerate(results):
            if isinstance(asked, Asked):
                groups[asked.model][index] = asked
        cells = 0
        # One model at a time, so that a batch that names many cannot hold them all in memory.
        for choice, group in groups.items():
            try:
                forecaster = models.get(choice)
            except TvnnError as error:
                for index in group:
                    results[index] = failure(error)
            else:
                cells = forecast_group(forecaster, group, results, cells)
        predicted = perf_counter()
        response = json_response({"results": results})
        service.metrics.stages(ROUTE, "", prepare=prepare, write=perf_counter() - predicted)
        return response

    @service.post_json(
        ROUTE, BatchRequest, BatchResponse, tags=["forecast"], summary="Continue many series"
    )
    async def forecast_batch(request: Request) -> Response:
        return await service.workers.run(answer, await request.body())
