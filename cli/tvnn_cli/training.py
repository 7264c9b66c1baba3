"""The options of every command that trains, declared once, and the run itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import ValidationError

from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn.wording import count
from tvnn_cli.output import print_notices, progress

if TYPE_CHECKING:
    from tvnn.series.frame import Frame
    from tvnn_forecast.inference.card import ModelCard
    from tvnn_forecast.training.trained import TrainedModel

HorizonOption = Annotated[
    int, typer.Option(min=1, max=MAX_HORIZON, metavar="ROWS", help="How far to forecast.")
]
RecipeOption = Annotated[Recipe, typer.Option(help="`paper` is for reproducing the paper.")]
SeedOption = Annotated[int, typer.Option(help="The same seed and data give the same model.")]
StepsOption = Annotated[
    int | None,
    typer.Option(help="The gradient budget. 0 fits in closed form only, in a few seconds."),
]


def train_settings(**options: object) -> TrainSettings:
    try:
        return TrainSettings.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].removeprefix("Input ")
        raise InputError(f"--{first['loc'][0]} is {quote(first['input'])}, but {wanted}.") from None


def run_training(
    frames: Sequence["Frame"],
    settings: TrainSettings,
    printed: Sequence[Notice] = (),
    title: str = "Training",
) -> tuple["TrainedModel", list[Notice]]:
    """The model, and the notices already `printed` followed by the new ones of training."""
    from tvnn_forecast.training.train import train

    with progress(title) as report:
        model = train(frames, settings, report)
    new = [notice for notice in model.notices if notice not in printed]
    print_notices(new)
    return model, [*printed, *new]


def skill_sentence(card: "ModelCard") -> str:
    scores = card.validation
    if scores.skill is None:
        return "Skill against the last-value forecast is undefined: that forecast made no error."
    return (
        f"Skill against the last-value forecast: {scores.skill:.2f} (RMSE {scores.rmse:.3g} "
        f"against {scores.last_value_rmse:.3g}; {count(scores.origins, 'validation forecast')})."
    )
