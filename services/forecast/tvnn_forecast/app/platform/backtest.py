"""Scores a stored model, on rows that it has not seen."""

from fastapi import Request, Response

from tvnn.schemas.platform import BacktestOutcome, BacktestRequest
from tvnn.series.frame import Frame
from tvnn.server import Catalogue, Service, json_response, problems, read_json
from tvnn_forecast.evaluation.backtest import backtest
from tvnn_forecast.evaluation.shown import columns_to_show
from tvnn_forecast.evaluation.split import has_unseen_rows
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
    card = forecaster.card
    frames = [Frame.from_series(series)[0].select(card.columns) for series in body.series]
    horizon = body.horizon or card.horizon
    if not has_unseen_rows(card, frames, horizon):
        return BacktestOutcome(scores=None)
    shown = columns_to_show(body.shown_columns, card.columns, horizon, len(frames))
    return BacktestOutcome(scores=backtest(forecaster, frames, horizon, shown_columns=shown))
