"""Payloads of the pattern service."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Self

from pydantic import Field, StrictInt, model_validator

from tvnn.descriptor import MIN_ROWS
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Payload, Series, Time

BUILT_IN = "tvnn/patterns"
MAX_MATRICES = 1024
MAX_WINDOWS = 4096
UNFAMILIAR = "unfamiliar"


class ClassifyRequest(Payload):
    """A series, or matrices from `/forecast` or `/dynamics`."""

    model: str | None = Field(
        default=None,
        description="`name`, `name@version` or `tvnn/patterns`. Left out: the classifier that vLLM "
        "holds; or the one stored classifier that is bound to the matrices' source; or else "
        "`tvnn/patterns`.",
        examples=[BUILT_IN],
    )
    series: Series | None = Field(
        default=None, description="Of 16 rows or more. `tvnn/patterns` labels each column apart."
    )
    window: StrictInt | None = Field(
        default=None,
        ge=MIN_ROWS,
        description="The rows in each window of `series`, counted back from its last row. For "
        "`tvnn/patterns` the default is the whole series, up to 256 rows.",
    )
    matrices: (
        Annotated[list[KoopmanMatrix], Field(fail_fast=True, min_length=1, max_length=MAX_MATRICES)]
        | None
    ) = Field(
        default=None,
        description="Unchanged. A classifier that is bound to a forecaster takes only those of the "
        "version that `GET /models` names.",
    )

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if (self.series is None) == (self.matrices is None):
            raise ValueError("give either `series` or `matrices`")
        if self.series is None and self.window is not None:
            raise ValueError("`window` goes with `series`, and not with `matrices`")
        return self


class Pattern(Payload):
    """The regime of one window, or of the segment of one matrix."""

    label: str = Field(description="The most probable label.", examples=["Stable"])
    probabilities: dict[str, float] = Field(
        description="A softmax over the logits of the labels' tokens, calibrated on held-out "
        "segments.",
        examples=[{"Chaos": 0.03, "Stable": 0.97}],
    )
    start: Time = Field(description="The segment's first time.", examples=["2024-11-16"])
    end: Time = Field(description="The segment's last time.", examples=["2025-01-04"])
    column: str | None = Field(
        default=None, description="The column, for a classifier that labels each one apart."
    )
    unfamiliar: bool | None = Field(
        default=None,
        description="Whether it is unlike any segment that was tuned on, so that its label means "
        "little. null if the classifier cannot tell: tune it again.",
    )
    new_subject: bool | None = Field(
        default=None,
        description="Whether the series is none of those that were tuned on, and so has the "
        "calibration for new subjects. null if the classifier has only one calibration.",
    )


class Subject(Payload):
    """One label for all of a subject's segments."""

    label: str = Field(description="The most probable label.", examples=["diabetic"])
    probabilities: dict[str, float] = Field(
        description="Means over the familiar segments. They are not calibrated for subjects."
    )
    unfamiliar: bool = Field(description="Whether most of the segments are.")

    @classmethod
    def of(cls, patterns: Sequence[Pattern]) -> Self:
        known = [each for each in patterns if not each.unfamiliar]
        means = {
            label: fmean([each.probabilities[label] for each in known or patterns])
            for label in patterns[0].probabilities
        }
        label = max(means, key=means.__getitem__)
        return cls(label=label, probabilities=means, unfamiliar=2 * len(known) < len(patterns))


class ClassifyResponse(Payload):
    """One pattern for each matrix, in order, or for each column's windows, oldest first."""

    model: ModelRef
    patterns: list[Pattern]
    f1: float | None = Field(
        default=None,
        description="The classifier's held-out macro-F1: that on new subjects, if this is one. "
        "null if it is untested.",
    )
    tested: str = Field(default="", description="That score, or that it is untested, in words.")
    subject: Subject | None = Field(
        default=None,
        description="For all the patterns together, if the classifier's labels belong to subjects.",
    )
    notices: list[Notice] = Field(default=[], description="What was repaired or left out.")


class ClassifierInfo(Payload):
    """One version of a classifier."""

    name: str = Field(description="The classifier's name.", examples=["regimes"])
    version: str = Field(description="Its version.")
    forecaster: ModelRef | None = Field(
        description="The only forecaster whose matrices it can read, if it is bound to one."
    )
    labels: list[str] = Field(description="What it can answer.", examples=[["Chaos", "Stable"]])
    base: str = Field(
        description="What it was tuned from. `compact` has Qwen2's architecture and none of "
        "its pretrained weights.",
        examples=["compact"],
    )
    prompt: str = Field(description="The prompt's form: `descriptor`, `default` or `paper`.")
    matrix_size: int | None = Field(description="The side of those matrices.", examples=[7])
    columns: list[str] | None = Field(
        default=None, description="Those that a series must have, if it reads a table's windows."
    )
    window: int | None = Field(default=None, description="The rows in a window, by default.")
    f1: float | None = Field(
        description="Held-out macro-F1, on new subjects if any were held out. null if untested.",
        examples=[0.94],
    )
    tested: str = Field(default="", description="That score, or that it is untested, in words.")
    by_subject: bool = Field(
        default=False, description="Whether a label belongs to a whole subject."
    )
    summary: str = Field(description="How it compared with simpler classifiers, in a sentence.")


class ClassifierList(Payload):
    """The classifiers that this service answers for."""

    models: list[ClassifierInfo] = Field(
        description="By name, each name's newest version first, and `tvnn/patterns` last."
    )
