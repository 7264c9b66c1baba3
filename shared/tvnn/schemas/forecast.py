"""Payloads of `/forecast` and `/forecast/batch`."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from tvnn.schemas.common import (
    ForecasterChoice,
    KoopmanMatrix,
    Matrix,
    ModelRef,
    Notice,
    Payload,
    Problem,
    Series,
)
from tvnn.schemas.events import Chance, Events, Peak, if_asked

MAX_HORIZON = 1000
MAX_QUANTILES = 99
MAX_BATCH = 1024
MAX_KNOWN = 32
MAX_FORECAST_CELLS = 50_000_000
DEFAULT_QUANTILES = (0.1, 0.9)

Level = Annotated[float, Field(strict=True, gt=0, lt=1)]


@lru_cache(maxsize=256)
def level_key(level: float) -> str:
    """The shortest exact decimal, never in exponent form."""
    return np.format_float_positional(level)


class ForecastRequest(Events):
    """A series to continue."""

    model: ForecasterChoice = None
    series: Series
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
        "`horizon` rows in which only they have values, and the forecast leaves them out.",
        examples=[[]],
    )
    koopman: bool = Field(
        default=True, strict=True, description="false leaves the matrix out, which is quicker."
    )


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


class ForecastResponse(Payload):
    """A forecast in the series' own units and times."""

    model: ModelRef
    forecast: Series
    quantiles: dict[str, Matrix] = Field(
        description="For each level, as an exact decimal, rows shaped like the forecast's."
    )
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

    def by_step(self) -> list[tuple[str, str, list[float]]]:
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
