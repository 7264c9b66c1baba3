"""Rows of zeros that stand for "not reported", told apart from real zeros."""

import numpy as np

from tvnn.series.arrays import Flags, Floats

FEWEST_ROWS = 4  # To judge what a column is otherwise like.
SMALL_COUNT = 5  # Counts below this reach 0 by chance.


def placeholder_rows(values: Floats) -> Flags | None:
    """Runs of all-zero rows, if some column could not have reached 0 by its ordinary moves."""
    if values.all():
        return None
    zeros = values == 0
    blank = zeros.any(axis=1) & (zeros | np.isnan(values)).all(axis=1)
    paired = blank[1:] & blank[:-1]
    if not paired.any():
        return None
    others = values[~blank]
    if len(others) < FEWEST_ROWS or not np.nansum(np.abs(np.diff(others, axis=0))):
        return None  # A signal that is only ever on or off.
    candidates = np.flatnonzero(~zeros[~blank].any(axis=0))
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
