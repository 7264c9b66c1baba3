"""Payloads of `/regimes/find`."""

from pydantic import Field

from tvnn.schemas.common import Notice, Payload, Time


class RegimeSpan(Payload):
    """An unbroken stretch of one regime."""

    id: str | None = Field(description="The series' id.", examples=["US"])
    start: Time = Field(description="Its first time.", examples=["2024-11-16"])
    end: Time = Field(description="Its last time.", examples=["2025-01-04"])
    label: str = Field(description="Counted within each series.", examples=["regime 1"])
    pattern: str | None = Field(
        default=None,
        description="What `tvnn/patterns` calls the first of its regime's `columns` here. null if "
        "the span has under 16 values or is unfamiliar, or if no pattern service answered.",
        examples=["oscillating"],
    )
    probability: float | None = Field(default=None, description="Of `pattern`.")


class Regime(Payload):
    """What one series does in one of its regimes."""

    id: str | None = Field(description="The series' id.", examples=["US"])
    label: str = Field(description="As in its spans.", examples=["regime 1"])
    share: float = Field(description="Of the series' rows.", examples=[0.5])
    period: float | None = Field(description="Of its largest cycle, in `time_unit`, if it has one.")
    envelope_rate: float | None = Field(
        description="Per `time_unit`: the size of that cycle, or of its trend, goes as "
        "exp(rate × time). null if it has neither. Its sign is not the trend's direction."
    )
    amplitude: float = Field(description="The standard deviation of the first of `columns`.")
    relative_size: float = Field(description="How much it varies, over how much the series does.")
    columns: list[str] = Field(description="Up to three that lead it.", examples=[["flu"]])
    description: str = Field(description="The same, for people.")


class RegimesResponse(Payload):
    """Regimes that were found with no labels."""

    spans: list[RegimeSpan] = Field(description="By series, oldest first.")
    regimes: list[Regime]
    time_unit: str = Field(
        description="`row` if the series has no time; empty if its times are plain numbers.",
        examples=["week"],
    )
    notices: list[Notice]
