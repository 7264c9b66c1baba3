"""What a forecast's notices say about the request."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference.prediction import level_key
from tvnn_forecast.weights import KNOTS, STEPS

BOUNDED = Notice(
    code="growth_bounded",
    message="The forecast grew far past anything in the data, so its growth was bounded.",
)


def on_base_question(horizon: int, learned: int, levels: tuple[float, ...]) -> list[Notice]:
    """Where the horizon or the levels go beyond what the pretrained network learned."""
    notices = on_horizon(horizon, min(learned, STEPS))
    if outer := [level for level in levels if not KNOTS[0] <= level <= KNOTS[-1]]:
        message = (
            f"The model learned the levels from {KNOTS[0]} to {KNOTS[-1]}, so the quantiles at "
            f"{', '.join(map(level_key, outer))} are extrapolated, and rough."
        )
        notices.append(Notice(code="few_errors", message=message))
    return notices


def on_horizon(horizon: int, learned: int) -> list[Notice]:
    if horizon <= learned:
        return []
    message = (
        f"The model was trained and checked up to {learned} rows ahead. Later rows, and their "
        "quantiles, are extrapolated."
    )
    return [Notice(code="horizon_extended", message=message)]


def on_missing_cells(columns: Sequence[str], values: Floats) -> list[Notice]:
    """Those after a column's first value, in a window of [columns, rows]."""
    seen = values == values
    missing = values.shape[1] - seen.argmax(axis=1) - seen.sum(axis=1)
    if not missing.any():
        return []
    message = (
        f"Bridged {count(int(missing.sum()), 'missing value')} in "
        f"{quote_some(compress(columns, missing))}. The model knows which they are."
    )
    return [Notice(code="gap_filled", message=message)]


def on_ignored_cells(
    frame: Frame, columns: Sequence[str], values: Floats, seen: Floats | Flags
) -> list[Notice]:
    """Of a window of `values`, [columns, rows], of which the model used those `seen`."""
    if not (ignored := (values == values) > seen).any():
        return []
    age = np.flatnonzero(ignored.any(axis=0)[::-1])[0]
    newest = frame.axis.time(int(frame.axis.ticks.searchsorted(frame.axis.ticks[-1] - age)))
    message = (
        f"Ignored {count(int(ignored.sum()), 'lone value')} far from the rest, or below zero "
        f"unlike the rest, in {quote_some(compress(columns, ignored.any(axis=1)))}. "
        f"The newest is at {quote(newest)}."
    )
    return [Notice(code="cell_ignored", message=message)]


def on_constant_columns(columns: Iterable[str], values: Floats) -> list[Notice]:
    if not (flat := np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)).any():
        return []
    message = (
        f"Nothing has changed in {quote_some(compress(columns, flat))}, so the forecast stays "
        "there, with bands of no width."
    )
    return [Notice(code="constant_column", message=message)]


def short_context(known: int, full_rows: int) -> Notice:
    message = (
        f"The model is at its best with {full_rows} rows and got {known}, so the forecast is less "
        "sure."
    )
    return Notice(code="short_context", message=message)
