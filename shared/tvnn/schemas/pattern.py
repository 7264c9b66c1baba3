"""Payloads of the pattern service."""

from typing import Annotated

from pydantic import Field

from tvnn.schemas.common import KoopmanMatrix, ModelRef, Payload, Time

MAX_MATRICES = 1024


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
        description="A softmax over the logits of the labels' tokens.",
        examples=[{"Chaos": 0.03, "Stable": 0.97}],
    )
    start: Time = Field(description="The segment's first time.", examples=["2024-11-16"])
    end: Time = Field(description="The segment's last time.", examples=["2025-01-04"])


class ClassifyResponse(Payload):
    """One pattern for each matrix, in order."""

    model: ModelRef
    patterns: list[Pattern]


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
    f1: float = Field(description="Macro-F1 on segments held out in tuning.", examples=[0.94])
    summary: str = Field(description="How it compared with simpler classifiers, in a sentence.")


class ClassifierList(Payload):
    """The classifiers that this service answers for."""

    models: list[ClassifierInfo] = Field(description="By name, each name's newest version first.")
