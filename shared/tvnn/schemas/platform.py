"""Payloads of `/platform`, `/examples`, `/inspect`, `/backtest`, `/regimes` and `/export`."""

from typing import Annotated, Literal

from pydantic import Field

from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.common import ForecasterChoice, ModelRef, Notice, Payload, Series
from tvnn.schemas.forecast import MAX_HORIZON, ForecastResponse
from tvnn.schemas.pattern import Pattern
from tvnn.series.step import Step
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.table import Layout


class Platform(Payload):
    """What this service can do, and its limits."""

    version: str = Field(description="Of tvnn.", examples=["0.1.0"])
    cannot_train: str | None = Field(description="Why it takes no jobs. null if it takes them.")
    max_upload_bytes: int = Field(description="The largest file.")
    max_horizon: int = Field(description="The most rows in one forecast.")
    hubverse_levels: list[float] = Field(description="The quantiles that a FluSight file needs.")
    hubverse_target: str = Field(description="The default target.", examples=[HUBVERSE_TARGET])
    hubverse_targets: list[str] = Field(description="Every target of weekly quantiles.")


class Example(Payload):
    """A simulated data set. `GET /examples/{name}` gives it as CSV."""

    name: str = Field(description="Also the name of the demo's model for it.", examples=["gene"])
    title: str = Field(description="For people.")
    description: str = Field(description="What it shows.")


class ExampleList(Payload):
    """The built-in data sets."""

    examples: list[Example]


class Inspection(Payload):
    """How a file was read. Its series can be posted to `/forecast` as they are."""

    series: list[Series] = Field(
        description="One for each subject. Only the newest rows, with a notice, of a file that "
        "would not fit in a JSON request."
    )
    notices: list[Notice] = Field(description="Each repair and assumption.")
    layout: Layout
    step: Step
    rows: int = Field(description="In the whole file, over all subjects.")
    sha256: str = Field(description="Of the file's bytes.")
    models: list[ModelRef] = Field(
        description="The current stored models that can read these series, by most columns."
    )


class BacktestRequest(Payload):
    """Series to score a model on."""

    model: ForecasterChoice = None
    series: Annotated[list[Series], Field(fail_fast=True)] = Field(min_length=1)
    horizon: int | None = Field(
        default=None,
        strict=True,
        ge=1,
        le=MAX_HORIZON,
        description="Default: the trained one. `tvnn/base` needs it.",
    )
    shown_columns: Annotated[list[str], Field(fail_fast=True)] = Field(
        default=[], description="Whose past forecasts come first, where not all fit in the reply."
    )


class BacktestOutcome(Payload):
    """A trained model is scored only on rows later than its training data."""

    scores: BacktestResponse | None = Field(
        description="null if there are too few such rows. Start a job with `task=backtest` then: "
        "it trains a copy on the older rows."
    )


class Regimes(Payload):
    """A label for each segment, from the classifier that was tuned on this forecaster."""

    classifier: ModelRef | None = Field(description="null if there is none; a notice says why.")
    forecaster: ModelRef | None = Field(
        description="The version that the classifier reads, which need not be the newest."
    )
    labels: list[str] = Field(description="All that it can answer.", examples=[["Chaos", "Stable"]])
    patterns: list[Pattern] = Field(description="Oldest first.")
    tested: str = Field(default="", description="The classifier's held-out score, in words.")
    notices: list[Notice]


class ExportRequest(Payload):
    """Answers of `/forecast`, to be written as one file."""

    forecasts: Annotated[list[ForecastResponse], Field(fail_fast=True)] = Field(min_length=1)
    format: Literal["csv", "hubverse"] = Field(
        default="csv", description="`hubverse` is a FluSight submission."
    )
    target: str = Field(
        default=HUBVERSE_TARGET,
        max_length=200,
        description="For `hubverse`: one, or several with commas.",
    )
    peak_weeks: str | None = Field(
        default=None,
        max_length=100,
        description="For a peak target: the season's first and last Saturday.",
        examples=["2025-11-22,2026-05-30"],
    )
    column: str | None = Field(
        default=None, description="For `hubverse`: the variable, where there are several."
    )
    series: Annotated[list[Series], Field(fail_fast=True)] = Field(
        default=[],
        description="For `hubverse`: the series that were forecast, to check them against the "
        "target's units. Without them, only the size of the forecasts is checked.",
    )
