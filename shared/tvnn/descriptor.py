"""Describes a window of a series by its Koopman operators at several time scales.

The descriptor has no weights and no units, so any service can compute it, and a classifier of it
needs no forecaster. Stored classifiers depend on every number here: a change needs a new VERSION,
with this one kept beside it.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tvnn import messages
from tvnn.errors import InputError
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame

VERSION = 1
MIN_ROWS = 16
DEFAULT_ROWS = 256

STRIDES = (1, 2, 4, 8, 16)
ANALOGUE_STRIDES = STRIDES[:3]
HORIZONS = (0, 1, 3, 8)  # Of the analogue forecasts, in strides.
LEVELS = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
WAVES = 12
PARTS = 8
MOST_ANCHORS = 512
MOST_STATES = 256
QUERIES = 24
CELLS_AT_ONCE = 4096  # Keeps the working arrays in the cache.
LONGEST_KEPT = 2048  # A layout takes about 200 bytes a row.
POWER_STEPS = 6
TINY = 1e-6

OBSERVABLES = ("level", "move", "bend", "jerk", "size", "move size", "level × move")
PREDICTED = ("move", "size", "move size")
ENTRIES = [
    (row, column)
    for row in range(len(PREDICTED))
    for column, name in enumerate(OBSERVABLES)
    if row == 0 or name in ("level", "move", "size", "move size")
]
_OF_STRIDE = (
    *(f"operator from {OBSERVABLES[column]} to {PREDICTED[row]}" for row, column in ENTRIES),
    "size of moves",
    "unpredicted share of moves",
    "typical share of moves",
    *(f"quantile {level:g} of moves" for level in LEVELS),
)
NAMES = (
    *(f"{name} at stride {stride}" for stride in STRIDES for name in _OF_STRIDE),
    *(
        f"analogue error {ahead} ahead at stride {s}"
        for s in ANALOGUE_STRIDES
        for ahead in HORIZONS
    ),
    *(f"slow wave {order}" for order in range(1, WAVES + 1)),
    *(f"spread in eighth {part}" for part in range(1, PARTS + 1)),
    *("share of the trend", "share of one step", "place of the step", "share left by the step"),
    *("trend in spread", "trend in the size of moves", "share of repeated values"),
    *("share of the main cycle", "count of main cycles", "length of the main cycle"),
    *("share of the moves' main cycle", "count of the moves' main cycles", "spectral entropy"),
    *("deepest autocorrelation", "best repeat", "lag of the best repeat"),
    *(f"standardised quantile {level:g}" for level in LEVELS),
    *("skewness", "outliers below", "outliers above", "missing share", "length"),
)

Array = NDArray[Any]


def describe(windows: Floats) -> Floats:
    """[windows, rows] to [windows, len(NAMES)]. A window has MIN_ROWS or more, and may hold NaN."""
    size = max(1, CELLS_AT_ONCE // windows.shape[1])
    parts = [_describe(windows[at : at + size]) for at in range(0, len(windows), size)]
    return np.concatenate(parts, dtype=np.float64).round(4)


def describe_leading(values: Floats, starts: Integers, stops: Integers) -> Floats:
    """The descriptor of the leading component of a table [rows, columns], in each range of rows."""
    found, lengths = np.empty((len(stops), len(NAMES))), stops - starts
    for rows in set(lengths.tolist()):
        same = np.flatnonzero(lengths == rows)
        size = max(1, 8 * CELLS_AT_ONCE // (rows * values.shape[1]))
        for at in range(0, len(same), size):
            part = same[at : at + size]
            tables = np.array([values[start : start + rows].T for start in starts[part]], order="C")
            found[part] = describe(_leading_component(tables))
    return found


def _leading_component(tables: Floats) -> Floats:
    """Of the standardised columns, by power iteration. It rises where most of them do."""
    _, columns, rows = tables.shape
    if columns == 1:
        return tables[:, 0]
    scores = fill_gaps(tables)
    scores = scores - scores[..., :1]  # So that a constant column is exactly 0.
    scores -= scores.sum(axis=-1, keepdims=True) / rows
    scores /= np.sqrt(np.vecdot(scores, scores))[..., None] + 1e-300
    # Unequal, so that two opposite columns do not cancel.
    component = (1 + 1 / np.arange(1, columns + 1)) @ scores
    for _ in range(POWER_STEPS):
        component = np.vecmat(np.matvec(scores, component), scores)
    return np.where(np.isnan(tables).all(axis=1), np.nan, component)


def too_few_rows(frame: Frame, needed: int = MIN_ROWS) -> InputError:
    found = int((~np.isnan(frame.values)).sum(axis=0).max(initial=0))
    return InputError(
        f"The series has {messages.count(found, 'row')} with values, and a label needs "
        f"{needed:,} in one stretch. Give more rows.",
        code="too_few_rows",
    )


def fill_gaps(windows: Floats) -> Floats:
    """Interpolates along the last axis, and holds the nearest value at each end. Empty is 0."""
    missing = np.isnan(windows)
    if not missing.any():
        return windows
    rows = np.arange(windows.shape[-1])
    before = np.maximum.accumulate(np.where(missing, -1, rows), axis=-1)
    after = np.minimum.accumulate(np.where(missing, len(rows), rows)[..., ::-1], axis=-1)[..., ::-1]
    before, after = np.where(before < 0, after, before), np.where(after > rows[-1], before, after)
    low, high = (np.take_along_axis(windows, at.clip(0, rows[-1]), -1) for at in (before, after))
    filled: Floats = low + (high - low) * (rows - before) / np.maximum(after - before, 1)
    return np.nan_to_num(filled)


@dataclass(frozen=True, eq=False)
class _Layout:
    """The indices and weights that depend only on a window's length."""

    mean: Array  # [rows]
    levels: Integers
    outermost: int
    """How many values at each extreme may be outliers."""
    block_stops: Integers  # [strides, rows]: where the block that starts at each row stops.
    blocks: Integers  # [5, strides, anchors]: five successive blocks, as places in the above.
    strides: Array
    anchor_levels: Integers
    states: Integers  # [strides, 4 delays and a spare, states]
    queries: Integers
    excluded: Array  # [strides, queries, states]
    futures: Integers  # [strides, states, horizons]
    waves: Array  # [rows, WAVES]
    line: Array
    parts: Array  # [rows, PARTS]
    step_weights: Array
    move_gain: Array


def _layout(rows: int) -> _Layout:
    def spaced(first: Any, last: Any, count: int) -> Integers:
        return np.asarray(np.linspace(first, last, count, axis=-1).round(), np.int64)

    def ranks(count: int) -> Integers:
        return np.asarray((np.array(LEVELS) * (count - 1)).round(), np.int64)

    strides = np.array([each for each in STRIDES if rows >= 8 * each])
    anchors = spaced(0, rows - 5 * strides, min(rows - 4, MOST_ANCHORS))
    lags = np.array([each for each in ANALOGUE_STRIDES if rows >= MIN_ROWS * each])[:, None]
    ahead = np.minimum(lags * HORIZONS, rows // 4)
    ends = spaced(3 * lags[:, 0], rows - 1 - ahead[:, -1], min(rows - 7, MOST_STATES))
    queries = spaced(0, ends.shape[1] - 1, min(QUERIES, ends.shape[1]))
    apart = np.abs(ends[:, queries, None] - ends[:, None])
    times = (np.arange(rows) + 0.5) / rows
    parts = np.eye(PARTS)[(times * PARTS).astype(np.int64)]
    line = (times - 0.5) / np.linalg.norm(times - 0.5)
    before = np.arange(1, rows)
    firsts = anchors + rows * np.arange(len(strides))[:, None]
    return _Layout(
        mean=np.full(rows, 1 / rows),
        levels=ranks(rows),
        outermost=1 + rows // 128,
        block_stops=np.minimum(np.arange(rows) + strides[:, None], rows),
        blocks=firsts + np.arange(5)[:, None, None] * strides[:, None],
        strides=strides[:, None].astype(np.float64),
        anchor_levels=ranks(anchors.shape[1]),
        states=ends[:, None] - (lags * [0, 1, 2, 3, 0])[..., None],
        queries=queries,
        excluded=np.where(apart <= 3 * lags[..., None], np.float32(1e9), np.float32(0)),
        futures=ends[..., None] + ahead[:, None],
        waves=(np.cos(np.pi * np.outer(times, np.arange(1, WAVES + 1))) / rows).astype(np.float32),
        line=line.astype(np.float32),
        parts=(parts / parts.sum(axis=0)).astype(np.float32),
        step_weights=(1 / (before * (rows - before))).astype(np.float32),
        move_gain=np.square(np.sin(np.pi * np.fft.rfftfreq(2 * rows)), dtype=np.float32),
    )


_kept_layout = lru_cache(maxsize=64)(_layout)


def _describe(windows: Floats) -> Array:
    count, rows = windows.shape
    layout = _kept_layout(rows) if rows <= LONGEST_KEPT else _layout(rows)
    values, distribution = _standardise(fill_gaps(windows), layout)
    sums = np.zeros((count, rows + 1))
    np.cumsum(values, axis=1, dtype=np.float64, out=sums[:, 1:])
    detrended = values - (values @ layout.line)[:, None] * layout.line
    found = [
        _operators(sums, layout),
        _analogue_errors(values, layout),
        *_course(values, detrended, sums, layout),
        *_cycles(detrended, layout),
        *distribution,
        np.isnan(windows) @ layout.mean,
        np.full(count, np.log(rows)),
    ]
    return np.concatenate([part.reshape(count, -1) for part in found], axis=1)


def _standardise(windows: Floats, layout: _Layout) -> tuple[Array, list[Array]]:
    """Values of mean 0 and variance 1, and the shape of their distribution.

    A value further from the rest than the rest's whole range is first pulled in to that distance,
    so that one wrong cell does not hide the dynamics. How far it lay out is reported.
    """
    ordered = np.sort(windows, axis=1)
    low, high = ordered[:, layout.outermost, None], ordered[:, -1 - layout.outermost, None]
    lowest, highest = ordered[:, :1], ordered[:, -1:]
    # Differences as small as rounding errors count as none.
    whole = highest - lowest + 1e-12 * np.abs(low) + 1e-300
    reach = high - low + 0.01 * whole
    scaled = (np.minimum(np.maximum(windows, low - reach), high + reach) - low) / reach
    centre = (scaled @ layout.mean)[:, None]
    scaled -= centre
    spread = np.sqrt(np.square(scaled) @ layout.mean)[:, None] + 0.02
    values = (scaled / spread).astype(np.float32)
    quantiles = np.arcsinh(((ordered[:, layout.levels] - low) / reach - centre) / spread)
    skewness = (values * values * values) @ layout.mean
    return values, [quantiles, skewness, (low - lowest) / whole, (highest - high) / whole]


def _operators(sums: Floats, layout: _Layout) -> Array:
    """At each stride, extended DMD (Williams et al. 2015) on the means of blocks of that many rows.

    One Cholesky factor of the Gram matrix of present and next observables holds the operator in
    orthonormal coordinates, where its entries lie within −1 and 1, and also its residual.
    """
    count, (_, strides, anchors) = len(sums), layout.blocks.shape
    means: Array = (sums.take(layout.block_stops, axis=1) - sums[:, None, :-1]) / layout.strides
    means = means.astype(np.float32).reshape(count, -1)
    seen = np.empty((11, count, strides, anchors), np.float32)
    one, level, move, bend, jerk, size, move_size, product, step, next_size, step_size = seen
    blocks = [means.take(starts, axis=1) for starts in layout.blocks]
    np.subtract(blocks[4], blocks[3], out=step)
    step_scale = np.sqrt(np.vecdot(step, step) / anchors)[..., None] + 1e-4
    one[:], level[:], move[:] = 1, blocks[3], blocks[3] - blocks[2]
    between = blocks[2] - blocks[1]
    bend[:], jerk[:] = move - between, blocks[3] - blocks[0] - 3 * between
    seen[2:5] /= step_scale
    step /= step_scale
    np.tanh(seen[1:3], out=seen[5:7])
    np.multiply(size, move_size, out=product)
    next_size[:], step_size[:] = np.tanh(blocks[4]), np.tanh(step)
    for sizes in (seen[5:7], seen[9:]):
        np.abs(sizes, out=sizes)
    seen = seen.transpose(1, 2, 0, 3)
    gram = (seen @ seen.swapaxes(2, 3)).astype(np.float64) / anchors
    factor = np.linalg.cholesky(gram * _RELATIVE_RIDGE + _RIDGE)
    predicted = factor[..., 8:, 1:]
    predicted = predicted / np.sqrt(np.vecdot(predicted, predicted))[..., None]
    step.sort(axis=-1)
    found = np.zeros((count, len(STRIDES), len(_OF_STRIDE)), np.float32)
    found[:, :strides] = np.concatenate(
        [
            predicted[..., _ENTRY_ROWS, _ENTRY_COLUMNS],
            np.log(step_scale),
            np.log(factor[..., 8, 8:9]),
            gram[..., 0, 10:],
            step[..., layout.anchor_levels],
        ],
        axis=-1,
    )
    return found


_ENTRY_ROWS, _ENTRY_COLUMNS = np.array(ENTRIES).T
_RELATIVE_RIDGE, _RIDGE = 1 + 1e-4 * np.eye(11), 1e-4 * np.eye(11)


def _analogue_errors(values: Array, layout: _Layout) -> Array:
    """How fast the nearest other state parts from each of some states (Sugihara and May 1990).

    Noise errs at once, a cycle never, and chaos more with each step.
    """
    count, strides = len(values), len(layout.states)
    states = values.take(layout.states, axis=1)
    queries = -2 * states[..., layout.queries]
    # With a last coordinate of 1 and |s|², one product gives |q − s|² less a constant.
    queries[:, :, -1], states[:, :, -1] = 1, np.square(states[:, :, :-1]).sum(axis=2)
    distances = queries.swapaxes(2, 3) @ states
    distances += layout.excluded
    nearest = layout.futures[np.arange(strides)[:, None], distances.argmin(axis=-1)]
    own = values.take(layout.futures[:, layout.queries], axis=1)
    errors = np.abs(own - values[np.arange(count)[:, None, None, None], nearest])
    found = np.zeros((count, len(ANALOGUE_STRIDES), len(HORIZONS)), np.float32)
    found[:, :strides] = np.log(errors + 0.01).sum(axis=2) / len(layout.queries)
    return found


def _course(values: Array, detrended: Array, sums: Floats, layout: _Layout) -> list[Array]:
    """What changes over the window, which a time-invariant operator cannot show."""
    rows = values.shape[1]
    squares = np.square(detrended)
    spreads = np.sqrt(np.maximum(squares @ layout.parts - np.square(detrended @ layout.parts), 0))
    total = np.vecdot(values, values) / rows + TINY
    step_shares = np.square(sums[:, 1:-1]) * layout.step_weights
    step = step_shares.max(axis=1) / total
    left = squares @ layout.mean / total
    moves, distances = np.abs(values[:, 1:] - values[:, :-1]), np.abs(detrended)
    return [
        values @ layout.waves,
        np.log(spreads + 0.01),
        np.sqrt(np.abs(1 - left)) * np.sign(values @ layout.line),
        step,
        step_shares.argmax(axis=1) / rows,
        np.log((1.01 - step) / (left + 0.01)),
        distances @ layout.line / (distances.sum(axis=1) + TINY) * rows**0.5,
        moves @ layout.line[1:] / (moves.sum(axis=1) + TINY) * rows**0.5,
        (moves == 0) @ layout.mean[1:],
    ]


def _cycles(detrended: Array, layout: _Layout) -> list[Array]:
    """The strongest lines of the spectrum, and how well the window repeats itself."""
    rows = detrended.shape[1]
    power = np.square(np.abs(np.fft.rfft(detrended, 2 * rows))) + TINY
    shares = power / power.sum(axis=1, keepdims=True)
    of_moves = shares * layout.move_gain
    cycles = np.log(shares.argmax(axis=1) + 1.0)
    # McLeod's normalised square difference: 1 at any lag at which the window repeats exactly.
    lags = 2 * rows // 3
    energy = np.square(detrended).cumsum(axis=1)
    overlap = energy[:, : -lags - 1 : -1][:, 1:] + energy[:, -1:] - energy[:, : lags - 1]
    likeness = 2 * np.fft.irfft(power)[:, 1:lags] / (overlap + 0.01)
    repeats = np.where(np.minimum.accumulate(likeness, axis=1) < 0, likeness, -1)
    return [
        np.log(shares.max(axis=1)),
        cycles,
        np.log(rows) - cycles,
        np.log(of_moves.max(axis=1) / of_moves.sum(axis=1)),
        np.log(of_moves.argmax(axis=1) + 1.0),
        np.vecdot(shares, np.log(shares)) / -np.log(rows),
        likeness.min(axis=1),
        repeats.max(axis=1),
        np.log(repeats.argmax(axis=1) + 1.0),
    ]
