"""All the runs of all the series, end to end, and the windows that may be cut from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import runs
from tvnn_forecast.inference.padding import padded_rows


@dataclass(frozen=True, eq=False)
class Corpus:
    """An origin is the index of a window's newest row. No window leaves its origin's run."""

    values: Floats  # [rows, columns], with gaps filled
    observed: Flags  # [rows, columns]
    known: Integers  # Rows of the run up to and with this one.
    ahead: Integers  # Rows of the run after this one.
    position: Floats
    series: Integers
    elapsed: Floats  # The share of its series' measured rows that this row completes.

    @classmethod
    def of(cls, frames: Sequence[Frame], share: float = 1.0) -> Self:
        """From the first `share` of each frame. Gaps are filled after the cut, not across it."""
        parts = []
        for index, whole in enumerate(frames):
            filled = (~np.isnan(whole.values)).any(axis=1).cumsum()
            done = filled / max(1, filled[-1])
            frame = whole.head(max(1, int((done <= share).sum())))
            positions = frame.axis.positions()
            for run in runs(frame):
                count = np.arange(1, len(run.values) + 1)
                place = positions[run.start : run.stop], np.full(len(count), index)
                elapsed = done[run.start : run.stop]
                parts.append((run.values, run.observed, count, count[::-1] - 1, *place, elapsed))
        if not parts:
            return cls.of([Frame.from_values(frames[0].columns, [[0] * len(frames[0].columns)])])
        values, observed, *rest = (np.concatenate(field) for field in zip(*parts, strict=True))
        if (absent := np.isnan(values)).any():  # A column that one series never reports.
            mean = np.nansum(values * observed, axis=0) / np.maximum(observed.sum(axis=0), 1)
            values = np.where(absent, mean, values)
        return cls(values, observed, *rest)

    @property
    def longest_run(self) -> int:
        return int(self.known.max())

    def runs(self) -> list[slice]:
        starts = np.flatnonzero(self.known == 1)
        return [slice(start, start + self.ahead[start] + 1) for start in starts]

    @cached_property
    def _last_seen(self) -> Integers:
        rows = np.arange(len(self.values))[:, None]
        return np.maximum.accumulate(
            np.where(self.observed | (self.known == 1)[:, None], rows, 0), axis=0
        )

    def origins(self, most: int, *, known: int, ahead: int, where: Flags | bool = True) -> Integers:
        """At most `most` origins, evenly spread, with that many rows on each side."""
        found = np.flatnonzero((self.known >= known) & (self.ahead >= ahead) & where)
        if len(found) <= most:
            return found
        # One from each stretch, at a varying place in it, so that no season is sampled in step.
        edges = np.linspace(0, len(found), most + 1).astype(np.int64)
        return found[np.random.default_rng(0).integers(edges[:-1], edges[1:])]

    def past(self, origins: Integers, length: int, period: float = 0) -> Floats:
        """[origins, length, columns], as serving would see it at each origin."""
        known = self.known[origins]
        rows = (origins - known + 1)[:, None] + padded_rows(known, length, period)
        if self.observed[origins].all():
            whole: Floats = self.values[rows]
            return whole
        # A gap that is still open at the origin was interpolated towards the future: hold instead.
        held = np.minimum(rows[..., None], self._last_seen[origins][:, None])
        return self.values[held, np.arange(self.values.shape[1])]

    def future(self, origins: Integers, steps: int) -> tuple[Floats, Flags]:
        """[origins, steps, columns], and which of those cells were measured and can be scored."""
        count = np.arange(1, steps + 1)
        ahead = self.ahead[origins][:, None]
        rows = origins[:, None] + np.minimum(count, ahead)
        inside = (count <= ahead)[..., None] & self.observed[origins][:, None]
        return self.values[rows], self.observed[rows] & inside

    def clock(self, origins: Integers) -> Floats:
        return np.column_stack([self.position[origins], self.known[origins]])

    def spreads(self, scale: Floats) -> Floats:
        """[series, columns]: each series' own spread, so that small series count in a score."""
        starts = np.flatnonzero(np.diff(self.series, prepend=-1))
        spreads = np.ones((self.series[-1] + 1, len(scale)))
        for rows, index in zip(np.split(self.values, starts[1:]), self.series[starts], strict=True):
            spreads[index] = (rows / scale).std(axis=0)
        floor = np.maximum(np.median(spreads, axis=0) / 4, 1e-6)
        own: Floats = np.maximum(spreads, floor) * scale
        return own
