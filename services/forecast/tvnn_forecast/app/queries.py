"""What a forecast request will cost, known before any of the work is done."""

from tvnn.errors import TooLargeError
from tvnn.schemas.forecast import ForecastRequest
from tvnn_forecast.forecaster import Forecaster

QUICK_CELLS = 20_000
QUICK_MODEL_BYTES = 8 * 2**20
QUICK_HORIZONS = 4


def reply_cells(request: ForecastRequest, forecaster: Forecaster) -> int:
    return request.horizon * len(forecaster.card.columns) * (1 + len(request.quantiles))


def check_reply_size(cells: int, max_cells: int) -> None:
    if cells > max_cells:
        raise TooLargeError(
            f"The reply would hold {cells:,} values, and the limit is {max_cells:,}. "
            "Ask for a shorter horizon, fewer quantiles or fewer series at a time.",
            code="too_many_cells",
        )


def is_quick(request: ForecastRequest, forecaster: Forecaster) -> bool:
    """Whether it takes so few milliseconds that handing it to a thread would be a loss."""
    return (
        forecaster.nbytes <= QUICK_MODEL_BYTES
        and request.horizon <= QUICK_HORIZONS * forecaster.card.horizon
        and reply_cells(request, forecaster) <= QUICK_CELLS
    )
