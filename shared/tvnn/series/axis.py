"""The times of a frame's rows, and of the rows that will follow them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tvnn.series.arrays import Floats, Integers
from tvnn.series.grids import Grid, JsonTime, NumberGrid
from tvnn.series.step import Step

__all__ = ["JsonTime", "Step", "TimeAxis"]

ROWS = Step()


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """Row i lies at tick `ticks[i]` of the grid. Ticks rise by 1, except across a long gap."""

    step: Step
    grid: Grid
    ticks: Integers

    @classmethod
    def of_rows(cls, rows: int) -> Self:
        return cls(ROWS, NumberGrid(), np.arange(rows, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.ticks)

    def times(self, start: int = 0, stop: int | None = None) -> list[JsonTime]:
        """The times of these rows. Rows past the end continue the pattern."""
        return self.grid.times(self._ticks(start, stop))

    def time(self, row: int) -> JsonTime:
        return self.times(row, row + 1)[0]

    def positions(self, start: int = 0, stop: int | None = None) -> Floats:
        """Steps since a fixed epoch on the local clock, so a time keeps its phase in a season."""
        return self.grid.positions(self._ticks(start, stop))

    def slice(self, start: int, stop: int) -> "TimeAxis":
        return TimeAxis(self.step, self.grid, self.ticks[start:stop])

    def jumps(self) -> Integers:
        """The rows that follow a long stretch of time with no rows."""
        if len(self) == 0 or self.ticks[-1] - self.ticks[0] == len(self) - 1:
            return self.ticks[:0]
        return np.flatnonzero(np.diff(self.ticks) > 1) + 1

    def _ticks(self, start: int, stop: int | None) -> Integers:
        rows = len(self)
        stop = rows if stop is None else stop
        if start >= 0 and stop <= rows:
            return self.ticks[start:stop]
        wanted = np.arange(start, stop, dtype=np.int64)
        if rows == 0:
            return wanted
        if start >= rows:
            return wanted + int(self.ticks[-1] - rows + 1)
        nearest: Integers = np.minimum(np.maximum(wanted, 0), rows - 1)  # Quicker than np.clip.
        return np.asarray(self.ticks[nearest] + wanted - nearest)
