"""Payloads of the pattern service."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Self

from pydantic import Field

from tvnn.schemas.common import KoopmanMatrix, ModelRef, Payload, Time

MAX_MATRICES = 1024
UNFAMILIAR = "unfamiliar"


class ClassifyRequest(Payload):
    """Matrices from `/forecast` or `/dynamics`, unchanged."""

    model: str | None = Field(
        default=None,
        description="`name` or `name@version`. Optional when only one classifier is served.",
        examples=["regimes"],
    )
    matrices: Annotated[list[KoopmanMatrix], Field(fail_fast=True)] = Field(
        min_length=1,
        max_length=MAX_MATRICES,
        description="From the forecaster version that `GET /models` names for the classifier.",
    )


class Pattern(Payload):
    """The regime of one segment."""

    label: str = Field(description="The most probable label.", examples=["Stable"])
    probabilities: dict[str, float] = Field(
        description="A softmax over the logits of the labels' tokens, calibrated on held-out "
        "segments.",
        examples=[{"Chaos": 0.03, "Stable": 0.97}],
    )
    start: Time = Field(description="The segment's first time.", examples=["2024-11-16"])
    end: Time = Field(description="The segment's last time.", examples=["2025-01-04"])
    unfamiliar: bool | None = Field(
        default=None,
        description="Whether it is unlike any segment that was tuned on, so that its label means "
        "little. null if the classifier cannot tell: tune it again.",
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
            label: fmean(each.probabilities[label] for each in known or patterns)
            for label in patterns[0].probabilities
        }
        label = max(means, key=means.__getitem__)
        return cls(label=label, probabilities=means, unfamiliar=2 * len(known) < len(patterns))


class ClassifyResponse(Payload):
    """One pattern for each matrix, in order."""

    model: ModelRef
    patterns: list[Pattern]
    f1: float | None = Field(
        default=None, description="The classifier's held-out macro-F1. null if it is untested."
    )
    tested: str = Field(default="", description="That score, or that it is untested, in words.")
    subject: Subject | None = Field(
        default=None,
        description="For the matrices together, if the classifier's labels belong to subjects.",
    )


class ClassifierInfo(Payload):
    """One version of a classifier."""

    name: str = Field(description="The classifier's name.", examples=["regimes"])
    version: str = Field(description="Its version.")
    forecaster: ModelRef = Field(description="The only forecaster whose matrices it can read.")
    labels: list[str] = Field(description="What it can answer.", examples=[["Chaos", "Stable"]])
    base: str = Field(
        description="What it was tuned from. `compact` has Qwen2's architecture and none of "
        "its pretrained weights.",
        examples=["compact"],
    )
    prompt: str = Field(description="The prompt's form: `default` or `paper`.")
    matrix_size: int = Field(description="The side of the matrices that it reads.", examples=[7])
    f1: float | None = Field(
        description="Macro-F1 on segments held out in tuning. null if it is untested.",
        examples=[0.94],
    )
    tested: str = Field(default="", description="That score, or that it is untested, in words.")
    by_subject: bool = Field(
        default=False, description="Whether a label belongs to a whole subject."
    )
    summary: str = Field(description="How it compared with simpler classifiers, in a sentence.")


class ClassifierList(Payload):
    """The classifiers that this service answers for."""

    models: list[ClassifierInfo] = Field(description="By name, each name's newest version first.")
