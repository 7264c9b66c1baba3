"""Rows of zeros that stand for "not reported", told apart from real zeros."""

import numpy as np

from tvnn.series.arrays import Flags, Floats

FEWEST_ROWS = 4  # To judge what a column is otherwise like.
SMALL_COUNT = 5  # Counts below this reach 0 by chance.


def zero_rows(values: Floats) -> Flags:
    """The rows with a 0, and no other value."""
    zeros = values == 0
    return np.asarray(zeros.any(axis=1) & (zeros | np.isnan(values)).all(axis=1))


def placeholder_rows(values: Floats) -> Flags | None:
    """Runs of all-zero rows in an era that has ended, if some column could not have reached 0.

    Zeros that keep coming back, as on closed weekends, are data.
    """
    blank = zero_rows(values)
    paired = blank[1:] & blank[:-1]
    if not paired.any():
        return None
    between = np.diff(np.flatnonzero(blank), prepend=-1, append=len(blank)) - 1
    others = values[~blank]
    if between[-1] <= 1.5 * between[:-1].max() or len(others) < FEWEST_ROWS:
        return None
    if not np.nansum(np.abs(np.diff(others, axis=0))):
        return None  # A signal that is only ever on or off.
    candidates = np.flatnonzero(~(others == 0).any(axis=0))
    if not any(_never_near_zero(others[:, column]) for column in candidates):
        return None
    in_runs: Flags = np.append(paired, False) | np.append(False, paired)
    return in_runs


def _never_near_zero(column: Floats) -> bool:
    seen = column[~np.isnan(column)]
    if len(seen) < FEWEST_ROWS or seen.min() < 0 < seen.max():
        return False
    least, most = np.abs(seen).min(), np.abs(seen).max()
    if least < SMALL_COUNT and (seen == np.rint(seen)).all():
        return False
    move = np.quantile(np.abs(np.diff(seen)), 0.75)
    return bool(least > 0.02 * most and least > (1.5 if least > 0.3 * most else 3) * move)
