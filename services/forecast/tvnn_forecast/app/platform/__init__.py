"""The prediction platform: the page, and the routes that it needs beyond forecasting."""

from tvnn.server import ModelRegistry, Service
from tvnn.store import Store
from tvnn_forecast.app.platform import backtest, downloads, jobs, page, regimes, uploads
from tvnn_forecast.inference.forecaster import Forecaster


def install(
    app: Service, *, store: Store, models: ModelRegistry[Forecaster], pattern_url: str | None
) -> None:
    queue = jobs.install(app, store, models)
    page.install(app, queue, pattern_url)
    uploads.install(app, store)
    backtest.install(app, models)
    regimes.install(app, models, pattern_url)
    downloads.install(app)
