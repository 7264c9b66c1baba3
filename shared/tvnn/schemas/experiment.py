"""What `/growth` and `/rhythms` share: a design in, and comparisons of its groups out."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, StrictStr

from tvnn.schemas.common import Notice, Number, Payload

GROUP = "group"
"""The column of groups that are named in the headers."""
FOUND_AT = 0.05
"""The q-value under which a rhythm or a difference is spoken of as found."""

MOST_DESIGN_ROWS = 100_000

DesignRows = list[dict[str, StrictStr | StrictBool | StrictInt | Number | None]]


def cell_text(cell: object) -> str:
    """10.0 and 10 are one dose."""
    return "" if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def comma_separated(given: object) -> object:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


def bound(which: str = "") -> Any:
    return Field(default=None, description=f"Of its 95% interval. {which}".strip())


class Grouping(Payload):
    """Which wells or subjects belong together."""

    design: (
        Annotated[DesignRows, Field(min_length=1, max_length=MOST_DESIGN_ROWS, fail_fast=True)]
        | None
    ) = Field(
        default=None,
        description="A plate map or sample sheet, with an object for each row. The first field "
        "names a column or a series' id, and the others say what it is.",
    )
    by: Annotated[
        Annotated[list[str], Field(max_length=8)] | None,
        BeforeValidator(comma_separated, json_schema_input_type=str | list[str] | None),
    ] = Field(
        default=None,
        description="The design's fields to group by. With no design, `group` takes the groups "
        "from the ids or the columns' names, as in WT_1 and WT_2.",
    )
    control: str | None = Field(
        default=None, description="The level to compare the others with. Left out: every pair."
    )


class Comparison(Payload):
    """Differences are the second group less the first."""

    groups: tuple[str, str] = Field(description="The control, if there is one, comes first.")


class ExperimentResponse(Payload):
    by: list[str] = Field(default=[], description="What the groups were made from.")
    time_unit: str = Field(
        description="`row` if the series has no time; empty if its times are plain numbers.",
        examples=["hour"],
    )
    notices: list[Notice]
