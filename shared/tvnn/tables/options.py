"""What a user can say about a file. A clean file needs none of it."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from tvnn.series.repairs import Repeats, Zeros

DateOrder = Literal["day-first", "month-first", "year-first"]
WeekSystem = Literal["cdc", "iso"]
DecimalMark = Literal["point", "comma"]


class ReadOptions(BaseModel):
    """Names match a header exactly or, failing that, in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    column_by_column: ClassVar[bool] = False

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
    known: tuple[str, ...] | None = Field(
        default=None,
        description="Drivers whose future is known, comma-separated. They run on past the targets.",
    )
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
        description="Average readings into rows this far apart: 15min, 1w, 3months, a number.",
    )
    missing: str | None = Field(
        default=None, description="More marks for a missing value, comma-separated: -999,pending."
    )
    skip_rows: int | None = Field(
        default=None, ge=0, description="How many rows to pass over at the top of the file."
    )
    skip_footer: int | None = Field(
        default=None, ge=0, description="How many rows to pass over at the end of the file."
    )
    header_row: int | None = Field(
        default=None, ge=0, description="The row of column names, counted from 1; 0 for none."
    )
    rename: str | None = Field(
        default=None, description="New names for variables, to fit a model: ILI=flu,RSV=rsv."
    )
    replace: str | None = Field(
        default=None, description="Numbers for words among the values: Low=40,High=400; or empty=0."
    )
    strip: str | None = Field(
        default=None, description="Units or markers to ignore beside values, comma-separated: mg,*."
    )
    repeats: Repeats | None = Field(
        default=None, description="How to combine rows that share a time. Default: refuse them."
    )
    zeros: Zeros | None = Field(
        default=None, description="Whether rows of zeros are data or mean 'not reported'."
    )
    as_of: str | None = Field(
        default=None, description="The column that dates each version of a row; the newest is read."
    )

    @field_validator("rename", "replace", mode="before")
    @classmethod
    def _from_mapping(cls, given: object) -> object:
        if isinstance(given, Mapping):
            return ",".join(f"{old}={new}" for old, new in given.items())
        return given


class _ColumnByColumn(ReadOptions):
    column_by_column = True


def with_replicates(options: ReadOptions) -> ReadOptions:
    """Rows that share a time are averaged, unless `repeats` says otherwise."""
    return options.model_copy(update={"repeats": options.repeats or "mean"})


def for_each_column(options: ReadOptions) -> ReadOptions:
    """For growth and rhythms, which fill no gap, and can use a column that stopped early."""
    return _ColumnByColumn(**dict(with_replicates(options)))


def items(option: str | None) -> list[str]:
    """Of a comma-separated option."""
    return [item.strip() for item in (option or "").split(",") if item.strip()]
