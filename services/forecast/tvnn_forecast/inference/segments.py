"""The Koopman matrices of `tvnn/base`: its DMD step, on the leading components of a whole table.

With no training rows to fix a scale and components, each segment takes them from its own past.
"""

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
MEMORY = 0.56 ** (np.arange(PAIRS)[::-1] / SEGMENT)
"""A pair of rows counts about half as much for each segment of its age."""


def describe_segments(graph: Graph, frame: Frame, last_rows: Integers) -> Descriptions:
    """For the segments that end at those rows, which rise."""
    means, spreads = _scales_so_far(frame.values, last_rows)
    size, parts = max(1, CELLS_IN_GROUP // (ROWS * len(frame.columns))), []
    for at in range(0, len(last_rows), size):
        part = slice(at, at + size)
        windows = (spaced_rows(frame, last_rows[part], ROWS) - means[part]) / spreads[part]
        seen = windows == windows
        if not seen.all():
            places = np.where(seen, np.arange(ROWS)[:, None], seen.argmax(axis=1)[:, None])
            held = np.take_along_axis(windows, np.maximum.accumulate(places, axis=1), axis=1)
            windows = np.nan_to_num(held)
        leading = _components(windows) if len(frame.columns) > COMPONENTS else windows
        operators = _fit(graph, leading[..., :COMPONENTS], seen.mean(axis=2))
        segments = leading if len(frame.columns) > SUMMARISED else windows
        parts.append(summarise_operators(operators, segments[:, -min(SEGMENT, len(frame)) :]))
    return joined(parts) if parts[1:] else parts[0]


def _scales_so_far(values: Floats, last_rows: Integers) -> tuple[Floats, Floats]:
    """[segments, 1, columns]: each column's mean and standard deviation up to each of the rows."""
    values = values[: last_rows[-1] + 1]
    seen = values == values
    first = values[seen.argmax(axis=0), np.arange(values.shape[1])]
    away, starts = np.where(seen, values - first, 0), np.append(0, last_rows[:-1] + 1)
    counts, sums, squares = (
        np.add.reduceat(each, starts, dtype=float).cumsum(axis=0) for each in (seen, away, away**2)
    )
    means = sums / np.maximum(counts, 1)
    variances = squares / np.maximum(counts, 1) - means * means
    return (first + means)[:, None], np.sqrt(np.where(variances > 0, variances, 1))[:, None]


def _components(windows: Floats) -> Floats:
    """Each points the way of its largest column, so that its sign does not flicker."""
    found = []
    for window in windows:
        directions = leading_directions(window - window.mean(axis=0), SUMMARISED)[1]
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
        found.append(window @ (directions * np.sign(largest)))
    return np.array(found)


def _fit(graph: Graph, windows: Floats, measured: Floats) -> Floats:
    """Eq. 13 on delays about the window's mean, and a constant, which is supplied, not forecast."""
    count, _, rank = windows.shape
    delays = (OPERATOR_SIZE - 1) // rank
    size = rank * delays
    centred = (windows - windows.mean(axis=1, keepdims=True)).swapaxes(1, 2)
    unit = np.sqrt(np.square(centred).mean(axis=(1, 2), keepdims=True)) + 1e-9
    states = np.zeros((count, OPERATOR_SIZE, PAIRS + 1), np.float32)
    for age in range(delays):
        states[:, age * rank : (age + 1) * rank] = (
            centred[..., -PAIRS - 1 - age : ROWS - age] / unit
        )
    states[:, size] = 1
    weights = MEMORY * np.minimum(measured[:, -PAIRS:], measured[:, -PAIRS - 1 : -1])
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    [found] = graph.run_in_parts(states=states, weights=weights[:, None].astype(np.float32))
    operators: Floats = found[:, : size + 1, : size + 1].astype(np.float64)
    operators[:, size:] *= unit
    operators[..., size] = 0
    return operators
