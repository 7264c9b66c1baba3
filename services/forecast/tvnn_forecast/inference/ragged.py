"""Forecasts of series whose columns end at different rows. Each starts after its own last value."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import TvnnError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn_forecast.inference.forecaster import Outcome, Query
from tvnn_forecast.inference.prediction import Prediction

PredictMany = Callable[[Sequence[Query]], list[Outcome]]


def predict_from_last_values(predict_many: PredictMany, queries: Sequence[Query]) -> list[Outcome]:
    """As `predict_many`, which starts every column after the last row, as a backtest needs.

    Where columns end apart, the rows begin after the earliest end and run to `horizon` rows after
    the latest. Until its own end, a column shows its measured values.
    """
    outcomes = predict_many(queries)
    for index, (query, made) in enumerate(zip(queries, outcomes, strict=True)):
        if isinstance(made, Prediction) and np.isnan(query.frame.values[-1]).any():
            outcomes[index] = _by_column(predict_many, query, made)
    return outcomes


def _by_column(predict_many: PredictMany, query: Query, made: Prediction) -> Outcome:
    frame = query.frame
    given = frame.select(made.columns).values
    ends = len(frame) - (~np.isnan(given))[::-1].argmax(axis=0)
    first, stop = int(ends.min()), int(ends.max()) + query.horizon
    if first == len(frame):
        return made
    origins = np.unique(ends).tolist()
    parts = predict_many([query._replace(frame=frame.head(e), horizon=stop - e) for e in origins])
    values = np.empty((1 + len(made.levels), stop - first, len(made.columns)))
    predictions = []
    for end, part in zip(origins, parts, strict=True):
        if isinstance(part, TvnnError):
            return part
        predictions.append(part)
        places = {name: place for place, name in enumerate(part.columns)}
        for column in np.flatnonzero(ends == end):
            if made.columns[column] not in places:
                return made  # Too sparse to be forecast from there.
            place, rows = places[made.columns[column]], np.flatnonzero(~np.isnan(given[:, column]))
            values[:, : end - first, column] = np.interp(
                range(first, end), rows, given[rows, column]
            )
            values[0, end - first :, column] = part.values[:, place]
            values[1:, end - first :, column] = part.quantiles[..., place]
    notices = predictions[0].notices
    if len(origins) > 1:
        late = quote_some(made.columns[column] for column in np.flatnonzero(ends < ends.max()))
        message = (
            f"The newest rows have no value of {late}. Each column is forecast from its own last "
            f"value, so the rows start at {quote(frame.axis.time(first))}, and a column that was "
            "measured later shows those measurements first. If those are drivers whose future is "
            "known, name them with --known or `known`."
        )
        notices = [*notices, Notice(code="ragged_end", message=message)]
    return replace(
        predictions[0],
        columns=made.columns,
        values=values[0],
        quantiles=values[1:],
        notices=notices,
        measured=dict(enumerate((ends - first).tolist())),
    )
