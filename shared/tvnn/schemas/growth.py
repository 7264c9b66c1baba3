"""Payloads of `/growth`."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from tvnn.schemas.common import (
    ColumnAnswer,
    Number,
    Payload,
    SeriesRequest,
    Time,
    UseNowcast,
    measure,
)
from tvnn.schemas.experiment import Comparison, ExperimentResponse, Grouping, bound, comma_separated


def _blank(given: object) -> object:
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], str):
        given = given[0]
    if not isinstance(given, str):
        return given
    try:
        return 0.0 if given.strip().lower() == "none" else float(given)
    except ValueError:
        return comma_separated(given)


class GrowthSettings(Grouping):
    window: int | None = Field(
        default=None,
        strict=True,
        ge=3,
        description="The rows behind the newest rate. Left out: as many as that rate has held for.",
    )
    blank: Annotated[
        Number | Annotated[list[str], Field(min_length=1, max_length=2000)] | None,
        BeforeValidator(_blank, json_schema_input_type=float | str | list[str] | None),
    ] = Field(
        default=None,
        description="The background: a number, `none`, or blank wells such as `A1,H1:H12`. Left "
        "out, it is taken from blank or flat wells, or else fitted.",
    )


class GrowthRequest(GrowthSettings, SeriesRequest):
    """Series whose columns grow or shrink."""

    nowcast: UseNowcast = True


class Measures(Payload):
    """Rates are slopes of the natural logarithm, less the background, per `time_unit`."""

    min_doubling_time: float | None = measure("ln 2 / `max_rate`: a culture's doubling time.")
    min_doubling_time_low: float | None = bound()
    min_doubling_time_high: float | None = bound()
    max_rate: float | None = measure("The fastest rate of a growth curve.")
    max_rate_low: float | None = bound()
    max_rate_high: float | None = bound()
    lag: float | None = measure(
        "From the first value until the tangent at the fastest rate leaves that value's level."
    )
    lag_low: float | None = bound()
    lag_high: float | None = bound()
    plateau: float | None = measure("Its highest level over the blank, once it has levelled off.")
    plateau_low: float | None = bound()
    plateau_high: float | None = bound()
    auc: float | None = measure("The area between the values and the blank.")
    rate: float | None = measure("The newest rate.")
    rate_low: float | None = bound()
    rate_high: float | None = bound()


class _Well(ColumnAnswer):
    replicate: int | None = measure("Of a group whose rows share their times, counted from 1.")
    group: str | None = measure("null for a blank, and where there are no groups.")


class ColumnGrowth(Measures, _Well):
    """One well, or one column of one series."""

    rate_start: Time | None = measure("The first time behind `rate`.")
    rate_end: Time | None = measure("The column's last time with a value.")
    doubling_time: float | None = measure("ln 2 / `rate`. null unless it is surely growing now.")
    doubling_time_low: float | None = bound()
    doubling_time_high: float | None = bound()
    halving_time: float | None = measure("ln 2 / −`rate`. null unless it is surely shrinking.")
    halving_time_low: float | None = bound()
    halving_time_high: float | None = bound()
    max_rate_time: Time | None = measure("The series' time that is nearest to the fastest rate.")
    blank: float | None = measure("The background that was subtracted.")
    blank_low: float | None = bound()
    blank_high: float | None = bound()
    curve: str | None = measure("The model that fits best.")
    reason: str | None = measure("Why a rate, the curve or its plateau is missing.")


class _Group(Payload):
    group: str = Field(description="Its levels, joined.", examples=["WT / glucose"])
    levels: tuple[str, ...] = Field(description="One for each of `by`.")
    column: str | None = Field(description="The variable; null where the columns are wells.")
    n: int = Field(description="Its replicates.")
    curves: int = Field(description="Those that are growth curves.")


class GroupGrowth(Measures, _Group):
    """Means over the replicates that have each measure."""

    auc_low: float | None = bound()
    auc_high: float | None = bound()


class GrowthComparison(Comparison):
    """One measure of two groups."""

    column: str | None = Field(description="The variable; null where the columns are wells.")
    measure: str = Field(description="max_rate, lag, plateau or auc; rate, if nothing is a curve.")
    difference: float = Field(description="The second group's mean less the first's.")
    difference_low: float | None = bound()
    difference_high: float | None = bound()
    p: float | None = Field(default=None, description="Of a t test. null with no replicates.")
    q: float | None = Field(default=None, description="Over the pairs of this measure.")


class GrowthResponse(ExperimentResponse):
    """Each well's growth, each group's, and their differences."""

    growth: list[ColumnGrowth] = Field(description="For each series and column, in their order.")
    groups: list[GroupGrowth] = Field(default=[], description="In the design's order.")
    comparisons: list[GrowthComparison] = Field(
        default=[], description="Of groups that differ in one of `by`."
    )
