"""`tvnn.backtest`."""

from datetime import date
from typing import Annotated, Unpack

from pydantic import Field, FiniteFloat, InstanceOf

from tvnn.errors import InputError
from tvnn.results import Backtest, Dataset
from tvnn.results.choosing import choose_names
from tvnn.schemas.backtest import DEFAULT_ORIGINS, BacktestPlan, HoldOut
from tvnn.schemas.common import Notice
from tvnn.schemas.training import Recipe, TrainSettings
from tvnn_forecast.analysis.backtest.backtest import Trial
from tvnn_forecast.analysis.backtest.split import columns_as_subjects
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

COLUMNS_AS_SUBJECTS = Notice(
    code="columns_as_subjects",
    message="The data is one series, so each column is taken as a subject, with its name as id.",
)

Moment = Annotated[
    str | int | FiniteFloat | InstanceOf[date] | None,
    Field(description="a date, a time or a number"),
]


@checked
def backtest(
    data: Data,
    horizon: Horizon,
    *,
    model: ModelChoice = None,
    origins: int = DEFAULT_ORIGINS,
    season: int | None = None,
    start: Moment = None,
    end: Moment = None,
    hold_out: HoldOut = "rows",
    known: Names = None,
    complete: bool = False,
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

    `train=True`, or a training option, scores a model trained on the oldest 80% of the rows, or on
    those before `start`. With `hold_out="subjects"` it is trained on other subjects than those in
    `id` (by default every third), and these are scored from early in their runs.

    Only rows from `start` to `end` are scored. `season` is the seasonal baseline's period in rows.
    A large backtest keeps the past forecasts and the scores of only some series and columns, those
    in `show` first, unless it is to be `complete`.

    >>> print(tvnn.backtest(table, horizon=8).verdict)
    >>> tvnn.backtest(table, horizon=4, start="2025-11-22", complete=True).forecast_frame()
    """
    if train and model is not None:
        raise InputError("--model names a model, and --train asks for a new one. Leave one out.")
    training, unused = training_asked(
        model, train=train or None, recipe=recipe, seed=seed, steps=steps
    )
    settings = settings_from(TrainSettings, horizon=horizon, recipe=recipe, seed=seed, steps=steps)
    dataset = dataset_of(data, options, known=known)
    if training and hold_out == "subjects" and len(dataset.frames) == 1:
        subjects = columns_as_subjects(dataset.frames[0], dataset.layout.known_columns)
        notices = [*dataset.notices, COLUMNS_AS_SUBJECTS]
        dataset = Dataset(subjects, notices, dataset.layout, dataset.like)
    first, last = (each.isoformat() if isinstance(each, date) else each for each in (start, end))
    plan = settings_from(
        BacktestPlan,
        origins=origins,
        season=season,
        start=first,
        end=last,
        hold_out=hold_out,
        known=dataset.layout.known_columns,
    )
    frames, shown = chosen_frames(dataset, id), choose_names("--show", dataset.columns, show)
    with showing("Backtesting", progress) as report:
        if training:
            from tvnn_forecast.training.backtest import train_and_backtest

            scores = train_and_backtest(
                dataset.frames,
                settings,
                plan,
                scored=frames if id else None,
                shown_columns=shown,
                complete=complete,
                progress=report,
            )
        else:
            trial = Trial(forecaster_of(model, store), frames, horizon, plan)
            scores = trial.run(shown, complete, report)
    choose_names("--show", scores.methods[0].by_column, shown)  # The model may lack one.
    return Backtest.of(scores, frames, dataset.notices + unused, dataset.like)
