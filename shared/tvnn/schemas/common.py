"""Payloads that every endpoint is built from."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    model_validator,
)

from tvnn.messages import Message, Part

MAX_BATCH = 1024

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Time = StrictStr | StrictInt | Number
Matrix = Annotated[list[Annotated[list[Number], Field(fail_fast=True)]], Field(fail_fast=True)]
ForecasterChoice = Annotated[
    str | None,
    Field(
        description="`name`, `name@version`, or `tvnn/base`, which takes any columns. Left out: "
        "`tvnn/base`, whatever the store holds.",
        examples=["tvnn/base"],
    ),
]
TimeUnit = Annotated[
    Literal["year", "month", "week", "day", "hour", "minute", "second", "millisecond"] | None,
    Field(description="The unit of times that are plain numbers.", examples=["hour"]),
]
UseNowcast = Annotated[
    bool,
    Field(strict=True, description="false takes a series with `versions` as it stands."),
]
Parts = Annotated[
    tuple[Part, ...] | None,
    Field(
        description="Where the message names an option or a command: its text in pieces, with "
        "each of those as an object, for a front end to word as its own.",
        exclude_if=lambda parts: parts is None,
    ),
]


class Payload(BaseModel):
    """Frozen, and refuses unknown fields."""

    # A command uses few of the payloads, and building them all would slow its start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


Times = Annotated[list[Time], Field(fail_fast=True)]
Rows = Annotated[list[Annotated[list[Number | None], Field(fail_fast=True)]], Field(fail_fast=True)]


class SeriesVersions(Payload):
    """What a series' rows stood at on earlier dates. A value holds until it is restated."""

    time: Times = Field(min_length=1, description="Each entry's row.", examples=[["2025-01-04"]])
    as_of: Times = Field(description="The date of each entry's version.", examples=[["2025-01-08"]])
    values: Rows = Field(description="Each entry's totals as of that date.", examples=[[[9, 3]]])


class Series(Payload):
    """Rows are time and columns are variables, in the user's own units."""

    columns: Annotated[list[str], Field(fail_fast=True)] = Field(
        min_length=1, description="The variables' names.", examples=[["flu", "rsv"]]
    )
    values: Rows = Field(
        description="One row for each time. null is a missing value.",
        examples=[[[12, 3], [15, None]]],
    )
    time: Times | None = Field(
        default=None,
        description="One ISO 8601 time or number for each row. Without it, rows are numbered.",
        examples=[["2025-01-04", "2025-01-11"]],
    )
    time_zone: str | None = Field(
        default=None,
        max_length=64,
        description="The IANA zone of times that have UTC offsets. Future times then follow its "
        "clock changes. Without it, the newest offset holds.",
        examples=[None, "Europe/Berlin"],
        exclude_if=lambda name: name is None,
    )
    id: str | None = Field(default=None, description="The subject or location.", examples=["US"])
    versions: SeriesVersions | None = Field(
        default=None,
        description="Every version of its rows, the newest included, for nowcasts and backtests.",
        examples=[None],
        exclude_if=lambda versions: versions is None,
    )


class ModelRef(Payload):
    """One immutable version of a stored model."""

    name: str = Field(description="The model's name.", examples=["ili"])
    version: str = Field(description="The version, as `GET /models` lists it.")

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class Descriptor(Payload):
    """Koopman operators at several time scales, in no units. `tvnn/patterns` reads it."""

    version: StrictInt = Field(description="Which numbers these are.", examples=[1])
    rows: StrictInt = Field(description="How many rows they describe.", examples=[256])
    values: Annotated[list[Number], Field(fail_fast=True)] = Field(
        description="In the order of `tvnn.descriptor.NAMES`.", examples=[[-0.12, 0.93]]
    )


class KoopmanMatrix(Payload):
    """The local operator that leads into one segment, in its forecaster's coordinates."""

    matrix: Matrix = Field(
        description="The square operator, row by row.", examples=[[[0.9, -0.3], [0.3, 0.9]]]
    )
    source: ModelRef = Field(description="The forecaster whose coordinates these are.")
    start: Time = Field(description="The segment's first time.", examples=["2024-11-16"])
    end: Time = Field(description="The segment's last time.", examples=["2025-01-04"])
    eigenvalues: Annotated[list[tuple[Number, Number]], Field(fail_fast=True)] = Field(
        description="Real and imaginary parts, largest magnitude first.",
        examples=[[[0.9, 0.3], [0.9, -0.3]]],
    )
    spectral_radius: Number = Field(
        description="The largest eigenvalue magnitude, before any bound.", examples=[0.949]
    )
    level: Annotated[list[Number], Field(fail_fast=True)] = Field(
        default=[],
        description="The segment's mean, in training standard deviations, for each column "
        "(for the 8 leading principal components where there are more than 8 columns).",
        examples=[[0.4, -1.1]],
    )
    amplitude: Annotated[list[Number], Field(fail_fast=True)] = Field(
        default=[],
        description="The segment's standard deviation, on the same scale as `level`.",
        examples=[[0.2, 0.05]],
    )
    change: Annotated[list[Number], Field(fail_fast=True)] = Field(
        default=[],
        description="The rise of a straight line through the segment, on the same scale.",
        examples=[[0.6, -0.1]],
    )
    descriptor: Descriptor | None = Field(
        default=None,
        description="Of the table's leading component, over up to 256 rows that end with the "
        "segment. null if the series has fewer than 16 rows.",
    )


class Notice(Payload):
    """Something that was repaired, assumed or limited. The answer is still valid."""

    code: str = Field(description="Stable, for programs.", examples=["gap_filled"])
    message: str = Field(
        description="For people.", examples=["1 missing value in 'rsv' was interpolated."]
    )
    parts: Parts = None

    @model_validator(mode="before")
    @classmethod
    def _keep_parts(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(message := given.get("message"), Message):
            return {**given, "message": str(message), "parts": message.fields}
        return given

    @property
    def text(self) -> Message:
        """The message with its parts, to build another from."""
        return Message(*self.parts or [self.message])


class Problem(Payload):
    """An error, as RFC 9457 describes it."""

    type: str = Field(default="about:blank", description="Always about:blank; use `code`.")
    title: str = Field(description="The HTTP status, in words.", examples=["Not Found"])
    status: int = Field(description="The HTTP status.", examples=[404])
    code: str = Field(description="Stable, for programs.", examples=["unknown_model"])
    detail: str = Field(
        description="The place, what was found and the fix.",
        examples=["There is no model 'flu'. Stored models: 'ili'."],
    )
    parts: Parts = None


class Health(Payload):
    """A probe's answer when all is well."""

    status: str = Field(default="ok", description="Always ok; a failure is a 503.")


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
    ] = Field(description="One series, or a list of them. Rows that share a time are replicates.")
    time_unit: TimeUnit = None


class ColumnAnswer(Payload):
    id: str | None = Field(description="The series' id.", examples=["US"])
    column: str = Field(description="The column's name.", examples=["flu"])
