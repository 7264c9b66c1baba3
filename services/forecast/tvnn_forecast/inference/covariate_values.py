"""The covariates' values as the fit reads them: evenly spaced, imputed and bounded."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame

OUTLIER_RANGES, ROWS_PER_OUTLIER, MAX_OUTLIERS = 4.0, 64, 3
"""A cell is an outlier if it lies this many ranges outside the others, and few cells do."""


class Covariate(NamedTuple):
    values: Floats  # [rows past and ahead], standardised in the past
    uncertainty: Floats  # [rows past]: the spread of an imputed value, and 0 for the others


def cells_at(frame: Frame, ticks: Integers) -> Floats:
    """[columns, ticks], and NaN where the frame has no row."""
    rows = frame.axis.ticks.searchsorted(ticks).clip(max=len(frame) - 1)
    return np.where(frame.axis.ticks[rows] == ticks, frame.values[rows].T, np.nan)


def read_covariates(
    frame: Frame, ticks: Integers, horizon: int
) -> tuple[list[Covariate], list[Notice]]:
    """Each column that has varied before the last `horizon` of `ticks`."""
    cells = cells_at(frame, ticks)
    _check_cover(frame, np.isnan(cells[:, -horizon:]), ticks[-horizon:])
    drivers, found = [], list[tuple[object, ...]]()
    for driver in cells:
        wrong, missing = outliers(driver), np.isnan(driver)
        driver = np.where(wrong, np.nan, driver)
        past = driver[:-horizon][~np.isnan(driver[:-horizon])]
        if len(past) == 0 or (width := np.ptp(past)) == 0:
            found.append((True, False, False, False))
            continue
        driver, low = (driver - past.mean()) / width, (past.min() - past.mean()) / width
        found.append((False, wrong.any(), missing.any(), (abs(driver - low - 0.5) > 1.5).any()))
        drivers.append(_imputed(driver.clip(low - 1, low + 2), len(ticks) - horizon))
    return drivers, _notices(frame.columns, np.array(found, dtype=bool).T)


def max_outliers(values: Floats) -> int:
    """How many of the most extreme values, on each side, may be errors."""
    return min(MAX_OUTLIERS, -(-len(values) // ROWS_PER_OUTLIER), len(values) // 4)


def outliers(values: Floats) -> Flags:
    """The few that lie far outside the others. Where those never vary, a rare event is no error.

    Along the last axis. Several series must lack equally many values.
    """
    series = np.atleast_2d(values)
    rising = np.sort(series)[:, : np.count_nonzero(series[0] == series[0])]
    if not rising.size:
        return np.zeros(values.shape, dtype=bool)
    edge, each = max_outliers(rising[0]) + 1, np.arange(len(series))
    widths = (rising[:, None, -edge:] - rising[:, :edge, None]).reshape(len(series), -1)
    widths[widths <= 0] = np.inf
    narrowest = widths.argmin(axis=1)
    low, width = rising[each, narrowest // edge, None], widths[each, narrowest, None]
    far = (series < low - OUTLIER_RANGES * width) | (series > low + (OUTLIER_RANGES + 1) * width)
    return np.asarray(far.reshape(values.shape))


def inlier_values(values: Floats) -> Floats:
    return np.asarray(values[~np.isnan(values) & ~outliers(values)])


def _imputed(driver: Floats, rows: int) -> Covariate:
    """Interpolated, and drawn to the mean of 0 as fast as the autocorrelation decays."""
    observed = np.flatnonzero(~np.isnan(driver))
    past, at = np.nan_to_num(driver[:rows]), np.arange(len(driver))
    autocorrelation = max(0.0, past[1:] @ past[:-1] / (past @ past))
    after = observed.searchsorted(at).clip(max=len(observed) - 1)
    apart = np.minimum(abs(observed[after] - at), abs(at - observed[after - 1]))
    values = np.interp(at, observed, driver[observed]) * autocorrelation**apart
    return Covariate(
        values / values[:rows].std(), np.sqrt(1 - autocorrelation ** (2 * apart[:rows]))
    )


def _check_cover(frame: Frame, missing: Flags, ticks: Integers) -> None:
    if not missing.any():
        return
    rows = np.flatnonzero(missing.any(axis=0))
    times = frame.axis.grid.times(ticks)
    where = quote_some(times[row] for row in rows)
    if len(rows) > 2 and rows[-1] - rows[0] < len(rows):
        where = f"{quote(times[rows[0]])} to {quote(times[rows[-1]])}"
    subject = "The forecast" if frame.id is None else f"The forecast of {quote(frame.id)}"
    names = quote_some(frame.columns[place] for place in np.flatnonzero(missing.any(axis=1)))
    shorter = f", or shorten the horizon to {rows[0]}" if rows[0] else ""
    raise InputError(
        f"{subject} starts after the last target, at {quote(times[0])}, and needs the drivers in "
        f"{count(len(ticks), 'row')}. There is no value of "
        f"{names} in {len(rows)} of them: "
        f"{where}. Give those rows, with the targets left empty{shorter}. If a driver's empty "
        "cells in a file mean 0, pass " + option("replace", "empty=0") + ".",
        code="drivers_missing",
    )


def _notices(names: Sequence[str], found: Flags) -> list[Notice]:
    messages = {
        "driver_constant": "Nothing has changed in {} before the forecast starts, so no effect "
        "could be learned, and the forecast has none.",
        "cell_ignored": "Ignored a lone value far from the rest in {}, as if it were missing.",
        "driver_filled": "Filled the missing past values of {} from their neighbours and the mean.",
        "driver_bounded": "The values ahead of {} lie far outside the past ones, so they were "
        "held to one range beyond those. Check their units.",
    }
    return [
        Notice(code=code, message=message.format(quote_some(compress(names, which))))
        for (code, message), which in zip(messages.items(), found, strict=True)
        if which.any()
    ]
