"""Payloads of `/dynamics`."""

from pydantic import Field

from tvnn.schemas.common import (
    ForecasterChoice,
    KoopmanMatrix,
    ModelRef,
    Notice,
    Payload,
    Series,
    Time,
    TimeUnit,
)

NOT_SEARCHED = "too_short_for_change_points"
"""The code of the notice that says why `change_points` is empty."""


class DynamicsRequest(Payload):
    """A series to describe, from its first row to its last."""

    model: ForecasterChoice = None
    series: Series
    time_unit: TimeUnit = None


class Loading(Payload):
    """One column's part in a mode."""

    column: str = Field(description="The column's name.", examples=["flu"])
    weight: float = Field(
        description="The mode's size in this column, in the column's standard deviations, as a "
        "fraction of its size in the strongest column.",
        examples=[1.0],
    )
    amplitude: float = Field(
        description="In the column's own units: half the usual swing of an oscillation; for any "
        "other mode its root mean square, negative where the column moves against the strongest.",
        examples=[410.0],
    )
    peak: float | None = Field(
        description="When the oscillation peaks in this column, on the series' own clock and "
        "modulo the period, in `time_unit`. null if the mode does not oscillate.",
        examples=[17.5],
    )


class Mode(Payload):
    """An oscillation, or a steady rise or decay, that runs through the whole series."""

    period: float | None = Field(
        description="In `time_unit`. null if the mode does not oscillate.", examples=[52.2]
    )
    period_rows: float | None = Field(description="The same period, in rows.", examples=[52.2])
    growth_rate: float = Field(
        description="Of the mode's envelope over the whole series, per `time_unit`: its size "
        "goes as exp(growth_rate × time). For how fast a column grows, use `/growth`.",
        examples=[-0.002],
    )
    eigenvalue: tuple[float, float] = Field(
        description="Real and imaginary parts, for a step of one row.", examples=[[0.99, 0.12]]
    )
    share: float = Field(
        description="The mode's share of the variance, 0 to 1, with every column counting equally.",
        examples=[0.41],
    )
    loadings: list[Loading] = Field(description="Every column that varies, strongest first.")


class DynamicsResponse(Payload):
    """How a series moves, and where that changes."""

    model: ModelRef
    id: str | None = Field(default=None, description="The series' id.", examples=["US"])
    time_unit: str = Field(
        description="Of periods and growth rates. `row` if the series has no time; empty if its "
        "times are plain numbers, whose unit then applies.",
        examples=["week"],
    )
    matrices: list[KoopmanMatrix] = Field(description="One for each segment, oldest first.")
    modes: list[Mode] = Field(description="The leading modes, largest share first.")
    change_points: list[Time] = Field(
        description="The first time of each new regime.", examples=[["2020-03-14"]]
    )
    notices: list[Notice]
