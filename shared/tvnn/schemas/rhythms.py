"""Payloads of `/rhythms`."""

from typing import Annotated

from pydantic import Field, StrictStr

from tvnn.schemas.common import ColumnAnswer, Notice, Number, Payload, SeriesRequest, Time, measure

FOUND_AT = 0.05
"""The q-value under which a rhythm is spoken of as found."""


class RhythmsRequest(SeriesRequest):
    """Series whose columns may have a rhythm."""

    period: Number | Annotated[StrictStr, Field(max_length=40)] | None = Field(
        default=None,
        description="The one period to test: a number in `time_unit`, or text such as `24h`. "
        "Left out, each column's period is searched for.",
        examples=[52.18],
    )


class Rhythm(ColumnAnswer):
    """One column's best cosine. `_low` and `_high` bound 95% intervals."""

    period: float | None = measure("In `time_unit`.")
    period_low: float | None = measure("null if the period was given.")
    period_high: float | None = measure("null if the period was given, or has no upper bound.")
    peak: float | None = measure("On the series' own clock, modulo the period.")
    peak_low: float | None = measure("May be under 0, as the clock is a circle.")
    peak_high: float | None = measure("May be over the period.")
    first_peak: Time | None = measure("The series' time that is nearest to its first peak.")
    amplitude: float | None = measure("Half the swing, in the column's own units.")
    amplitude_low: float | None = measure("At least 0.")
    amplitude_high: float | None = measure("In the same units.")
    p: float | None = measure("Allows for a trend, autocorrelation and any search for the period.")
    q: float | None = measure("Benjamini and Hochberg's, over every column of every series.")
    reason: str | None = measure("Why the column was not tested.")


class RhythmsResponse(Payload):
    """For each series and column, in the order given."""

    rhythms: list[Rhythm]
    time_unit: str = Field(
        description="`row` if the series has no time; empty if its times are plain numbers.",
        examples=["week"],
    )
    notices: list[Notice]
