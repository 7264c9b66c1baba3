"""Drivers: columns whose future is known, and which run on past the last target."""

from collections.abc import Collection, Sequence

import numpy as np

from tvnn.errors import InputError
from tvnn.series.frame import Frame


def targets_of(frame: Frame, known: Collection[str]) -> Frame:
    """The other columns, up to the last row that has a value of one of them."""
    if not known:
        return frame
    names = [name for name in frame.columns if name not in known]
    if not names:
        raise InputError(
            "Every column with values is named as known, so none is left to forecast. Name only "
            "the drivers with --known. If the others were left out, read the data with it too.",
            code="no_variables",
        )
    targets = frame.select(names)
    rows = np.flatnonzero(~np.isnan(targets.values).all(axis=1))
    return targets.head(int(rows[-1]) + 1) if len(rows) else targets


def flags_ahead(frame: Frame) -> Sequence[str]:
    """Columns of 0 or 1 that alone fill the last rows, as a calendar of holidays does."""
    values = frame.values
    if len(frame) == 0 or not np.isnan(values[-1]).any():
        return ()
    seen = ~np.isnan(values)
    measures = (seen & (values != 0) & (values != 1)).any(axis=0)
    stop = np.flatnonzero(seen[:, measures].any(axis=1)).max(initial=-1) + 1
    ahead = seen[stop:].any(axis=0) & (stop >= len(frame) / 2)
    return [frame.columns[place] for place in np.flatnonzero(ahead)]
