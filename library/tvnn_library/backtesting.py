"""`tvnn.backtest`."""

from typing import Annotated, Unpack

from pydantic import Field

from tvnn.errors import InputError
from tvnn.results import Backtest
from tvnn.results.choosing import choose_names
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn_forecast.evaluation import backtest as evaluation
from tvnn_library.arguments import (
    Horizon,
    Names,
    Seed,
    ShowProgress,
    StoreFolder,
    checked,
    settings_from,
)
from tvnn_library.models import ModelChoice, forecaster_of, training_asked
from tvnn_library.progress import showing
from tvnn_library.reading import Data, Reading, chosen_frames, dataset_of


@checked
def backtest(
    data: Data,
    horizon: Horizon,
    *,
    model: ModelChoice = None,
    origins: Annotated[int, Field(ge=1, le=10_000)] = evaluation.DEFAULT_ORIGINS,
    season: Annotated[int, Field(ge=2, le=10**7)] | None = None,
    id: Names = None,
    show: Names = None,
    train: bool = False,
    recipe: Recipe | None = None,
    seed: Seed | None = None,
    steps: int | None = None,
    store: StoreFolder = None,
    progress: ShowProgress = True,
    **options: Unpack[Reading],
) -> Backtest:
    """Scores the model that `forecast` would use, from `origins` past times, beside baselines.

    `train=True`, or a training option, scores a model trained on the oldest 80% of the rows.
    `season` is the seasonal baseline's period in rows. Where there are too many columns to keep
    every past forecast, those in `show` are kept first.

    >>> print(tvnn.backtest(table, horizon=8).verdict)
    """
    if train and model is not None:
        raise InputError("--model names a model, and --train asks for a new one. Leave one out.")
    training, unused = training_asked(
        model, train=train or None, recipe=recipe, seed=seed, steps=steps
    )
    settings = settings_from(TrainSettings, horizon=horizon, recipe=recipe, seed=seed, steps=steps)
    dataset = dataset_of(data, options)
    frames, shown = chosen_frames(dataset, id), choose_names("--show", dataset.columns, show)
    with showing("Backtesting", progress) as report:
        if training:
            from tvnn_forecast.training.backtest import train_and_backtest

            scores = train_and_backtest(
                dataset.frames,
                settings,
                scored=frames,
                origins=origins,
                season=season,
                shown_columns=shown,
                progress=report,
            )
        else:
            scores = evaluation.backtest(
                forecaster_of(model, store),
                frames,
                horizon,
                origins=origins,
                season=season,
                shown_columns=shown,
                progress=report,
            )
    choose_names("--show", scores.methods[0].by_column, shown)  # The model may lack one.
    return Backtest.of(scores, frames, dataset.notices + unused)
