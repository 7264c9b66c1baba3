"""The notices that only a model trained from scratch gives."""

from collections.abc import Sequence
from itertools import compress

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.from_scratch.quantiles import ErrorModel
from tvnn_forecast.inference.notices import on_horizon
from tvnn_forecast.inference.prediction import level_key

SEASON_INFERRED = Notice(
    code="season_inferred",
    message="The series has no dates, so its place in the season was judged from its shape.",
)


def on_question(
    card: ModelCard, errors: ErrorModel, horizon: int, levels: tuple[float, ...]
) -> list[Notice]:
    """Where the horizon or the levels go beyond what training measured."""
    notices = on_horizon(horizon, min(card.horizon, card.graph_steps))
    if thin := errors.thin_levels(levels):
        message = (
            f"Too few held-out errors lie beyond the levels {', '.join(map(level_key, thin))}, "
            "so those quantiles are rough. More training rows would firm them up."
        )
        notices.append(Notice(code="few_errors", message=message))
    return notices


def rescaled(columns: Sequence[str], foreign: Flags) -> Notice:
    names = quote_some(compress(columns, foreign))
    message = (
        f"The values of {names} are of a very different size than in training, so they were "
        "rescaled for the model. Check their units."
    )
    return Notice(code="rescaled", message=message)
