"""Puts the forecast service together. Nothing here touches the store until the app runs."""

from tvnn.server import Catalogue, ServerSettings, Service
from tvnn.store import Store
from tvnn_forecast.app import batch, routes
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.trained import TrainedForecaster

DESCRIPTION = """\
Forecasts of biological time series, and the dynamics behind them.

Rows are time and columns are variables, in your own units. Errors are RFC 9457 problems with a
stable `code`.
"""


def memory_of(forecaster: Forecaster) -> int:
    """ONNX Runtime holds the file, the weights and a packed copy, and about 2 MiB of its own."""
    return 3 * forecaster.nbytes + 2 * 2**20


def create_app(
    store: Store, settings: ServerSettings, *, pattern_url: str | None = None, page: bool = True
) -> Service:
    """Without `page` there are no uploads or jobs, and the store is only read."""
    service = Service("tvnn forecast service", DESCRIPTION, settings)
    models = Catalogue(
        store,
        "forecaster",
        TrainedForecaster.load,
        memory_of,
        settings.model_memory_bytes,
        service.metrics,
    )
    service.lifespans.append(models.following)
    service.ready_checks.append(models.check_ready)
    routes.install(service, models)
    batch.install(service, models)
    if page:
        from tvnn_forecast.app.platform import install

        install(service, store=store, models=models, pattern_url=pattern_url)
    return service
