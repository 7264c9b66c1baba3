"""Scores a model, on rows that it has not seen."""

from fastapi import Request, Response

from tvnn.schemas.backtest import BacktestOutcome, BacktestRequest
from tvnn.series.frame import Frame
from tvnn.server import Catalogue, Service, json_response, problems, read_json
from tvnn_forecast.evaluation.backtest import Trial
from tvnn_forecast.inference.forecaster import Forecaster


def install(app: Service, models: Catalogue[Forecaster]) -> None:
    @app.post_json(
        "/backtest",
        BacktestRequest,
        BacktestOutcome,
        responses=problems(404),
        summary="Score a model beside baselines",
    )
    async def score(request: Request) -> Response:
        body = await read_json(request, BacktestRequest)
        forecaster = await models.fetch(body.model)
        return await app.workers.run(lambda: json_response(_score(forecaster, body)))


def _score(forecaster: Forecaster, body: BacktestRequest) -> BacktestOutcome:
    frames = [Frame.from_series(series)[0] for series in body.series]
    trial = Trial(forecaster, frames, body.horizon, body)
    if not trial.schedule.held_out:
        return BacktestOutcome(scores=None)
    return BacktestOutcome(scores=trial.run(body.shown_columns, body.complete))
