"""`/forecast/batch`. A request that fails, even in validation, costs the others nothing."""

from collections import defaultdict
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from fastapi import Request, Response

from tvnn.errors import TooLargeError, TvnnError
from tvnn.problems import problem_of
from tvnn.schemas.common import Notice, Payload
from tvnn.schemas.forecast import MAX_BATCH, BatchRequest, BatchResponse, ForecastRequest
from tvnn.server import Catalogue, Service, json_response, parse_json
from tvnn.server.validation import validate
from tvnn.tables.frame import Frame
from tvnn_forecast.app.queries import check_reply_size, reply_cells
from tvnn_forecast.forecaster import Forecaster, Query

ROUTE = "/forecast/batch"


class Envelope(Payload):
    """A BatchRequest whose requests are still unchecked."""

    requests: list[Any]


@dataclass(frozen=True)
class Accepted:
    index: int
    query: Query
    notices: list[Notice]


def failure(error: TvnnError) -> dict[str, Any]:
    return {"error": problem_of(error)}


def install(service: Service, models: Catalogue[Forecaster]) -> None:
    max_cells = service.settings.max_cells

    def accept(documents: list[Any], results: list[Any]) -> dict[str | None, list[Accepted]]:
        """Groups the sound requests by model, and puts the others' errors in `results`."""
        groups = defaultdict(list)
        total_cells = 0
        for index, document in enumerate(documents):
            try:
                request = validate(document, ForecastRequest)
                cells = reply_cells(request, models.get(request.model))
                check_reply_size(cells, max_cells)
                frame, notices = Frame.from_series(request.series)
            except TvnnError as error:
                results[index] = failure(error)
                continue
            total_cells += cells
            query = Query(frame, request.horizon, tuple(request.quantiles))
            groups[request.model].append(Accepted(index, query, notices))
        check_reply_size(total_cells, max_cells)
        return groups

    def forecast_group(choice: str | None, group: list[Accepted], results: list[Any]) -> None:
        # Asked for again, not kept: a batch that names many models must not hold them all at once,
        # and every request for one name must get one version.
        try:
            forecaster = models.get(choice)
        except TvnnError as error:
            for item in group:
                results[item.index] = failure(error)
            return
        started = perf_counter()
        outcomes = forecaster.predict_many([item.query for item in group])
        for item, outcome in zip(group, outcomes, strict=True):
            results[item.index] = (
                failure(outcome)
                if isinstance(outcome, TvnnError)
                else outcome.payload(item.notices)
            )
        service.metrics.stages(ROUTE, forecaster.ref.name, model=perf_counter() - started)

    def answer(body: bytes) -> Response:
        started = perf_counter()
        documents = parse_json(body, Envelope, max_cells).requests
        if len(documents) > MAX_BATCH:
            raise TooLargeError(
                f"The batch has {len(documents):,} requests, and the limit is {MAX_BATCH:,}. "
                "Send it in parts.",
                code="batch_too_large",
            )
        parsed = perf_counter()
        results: list[Any] = [None] * len(documents)
        groups = accept(documents, results)
        prepared = perf_counter()
        for choice, group in groups.items():
            forecast_group(choice, group, results)
        predicted = perf_counter()
        response = json_response({"results": results})
        write = perf_counter() - predicted
        service.metrics.stages(
            ROUTE, "", parse=parsed - started, prepare=prepared - parsed, write=write
        )
        return response

    @service.post_json(
        ROUTE, BatchRequest, BatchResponse, tags=["forecast"], summary="Continue many series"
    )
    async def forecast_batch(request: Request) -> Response:
        return await service.workers.run(answer, await request.body())
