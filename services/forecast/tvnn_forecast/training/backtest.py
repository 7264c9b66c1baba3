"""Backtests a recipe: trains on the older rows, and scores the newer ones."""

from collections.abc import Sequence

from tvnn.errors import InputError
from tvnn.progress import Progress, between
from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.evaluation.backtest import DEFAULT_ORIGINS, backtest
from tvnn_forecast.evaluation.split import training_part
from tvnn_forecast.training.train import train


def train_and_backtest(
    frames: Sequence[Frame],
    settings: TrainSettings,
    *,
    scored: Sequence[Frame] | None = None,
    origins: int = DEFAULT_ORIGINS,
    season: int | None = None,
    shown_columns: Sequence[str] = (),
    progress: Progress | None = None,
) -> BacktestResponse:
    """Training reads all of `frames`, even where only some of them are `scored`."""
    older = training_part(frames, settings.horizon)
    split = (
        "A backtest keeps the newest rows for scoring, and trains on the other "
        f"{sum(map(len, older)):,} of {sum(map(len, frames)):,}."
    )
    if not older:
        raise InputError(f"{split} Use a shorter horizon.", code="too_few_rows")
    try:
        trained = train(older, settings, between(progress, 0, 0.9))
    except InputError as error:
        raise InputError(f"{split} {error}", code=error.code) from error
    report = backtest(
        trained.forecaster(),
        scored or frames,
        origins=origins,
        season=season,
        shown_columns=shown_columns,
        progress=between(progress, 0.9, 1),
    )
    return report.model_copy(update={"notices": [*trained.notices, *report.notices]})
