"""The Koopman matrices of the `quantile-1` interface: DMD on a table's leading components.

A trained model fixes the scale and the components, so that a classifier can compare its matrices.
Under `tvnn/base`, each segment takes them from its own past.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from tvnn.schemas.common import ModelRef
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.components import leading_directions, with_fixed_signs
from tvnn_forecast.inference.context import CELLS_IN_BATCH, spaced_rows
from tvnn_forecast.inference.operators import Operators, concatenate, summarise_operators
from tvnn_forecast.inference.runtime import Graph

OPERATOR_SIZE = 8
"""Of the largest matrix."""
SEGMENT = 8
SEGMENTS = 4
"""Behind one matrix."""
FORGETTING = 0.56
"""A pair of rows counts this much less for each segment of its age."""
COMPONENTS = 3
SUMMARY_SIZE = 8


class Coordinates(NamedTuple):
    center: Floats
    spread: Floats
    components: Floats  # [columns, at most SUMMARY_SIZE]
    sizes: Floats
    """Of the components. A wide table's segments are summarised in these units."""

    def dump(self) -> bytes:
        arrays = {name: np.ascontiguousarray(each) for name, each in self._asdict().items()}
        return safetensors.numpy.save(arrays)

    @classmethod
    def load(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        return cls(*(arrays[name] for name in cls._fields))


def rows_behind(segment: int) -> int:
    return SEGMENTS * segment + OPERATOR_SIZE - 1


def matrix_size(components: int) -> int:
    """As many whole delays as fit, and the constant."""
    rank = min(components, COMPONENTS)
    return (OPERATOR_SIZE - 1) // rank * rank + 1


@dataclass(frozen=True, eq=False)
class OperatorFit:
    source: ModelRef
    graph: Graph
    segment: int
    fixed: Coordinates | None = None

    def first_rows(self, frame: Frame, last_rows: Integers) -> Integers:
        ticks = frame.axis.ticks
        return ticks.searchsorted(ticks[last_rows] - self.segment + 1)

    def at(self, frame: Frame, last_rows: Integers) -> Operators:
        """For the segments that end at those rows, which rise."""
        fixed, rows, width = self.fixed, rows_behind(self.segment), len(frame.columns)
        scales = fixed[:2] if fixed else _scales_so_far(frame.values, last_rows)
        size, parts = max(1, CELLS_IN_BATCH // (rows * (width + OPERATOR_SIZE**2))), []
        for at in range(0, len(last_rows), size):
            part = slice(at, at + size)
            center, spread = scales if fixed else (each[part] for each in scales)
            windows = (spaced_rows(frame, last_rows[part], rows) - center) / spread
            observed = windows == windows
            if not observed.all():
                places = np.where(
                    observed, np.arange(rows)[:, None], observed.argmax(axis=1)[:, None]
                )
                held = np.take_along_axis(windows, np.maximum.accumulate(places, axis=1), axis=1)
                windows = np.nan_to_num(held)
            if fixed:
                windows = windows.clip(-1e6, 1e6)  # A request may be in any units.
                leading = windows @ fixed.components
            else:
                leading = _components(windows) if width > COMPONENTS else windows
            operators = self._fit(leading[..., :COMPONENTS], observed.sum(axis=2) / width)
            if width > SUMMARY_SIZE:
                windows = leading / fixed.sizes if fixed else leading
            segments = windows[:, -min(self.segment, len(frame)) :]
            parts.append(summarise_operators(operators, segments))
        return Operators(
            **vars(concatenate(parts) if parts[1:] else parts[0]),
            source=self.source,
            frame=frame,
            first_rows=self.first_rows(frame, last_rows),
            last_rows=last_rows,
            notices=[],
        )

    def _fit(self, windows: Floats, measured: Floats) -> Floats:
        """`measured` is the share of each row's cells that are."""
        cells, used, discounts = _delays(windows.shape[2], self.segment)
        pairs = np.minimum(measured[:, None, 1:], measured[:, None, :-1])[..., -len(discounts) :]
        windows = np.ascontiguousarray(windows)
        [found] = self.graph.run(windows=windows, weights=discounts * pairs, cells=cells)
        operators: Floats = found[:, used[:, None], used]
        return operators


def _scales_so_far(values: Floats, last_rows: Integers) -> tuple[Floats, Floats]:
    """[segments, 1, columns]: each column's mean and standard deviation up to each of the rows."""
    columns = np.ascontiguousarray(values[: last_rows[-1] + 1].T)
    observed = columns == columns
    first = values[observed.argmax(axis=1), np.arange(len(columns))]
    away, starts = np.where(observed, columns - first[:, None], 0), [0, *(last_rows[:-1] + 1)]
    totals = np.add.reduceat([observed, away, away * away], starts, axis=2).cumsum(axis=2)
    means, squares = (totals[1:] / np.maximum(totals[0], 1)).swapaxes(1, 2)[:, :, None]
    variances = squares - means * means
    return first + means, np.sqrt(np.where(variances > 0, variances, 1))


def _components(windows: Floats) -> Floats:
    centred = windows - windows.mean(axis=1, keepdims=True)
    directions = [with_fixed_signs(leading_directions(each, SUMMARY_SIZE)[1]) for each in centred]
    return np.asarray(windows @ directions)


@cache
def _delays(rank: int, segment: int) -> tuple[Integers, Integers, Floats]:
    """The graph's `cells`, the coordinates that are in use, and each pair's weight."""
    size, rows, pairs = matrix_size(rank) - 1, rows_behind(segment), SEGMENTS * segment
    age, component = np.divmod(np.arange(size)[:, None], rank)
    cells = np.full((OPERATOR_SIZE - 1, pairs + 1), -1)
    cells[:size] = (np.arange(rows - pairs - 1, rows) - age) * rank + component
    discounts = FORGETTING ** (np.arange(pairs)[::-1] / segment)
    return cells, np.append(np.arange(size), OPERATOR_SIZE - 1), discounts
