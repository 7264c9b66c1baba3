"""Ragged ends: where columns end at different rows, each is forecast from its own last value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn_forecast.inference.context import Context
from tvnn_forecast.inference.forecaster import Forecaster


class Origins(NamedTuple):
    """Where a series is forecast from, the earliest first. Usually that is its last row alone."""

    frame: Frame
    columns: tuple[str, ...]
    contexts: list[Context]
    steps: list[int]
    """From each origin to `horizon` rows after the latest."""
    measured: Integers | None = None
    """For each column, how many rows it was measured for after the earliest origin."""

    def join(self, forecasts: Sequence[Floats]) -> Floats:
        """[levels, steps, columns]. Until its own end, a column shows its measured values."""
        if self.measured is None:
            return forecasts[0]
        given, first = self.frame.select(self.columns).values, len(self.contexts[0].frame)
        joined = np.empty((len(forecasts[0]), self.steps[0], len(self.columns)))
        for context, quantiles in zip(self.contexts, forecasts, strict=True):
            end, places = len(context.frame), {name: at for at, name in enumerate(context.columns)}
            for column in np.flatnonzero(first + self.measured == end):
                rows = np.flatnonzero(~np.isnan(given[:, column]))
                known = np.interp(range(first, end), rows, given[rows, column])
                joined[:, : end - first, column] = known
                joined[:, end - first :, column] = quantiles[..., places[self.columns[column]]]
        return joined

    @property
    def notices(self) -> list[Notice]:
        if self.measured is None or len(self.contexts) == 1:
            return []
        late = (self.columns[at] for at in np.flatnonzero(self.measured < self.measured.max()))
        start = self.frame.axis.time(len(self.contexts[0].frame))
        message = (
            f"The newest rows have no value of {quote_some(late)}. Each column is forecast from "
            f"its own last value, so the rows start at {quote(start)}, and a column that was "
            "measured later shows those measurements first. If those are drivers whose future is "
            "known, name them with " + option("known") + "."
        )
        return [Notice(code="ragged_end", message=message)]


def cut(forecaster: Forecaster, frame: Frame, horizon: int, together: bool) -> Origins:
    """With `together`, every column starts after the last row, as a backtest needs."""
    whole = forecaster.context(frame)
    from_last_row = Origins(frame, whole.columns, [whole], [horizon])
    if together or not np.isnan(frame.values[-1]).any():
        return from_last_row
    ends = len(frame) - (~np.isnan(frame.select(whole.columns).values))[::-1].argmax(axis=0)
    rows = np.unique(ends).tolist()
    contexts = [whole if end == len(frame) else forecaster.context(frame.head(end)) for end in rows]
    for end, context in zip(rows, contexts, strict=True):
        if not {whole.columns[at] for at in np.flatnonzero(ends == end)} <= {*context.columns}:
            return from_last_row  # A column is too sparse to be forecast from its own end.
    steps = [rows[-1] + horizon - end for end in rows]
    return Origins(frame, whole.columns, contexts, steps, ends - rows[0])
