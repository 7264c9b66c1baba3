"""A file after reading: its series, and how they were found."""

from dataclasses import dataclass

from tvnn.schemas.common import Notice, Payload
from tvnn.series.frame import Frame


class Layout(Payload):
    """The part that each column plays. A page offers these names for correction."""

    header: tuple[str, ...]
    time_columns: tuple[str, ...] = ()
    id_columns: tuple[str, ...] = ()
    value_columns: tuple[str, ...] = ()
    numeric_columns: tuple[str, ...] = ()  # All that could be chosen as values.
    text_columns: tuple[str, ...] = ()
    label_column: str | None = None
    transposed: bool = False
    tables: tuple[str, ...] = ()  # The title of each table in the file.


@dataclass(frozen=True)
class Table:
    frames: list[Frame]  # At least one; all have the same columns.
    notices: list[Notice]
    layout: Layout
