"""Places a series that has no dates in the calendar cycle, by its shape."""

import numpy as np

from tvnn.series.arrays import Floats

MOST_COLUMNS = 8
MOST_BINS = 512


def template(scaled: Floats, position: Floats, period: float) -> Floats:
    """[bins, columns]: the mean of the first few columns at each phase."""
    bins = min(MOST_BINS, round(period))
    if bins == 0:
        return np.zeros((0, 0))
    at = _bins(position, period, bins)
    sums = [np.bincount(at, column, bins) for column in scaled[:, :MOST_COLUMNS].T]
    means: Floats = np.transpose(sums / np.maximum(np.bincount(at, minlength=bins), 1))
    return np.ascontiguousarray(means)


def likeliest_position(scaled: Floats, means: Floats, period: float) -> float:
    """The position of the last row at which the rows best match the template."""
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
