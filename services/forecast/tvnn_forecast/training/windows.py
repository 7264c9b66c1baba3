"""A sample of a file's windows, each encoded once by the frozen part of the network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.nn import functional

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.context import spaced_rows
from tvnn_forecast.inference.kinds import declared_signed
from tvnn_forecast.inference.runners.quantile import GROUP_COLUMNS, calendar_of
from tvnn_forecast.model.network import TVNN, Encoding
from tvnn_forecast.model.scaling import Scale, screen
from tvnn_forecast.weights import CONTEXT, LEAST_ROWS, STEPS

MOST_SERIES = 8000
"""A series is one column of one window."""
TRUNCATED_SHARE = 0.2
"""The share of windows that lack their older rows, as a request may."""
CELLS_IN_BATCH = 100_000
BEYOND_HORIZON = 0.15
"""What the steps past the horizon count for together, as a share of those within it."""


@dataclass(frozen=True, eq=False)
class Origins:
    """Where each window lies. One of a wide table holds only `width` neighbouring columns."""

    frames: Sequence[Frame]
    frame: Integers
    last_row: Integers
    length: Integers
    whole: Flags
    first_column: Integers
    width: int

    @classmethod
    def of(cls, frames: Sequence[Frame], random: np.random.Generator) -> Self:
        columns = len(frames[0].columns)
        groups = -(-columns // GROUP_COLUMNS)
        width = columns // groups
        found = []
        for index, each in enumerate(frames):
            rows = np.flatnonzero((each.values == each.values).any(axis=1))[LEAST_ROWS - 1 : -1]
            spans = np.minimum(each.axis.ticks[rows] - each.axis.ticks[:1] + 1, CONTEXT)
            found.append([np.full(len(rows), index), rows, spans])
        frame, last_row, span = np.concatenate(found, axis=1)
        # Stratified sampling: evenly spaced origins could alias with a season.
        count = min(len(frame) * groups, int(MOST_SERIES * (1 - TRUNCATED_SHARE)) // width)
        edges = np.linspace(0, len(frame) * groups, count + 1).astype(np.int64)
        whole = random.integers(edges[:-1], edges[1:]) // groups
        short = random.choice(whole, int(count * TRUNCATED_SHARE / (1 - TRUNCATED_SHARE)))
        lengths = LEAST_ROWS * (span[short] / LEAST_ROWS) ** random.random(len(short)) ** 0.5
        length = np.append(span[whole], lengths.astype(np.int64))
        order = length.argsort(kind="stable")
        chosen = np.append(whole, short)[order]
        group = np.append(np.arange(count), np.arange(len(short)))[order] % groups
        places = frame[chosen], last_row[chosen], length[order], order < count
        return cls(frames, *places, columns * group // groups, width)

    def batches(self, windows: Integers, columns: int) -> Iterator[Integers]:
        """`windows` rise, and so do their lengths. A batch pads them all to its longest."""
        padded = -(-self.length[windows] // STEPS) * STEPS
        for length in np.unique(padded):
            alike, size = windows[padded == length], max(1, CELLS_IN_BATCH // (columns * length))
            yield from np.array_split(alike, -(-len(alike) // size))

    def contexts(self, windows: Integers, every_column: bool = False) -> Tensor:
        """[windows, columns, rows], as a request would bring them."""
        length = -(-int(self.length[windows].max()) // STEPS) * STEPS
        values = self.rows(self.frames, windows, length, every_column=every_column)
        older = np.arange(length, 0, -1) > self.length[windows, None, None]
        return torch.from_numpy(np.where(older, np.nan, values))

    def inliers(self, windows: Integers, every_column: bool = False) -> Tensor:
        """The contexts with NaN for outliers, each screened on its own as a request is."""
        values = self.contexts(windows, every_column)
        return values.where(screen(values)[0], torch.nan)

    def rows(
        self,
        frames: Sequence[Frame],
        windows: Integers,
        length: int,
        ahead: int = 0,
        every_column: bool = False,
    ) -> Floats:
        found = []
        for at in windows:
            frame, first = frames[self.frame[at]], self.first_column[at]
            if not every_column:
                frame = replace(frame, values=frame.values[:, first : first + self.width])
            found.append(spaced_rows(frame, self.last_row[at, None], length, ahead)[0].T)
        return np.array(found)


@dataclass(frozen=True, eq=False)
class Windows:
    """The encoded contexts and their futures. Every tensor has a row for each series."""

    origins: Origins
    encoding: Encoding
    scale: Scale
    future: Float[Tensor, "series steps"]
    """NaN where nothing was measured, or where the series is too short to be forecast."""
    position: Float[Tensor, "series 1"]
    """Of the context's last row, on the time axis."""
    window: Int[Tensor, " series"]
    column: Int[Tensor, " series"]
    step_weights: Float[Tensor, " steps"]
    """How much each step ahead counts in a loss."""

    @classmethod
    @torch.no_grad()
    def encode(cls, network: TVNN, origins: Origins, horizon: int) -> Self:
        every, width = np.arange(len(origins.frame)), origins.width
        calendar, parts = torch.tensor([calendar_of(origins.frames[0], CONTEXT)]).float(), []
        signed = torch.from_numpy(declared_signed(origins.frames[0].columns, {}))
        columns = torch.from_numpy(origins.first_column[:, None] + np.arange(width))
        for batch in origins.batches(every, width):
            values = origins.contexts(batch)
            enough = (values == values).sum(dim=2, keepdim=True) >= LEAST_ROWS
            future = torch.from_numpy(origins.rows(origins.frames, batch, STEPS, STEPS))
            encoding, context, _ = network.encode(
                values.where(enough, 0),
                calendar.expand(len(batch), 2),
                torch.arange(STEPS),
                signed[columns[batch]].reshape(-1, 1),
            )
            parts.append([*encoding, *context.scale, future.where(enough, torch.nan).flatten(0, 1)])
        *encoded, size, floored, mean, spread, future = map(torch.cat, zip(*parts, strict=True))
        positions = [
            origins.frames[frame].axis.positions(row, row + 1)
            for frame, row in zip(origins.frame.tolist(), origins.last_row.tolist(), strict=True)
        ]
        within = min(horizon, STEPS)
        beyond = torch.full((STEPS - within,), BEYOND_HORIZON * within / max(1, STEPS - within))
        return cls(
            origins,
            Encoding(*encoded),
            Scale(size, floored, mean, spread),
            future,
            torch.from_numpy(np.repeat(positions, width, axis=0)),
            torch.from_numpy(every.repeat(width)),
            columns.flatten(),
            torch.cat([torch.ones(within), beyond.clamp(max=1)]),
        )

    def measured_until(self, position: float) -> Tensor:
        """[series, steps]: which cells of `future` are known by then."""
        return ~self.future.isnan() & (self.position + torch.arange(1, STEPS + 1) < position + 0.5)

    def subset(self, series: Tensor, steps: Tensor) -> tuple[Encoding, Scale]:
        """Those of the encoding's tensors that have three axes have the steps second."""
        parts = (p[series[:, None], steps] if p.ndim == 3 else p[series] for p in self.encoding)
        return Encoding(*parts), Scale(*(part[series] for part in self.scale))


def without_outliers(frame: Frame) -> Frame:
    """With NaN for the lone wrong cells that a forecast would ignore too."""
    values = frame.values.copy()
    for block in np.array_split(values, -(-len(values) // CONTEXT)):
        # The screen always keeps the newest row, so the block is padded with empty ones.
        padded = functional.pad(torch.from_numpy(block.T), (0, 4), value=torch.nan)
        block[~screen(padded)[0][:, : len(block)].numpy().T] = np.nan
    return replace(frame, values=values)
