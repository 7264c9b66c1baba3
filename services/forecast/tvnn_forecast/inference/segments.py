"""The Koopman matrices of `tvnn/base`: its DMD step, on the leading components of a whole table.

With no training rows to fix a scale and components, each segment takes them from its own past.
"""

from functools import cache

import numpy as np

from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.components import leading_directions
from tvnn_forecast.inference.forecaster import CELLS_IN_GROUP
from tvnn_forecast.inference.operators import Descriptions, joined, summarise_operators
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.inference.windows import spaced_rows
from tvnn_forecast.weights import OPERATOR_SIZE

SEGMENT = 8
PAIRS = 4 * SEGMENT
ROWS = PAIRS + OPERATOR_SIZE - 1
COMPONENTS = 3
SUMMARISED = 8
MEAN = np.full(ROWS, 1 / ROWS)
MEMORY = 0.56 ** (np.arange(PAIRS)[::-1] / SEGMENT)
"""A pair of rows counts about half as much for each segment of its age."""


def describe_segments(graph: Graph, frame: Frame, last_rows: Integers) -> Descriptions:
    """For the segments that end at those rows, which rise."""
    means, spreads = _scales_so_far(frame.values, last_rows)
    size, parts = max(1, CELLS_IN_GROUP // (ROWS * (len(frame.columns) + OPERATOR_SIZE**2))), []
    for at in range(0, len(last_rows), size):
        part = slice(at, at + size)
        windows = (spaced_rows(frame, last_rows[part], ROWS) - means[part]) / spreads[part]
        seen = windows == windows
        if not seen.all():
            places = np.where(seen, np.arange(ROWS)[:, None], seen.argmax(axis=1)[:, None])
            held = np.take_along_axis(windows, np.maximum.accumulate(places, axis=1), axis=1)
            windows = np.nan_to_num(held)
        leading = _components(windows) if len(frame.columns) > COMPONENTS else windows
        operators = _fit(graph, leading[..., :COMPONENTS], seen.sum(axis=2) / seen.shape[2])
        segments = leading if len(frame.columns) > SUMMARISED else windows
        parts.append(summarise_operators(operators, segments[:, -min(SEGMENT, len(frame)) :]))
    return joined(parts) if parts[1:] else parts[0]


def _scales_so_far(values: Floats, last_rows: Integers) -> tuple[Floats, Floats]:
    """[segments, 1, columns]: each column's mean and standard deviation up to each of the rows."""
    columns = np.ascontiguousarray(values[: last_rows[-1] + 1].T)
    seen = columns == columns
    first = values[seen.argmax(axis=1), np.arange(len(columns))]
    away, starts = np.where(seen, columns - first[:, None], 0), [0, *(last_rows[:-1] + 1)]
    totals = np.add.reduceat([seen, away, away * away], starts, axis=2).cumsum(axis=2)
    means, squares = (totals[1:] / np.maximum(totals[0], 1)).swapaxes(1, 2)[:, :, None]
    variances = squares - means * means
    return first + means, np.sqrt(np.where(variances > 0, variances, 1))


def _components(windows: Floats) -> Floats:
    """Each points the way of its largest column, so that its sign does not flicker."""
    found = []
    for window in windows:
        directions = leading_directions(window - MEAN @ window, SUMMARISED)[1]
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
        found.append(window @ (directions * np.sign(largest)))
    return np.array(found)


def _fit(graph: Graph, windows: Floats, measured: Floats) -> Floats:
    """`measured` is the share of each row's cells that are."""
    cells, used = _delays(windows.shape[2])
    weights = MEMORY * np.minimum(measured[:, None, -PAIRS:], measured[:, None, -PAIRS - 1 : -1])
    [found] = graph.run(windows=np.ascontiguousarray(windows), weights=weights, cells=cells)
    operators: Floats = found[:, used[:, None], used]
    return operators


@cache
def _delays(rank: int) -> tuple[Integers, Integers]:
    """The graph's `cells` for as many whole delays as fit, and the coordinates that are in use."""
    size = (OPERATOR_SIZE - 1) // rank * rank
    age, component = np.divmod(np.arange(size)[:, None], rank)
    cells = np.full((OPERATOR_SIZE - 1, PAIRS + 1), -1)
    cells[:size] = (np.arange(ROWS - PAIRS - 1, ROWS) - age) * rank + component
    return cells, np.append(np.arange(size), OPERATOR_SIZE - 1)
