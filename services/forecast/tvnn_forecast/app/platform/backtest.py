"""Scores a model, on rows that it has not seen."""

from fastapi import Request, Response

from tvnn.schemas.backtest import BacktestOutcome, BacktestRequest
from tvnn.series.frame import Frame
from tvnn.server import ModelRegistry, Service, json_response, parse_json, problems
from tvnn_forecast.analysis.backtest.backtest import Trial
from tvnn_forecast.app import costs
from tvnn_forecast.inference.forecaster import Forecaster


def install(app: Service, models: ModelRegistry[Forecaster]) -> None:
    def outcome(body: bytes) -> BacktestOutcome:
        asked = parse_json(body, BacktestRequest)
        forecaster = models.get(asked.model)
        app.workers.charge(costs.SERIES * len(asked.series), costs.LESS_BACKTEST)
        frames = [Frame.from_series(series)[0] for series in asked.series]
        asked.series.clear()  # Its lists take far more memory than the frames.
        trial = Trial(forecaster, frames, asked.horizon, asked)
        if not trial.schedule.held_out:
            return BacktestOutcome(scores=None)
        app.workers.charge(costs.backtest(trial, asked.complete), costs.LESS_BACKTEST)
        return BacktestOutcome(scores=trial.run(asked.shown_columns, asked.complete))

    @app.post_json(
        "/backtest",
        BacktestRequest,
        BacktestOutcome,
        responses=problems(404),
        summary="Score a model beside baselines",
    )
    async def score(request: Request) -> Response:
        body = await request.body()
        return await app.workers.run(lambda: json_response(outcome(body)))
