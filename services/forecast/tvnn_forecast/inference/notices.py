"""The notices that more than one runner gives."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.frame import Frame

BOUNDED = Notice(
    code="growth_bounded",
    message="The forecast grew far past anything in the data, so its growth was bounded.",
)


def on_horizon(horizon: int, learned: int) -> list[Notice]:
    if horizon <= learned:
        return []
    message = (
        f"The model was trained and checked up to {learned} rows ahead. Later rows, and their "
        "quantiles, are extrapolated."
    )
    return [Notice(code="horizon_extended", message=message)]


def on_ignored_cells(
    frame: Frame, columns: Sequence[str], values: Floats, inliers: Floats | Flags
) -> list[Notice]:
    """Of a window of `values`, [columns, rows], of which the model used the `inliers`."""
    if not (ignored := (values == values) > inliers).any():
        return []
    age = np.flatnonzero(ignored.any(axis=0)[::-1])[0]
    newest = frame.axis.time(int(frame.axis.ticks.searchsorted(frame.axis.ticks[-1] - age)))
    message = (
        f"Ignored {count(int(ignored.sum()), 'lone value')} far from the rest, or below zero "
        f"unlike the rest, in {quote_some(compress(columns, ignored.any(axis=1)))}. "
        f"The newest is at {quote(newest)}."
    )
    return [Notice(code="cell_ignored", message=message)]


def short_context(known: int, full_rows: int) -> Notice:
    message = (
        f"The model is at its best with {full_rows} rows and got {known}, so the forecast is less "
        "sure."
    )
    return Notice(code="short_context", message=message)
