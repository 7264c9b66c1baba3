"""Forecasts with known drivers: their effect is taken out of the past, and added back ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tvnn.errors import InputError, TooLargeError, TvnnError, quote_some
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import MAX_HORIZON, MAX_KNOWN
from tvnn.series.frame import Frame, flags_ahead, targets_of
from tvnn_forecast.inference.checks import too_few_rows
from tvnn_forecast.inference.driver_cells import cells_at, read_drivers, usual_cells
from tvnn_forecast.inference.driver_effects import Effect, fit_effect, terms_of
from tvnn_forecast.inference.forecaster import Forecaster, Outcome, Query
from tvnn_forecast.inference.prediction import Prediction
from tvnn_forecast.inference.ragged import predict_from_last_values

ROWS = 4096
"""Effects are fitted on this many of the newest rows, to see a yearly holiday several times."""


def predict_with_drivers(
    forecaster: Forecaster, queries: Sequence[Query], origins: Sequence[int] | None = None
) -> list[Outcome]:
    """Forecasts of the columns that each query does not name as known, from their last values.

    A backtest gives `origins`, the row at which each forecast starts. No target is read from there.
    """
    outcomes: dict[int, Outcome] = {}
    parts: dict[int, Parted] = {}
    asked: dict[int, Query] = {}
    for index, query in enumerate(queries):
        origin = None if origins is None else origins[index]
        try:
            if part := Parted.of(forecaster, query, origin):
                parts[index], query = part, query._replace(frame=part.remainder)
            elif origin is not None:
                query = query._replace(frame=query.frame.head(origin))
            asked[index] = query
        except TvnnError as error:
            outcomes[index] = error
    if origins is None:
        made = predict_from_last_values(forecaster.predict_many, [*asked.values()])
    else:
        made = forecaster.predict_many([*asked.values()])
    for index, each in zip(asked, made, strict=True):
        part = parts.get(index)
        outcomes[index] = part.restored(each) if part and isinstance(each, Prediction) else each
    return [outcomes[index] for index in range(len(queries))]


def fit_cells(query: Query) -> int:
    """A measure of the fits' work. Each has a least cost, however few its rows."""
    drivers = len({*query.known})
    targets = max(0, len(query.frame.columns) - drivers)
    steps = int(np.ptp(query.frame.axis.ticks)) if drivers else 0
    return targets * drivers * min(max(steps, 512), ROWS)


@dataclass(frozen=True, eq=False)
class Parted:
    """A series before the forecast, as the drivers' effects and what those leave."""

    past: Frame
    remainder: Frame
    drivers: Sequence[str]
    effects: dict[str, Effect]
    notices: list[Notice]

    @classmethod
    def of(cls, forecaster: Forecaster, query: Query, origin: int | None) -> Self | None:
        """None if the series has no drivers."""
        frame, named = query.frame, _named(query)
        drivers = named or (flags_ahead(frame) if origin is None else ())
        if not drivers or not 1 <= query.horizon <= MAX_HORIZON:
            return None
        ticks = frame.axis.ticks
        stop = len(targets_of(frame, drivers)) if origin is None else origin
        start = int(ticks.searchsorted(ticks[stop - 1] - ROWS + 1))
        past = frame.slice(start, stop)
        read, targets = _read_by(forecaster, past, drivers)
        if not named:
            return cls(past, read, drivers, {}, [_unnamed(drivers)])
        span = np.arange(ticks[start], ticks[stop - 1] + 1 + query.horizon)
        varied, notices = read_drivers(frame.select(drivers), span, query.horizon)
        if not varied:
            return cls(past, read, drivers, {}, notices)
        span, rows = span[: -query.horizon], past.axis.ticks - span[0]
        terms, values, effects = terms_of(varied), read.values.copy(), {}
        for place, column in enumerate(cells_at(read, span)):
            name = read.columns[place]
            if name in targets and (effect := fit_effect(column, terms)):
                effects[name], values[:, place] = effect, effect.taken_from(values[:, place], rows)
            elif name not in targets and len(usual := usual_cells(column)):
                # A model that reads a driver would otherwise add its lagged effect a second time.
                values[:, place] = usual.mean()
        return cls(past, replace(read, values=values), drivers, effects, notices)

    def restored(self, made: Prediction) -> Prediction:
        """The forecast of the targets, from that of the remainder."""
        past, left_out = self.past.head(len(made.frame)), {*map(str.casefold, self.drivers)}
        places = [at for at, name in enumerate(made.columns) if name.casefold() not in left_out]
        columns = tuple(made.columns[place] for place in places)
        values = np.concatenate([made.values[None], made.quantiles]).take(places, axis=2)
        rows = past.axis.ticks[-1] - past.axis.ticks[0] + 1 + np.arange(len(made.values))
        for place, name in enumerate(columns):
            if effect := self.effects.get(name):
                values[..., place] = effect.added_to(values[..., place], rows)
        # Where every target has varied, what is constant is a driver that was held at its mean.
        varied = self.effects.keys() >= {*columns}
        said = [each for each in made.notices if not (varied and each.code == "constant_column")]
        return replace(
            made,
            frame=past,
            columns=columns,
            values=values[0],
            quantiles=values[1:],
            notices=[*self.notices, *said],
            measured={new: made.measured[at] for new, at in enumerate(places) if made.measured},
        )


def _named(query: Query) -> list[str]:
    known, columns = [*dict.fromkeys(query.known)], query.frame.columns
    if len(known) > MAX_KNOWN:
        raise TooLargeError(
            f"{len(known):,} drivers are named as known, and the limit is {MAX_KNOWN}. Keep those "
            "that matter most."
        )
    if unknown := [name for name in known if name not in columns]:
        raise InputError(
            f"`known` names {quote_some(unknown)}. Choose from {quote_some(columns, 10)}.",
            code="missing_columns",
        )
    return known


def _read_by(forecaster: Forecaster, past: Frame, drivers: Sequence[str]) -> tuple[Frame, set[str]]:
    """What the forecaster is given, and the targets in it. A trained model may read a driver."""
    targets = targets_of(past, drivers)
    if np.isnan(targets.values).all():
        raise too_few_rows(past, 0, forecaster.min_rows, "Only its drivers have values.")
    read, left_out = past.select(forecaster.columns_of(targets)), {*map(str.casefold, drivers)}
    names = {name for name in read.columns if name.casefold() not in left_out}
    if not names:
        raise InputError(
            f"The model forecasts only {quote_some(read.columns)}, named here as known. Name only "
            "the drivers, or choose a model of the other columns."
        )
    return read, names


def _unnamed(flags: Sequence[str]) -> Notice:
    message = (
        f"The last rows hold only {quote_some(flags)}, so the forecast starts after the other "
        "columns' last row. It makes no use of those flags unless they are named as drivers, "
        "with --known or `known`."
    )
    return Notice(code="drivers_unnamed", message=message)
