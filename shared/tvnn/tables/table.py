"""A file after reading: its series, and how they were found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import Field

from tvnn.errors import TvnnError
from tvnn.schemas.common import Notice, Payload
from tvnn.series.frame import Frame, targets_of
from tvnn.tables.options import find_columns

FORECAST_TOLERANCE = 0.5
"""A forecast goes on without this share of the series. If more cannot be read, the layout was
probably misread, as when an id column is missed."""


class Layout(Payload):
    """The part that each column plays. A page offers these names for correction."""

    header: tuple[str, ...]
    time_columns: tuple[str, ...] = ()
    id_columns: tuple[str, ...] = ()
    value_columns: tuple[str, ...] = ()
    numeric_columns: tuple[str, ...] = ()  # All that could be chosen as values.
    text_columns: tuple[str, ...] = ()
    known_columns: tuple[str, ...] = ()  # Drivers, among the values. They may run on past the rest.
    label_column: str | None = None
    transposed: bool = False
    tables: tuple[str, ...] = ()  # The title of each table in the file.
    # Of an experiment: its design, as given or as the file's own columns hold it, and its groups.
    design: list[dict[str, str]] | None = Field(default=None, exclude_if=lambda rows: not rows)
    by: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)


@dataclass(frozen=True)
class Table:
    frames: list[Frame]  # At least one; all have the same columns.
    notices: list[Notice]
    layout: Layout
    types: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """The Arrow types of "id" and "time", where each is one column that had a type."""
    unread: Mapping[str | None, TvnnError] = field(default_factory=dict, kw_only=True)
    """The series that the reader refused, within its `tolerance`, and why."""

    def with_drivers(self, known: Sequence[str] | str | None) -> Self:
        """With these columns as its drivers, if any are named."""
        columns = self.frames[0].columns
        names = tuple(columns[place] for place in find_columns(columns, known, "known"))
        layout = self.layout.model_copy(update={"known_columns": names})
        return replace(self, layout=layout) if names else self

    def on_grids(self, tolerance: float = 0) -> Self:
        """With the series that have no step among the `unread`, within the share `tolerance`."""
        refused = {frame.id: frame.axis.uneven for frame in self.frames if frame.axis.uneven}
        if len(refused) > tolerance * len(self.frames):
            raise next(iter(refused.values()))
        frames = [frame for frame in self.frames if not frame.axis.uneven]
        return replace(self, frames=frames, unread={**self.unread, **refused}) if refused else self

    def without_drivers(self) -> Self:
        """The targets alone, up to their last rows: what a model is trained on."""
        frames = [targets_of(frame, self.layout.known_columns) for frame in self.frames]
        layout = self.layout.model_copy(update={"known_columns": ()})
        return replace(self, frames=frames, layout=layout)
