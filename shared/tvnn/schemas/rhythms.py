"""Payloads of `/rhythms`."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr

from tvnn.schemas.common import ColumnAnswer, Number, SeriesRequest, Time, measure
from tvnn.schemas.experiment import Comparison, ExperimentResponse, Grouping, bound


class RhythmsSettings(Grouping):
    period: Number | Annotated[StrictStr, Field(max_length=40)] | None = Field(
        default=None,
        description="The one period to test: a number in `time_unit`, or text such as `24h`. "
        "Left out, each column's period is searched for.",
        examples=[52.18],
    )


class RhythmsRequest(RhythmsSettings, SeriesRequest):
    """Series whose columns may have a rhythm."""


class Rhythm(ColumnAnswer):
    """One column's best cosine, in one series or one group."""

    group: str | None = measure("null where there are no groups.")
    period: float | None = measure("In `time_unit`.")
    period_low: float | None = bound("null if the period was given, or no rhythm was found.")
    period_high: float | None = bound("Also null if it has no upper bound.")
    cycle: float | None = measure(
        "The period that the peak and amplitude were fitted at: a day, week or year if `period` "
        "is not clearly another, and otherwise `period`."
    )
    peak: float | None = measure("On the series' own clock, modulo `period`.")
    peak_low: float | None = bound("May be under 0, as the clock is a circle.")
    peak_high: float | None = bound("May be over the period.")
    first_peak: Time | None = measure("The series' time that is nearest to its first peak.")
    amplitude: float | None = measure("Half the swing, in the column's own units.")
    amplitude_low: float | None = bound()
    amplitude_high: float | None = bound()
    mesor: float | None = measure("The level that the cosine swings about.")
    mesor_low: float | None = bound()
    mesor_high: float | None = bound()
    p: float | None = measure("Allows for a trend, autocorrelation and any search for the period.")
    q: float | None = measure("Benjamini and Hochberg's, over every column of every series.")
    reason: str | None = measure("Why the column was not tested.")


class RhythmComparison(Comparison):
    """Whether one column's rhythm differs between two groups."""

    column: str = Field(description="The column's name.", examples=["Dbp"])
    change: Literal["same", "changed", "lost", "gained"] | None = measure(
        "In the second group. `same` means that no difference was found; null, no test."
    )
    p: float | None = measure("Of a difference in amplitude, peak or a searched period.")
    q: float | None = measure("Over the columns with a rhythm in either group; 1 for the others.")
    amplitude_difference: float | None = measure("In the column's own units.")
    amplitude_difference_low: float | None = bound()
    amplitude_difference_high: float | None = bound()
    peak_difference: float | None = measure("Positive if later. null unless both have a rhythm.")
    peak_difference_low: float | None = bound()
    peak_difference_high: float | None = bound()
    period_difference: float | None = measure("Likewise, and null if the period was given.")
    period_difference_low: float | None = bound()
    period_difference_high: float | None = bound()
    mesor_difference: float | None = measure("It has no part in `p`.")
    mesor_difference_low: float | None = bound()
    mesor_difference_high: float | None = bound()


class RhythmsResponse(ExperimentResponse):
    """Each column's rhythm, and how it differs between groups."""

    rhythms: list[Rhythm] = Field(description="For each series or group, and each column.")
    members: dict[str, list[str]] = Field(default={}, description="Each group's ids or columns.")
    comparisons: list[RhythmComparison] = Field(
        default=[], description="For each pair of groups that differ in one of `by`, and column."
    )
