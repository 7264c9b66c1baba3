"""Payloads of `/anomalies`."""

from pydantic import Field

from tvnn.schemas.common import ColumnAnswer, Notice, Payload, SeriesRequest, Time, UseNowcast

DEFAULT_LEVEL = 0.99


class AnomalySettings(Payload):
    """Which rows are judged, and how strictly."""

    level: float = Field(
        default=DEFAULT_LEVEL,
        ge=0.5,
        le=0.9999,
        description="The share of ordinary rows that the band should hold.",
    )
    start: Time | None = Field(default=None, description="The first time to judge.")
    nowcast: UseNowcast = True


class AnomaliesRequest(AnomalySettings, SeriesRequest):
    """Series in which to look for unexpected rows."""


class Anomaly(ColumnAnswer):
    """A value outside the band that earlier rows gave for it."""

    time: Time = Field(description="Its row.", examples=["2025-11-22"])
    value: float = Field(description="As measured, or as nowcast.", examples=[14])
    expected: float = Field(description="The median that earlier rows gave.", examples=[3])
    low: float = Field(description="Of the band.", examples=[0])
    high: float = Field(description="Of the band.", examples=[9])


class NewLevel(ColumnAnswer):
    """A run of unexpected rows that lasted so long that it became the baseline."""

    start: Time = Field(description="Its first row.", examples=["2025-03-01"])
    accepted: Time = Field(description="Its last row.", examples=["2025-05-17"])
    expected: float = Field(description="The mean that was expected of it.", examples=[3])
    value: float = Field(description="The mean that it had.", examples=[20])


class AnomaliesResponse(Payload):
    """For each series and column, in order of time."""

    anomalies: list[Anomaly]
    new_levels: list[NewLevel]
    level: float = Field(description="Of the bands.", examples=[0.99])
    judged: int = Field(description="How many values were compared with a band.", examples=[148])
    notices: list[Notice]
