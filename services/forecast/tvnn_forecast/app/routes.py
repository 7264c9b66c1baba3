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
from tvnn_forecast.analysis.dynamics.analyse import analyse
from tvnn_forecast.app import costs
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.app.queries import ParsedRequest
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster


def install(service: Service, models: Forecasters) -> None:
    workers = service.workers

    def read(body: bytes) -> tuple[ParsedRequest, dict[str, float]]:
        started = perf_counter()
        request = parse_json(body, ForecastRequest)
        parsed = perf_counter()
        asked = ParsedRequest.of(request)
        return asked, {"parse": parsed - started, "prepare": perf_counter() - parsed}

    def answer(asked: ParsedRequest, forecaster: Forecaster, seconds: dict[str, float]) -> Response:
        started = perf_counter()
        [prediction] = pipeline.forecast(forecaster, [asked.query])
        if isinstance(prediction, TvnnError):
            raise prediction
        predicted = perf_counter()
        response = json_response(prediction.payload(asked.notices, asked.koopman))
        seconds |= {"model": predicted - started, "write": perf_counter() - predicted}
        service.metrics.stages("/forecast", forecaster.ref.name, **seconds)
        return response

    def answer_on_thread(body: bytes) -> Response:
        asked, seconds = read(body)
        forecaster = models.get(asked.model)
        workers.charge(costs.forecast(forecaster, asked.query), costs.LESS_FORECAST)
        return answer(asked, forecaster, seconds)

    async def answer_if_quick(body: bytes) -> Response | None:
        if len(body) > SMALL_BODY_BYTES:
            return None
        await workers.take_turn()
        asked, seconds = read(body)
        if (forecaster := models.peek(asked.model)) is None:
            forecaster = await models.fetch(asked.model)
            await workers.take_turn()
        quick = costs.is_quick(forecaster, asked.query)
        return answer(asked, forecaster, seconds) if quick else None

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
        return await answer_if_quick(body) or await workers.run(answer_on_thread, body)

    def describe(body: bytes) -> Response:
        started = perf_counter()
        query = parse_json(body, DynamicsRequest)
        parsed = perf_counter()
        forecaster = models.get(query.model)
        frame, notices = Frame.from_series(query.series)
        workers.charge(costs.dynamics(forecaster, frame), costs.LESS_ANALYSIS)
        del query  # Its lists take far more memory than the frame.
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
