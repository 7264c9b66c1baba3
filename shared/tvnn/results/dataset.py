"""Data after reading."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tvnn.errors import InputError
from tvnn.keywords import errors_in_python, notices_in_python
from tvnn.messages import count
from tvnn.results.choosing import Names, choose_names, place_of
from tvnn.results.result import Result
from tvnn.tables.options import ReadOptions
from tvnn.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Result, Table):
    """Series on regular time axes. Give it to any function as `data`, to read a file only once."""

    like: "pd.Index | None" = None
    """The kind of index that the user's own times had."""

    @classmethod
    @errors_in_python()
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
        return cls(table.frames, notices_in_python(table.notices), table.layout, like)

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
        from tvnn.results.long_form import Block, long_form

        blocks = [Block(f.id, f.axis.times(), f.columns, {"value": f.values}) for f in self.frames]
        return long_form(blocks, self.like)

    def _preview(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [(f.id, f.axis.time(0), f.axis.time(len(f) - 1), len(f)) for f in self.frames]
        return pd.DataFrame(rows, columns=["id", "first", "last", "rows"])

    def plot(self, columns: Names = None) -> "Figure":
        """The first few series and columns, as they were read."""
        from tvnn.plots.series import series_figure

        return series_figure(self.frames, choose_names("`columns`", self.columns, columns))
