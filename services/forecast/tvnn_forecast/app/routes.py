"""`/forecast`, `/dynamics` and `/models`."""

from time import perf_counter

from fastapi import Request, Response

from tvnn.errors import TvnnError
from tvnn.schemas.dynamics import DynamicsRequest, DynamicsResponse
from tvnn.schemas.forecast import ForecastRequest, ForecastResponse
from tvnn.schemas.models import ModelList
from tvnn.series.frame import Frame
from tvnn.server import Service, json_response, parse_json, problems
from tvnn.server.bodies import SMALL_BODY_BYTES
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.app.queries import Asked, check_reply_size, is_quick, reply_cells
from tvnn_forecast.dynamics.analyse import analyse
from tvnn_forecast.inference.events import answer_queries
from tvnn_forecast.inference.forecaster import Forecaster


def install(service: Service, models: Forecasters) -> None:
    max_cells, workers = service.settings.max_cells, service.workers

    def read(body: bytes) -> tuple[Asked, dict[str, float]]:
        started = perf_counter()
        request = parse_json(body, ForecastRequest, max_cells)
        parsed = perf_counter()
        asked = Asked.of(request)
        return asked, {"parse": parsed - started, "prepare": perf_counter() - parsed}

    def answer(asked: Asked, forecaster: Forecaster, seconds: dict[str, float]) -> Response:
        check_reply_size(reply_cells(asked.query, forecaster), max_cells)
        started = perf_counter()
        [prediction] = answer_queries(forecaster, [asked.query])
        if isinstance(prediction, TvnnError):
            raise prediction
        predicted = perf_counter()
        response = json_response(prediction.payload(asked.notices))
        seconds |= {"model": predicted - started, "write": perf_counter() - predicted}
        service.metrics.stages("/forecast", forecaster.ref.name, **seconds)
        return response

    def answer_large(body: bytes) -> Response:
        asked, seconds = read(body)
        return answer(asked, models.get(asked.model), seconds)

    @service.post_json(
        "/forecast",
        ForecastRequest,
        ForecastResponse,
        tags=["forecast"],
        summary="Continue a series",
        responses=problems(404),
    )
    async def forecast(request: Request) -> Response:
        body = await request.body()
        if len(body) > SMALL_BODY_BYTES:
            return await workers.run(answer_large, body)
        await workers.take_turn()
        asked, seconds = read(body)
        if (forecaster := models.peek(asked.model)) is None:
            forecaster = await models.fetch(asked.model)
            await workers.take_turn()
        if is_quick(asked.query, forecaster):
            return answer(asked, forecaster, seconds)
        return await workers.run(answer, asked, forecaster, seconds)

    def describe(body: bytes) -> Response:
        started = perf_counter()
        query = parse_json(body, DynamicsRequest, max_cells)
        parsed = perf_counter()
        forecaster = models.get(query.model)
        frame, notices = Frame.from_series(query.series)
        prepared = perf_counter()
        analysis = analyse(forecaster, frame, notices)
        analysed = perf_counter()
        response = json_response(analysis)
        service.metrics.stages(
            "/dynamics",
            forecaster.ref.name,
            parse=parsed - started,
            prepare=prepared - parsed,
            model=analysed - prepared,
            write=perf_counter() - analysed,
        )
        return response

    @service.post_json(
        "/dynamics",
        DynamicsRequest,
        DynamicsResponse,
        tags=["forecast"],
        summary="Koopman matrices, modes and change points of a whole series",
        responses=problems(404),
    )
    async def dynamics(request: Request) -> Response:
        return await workers.run(describe, await request.body())

    @service.get("/models", tags=["forecast"], summary="The stored forecasters, and tvnn/base")
    def list_models() -> ModelList:
        return models.listing()
