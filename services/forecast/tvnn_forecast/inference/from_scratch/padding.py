"""What stands in for the rows before a series began. Training and serving share it."""

import numpy as np

from tvnn.series.arrays import Integers


def padded_rows(known: Integers, length: int, period: float) -> Integers:
    """For series of `known` rows, the row to read for each of the last `length`: [series, length].

    A series that holds a whole season repeats it backwards. Any other holds its first row.
    """
    rows = known[:, None] + np.arange(-length, 0)
    if period and rows[:, 0].min() < 0:
        repeated = rows + np.round(np.ceil(-rows / period) * period).astype(np.int64)
        rows = np.where((rows < 0) & (known[:, None] > period + 1), repeated, rows)
    held: Integers = np.maximum(rows, 0)
    return held
