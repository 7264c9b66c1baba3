"""What can be asked of a forecast's paths: the paths themselves, thresholds and peaks."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tvnn.schemas.common import Number, Payload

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
    by_step: list[float] = Field(description="At each row of the forecast.", examples=[[0.1, 0.3]])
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
