"""The paper recipe's rows: all the runs end to end, their windows, and the held-out origins."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from tvnn.errors import InputError
from tvnn.messages import command
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import known_windows, runs
from tvnn_forecast.inference.card import Validation
from tvnn_forecast.inference.runners.point import padded_rows
from tvnn_forecast.inference.runners.point_arrays import Scaling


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
    last_known: Integers  # [rows, columns]: the newest row known by then, or -1 for none.
    mean: Floats  # Of each column's measured values.

    @classmethod
    def of(cls, frames: Sequence[Frame], share: float = 1.0) -> Self:
        """From the first `share` of each frame. Gaps are filled after the cut, not across it."""
        parts, rows = [], 0
        for index, whole in enumerate(frames):
            filled = (~np.isnan(whole.values)).any(axis=1).cumsum()
            done = filled / max(1, filled[-1])
            frame = whole.head(max(1, int((done <= share).sum())))
            positions = frame.axis.positions()
            for run in runs(frame):
                count = np.arange(1, len(run.values) + 1)
                place = positions[run.start : run.stop], np.full(len(count), index)
                elapsed = done[run.start : run.stop]
                last = np.where(run.last_known < 0, -1, run.last_known + rows)
                parts.append(
                    (run.values, run.observed, count, count[::-1] - 1, *place, elapsed, last)
                )
                rows += len(count)
        if not parts:
            return cls.of([Frame.from_values(frames[0].columns, [[0] * len(frames[0].columns)])])
        values, observed, *rest = (np.concatenate(field) for field in zip(*parts, strict=True))
        mean = values.sum(axis=0, where=observed) / np.maximum(observed.sum(axis=0), 1)
        return cls(np.where(np.isnan(values), mean, values), observed, *(*rest, mean))

    def runs(self) -> list[slice]:
        starts = np.flatnonzero(self.known == 1)
        return [slice(start, start + self.ahead[start] + 1) for start in starts]

    def origins(self, most: int, *, known: int, ahead: int, where: Flags | bool = True) -> Integers:
        """At most `most` origins, evenly spread, with that many rows on each side."""
        found = np.flatnonzero((self.known >= known) & (self.ahead >= ahead) & where)
        if len(found) <= most:
            return found
        # Stratified sampling: evenly spaced origins could alias with a season.
        edges = np.linspace(0, len(found), most + 1).astype(np.int64)
        return found[np.random.default_rng(0).integers(edges[:-1], edges[1:])]

    def rows_before(self, origins: Integers, length: int) -> Integers:
        """[origins, length]: the rows of each origin's window."""
        known = self.known[origins]
        return (origins - known + 1)[:, None] + padded_rows(known, length, 0)

    def past(self, origins: Integers, length: int, absent: Floats | float = 0.0) -> Floats:
        """[origins, length, columns], as serving would see it at each origin.

        A column that has had no value by then is `absent` throughout.
        """
        rows = self.rows_before(origins, length)
        if self.observed[origins].all():
            whole: Floats = self.values[rows]
            return whole
        windows = known_windows(self.values, rows, self.last_known[origins])
        return np.where(np.isnan(windows), absent, windows)

    def future(self, origins: Integers, steps: int) -> tuple[Floats, Flags]:
        """[origins, steps, columns], and which of those cells were measured and can be scored."""
        count = np.arange(1, steps + 1)
        ahead = self.ahead[origins][:, None]
        rows = origins[:, None] + np.minimum(count, ahead)
        inside = (count <= ahead)[..., None] & self.observed[origins][:, None]
        return self.values[rows], self.observed[rows] & inside

    def spreads(self, scale: Floats) -> Floats:
        """[series, columns]: each series' own spread, so that small series count in a score."""
        starts = np.flatnonzero(np.diff(self.series, prepend=-1))
        spreads = np.ones((self.series[-1] + 1, len(scale)))
        for start, stop in pairwise([*starts, len(self.values)]):
            measured = np.ma.masked_array(self.values[start:stop], ~self.observed[start:stop])
            spreads[self.series[start]] = (measured / scale).std(axis=0).filled(0)
        floor = np.maximum(np.median(spreads, axis=0) / 4, 1e-6)
        own: Floats = np.maximum(spreads, floor) * scale
        return own


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The truth in the user's units at the newest origins, for the score and the bands."""

    origins: Integers
    truth: Floats  # [origins, steps, columns]
    measured: Flags
    last: Floats  # [origins, 1, columns]
    spread: Floats  # [origins, 1, columns]

    @classmethod
    def after(cls, corpus: Corpus, share: float, steps: int) -> Self:
        """From the origins whose first forecast row lies after that share of their series."""
        later = np.append(corpus.elapsed[1:], 0) > share
        most = int(np.clip(2400 // corpus.values.shape[1], 40, 1000))
        if not len(origins := corpus.origins(most, known=4, ahead=1, where=later)):
            raise InputError(
                "The earlier or the newest rows are too broken by gaps to train on the first and "
                "validate on the rest. Keep a stretch with fewer gaps; "
                + command("inspect")
                + " shows them.",
                code="too_few_rows",
            )
        scaling = Scaling.fit(corpus.values)
        spread = corpus.spreads(scaling.scale)[corpus.series[origins]][:, None]
        truth, measured = corpus.future(origins, steps)
        return cls(origins, truth, measured & ~scaling.constant, corpus.past(origins, 1), spread)

    @property
    def windows(self) -> int:
        """About how many of the forecasts do not overlap."""
        return len(np.unique(self.origins // self.truth.shape[1]))

    def validation(self, forecast: Floats) -> Validation:
        ours, theirs = self._rmse(forecast), self._rmse(self.last)
        return Validation.of(ours, theirs, len(self.origins))

    def _rmse(self, forecast: Floats) -> float:
        errors = (forecast - self.truth) * self.measured / self.spread
        return float(np.sqrt(np.square(errors).sum() / max(1, self.measured.sum())))
