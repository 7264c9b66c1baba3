"""What a forecast request will cost, known before any of the work is done."""

from tvnn.errors import TooLargeError
from tvnn_forecast.inference.forecaster import Forecaster, Query

QUICK_CELLS = 20_000
QUICK_MODEL_BYTES = 8 * 2**20
QUICK_GRAPH_RUNS = 4


def reply_cells(query: Query, forecaster: Forecaster) -> int:
    return query.horizon * len(forecaster.card.columns) * (1 + len(query.levels))


def check_reply_size(cells: int, max_cells: int) -> None:
    if cells > max_cells:
        raise TooLargeError(
            f"The reply would hold {cells:,} values, and the limit is {max_cells:,}. "
            "Ask for a shorter horizon, fewer quantiles or fewer series at a time.",
            code="too_many_cells",
        )


def is_quick(query: Query, forecaster: Forecaster) -> bool:
    """Whether it takes so few milliseconds that handing it to a thread would be a loss."""
    return (
        forecaster.nbytes <= QUICK_MODEL_BYTES
        and query.horizon <= QUICK_GRAPH_RUNS * forecaster.card.graph_steps
        and reply_cells(query, forecaster) <= QUICK_CELLS
    )
