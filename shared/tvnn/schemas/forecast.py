"""Payloads of `/forecast` and `/forecast/batch`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tvnn.schemas.common import (
    MAX_BATCH,
    ForecasterChoice,
    KoopmanMatrix,
    Matrix,
    ModelRef,
    Notice,
    Number,
    Payload,
    Problem,
    Rows,
    Series,
    Times,
    UseNowcast,
)

MAX_HORIZON = 1000
MAX_QUANTILES = 99
MAX_KNOWN = 32
MAX_FORECAST_CELLS = 50_000_000
DEFAULT_QUANTILES = (0.1, 0.9)
MAX_SAMPLES = 10_000
MAX_THRESHOLDS = 100
EVENT_PATHS = 1000
"""Chances are counted over this many paths, or over the samples where those are more."""

Bound = float | Mapping[str, float] | None
"""A value for every column, or one for each of some columns."""


def if_asked(description: str) -> Any:
    """A field that is left out where it is None."""
    return Field(description=description, exclude_if=lambda value: value is None)


class Threshold(Payload):
    """A value that a column may pass. Give `above` or `below`."""

    column: str | None = Field(
        default=None, description="Left out: every column.", examples=["glucose"]
    )
    above: Annotated[Number | None, if_asked("A value greater than this passes.")] = None
    below: Annotated[Number | None, if_asked("A value less than this passes.")] = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give one of `above` and `below`")
        return self

    @property
    def side(self) -> Literal["above", "below"]:
        return "below" if self.above is None else "above"

    @property
    def value(self) -> float:
        return float(getattr(self, self.side))

    def __str__(self) -> str:
        return f"{self.side} {self.value:.12g}"


class Chance(Threshold):
    """How likely a column is to pass a threshold."""

    column: str = Field(description="The column's name.", examples=["glucose"])
    by_step: list[float | None] = Field(
        description="At each row of the forecast. null where the column is already measured.",
        examples=[[0.1, 0.3]],
    )
    any: float = Field(description="At one of them or more.", examples=[0.32])


class Peak(Payload):
    """A column's highest value within the forecast."""

    column: str = Field(description="The column's name.", examples=["flu"])
    by_step: list[float] = Field(
        description="The chance that each row is the highest. At the first row, the peak may have "
        "passed; at the last, it may be still to come.",
        examples=[[0.2, 0.5, 0.3]],
    )
    quantiles: dict[str, float] = Field(
        description="Of its height, at 0.5 and at the forecast's levels.",
        examples=[{"0.1": 310.0, "0.5": 420.0, "0.9": 600.0}],
    )


class Events(Payload):
    """The part of a forecast request that needs whole paths."""

    samples: int | None = Field(
        default=None, strict=True, ge=1, le=MAX_SAMPLES, description="How many paths to return."
    )
    seed: int = Field(
        default=0, strict=True, ge=0, lt=2**32, description="The same seed gives the same paths."
    )
    thresholds: Annotated[list[Threshold], Field(fail_fast=True, max_length=MAX_THRESHOLDS)] = (
        Field(
            default=[],
            description="Values whose chance of being passed is wanted.",
            examples=[[{"column": "flu", "above": 20}]],
        )
    )
    peaks: bool = Field(
        default=False, strict=True, description="Whether to give each column's peak."
    )

    @property
    def wanted(self) -> bool:
        return bool(self.samples or self.thresholds or self.peaks)


def thresholds_of(above: Bound, below: Bound) -> Iterator[dict[str, object]]:
    """Python's keywords, as a request has them."""
    for side, bound in (("above", above), ("below", below)):
        if isinstance(bound, Mapping):
            yield from ({"column": column, side: value} for column, value in bound.items())
        elif bound is not None:
            yield {side: bound}


Kind = Literal["count", "amount", "signed", "percent", "fraction", "share", "binary", "total"]
Level = Annotated[float, Field(strict=True, gt=0, lt=1)]


@lru_cache(maxsize=256)
def level_key(level: float) -> str:
    """The shortest exact decimal, never in exponent form."""
    return np.format_float_positional(level)


class ForecastOptions(Events):
    """What is asked of a series."""

    horizon: int = Field(
        strict=True, ge=1, le=MAX_HORIZON, description="Rows to forecast.", examples=[4]
    )
    quantiles: Annotated[list[Level], Field(fail_fast=True, max_length=MAX_QUANTILES)] | None = (
        Field(
            default=list(DEFAULT_QUANTILES),
            description="Levels between 0 and 1. null gives the default.",
            examples=[[0.1, 0.9]],
        )
    )
    known: Annotated[list[str], Field(fail_fast=True, max_length=MAX_KNOWN)] | None = Field(
        default=None,
        description="Columns whose future is known, such as holidays. The series runs on for "
        "`horizon` rows in which only they have values, and the forecast leaves them out. "
        "Default: those that the model was trained with, where they run on.",
        examples=[[]],
    )
    kinds: dict[str, Kind] | None = Field(
        default=None,
        description="By column, where the kind of quantity should not be inferred.",
        examples=[{}],
    )
    koopman: bool = Field(
        default=True, strict=True, description="false leaves the matrix out, which is quicker."
    )
    nowcast: UseNowcast = True


class ForecastRequest(ForecastOptions):
    """A series to continue."""

    model: ForecasterChoice = None
    series: Series


class Diagnostics(Payload):
    """How far to trust a forecast."""

    spectral_radius: float | None = Field(description="Of `koopman`, and null without it.")
    bounded: bool = Field(description="Whether the stability bound changed the forecast.")
    validation_skill: float | None = Field(
        description="1 − RMSE / the last value's RMSE, on rows held out in training. "
        "null for `tvnn/base`, and where the last value made no error."
    )
    local_weight: float = Field(description="The DMD module's share of the forecast, 0 to 1.")
    rows_used: int = Field(description="How many of the newest rows the model read.")


class NowcastRows(Payload):
    """The newest rows of the columns that are revised, as they are expected to end up."""

    columns: list[str] = Field(description="Their names.", examples=[["flu"]])
    time: Times = Field(description="The rows that have not settled.", examples=[["2025-01-04"]])
    reported: Rows = Field(description="As they stand.", examples=[[[12]]])
    values: Rows = Field(description="As they are expected to end up.", examples=[[[19]]])
    quantiles: dict[str, Rows] = Field(description="Of `values`, at the forecast's levels.")


class ForecastResponse(Payload):
    """A forecast in the series' own units and times."""

    model: ModelRef
    forecast: Series
    quantiles: dict[str, Matrix] = Field(
        description="For each level, as an exact decimal, rows shaped like the forecast's."
    )
    mean: Matrix = Field(description="The expected values, shaped like the forecast's medians.")
    kinds: dict[str, Kind] = Field(description="Each column's kind, which limits its values.")
    nowcast: Annotated[NowcastRows | None, if_asked("Where the series has `versions`.")] = None
    samples: Annotated[
        list[Matrix] | None, if_asked("Whole paths, each shaped like the forecast.")
    ] = None
    thresholds: Annotated[
        list[Chance] | None, if_asked("For each threshold, and each column that it covers.")
    ] = None
    peaks: Annotated[list[Peak] | None, if_asked("For each column.")] = None
    koopman: Annotated[KoopmanMatrix | None, if_asked("The newest local operator.")] = None
    diagnostics: Diagnostics
    notices: list[Notice]

    def by_step(self) -> list[tuple[str, str, Sequence[float | None]]]:
        """Each event's column, its name, and its chance at each row."""
        return [
            *((each.column, str(each), each.by_step) for each in self.thresholds or ()),
            *((each.column, "peak", each.by_step) for each in self.peaks or ()),
        ]


class BatchRequest(Payload):
    """Many series at once. Each is checked and answered on its own."""

    requests: list[ForecastRequest] = Field(max_length=MAX_BATCH)


class BatchFailure(Payload):
    """Why one request of a batch has no forecast."""

    error: Problem


class BatchResponse(Payload):
    """For each request, in order, a forecast or an error."""

    results: list[ForecastResponse | BatchFailure]
