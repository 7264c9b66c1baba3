"""Payloads of `/platform`, `/examples`, `/inspect`, `/regimes` and `/export`."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt

from tvnn.descriptor import MIN_ROWS
from tvnn.schemas.common import ModelRef, Notice, Payload, Series, Time
from tvnn.schemas.dynamics import DynamicsRequest
from tvnn.schemas.forecast import ForecastResponse
from tvnn.schemas.pattern import ClassifierInfo, Pattern, Subject
from tvnn.series.step import Step
from tvnn.tables.hubverse import HUBVERSE_TARGET
from tvnn.tables.table import Layout


class Platform(Payload):
    """What this service can do, and its limits."""

    version: str = Field(description="Of tvnn.", examples=["0.1.0"])
    cannot_train: str | None = Field(description="Why it takes no jobs. null if it takes them.")
    cannot_tune: str | None = Field(description="Why it tunes no classifiers, or null.")
    max_upload_bytes: int = Field(description="The largest file.")
    max_horizon: int = Field(description="The most rows in one forecast.")
    found_at: float = Field(description="The q-value under which a rhythm counts as found.")
    hubverse_levels: list[float] = Field(description="The quantiles that a FluSight file needs.")
    hubverse_target: str = Field(description="The default target.", examples=[HUBVERSE_TARGET])
    hubverse_targets: list[str] = Field(description="Every target of weekly quantiles.")


class Example(Payload):
    """A simulated data set. `GET /examples/{name}` gives it as CSV."""

    name: str = Field(description="For `/examples/{name}`.", examples=["gene"])
    title: str = Field(description="For people.")
    description: str = Field(description="What it shows.")


class ExampleList(Payload):
    """The built-in data sets."""

    examples: list[Example]


class Sampling(Payload):
    """How one series was sampled. Subjects may have been measured by different devices."""

    step: Step
    uneven: bool = Field(description="If so, it has no forecast, and its step no size.")
    missing: int = Field(description="Values, from its first row to its last target.")
    in_long_gaps: int = Field(description="Those of them that `series` has no row for.")


class Inspection(Payload):
    """How a file was read. Its series can be posted to `/forecast` as they are."""

    series: list[Series] = Field(
        description="One for each subject. Only the newest rows, with a notice, of a file that "
        "would not fit in a JSON request."
    )
    labels: list[list[str | None]] | None = Field(
        description="With `label_column`: for each series, each row's label."
    )
    notices: list[Notice] = Field(description="Each repair and assumption.")
    layout: Layout
    step: Step = Field(description="Of the longest series.")
    sampling: list[Sampling] = Field(description="For each series.")
    rows: int = Field(description="In the whole file, over all subjects.")
    sha256: str = Field(description="Of the file's bytes.")
    data_id: str = Field(description="The same for the same bytes, read with the same options.")
    models: list[ModelRef] = Field(
        description="The current stored models that can read these series, by most columns."
    )
    own_model: ModelRef | None = Field(
        description="The newest of them with all these variables whose training rows they continue."
    )


class RegimesRequest(DynamicsRequest):
    """A series to label."""

    classifier: str | None = Field(
        default=None,
        description="`name` or `name@version`. Left out: one that was tuned on `model` or on this "
        "series, or else `tvnn/patterns`.",
    )
    columns: Annotated[list[str], Field(fail_fast=True)] = Field(
        default=[], description="Those that `tvnn/patterns` labels. Left out: all of them."
    )
    window: StrictInt | None = Field(
        default=None, ge=MIN_ROWS, description="The rows in each window of `tvnn/patterns`."
    )


class Regimes(Payload):
    """A label for each segment."""

    classifier: ModelRef | None = Field(
        default=None, description="null if there is none; a notice says why."
    )
    choices: list[ClassifierInfo] = Field(
        default=[], description="Every served classifier that can read the series."
    )
    forecaster: ModelRef | None = Field(
        default=None,
        description="The version that the classifier reads, which need not be the newest.",
    )
    labels: list[str] = Field(
        default=[], description="All that it can answer.", examples=[["Chaos", "Stable"]]
    )
    patterns: list[Pattern] = Field(
        default=[], description="By column, if each is labelled apart; oldest first."
    )
    subject: Subject | None = Field(
        default=None, description="For the whole series, if the labels belong to subjects."
    )
    f1: float | None = Field(default=None, description="Held-out macro-F1. null if untested.")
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
        examples=["2025-11-22,2026-05-23"],
    )
    trajectories: bool | None = Field(
        default=None,
        description="For `hubverse`: whether to write 100 samples of each forecast. Default: yes, "
        "if the forecasts have samples that no target needs.",
    )
    column: str | None = Field(
        default=None, description="For `hubverse`: the variable, where there are several."
    )
    series: Annotated[list[Series], Field(fail_fast=True)] = Field(
        default=[],
        description="For `hubverse`: the series that were forecast, to check them against the "
        "target's units. Without them, only the size of the forecasts is checked.",
    )


class TableRequest(Payload):
    """Rows to be written as CSV that a spreadsheet opens without running anything."""

    rows: Annotated[
        list[Annotated[list[Time | StrictBool | None], Field(fail_fast=True)]],
        Field(fail_fast=True),
    ] = Field(description="The header first.", examples=[[["column", "rate"], ["A1", 0.8]]])


class ExperimentInspection(Payload):
    """A file with its replicates and uneven times. The first four fields go to an analysis."""

    series: list[Series] = Field(description="Every row, at its own time.")
    time_unit: str | None = Field(description="Of times that are plain numbers.")
    design: list[dict[str, str]] | None = Field(description="As given, or from the file's ids.")
    by: tuple[str, ...] = Field(description="As given, or as the file's own groups suggest.")
    factors: list[str] = Field(description="What `by` could name.")
    times: list[list[float]] = Field(description="Each row's, as a number in `/rhythms`' unit.")
    dated: bool = Field(description="Whether the times are dates.")
    notices: list[Notice]
