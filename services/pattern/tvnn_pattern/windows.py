"""Cuts series into windows, and turns each window into the numbers that a classifier reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from tvnn import descriptor
from tvnn.descriptor import MIN_ROWS, STRIDES
from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame

VALUE_LEVELS = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
MOVE_LEVELS = (0.25, 0.5, 0.9)
PROFILE_PARTS = 32
FILTER_WIDTHS = 5
FILTERS = np.array(
    [
        [1, 1, -2, -2, 1, 1],
        [1, 1, 1, -1, -1, -1],
        [1, -1, -1, 1, 1, -1],
        [-1, 2, -1, 0, 0, 0],
        [2, -1, -1, -1, -1, 2],
        [1, -2, 1, 1, -2, 1],
    ],
    dtype=np.float32,
)
"""Short shapes, each over six successive blocks of rows: troughs, an edge and ripples."""
CELLS_AT_ONCE = 16_384

COLUMN_NAMES = (
    *descriptor.NAMES,
    *("level", "amplitude", *(f"quantile {level:g}" for level in VALUE_LEVELS)),
    *(f"quantile {q:g} of move sizes at stride {s}" for s in STRIDES for q in MOVE_LEVELS),
    *(f"profile {part}" for part in range(PROFILE_PARTS)),
    *(
        f"{summary} response of filter {index} at width {width}"
        for summary in ("highest", "lowest", "positive")
        for width in range(FILTER_WIDTHS)
        for index in range(len(FILTERS))
    ),
)


class Window(NamedTuple):
    """Rows of one series: of all its columns, or of one."""

    series: int
    start: int
    stop: int
    column: int | None = None


def cut(
    frame: Frame, length: int, stride: int, least: int, column: int | None = None
) -> Iterator[range]:
    """The rows of each window, oldest first, counted back from the last row that has a value.

    No window crosses a stretch of time with no rows. A run shorter than `length` is one window, if
    it has `least` rows. A window is skipped unless a quarter of its rows have values.
    """
    values = frame.values if column is None else frame.values[:, column, None]
    present = np.asarray(~np.isnan(values).all(axis=1))
    complete = present.all()
    for start, stop in pairwise([0, *frame.axis.jumps().tolist(), len(frame)]):
        if not complete:
            if len(rows := start + np.flatnonzero(present[start:stop])) == 0:
                continue
            start, stop = int(rows[0]), int(rows[-1]) + 1
        if (size := min(length, stop - start)) < least:
            continue
        for first in range(start + (stop - start - size) % stride, stop - size + 1, stride):
            if complete or present[first : first + size].sum() >= max(size // 4, MIN_ROWS // 2):
                yield range(first, first + size)


def whole(frame: Frame) -> list[range]:
    """All the rows of a case as one window, unless they are too few."""
    long_enough = len(frame) >= MIN_ROWS and not np.isnan(frame.values).all()
    return [range(len(frame))] if long_enough else []


def unlabelled(frame: Frame, windows: Sequence[Window]) -> list[Notice]:
    """About the columns and rows that no window covers."""
    notices, columns = [], {window.column for window in windows}
    if None not in columns and len(columns) < len(frame.columns):
        names = quote_some(name for at, name in enumerate(frame.columns) if at not in columns)
        message = f"No label for {names}: a label needs {MIN_ROWS} rows with values."
        notices.append(Notice(code="column_left_out", message=message))
    first = min(window.start for window in windows)
    if first and not np.isnan(frame.values[:first]).all():
        message = (
            "Windows are counted back from the last row, so the oldest rows, which do not fill "
            "one, have no label."
        )
        notices.append(Notice(code="oldest_rows_left_out", message=message))
    return notices


def by_length(
    tables: Sequence[Floats], windows: Sequence[Window]
) -> Iterator[tuple[list[int], Floats]]:
    """Batches of equally long windows: their places, and values as [windows, columns, rows]."""
    groups = defaultdict(list)
    for index, window in enumerate(windows):
        groups[window.stop - window.start].append(index)
    for rows, places in groups.items():
        columns = tables[0].shape[1] if windows[0].column is None else 1
        size = max(1, CELLS_AT_ONCE // (rows * columns))
        for at in range(0, len(places), size):
            chosen = [windows[place] for place in places[at : at + size]]
            values = [
                tables[series][start:stop, slice(None) if column is None else column].T
                for series, start, stop, column in chosen
            ]
            yield places[at : at + size], np.array(values).reshape(-1, columns, rows)


def table_width(columns: int) -> int:
    return columns * len(COLUMN_NAMES) + columns * (columns - 1) // 2


def describe_tables(windows: Floats) -> Floats:
    """[windows, columns, rows] to COLUMN_NAMES for each column, then the columns' correlations.

    A user's labels may depend on what the descriptor leaves out: units, and the shape of a beat.
    """
    _, columns, rows = windows.shape
    flat = windows.reshape(-1, rows)
    filled = descriptor.fill_gaps(flat)
    level, amplitude = filled.mean(axis=1, keepdims=True), filled.std(axis=1, keepdims=True)
    scores = (filled - level) / (amplitude + 1e-12 * np.abs(level) + 1e-300)
    sums = np.zeros((len(flat), rows + 1))
    np.cumsum(scores, axis=1, out=sums[:, 1:])
    starts = np.arange(PROFILE_PARTS) * rows // PROFILE_PARTS
    stops = np.maximum(starts + 1, np.append(starts[1:], rows))
    highest, lowest, positive = _filter_responses(sums)
    numbers = [
        descriptor.describe(flat),
        level,
        amplitude,
        _quantiles(filled, VALUE_LEVELS),
        *(amplitude * _move_sizes(sums, stride) for stride in STRIDES),
        (sums[:, stops] - sums[:, starts]) / (stops - starts),
        amplitude * highest,
        amplitude * lowest,
        positive,
    ]
    tables = scores.reshape(windows.shape)
    first, second = np.array([*combinations(range(columns), 2)], dtype=np.int64).reshape(-1, 2).T
    correlations = (tables @ tables.swapaxes(1, 2))[:, first, second] / rows
    return np.hstack([np.hstack(numbers).reshape(len(windows), -1), correlations])


def _quantiles(values: Floats, levels: Sequence[float]) -> Floats:
    return np.sort(values, axis=1)[:, [round(level * (values.shape[1] - 1)) for level in levels]]


def _move_sizes(sums: Floats, stride: int) -> Floats:
    rows = sums.shape[1] - 1
    if rows < 8 * stride:
        return np.zeros((len(sums), len(MOVE_LEVELS)))
    moves = np.diff(sums[:, rows % stride :: stride], 2) / stride
    return _quantiles(np.abs(moves), MOVE_LEVELS)


def _filter_responses(sums: Floats) -> Floats:
    """Each filter's highest and lowest response and share of positive ones, at every width."""
    rows = sums.shape[1] - 1
    found = np.empty((3, len(sums), FILTER_WIDTHS, len(FILTERS)))
    for index in range(FILTER_WIDTHS):
        width = round((rows // 8) ** (index / (FILTER_WIDTHS - 1)))
        means = ((sums[:, width:] - sums[:, :-width]) / width).astype(np.float32)
        # A wide filter's response changes slowly, so a few places in each block will do.
        starts = np.arange(0, rows - 6 * width + 1, 1 + width // 4)
        responses = FILTERS @ means.take(starts + width * np.arange(6)[:, None], axis=1)
        found[0, :, index], found[1, :, index] = responses.max(axis=2), responses.min(axis=2)
        found[2, :, index] = (responses > 1e-4).sum(axis=2, dtype=np.int32) / len(starts)
    return found.reshape(3, len(sums), -1)
