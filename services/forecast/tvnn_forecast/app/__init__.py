"""The forecast service. Nothing here touches the store until the app runs."""

from tvnn.server import ServerSettings, Service
from tvnn.store import Store
from tvnn_forecast.app import analysis_routes, routes
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.app.pattern_service import PatternService

DESCRIPTION = """\
Forecasts of biological time series, and the dynamics behind them.

Rows are time and columns are variables, in your own units. Errors are RFC 9457 problems with a
stable `code`.
"""


def create_app(
    store: Store, settings: ServerSettings, *, pattern_url: str | None = None, page: bool = True
) -> Service:
    """Without `page` there are no uploads or jobs, and the store is only read."""
    service = Service("tvnn forecast service", DESCRIPTION, settings)
    models = Forecasters(store, settings.model_memory_bytes, service.metrics)
    service.lifespans.append(models.following)
    service.ready_checks.append(models.check_ready)
    routes.install(service, models)
    patterns = None if pattern_url is None else PatternService(pattern_url)
    analysis_routes.install(service, models, patterns)
    if page:
        from tvnn_forecast.app.platform import install

        install(service, store=store, models=models, patterns=patterns)
    return service
