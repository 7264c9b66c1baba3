"""What `tvnn backtest` and `/backtest` report."""

from typing import Literal

from pydantic import Field

from tvnn.schemas.common import ModelRef, Notice, Payload, Time

Method = Literal["tvnn", "last_value", "seasonal"]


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


class MethodScores(Payload):
    """One method's errors. Scores are null where no true value was there to compare with."""

    method: Method
    overall: Scores = Field(
        description="RMSE, MAE and WIS are fractions of each column's range in its series."
    )
    by_horizon: list[Scores | None] = Field(
        description="For 1, 2, … rows ahead, on the scale of `overall`."
    )
    by_column: dict[str, Scores | None] = Field(description="In each column's own units.")


class PastForecast(Payload):
    """The forecast from one origin, beside what happened. Columns are `forecast_columns`."""

    id: str | None = Field(description="The series' id.")
    time: list[Time] = Field(description="The times that were forecast.")
    values: list[list[float | None]] = Field(description="The forecast, one row for each time.")
    lower: list[list[float | None]] = Field(description="The 0.1 quantile.")
    upper: list[list[float | None]] = Field(description="The 0.9 quantile.")
    truth: list[list[float | None]] = Field(description="What happened. null is a missing value.")


class BacktestResponse(Payload):
    """A model's errors from rolling origins, beside simple baselines."""

    model: ModelRef
    horizon: int = Field(description="Rows forecast from each origin.")
    origins: int = Field(description="Forecasts scored, over all series.")
    series: int = Field(description="Series scored.")
    held_out: bool = Field(
        description="Whether every scored row is later than the model's training data. "
        "If not, the scores may flatter the model, and the verdict says so."
    )
    season: int | None = Field(
        description="The seasonal baseline's period in rows. null if there is no such baseline."
    )
    skill: float | None = Field(
        description="1 − RMSE / the last value's RMSE. null where the last value made no error."
    )
    verdict: str = Field(description="Whether the model beats the baselines, in plain words.")
    methods: list[MethodScores] = Field(description="The model first, then the baselines.")
    forecast_columns: list[str] = Field(description="The columns that `forecasts` shows.")
    forecasts: list[PastForecast] = Field(
        description="By series, oldest origin first. A large backtest shows only its first series."
    )
    notices: list[Notice]
