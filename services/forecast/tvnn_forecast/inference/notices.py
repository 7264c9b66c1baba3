"""The notices that more than one runner gives."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count, option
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


def on_ignored_cells(frame: Frame, columns: Sequence[str], cells: Flags) -> list[Notice]:
    """`cells` are [columns, the newest steps], here and below."""
    if not cells.any():
        return []
    message = (
        f"Ignored {count(int(cells.sum()), 'lone value')} far from the rest, or below zero "
        f"unlike the rest, in {_place(frame, columns, cells)}"
    )
    return [Notice(code="cell_ignored", message=message)]


def on_marks(frame: Frame, columns: Sequence[str], cells: Flags, values: Floats) -> list[Notice]:
    marks = ",".join(f"{mark:g}" for mark in np.unique(values[cells]))
    message = (
        f"Took {marks} for a missing value, in {count(int(cells.sum()), 'cell')} of "
        f"{_place(frame, columns, cells)} To leave it out of every analysis, use "
        + option("missing", marks)
        + "."
    )
    return [Notice(code="cell_ignored", message=message)]


def on_unusual_values(frame: Frame, columns: Sequence[str], cells: Flags) -> list[Notice]:
    if not cells.any():
        return []
    message = (
        f"Found {count(int(cells.sum()), 'unusual value')}, alone and far from the rest, in "
        f"{_place(frame, columns, cells)} Such values count toward the chance of another, and "
        "hardly move the median."
    )
    return [Notice(code="unusual_value", message=message)]


def _place(frame: Frame, columns: Sequence[str], cells: Flags) -> str:
    age = np.flatnonzero(cells.sum(axis=0)[::-1])[0]
    newest = frame.axis.time(int(frame.axis.ticks.searchsorted(frame.axis.ticks[-1] - age)))
    return f"{quote_some(compress(columns, cells.sum(axis=1)))}. The newest is at {quote(newest)}."


def short_context(known: int, full_rows: int) -> Notice:
    message = (
        f"The model is at its best with {full_rows} rows and got {known}, so the forecast is less "
        "sure."
    )
    return Notice(code="short_context", message=message)
