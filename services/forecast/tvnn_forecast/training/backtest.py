"""Backtests a recipe: trains on the older rows or on some subjects, and scores the rest."""

from collections.abc import Sequence

from tvnn.errors import InputError
from tvnn.messages import option
from tvnn.progress import Progress, between
from tvnn.schemas.backtest import BacktestPlan, BacktestResponse
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame, targets_of
from tvnn_forecast.analysis.backtest.run import DEFAULT_PLAN, PlannedBacktest
from tvnn_forecast.analysis.backtest.split import first_row, split_subjects, training_part, until
from tvnn_forecast.inference.revisions import known_at
from tvnn_forecast.training.train import train


def train_and_backtest(
    frames: Sequence[Frame],
    settings: TrainSettings,
    plan: BacktestPlan = DEFAULT_PLAN,
    *,
    scored: Sequence[Frame] | None = None,
    shown_columns: Sequence[str] = (),
    complete: bool = False,
    progress: Progress | None = None,
) -> BacktestResponse:
    """Training reads the older rows of all `frames`, or else all the subjects not `scored`."""
    by_time = plan.hold_out == "rows"
    others, scored = (frames, scored or frames) if by_time else split_subjects(frames, scored)
    until(scored, plan.start, plan.end)  # A wrong window is refused before any training.
    training = [targets_of(frame, plan.known) for frame in others]
    if by_time:
        older = _older_rows(training, settings.horizon, plan)
        training = [known_at(frame, len(frame), ()) for frame in older]
    split = (
        f"A backtest keeps {'the newest rows' if by_time else 'some subjects'} for scoring, and "
        f"trains on the other {sum(map(len, training)):,} of {sum(map(len, frames)):,} rows."
    )
    if not training:
        fix = "Use a shorter horizon" if plan.start is None else "Give a later " + option("start")
        raise InputError(f"{split} " + fix + ".", code="too_few_rows")
    try:
        trained = train(training, settings, between(progress, 0, 0.9))
    except InputError as error:
        raise InputError(f"{split} " + error.message, code=error.code) from error
    planned = PlannedBacktest(trained.forecaster(), scored, plan=plan, after_training=by_time)
    report = planned.run(shown_columns, complete, between(progress, 0.9, 1))
    return report.model_copy(update={"notices": [*trained.notices, *report.notices]})


def _older_rows(frames: Sequence[Frame], horizon: int, plan: BacktestPlan) -> list[Frame]:
    frames = until(frames, plan.start, plan.end)
    if plan.start is None:
        return training_part(frames, horizon)
    return [frame.head(rows) for frame in frames if (rows := first_row(frame, plan.start))]
