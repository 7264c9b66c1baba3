"""Places a series that has no dates in the calendar cycle, by its shape."""

import numpy as np

from tvnn.series.arrays import Floats

MOST_COLUMNS = 8


def likeliest_position(scaled: Floats, means: Floats, period: float) -> float:
    """The position of the last row at which the rows best match `means`: [phases, columns]."""
    rows = scaled[:, :MOST_COLUMNS] - scaled[:, :MOST_COLUMNS].mean(axis=0)
    positions = np.arange(len(means)) * (period / len(means))
    expected = means[_bins(positions[:, None] + np.arange(1 - len(rows), 1), period, len(means))]
    expected = expected - expected.mean(axis=1, keepdims=True)
    match = (expected * rows).sum(axis=(1, 2)) / np.sqrt(
        np.square(expected).sum(axis=(1, 2)) + 1e-12
    )
    return float(positions[match.argmax()])


def _bins(position: Floats, period: float, bins: int) -> np.ndarray:
    return np.round(position % period * (bins / period)).astype(np.int64) % bins
