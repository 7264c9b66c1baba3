"""Payloads of `/growth`."""

from pydantic import Field

from tvnn.schemas.common import ColumnAnswer, Notice, Payload, SeriesRequest, Time, measure


class GrowthRequest(SeriesRequest):
    """Series whose columns grow or shrink."""

    window: int | None = Field(
        default=None,
        strict=True,
        ge=3,
        description="The rows behind the newest rate. Left out: as many as that rate has held for.",
    )


class ColumnGrowth(ColumnAnswer):
    """Rates are slopes of the natural logarithm, per `time_unit`. Intervals are of 95%."""

    rate: float | None = measure("The newest: the mean from `rate_start` to `rate_end`.")
    rate_low: float | None = measure("Of its interval.")
    rate_high: float | None = measure("Of its interval.")
    rate_start: Time | None = measure("The first time behind `rate`.")
    rate_end: Time | None = measure("The column's last time with a value.")
    doubling_time: float | None = measure("ln 2 / `rate`. null unless it grows.")
    doubling_time_low: float | None = measure("Of its interval.")
    doubling_time_high: float | None = measure("null if it may not be growing at all.")
    halving_time: float | None = measure("ln 2 / −`rate`. null unless it shrinks.")
    halving_time_low: float | None = measure("Of its interval.")
    halving_time_high: float | None = measure("null if it may not be shrinking at all.")
    max_rate: float | None = measure("The fastest, where the column is one growth curve.")
    max_rate_low: float | None = measure("Of its interval.")
    max_rate_high: float | None = measure("Of its interval.")
    max_rate_time: Time | None = measure("The series' time that is nearest to the fastest rate.")
    lag: float | None = measure(
        "From the first value until the tangent at the fastest rate leaves that value's level."
    )
    lag_low: float | None = measure("Of its interval.")
    lag_high: float | None = measure("Of its interval.")
    plateau: float | None = measure("The curve's highest level, once it has levelled off.")
    plateau_low: float | None = measure("Of its interval.")
    plateau_high: float | None = measure("Of its interval.")
    curve: str | None = measure("What was fitted: a logistic or Gompertz shape, or a spline.")
    reason: str | None = measure("Why a rate, the curve or its plateau is missing.")


class GrowthResponse(Payload):
    """For each series and column, in the order given."""

    growth: list[ColumnGrowth]
    time_unit: str = Field(
        description="`row` if the series has no time; empty if its times are plain numbers.",
        examples=["hour"],
    )
    notices: list[Notice]
