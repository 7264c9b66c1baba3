"""Data after reading, and its long form."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.results.frames import Block, Like, long_form, table_of
from tvnn.results.result import Names, Result, choose_names, place_of
from tvnn.results.text import printable
from tvnn.series.frame import Frame
from tvnn.series.limits import FRAME_SHARE, sharing
from tvnn.tables.options import ReadOptions
from tvnn.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


SERIES_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Result, Table):
    """Series on their time axes. Give it to any function as `data`, to read a file only once."""

    like: Like = field(default_factory=Like)

    @classmethod
    def read(cls, data: object, options: ReadOptions, tolerance: float = 0) -> Self:
        """Of a path, or of a table in memory. `tolerance` is as for `read_table`."""
        import pandas as pd
        import pyarrow as pa

        from tvnn.results.times import index_like
        from tvnn.tables.read import read_table

        if isinstance(data, str | os.PathLike):
            if not (path := Path(data).expanduser()).is_dir():
                return cls.of(read_table(path, options, tolerance))
            from tvnn.tables.formats.folder import Folder

            return cls.of(read_table(Folder(path).whole(), options, tolerance))
        if isinstance(data, np.ndarray) and data.ndim < 3:
            options = options.model_copy(update={"time_column": options.time_column or "none"})
        source, library = table_of(data)
        with sharing(FRAME_SHARE):
            table = read_table(source, options, tolerance)
        if isinstance(source, pd.DataFrame):
            return cls.of(table, index_like(source, table.layout.time_columns))
        elapsed = pa.types.is_duration(table.types.get("time", pa.null()))
        return cls.of(table, pd.TimedeltaIndex([], name="time") if elapsed else None, library)

    @classmethod
    def of(cls, table: Table, times: "pd.Index | None" = None, library: str = "pandas") -> Self:
        """Results get their times as `times` has them, or else in the series' own time zone."""
        if times is None and (zone := table.frames[0].axis.time_zone):
            import pandas as pd

            times = pd.DatetimeIndex([], tz=zone, name="time")
        like = Like(times, table.types, library)
        return cls(table.frames, table.notices, table.layout, like, unread=table.unread)

    @property
    def ids(self) -> list[str | None]:
        return [frame.id for frame in self.frames]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.frames[0].columns

    def __iter__(self) -> Iterator[str | None]:
        return iter(self.ids)

    def __getitem__(self, id: str) -> Self:
        """One of the series."""
        frame = self.frames[place_of(id, self.ids)]
        return type(self)([frame], self.notices, self.layout, self.like)

    def summary(self) -> str:
        axis = self.frames[0].axis
        step = "uneven times" if axis.uneven else f"a step of {axis.step.describe()}"
        size = f"{count(len(self.columns), 'variable')}, {count(sum(map(len, self.frames)), 'row')}"
        return f"{len(self.frames):,} series, {size}, at {step}."

    def to_frame(self) -> Any:
        """Long: `id`, `time`, `column`, `value`."""
        blocks = [
            Block([place], [each.id], each.axis.times(), each.columns, {"value": each.values})
            for place, each in enumerate(self.frames)
        ]
        return self.like.frame(long_form(blocks, ["value"], self.like))

    def _preview(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [(f.id, f.axis.time(0), f.axis.time(len(f) - 1), len(f)) for f in self.frames]
        return pd.DataFrame(rows, columns=["id", "first", "last", "rows"])

    def to_text(self) -> str:
        """What `tvnn inspect` prints: each column's role, each series' extent, and the repairs."""
        layout, frames = self.layout, self.frames
        lines = [f"Time       {quote_some(layout.time_columns) or 'none; rows are numbered'}"]
        if layout.id_columns:
            lines.append(f"Series id  {quote_some(layout.id_columns)}")
        lines.append(f"Variables  {quote_some(self.columns, 20)}")
        if layout.known_columns:
            lines.append(f"Drivers    {quote_some(layout.known_columns, 20)}")
        lines += ["", *map(_extent, frames[:SERIES_SHOWN])]
        if len(frames) > SERIES_SHOWN:
            lines.append(f"and {len(frames) - SERIES_SHOWN:,} more series")
        repairs = ["- " + notice.message for notice in self.notices] or ["No repairs."]
        return "\n".join(map(printable, [*lines, "", *repairs]))

    def plot(self, columns: Names = None) -> "Figure":
        """The first few series and columns, as they were read."""
        from tvnn.plots.series import series_figure

        return series_figure(self.frames, choose_names("`columns`", self.columns, columns))


def _extent(frame: Frame) -> str:
    name = "" if frame.id is None else f"{quote(frame.id)}: "
    size = f"{count(len(frame), 'row')} of {count(len(frame.columns), 'variable')}"
    if frame.axis.step.kind == "rows":
        return f"{name}{size}"
    first, last = (quote(frame.axis.time(row)).strip("'") for row in (0, len(frame) - 1))
    step = "uneven times" if frame.axis.uneven else f"step {frame.axis.step.describe()}"
    return f"{name}{size}, {first} to {last}, {step}"
