"""Scores a model, on rows that it has not seen."""

from tvnn.schemas.backtest import BacktestOutcome, BacktestRequest
from tvnn.series.frame import Frame
from tvnn.server import Cost, ModelRegistry, Service, Task, problems
from tvnn_forecast.analysis.backtest.run import PlannedBacktest
from tvnn_forecast.app import costs
from tvnn_forecast.inference.forecaster import Forecaster


def install(app: Service, models: ModelRegistry[Forecaster]) -> None:
    @app.post_task(
        "/backtest",
        BacktestRequest,
        BacktestOutcome,
        responses=problems(404),
        summary="Score a model beside baselines",
    )
    def score(request: BacktestRequest) -> Task[BacktestOutcome]:
        forecaster = models.get(request.model)
        app.workers.check(Cost(costs.SERIES * len(request.series), costs.LESS_BACKTEST))
        frames = [Frame.from_series(series)[0] for series in request.series]
        request.series.clear()  # Its lists take far more memory than the frames.
        planned = PlannedBacktest(forecaster, frames, request.horizon, request)
        if not planned.schedule.held_out:
            shorter = planned.conclusive_horizon(held_out=True) or None
            return Task(Cost(0, ""), lambda: BacktestOutcome(scores=None, shorter_horizon=shorter))
        return Task(
            costs.backtest(planned, request.complete),
            lambda: BacktestOutcome(scores=planned.run(request.shown_columns, request.complete)),
            forecaster.ref.name,
        )
