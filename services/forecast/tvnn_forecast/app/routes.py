"""`/forecast`, `/forecast/batch` and `/models`."""

from fastapi import Request, Response

from tvnn.schemas.forecast import BatchRequest, BatchResponse, ForecastRequest, ForecastResponse
from tvnn.schemas.training import ModelList
from tvnn.server import Service, problems
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.app.forecasts import Forecasts


def install(service: Service, models: Forecasters) -> None:
    forecasts = Forecasts(service, models)

    @service.post_json(
        "/forecast",
        ForecastRequest,
        ForecastResponse,
        tags=["forecast"],
        summary="Continue a series",
        responses=problems(404),
    )
    async def forecast(request: Request) -> Response:
        return await forecasts.one(await request.body())

    @service.post_json(
        "/forecast/batch",
        BatchRequest,
        BatchResponse,
        tags=["forecast"],
        summary="Continue many series",
    )
    async def forecast_batch(request: Request) -> Response:
        return await forecasts.batch(await request.body())

    @service.get("/models", tags=["forecast"], summary="The stored forecasters, and tvnn/base")
    def list_models() -> ModelList:
        return models.listing()
