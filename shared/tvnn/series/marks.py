"""Numbers that stand for a missing value, such as 9999 and -999."""

import numpy as np

from tvnn.series.arrays import Flags, Floats

_NINES = (999, 999.9, 9999, 99999)
MARKS = np.array([*_NINES, 32767, 65535, *np.negative([*_NINES, 32768, 99.99, 99.9, 99, 1])])
MIN_OTHERS = 3
MIN_HIGHEST = 5
"""Among smaller numbers than this, -1 is likely to be a state or a score."""


def marked_cells(values: Floats) -> Flags | None:
    """Of series along the last axis, or None where there are none.

    A mark is a series' extreme, with no other value near it. -1 must be the only negative one.
    """
    low, high = (each.reduce(values, axis=-1, keepdims=True) for each in (np.fmin, np.fmax))
    if not ((low == MARKS) | (high == MARKS)).any():
        return None
    found = np.zeros(values.shape, dtype=bool)
    for extreme, sign, share in (high, 1, 4), (low, -1, 2):
        cells = (values == extreme) & np.isin(extreme, MARKS[sign * MARKS > 0])
        others = np.where(cells | found, np.nan, values)
        limit = np.where(extreme == -1, 0, sign * extreme / share)
        apart = ~(sign * others > limit).any(axis=-1, keepdims=True)
        apart &= (extreme != -1) | (others >= MIN_HIGHEST).any(axis=-1, keepdims=True)
        found |= cells & apart & ((others == others).sum(axis=-1, keepdims=True) >= MIN_OTHERS)
    return found if found.any() else None
