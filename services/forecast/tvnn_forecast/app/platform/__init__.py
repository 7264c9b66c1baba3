"""The prediction platform: the page, and the routes that it needs beyond forecasting."""

from tvnn.server import ModelRegistry, Service
from tvnn.store import Store
from tvnn_forecast.app.pattern_service import PatternService
from tvnn_forecast.app.platform import backtest, downloads, jobs, page, regimes, uploads
from tvnn_forecast.inference.forecaster import Forecaster


def install(
    app: Service,
    *,
    store: Store,
    models: ModelRegistry[Forecaster],
    patterns: PatternService | None,
) -> None:
    queue = jobs.install(app, store, models)
    page.install(app, queue, has_patterns=patterns is not None)
    uploads.install(app, store)
    backtest.install(app, models)
    regimes.install(app, models, patterns)
    downloads.install(app)
