"""Local operators with what they cannot show themselves: level, amplitude and direction."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from tvnn import descriptor
from tvnn.schemas.common import Descriptor, KoopmanMatrix, ModelRef, Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.axis import JsonTime
from tvnn.series.frame import Frame


@dataclass(frozen=True, eq=False)
class OperatorSummaries:
    """For each of n segments. The matrices act on column vectors, as in the paper: y′ = K y."""

    matrices: Floats  # [n, m, m]
    eigenvalues: Floats  # [n, m, 2]
    radius: Floats  # [n]
    level: Floats  # [n, k]
    amplitude: Floats
    change: Floats


def summarise_operators(operators: Floats, segments: Floats) -> OperatorSummaries:
    """From a graph's operators, and their standardised segments [n, rows, at most 8]."""
    matrices = np.ascontiguousarray(operators.swapaxes(1, 2), dtype=np.float64)
    roots = np.linalg.eigvals(matrices).astype(np.complex128)
    sizes = np.abs(roots)
    roots = roots[np.arange(len(roots))[:, None], (-sizes).argsort(axis=1, kind="stable")]
    mean, line = _mean_and_rise(segments.shape[1])
    level = mean @ segments
    amplitude = np.sqrt(mean @ np.square(segments - level[:, None]))
    eigenvalues = roots.view(np.float64).reshape(*roots.shape, 2)
    return OperatorSummaries(
        matrices, eigenvalues, sizes.max(axis=1), level, amplitude, line @ segments
    )


def concatenate(parts: list[OperatorSummaries]) -> OperatorSummaries:
    return OperatorSummaries(
        *map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True))
    )


@cache
def _mean_and_rise(rows: int) -> tuple[Floats, Floats]:
    times = np.linspace(-0.5, 0.5, rows)
    return np.full(rows, 1 / rows), times / np.square(times).sum()


@dataclass(frozen=True, eq=False)
class Operators(OperatorSummaries):
    """Those of one series, with their places in it."""

    source: ModelRef
    frame: Frame
    first_rows: Integers
    last_rows: Integers
    notices: list[Notice]

    def payload(self, index: int) -> dict[str, Any]:
        """A KoopmanMatrix with arrays in it, for orjson."""
        start, end = self._times[index]
        place = {"source": vars(self.source), "start": start, "end": end}
        return {**place, **self._numbers(index), "descriptor": self._descriptors[index]}

    def koopman(self, described: bool = True) -> list[KoopmanMatrix]:
        found = []
        for index, (start, end) in enumerate(self._times):
            fields = {
                name: np.asarray(each).tolist() for name, each in self._numbers(index).items()
            }
            fields["eigenvalues"] = [tuple(pair) for pair in fields["eigenvalues"]]
            if described and (own := self._descriptors[index]):
                fields["descriptor"] = Descriptor.model_construct(
                    **own | {"values": own["values"].tolist()}
                )
            found.append(
                KoopmanMatrix.model_construct(**fields, source=self.source, start=start, end=end)
            )
        return found

    @cached_property
    def _times(self) -> list[tuple[JsonTime, JsonTime]]:
        """Each segment's first and last."""
        axis, rows = self.frame.axis, np.concatenate([self.first_rows, self.last_rows])
        times, segments = axis.grid.times(axis.ticks[rows]), len(self.last_rows)
        return list(zip(times[:segments], times[segments:], strict=True))

    @cached_property
    def _descriptors(self) -> list[dict[str, Any] | None]:
        """Of the rows up to each segment's end, since the last long gap if those are enough."""
        least, frame = descriptor.MIN_ROWS, self.frame
        if len(frame) < least:
            return [None] * len(self.last_rows)
        stops = np.maximum(self.last_rows + 1, least)
        runs = np.append(0, frame.axis.jumps())
        run_starts = runs[runs.searchsorted(stops - least, side="right") - 1]
        starts = np.maximum(stops - descriptor.DEFAULT_ROWS, run_starts)
        values = descriptor.describe_leading(frame.values, starts, stops)
        return [
            {"version": descriptor.VERSION, "rows": rows, "values": each}
            for rows, each in zip((stops - starts).tolist(), values, strict=True)
        ]

    def _numbers(self, index: int) -> dict[str, Any]:
        return {
            "matrix": self.matrices[index],
            "eigenvalues": self.eigenvalues[index],
            "spectral_radius": float(self.radius[index]),
            "level": self.level[index],
            "amplitude": self.amplitude[index],
            "change": self.change[index],
        }
