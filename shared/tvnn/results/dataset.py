"""Data after reading, and its long form."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count
from tvnn.results.result import Names, Result, choose_names, place_of
from tvnn.results.text import printable
from tvnn.schemas.common import Time
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


SERIES_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Result, Table):
    """Series on regular time axes. Give it to any function as `data`, to read a file only once."""

    like: "pd.Index | None" = None
    """The kind of index that the user's own times had."""

    @classmethod
    def read(
        cls, data: "pd.DataFrame | pd.Series | str | os.PathLike[str]", options: ReadOptions
    ) -> Self:
        import pandas as pd

        from tvnn.results.times import index_like
        from tvnn.tables.read import read_table

        if isinstance(data, pd.Series):
            data = data.to_frame("value" if data.name is None else data.name)
        if isinstance(data, pd.DataFrame):
            table = read_table(data, options)
            like = index_like(data, table.layout.time_columns)
        elif isinstance(data, str | os.PathLike):
            table, like = read_table(Path(data).expanduser(), options), None
        else:
            raise InputError(
                f"`data` is of type {type(data).__name__}. Give a DataFrame or a file's path."
            )
        return cls.of(table, like)

    @classmethod
    def of(cls, table: Table, like: "pd.Index | None" = None) -> Self:
        """Results get their times as `like` has them, or else in the series' own time zone."""
        if like is None and (zone := table.frames[0].axis.time_zone):
            import pandas as pd

            like = pd.DatetimeIndex([], tz=zone, name="time")
        return cls(table.frames, table.notices, table.layout, like)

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
        step = self.frames[0].axis.step.describe()
        size = f"{count(len(self.columns), 'variable')}, {count(sum(map(len, self.frames)), 'row')}"
        return f"{len(self.frames):,} series, {size}, at a step of {step}."

    def to_frame(self) -> "pd.DataFrame":
        """Long: `id`, `time`, `column`, `value`."""
        blocks = [Block(f.id, f.axis.times(), f.columns, {"value": f.values}) for f in self.frames]
        return long_form(blocks, self.like)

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
    return f"{name}{size}, {first} to {last}, step {frame.axis.step.describe()}"


class Block(NamedTuple):
    id: str | None
    times: Sequence[Time]
    columns: Sequence[str]
    measures: Mapping[Any, Floats | Sequence[Sequence[float | None]]]
    """Each is [times, columns]."""


def long_form(blocks: Sequence[Block], like: "pd.Index | None") -> "pd.DataFrame":
    """A row for each id, column and time, in that order, and a column for each measure."""
    import pandas as pd

    from tvnn.results.times import time_index

    sizes = [len(block.times) * len(block.columns) for block in blocks]
    times = [time for block in blocks for time in [*block.times] * len(block.columns)]
    keys = {
        "id": np.repeat(np.array([block.id for block in blocks], dtype=object), sizes),
        "time": time_index(times, like),
        "column": [name for block in blocks for name in block.columns for _ in block.times],
    }
    numbers = {
        name: np.concatenate([np.asarray(each.measures[name], float).ravel("F") for each in blocks])
        for name in blocks[0].measures
    }
    return pd.DataFrame(keys | numbers)
