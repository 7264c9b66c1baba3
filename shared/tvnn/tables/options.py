"""What a user can say about a file, and how that text is parsed. A clean file needs none of it."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import option
from tvnn.series.repairs import Repeats, Zeros
from tvnn.series.step import SECONDS, Step
from tvnn.series.timestamps import UNIT_OF_WORD, Timestamps
from tvnn.series.uneven import NEWEST

DateOrder = Literal["day-first", "month-first", "year-first"]
WeekSystem = Literal["cdc", "iso"]
DecimalMark = Literal["point", "comma"]

HOLD = "empty=last"  # For a logger that writes a value only when it changes.
LONGEST_NAME = 16  # In comma-separated parts.

STEP_UNITS = {"w": "week", "mo": "month", "y": "year"}
STEP = re.compile(r"(\d{1,9}(?:\.\d{1,15})?|\.\d{1,15})? ?([a-z]*)")


class ReadOptions(BaseModel):
    """Names match a header exactly or, failing that, in any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    uneven: ClassVar[bool] = False  # Whether times with no step are kept as they are.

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
        description="Average readings into rows this far apart: 15min, 1w, 3months, a number. "
        "Where the step changes, 'newest' keeps the rows at the last one.",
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
        default=None,
        description="Numbers for words among the values: Low=40,High=400; empty=0; or empty=last.",
    )
    strip: str | None = Field(
        default=None, description="Units or markers to ignore beside values, comma-separated: mg,*."
    )
    repeats: Repeats | None = Field(
        default=None,
        description="How to combine rows that share a time, or a step. Default: refuse the former.",
    )
    zeros: Zeros | None = Field(
        default=None, description="Whether rows of zeros are data or mean 'not reported'."
    )
    as_of: str | None = Field(
        default=None, description="The column that dates each version of a row, such as as_of."
    )
    versions: Literal["totals", "increments"] | None = Field(
        default=None,
        description="Whether a version holds a row's total so far, or what it adds to it.",
    )

    @property
    def repeated_rows(self) -> Repeats | Literal["keep"] | None:
        return self.repeats

    @property
    def holds_values(self) -> bool:
        return HOLD in map(fold, items(self.replace))

    @property
    def resampled(self) -> bool:
        return self.step not in (None, NEWEST)

    @field_validator("rename", "replace", mode="before")
    @classmethod
    def _from_mapping(cls, given: object) -> object:
        if isinstance(given, Mapping):
            return ",".join(f"{old}={new}" for old, new in given.items())
        return given


class InspectOptions(ReadOptions):
    """For showing a file, which needs no grid."""

    uneven: ClassVar[bool] = True


class ExperimentOptions(InspectOptions):
    """For growth and rhythms, which keep replicates, uneven times and columns that stop early."""

    design: list[dict[str, str]] | None = None
    by: tuple[str, ...] = ()

    @property
    def repeated_rows(self) -> Repeats | Literal["keep"]:
        return self.repeats or ("mean" if self.step else "keep")


def as_sampled(options: ReadOptions) -> InspectOptions:
    return InspectOptions(**dict(options))


def with_replicates(options: ReadOptions) -> ReadOptions:
    """Rows that share a time are averaged, unless `repeats` says otherwise."""
    return options.model_copy(update={"repeats": options.repeats or "mean"})


def items(text: str | None) -> list[str]:
    """Of a comma-separated option."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def find_columns(
    header: Sequence[str], wanted: Sequence[str] | str | None, option_name: str
) -> list[int]:
    """Each of `wanted` is a name or a comma-separated list. The longest name that fits wins,
    so names may hold commas themselves."""
    if not wanted:
        return []
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        exact.setdefault(name, []).append(index)
        loose.setdefault(fold(name), []).append(index)
    found: list[int] = []
    for item in [wanted] if isinstance(wanted, str) else wanted:
        parts, start = item.split(","), 0
        while start < len(parts):
            for stop in range(min(len(parts), start + LONGEST_NAME), start, -1):
                name = ",".join(parts[start:stop]).strip()
                if (
                    places := exact.get(name)
                    or loose.get(fold(name))
                    or loose.get(fold(name.strip('"')))
                ):
                    found += places
                    break
            else:
                if name:
                    raise InputError(
                        f"There is no column {quote(name)} for "
                        + option(option_name)
                        + f". The file has {quote_some(header, 20)}.",
                        code="unknown_column",
                    )
            start = stop
    return list(dict.fromkeys(found))


def pairs(text: str | None, option_name: str, example: str) -> dict[str, str]:
    """'a=x,b=y' as a mapping. The name on the left may hold commas and equals signs."""
    found = re.findall(r"(.+?)=([^,=]+)(?:,|$)", (text or "")[:100_000])
    if ",".join(map("=".join, found)) != (text or ""):
        raise InputError(
            f"Cannot read {quote(text)} as pairs. Write them as in "
            + option(option_name, example)
            + "."
        )
    return {old.strip(): new.strip() for old, new in found}


def fold(name: str) -> str:
    return " ".join(name.casefold().split())


def parse_step(text: str | None, stamps: Timestamps | None) -> Step | None:
    """The `step` option. For times that are numbers, it is in their own unit."""
    if text is None or text == NEWEST:
        return None
    if stamps is None:
        raise InputError(
            "There is no time column for "
            + option("step")
            + ". Name one with "
            + option("time_column")
            + "."
        )
    match = STEP.fullmatch(text.strip().lower())
    number, word = (float(match[1] or 1), match[2]) if match else (0.0, "")
    if word in ("q", "quarter", "quarters"):
        number, word = 3 * number, "month"
    unit = (UNIT_OF_WORD | STEP_UNITS).get(word)
    if number and stamps.kind == "number" and (not word or (unit and stamps.unit in SECONDS)):
        scale = SECONDS[unit] / SECONDS[stamps.unit] if unit else 1
        return Step(kind="number", size=number * scale, unit=stamps.unit)
    if number and unit and stamps.kind != "number":
        whole = stamps.kind == "calendar" and number.is_integer() and number <= 1200
        if whole or unit not in ("month", "year"):
            return Step(kind=stamps.kind, size=number, unit=unit)
    unitless = stamps.kind == "number" and stamps.unit not in SECONDS
    form = "a number" if unitless else "a length of time, such as 15min, 1h, 1d, 1w or 1month"
    raise InputError("These times do not suit " + option("step", text[:40]) + f". Give {form}.")
