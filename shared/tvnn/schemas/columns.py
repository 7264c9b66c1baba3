"""What `/growth` and `/rhythms` share: several series in, and an answer for each column out."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tvnn.schemas.common import Payload, Series
from tvnn.schemas.forecast import MAX_BATCH


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


def measure(description: str) -> Any:
    return Field(default=None, description=description)


class SeriesRequest(Payload):
    """Series to describe."""

    series: Annotated[
        list[Series],
        Field(fail_fast=True, min_length=1, max_length=MAX_BATCH),
        BeforeValidator(_listed, json_schema_input_type=Series | list[Series]),
    ] = Field(description="One series, or a list of them. Rows that share a time are averaged.")
    time_unit: (
        Literal["year", "month", "week", "day", "hour", "minute", "second", "millisecond"] | None
    ) = Field(
        default=None, description="The unit of times that are plain numbers.", examples=["hour"]
    )


class ColumnAnswer(Payload):
    id: str | None = Field(description="The series' id.", examples=["US"])
    column: str = Field(description="The column's name.", examples=["flu"])
