"""What `tvnn backtest` and `/backtest` are asked, and what they report."""

from typing import Annotated, Literal

from pydantic import Field

from tvnn.schemas.common import (
    ForecasterChoice,
    ModelRef,
    Notice,
    Payload,
    Series,
    Time,
    UseNowcast,
)
from tvnn.schemas.forecast import MAX_HORIZON

Method = Literal["tvnn", "last_value", "seasonal", "base"]
HoldOut = Literal["rows", "subjects"]
Evidence = Literal["values", "dates"]

DEFAULT_ORIGINS = 30


class BacktestPlan(Payload):
    """Which forecasts a backtest makes."""

    origins: int = Field(
        default=DEFAULT_ORIGINS,
        strict=True,
        ge=1,
        le=10_000,
        description="The most forecasts of each series.",
    )
    season: int | None = Field(
        default=None,
        strict=True,
        ge=2,
        le=10**7,
        description="The seasonal baseline's period in rows. Default: found.",
    )
    start: Time | None = Field(default=None, description="The first time to score.")
    end: Time | None = Field(
        default=None, description="The last time to score. A date includes its whole day."
    )
    hold_out: HoldOut = Field(
        default="rows",
        description="`subjects` scores each series from a fifth of the way into its run. "
        "A stored model is scored so on any series that it has not seen.",
    )
    known: Annotated[list[str], Field(fail_fast=True)] = Field(
        default=[], description="Drivers: each forecast is given their values over its horizon."
    )
    nowcast: UseNowcast = True


class BacktestRequest(BacktestPlan):
    """Series to score a model on."""

    model: ForecasterChoice = None
    series: Annotated[list[Series], Field(fail_fast=True)] = Field(min_length=1)
    horizon: int | None = Field(
        default=None,
        strict=True,
        ge=1,
        le=MAX_HORIZON,
        description="Default: the trained one. `tvnn/base` needs it.",
    )
    shown_columns: Annotated[list[str], Field(fail_fast=True)] = Field(
        default=[], description="Whose past forecasts come first, where not all fit in the reply."
    )
    complete: bool = Field(
        default=False,
        strict=True,
        description="Give `forecasts` and `by_series` for every series and column, or else 413.",
    )


class Scores(Payload):
    """Errors over a set of forecast cells. Lower is better, except for coverage."""

    rmse: float = Field(description="Root mean squared error.")
    mae: float = Field(description="Mean absolute error.")
    mase: float = Field(
        description="Mean absolute error over the mean change from one row to the next, "
        "before the origin."
    )
    wis: float = Field(
        description="Weighted interval score: twice the mean pinball loss at FluSight's 23 levels."
    )
    coverage_80: float = Field(description="The share of true values inside the 80% interval.")
    coverage_95: float = Field(description="The share of true values inside the 95% interval.")
    relative_wis: float | None = Field(
        default=None,
        description="WIS over that of the last value on the same cells. null where that is 0.",
    )


class MethodScores(Payload):
    """One method's errors. Scores are null where no true value was there to compare with."""

    method: Method = Field(description="`tvnn` is the model; `base` is `tvnn/base` beside it.")
    overall: Scores = Field(
        description="RMSE, MAE and WIS are fractions of each column's range in its series."
    )
    by_horizon: list[Scores | None] = Field(
        description="For 1, 2, … rows ahead, on the scale of `overall`."
    )
    by_column: dict[str, Scores | None] = Field(description="In each column's own units.")


class SeriesScores(Payload):
    """One method's errors in one column of one series, in that column's own units."""

    method: Method
    id: str | None = Field(description="The series' id.")
    column: str
    overall: Scores
    by_horizon: list[Scores | None] = Field(description="For 1, 2, … rows ahead.")


class PastForecast(Payload):
    """The forecast from one origin, beside what happened. Columns are `forecast_columns`."""

    id: str | None = Field(description="The series' id.")
    origin: Time | None = Field(default=None, description="The last time that the forecast read.")
    time: list[Time] = Field(description="The times that were forecast.")
    values: list[list[float | None]] = Field(description="The forecast, one row for each time.")
    lower: list[list[float | None]] = Field(description="The 0.1 quantile.")
    upper: list[list[float | None]] = Field(description="The 0.9 quantile.")
    lower_95: list[list[float | None]] = Field(default=[], description="The 0.025 quantile.")
    upper_95: list[list[float | None]] = Field(default=[], description="The 0.975 quantile.")
    truth: list[list[float | None]] = Field(description="What happened. null is a missing value.")


class BacktestResponse(Payload):
    """A model's errors from rolling origins, beside simple baselines."""

    # Fields with defaults, here and in the parts, are absent from the scores of format-1 jobs.

    model: ModelRef
    horizon: int = Field(description="Rows forecast from each origin.")
    origins: int = Field(description="Forecasts scored, over all series.")
    independent_origins: int | None = Field(
        default=None,
        description="The most of them that do not overlap. Those of the same dates count once.",
    )
    conclusive: bool = Field(default=True, description="Whether those are enough for a verdict.")
    series: int = Field(description="Series scored.")
    held_out: bool = Field(
        description="Whether the model was trained on none of the scored rows. "
        "If it was, the scores may flatter it, and the verdict says so."
    )
    judged_by: Evidence | None = Field(
        default=None,
        description="How `held_out` is known: by the fingerprints of the training rows' `values`, "
        "or by `dates` for a model that has none. null where no row can have been seen.",
    )
    season: int | None = Field(
        description="The seasonal baseline's period in rows. null if there is no such baseline."
    )
    skill: float | None = Field(
        description="1 − RMSE / the last value's RMSE. null where the last value made no error."
    )
    verdict: str = Field(description="Whether the model beats the baselines, in plain words.")
    methods: list[MethodScores] = Field(description="The model first, then the baselines.")
    complete: bool = Field(
        default=False,
        description="Whether `forecasts` and `by_series` hold every scored series and column.",
    )
    forecast_columns: list[str] = Field(description="The columns that those two show.")
    by_series: list[SeriesScores] = Field(
        default=[], description="By series, then column, then method."
    )
    forecasts: list[PastForecast] = Field(
        description="By series, oldest origin first. A large backtest shows only its first series."
    )
    notices: list[Notice]


class BacktestOutcome(Payload):
    """A trained model is scored only on rows that it was not trained on."""

    scores: BacktestResponse | None = Field(
        description="null if there are too few such rows. Start a job with `task=backtest` then: "
        "it trains a copy on the older rows."
    )
    shorter_horizon: int | None = Field(
        default=None,
        description="With no scores: the longest horizon at which those rows give a verdict.",
        exclude_if=lambda rows: rows is None,
    )
