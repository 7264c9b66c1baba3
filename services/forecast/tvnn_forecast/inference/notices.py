"""What a forecast's notices say about the request."""

from collections.abc import Sequence
from itertools import compress

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.prediction import level_key
from tvnn_forecast.inference.quantiles import ErrorModel

BOUNDED = Notice(
    code="growth_bounded",
    message="The forecast grew far past anything in the data, so its growth was bounded.",
)
SEASON_INFERRED = Notice(
    code="season_inferred",
    message="The series has no dates, so its place in the season was judged from its shape.",
)


def on_question(
    card: ModelCard, errors: ErrorModel, horizon: int, levels: tuple[float, ...]
) -> list[Notice]:
    """Where the horizon or the levels go beyond what training measured."""
    notices, measured = [], min(card.horizon, card.graph_steps)
    if horizon > measured:
        message = (
            f"The model was trained and checked up to {measured} rows ahead. Later rows build "
            "on its own forecasts, and their quantiles are extrapolated."
        )
        notices.append(Notice(code="horizon_extended", message=message))
    if thin := errors.thin_levels(levels):
        message = (
            f"Too few held-out errors lie beyond the levels {', '.join(map(level_key, thin))}, "
            "so those quantiles are rough. More training rows would firm them up."
        )
        notices.append(Notice(code="few_errors", message=message))
    return notices


def short_context(known: int, full_rows: int) -> Notice:
    message = (
        f"The model is at its best with {full_rows} rows and got {known}, so errors may be larger "
        "than the quantiles say."
    )
    return Notice(code="short_context", message=message)


def rescaled(columns: Sequence[str], foreign: Flags) -> Notice:
    names = quote_some(compress(columns, foreign))
    message = (
        f"The values of {names} are of a very different size than in training, so they were "
        "rescaled for the model. Check their units."
    )
    return Notice(code="rescaled", message=message)
