"""What a user can say about a file. A clean file needs none of it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

DateOrder = Literal["day-first", "month-first", "year-first"]
WeekSystem = Literal["cdc", "iso"]
DecimalMark = Literal["point", "comma"]


class ReadOptions(BaseModel):
    """Names match a header exactly or, failing that, in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    time_column: str | None = Field(
        default=None,
        description="The column of times; two for YEAR,WEEK or Date,Time; 'none' to number rows.",
    )
    id_column: str | None = Field(
        default=None,
        description="The column that names each subject or location; several, comma-separated.",
    )
    columns: tuple[str, ...] | None = Field(
        default=None,
        description="The variables to read, comma-separated. Default: every numeric column.",
    )
    transpose: bool = Field(
        default=False, description="Variables are in rows, and time runs across the columns."
    )
    label_column: str | None = Field(default=None, description="The column of regime labels.")
    table: str | None = Field(
        default=None, description="The number or title of the table, where a file has several."
    )
    date_order: DateOrder | None = Field(
        default=None, description="How to read 01/04/2025, where the file does not settle it."
    )
    week_system: WeekSystem | None = Field(
        default=None, description="The calendar of year and week numbers. Default: cdc."
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark, where the file does not settle it (1,234)."
    )
    step: str | None = Field(
        default=None,
        description="Average the readings into rows this far apart: 15min, 1h, 1d, or a number.",
    )
    missing: str | None = Field(
        default=None, description="More marks for a missing value, comma-separated: -999,pending."
    )

    def marks(self) -> list[str]:
        return [mark.strip() for mark in (self.missing or "").split(",") if mark.strip()]
