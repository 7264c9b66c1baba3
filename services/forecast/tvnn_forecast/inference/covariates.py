"""Known covariates, or drivers: their effect is taken out of the past, and added back ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tvnn.errors import InputError, TooLargeError, quote, quote_some
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import MAX_KNOWN
from tvnn.series.frame import Frame, flags_ahead, targets_of
from tvnn.series.marks import marked_cells
from tvnn_forecast.inference.context import too_few_rows
from tvnn_forecast.inference.covariate_effects import Effect, fit_effects, terms_of
from tvnn_forecast.inference.covariate_values import cells_at, inlier_values, read_covariates
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.prediction import Prediction

ROWS = 4096
"""Effects are fitted on this many of the newest rows, to see a yearly holiday several times."""


@dataclass(frozen=True, eq=False)
class CovariateDecomposition:
    """A series before the forecast, as the covariates' effects and the remainder."""

    past: Frame
    remainder: Frame
    drivers: Sequence[str] = ()
    effects: dict[str, Effect] = field(default_factory=dict)
    notices: Sequence[Notice] = ()

    def restore(self, made: Prediction) -> Prediction:
        """The forecast of the targets, from that of the remainder."""
        if not self.drivers:
            notices = [*self.notices, *made.extra_notices]
            return replace(made, extra_notices=notices) if self.notices else made
        past, left_out = self.past.head(len(made.frame)), {*map(str.casefold, self.drivers)}
        places = [at for at, name in enumerate(made.columns) if name.casefold() not in left_out]
        columns, grid = tuple(made.columns[at] for at in places), made.grid.take(places, axis=2)
        rows = past.axis.ticks[-1] - past.axis.ticks[0] + 1 + np.arange(len(made.values))
        for place, name in enumerate(columns):
            if effect := self.effects.get(name):
                grid[..., place] = effect.added_to(grid[..., place], rows)
        return replace(
            made,
            frame=past,
            columns=columns,
            grid=grid,
            measured=None if made.measured is None else made.measured[places],
            extra_notices=[*self.notices, *made.extra_notices],
            # Where every target has varied, what is constant is a driver held at its mean.
            omitted_notices=["constant_column"] * (self.effects.keys() >= {*columns}),
        )


def decompose(
    forecaster: Forecaster, frame: Frame, horizon: int, known: Sequence[str], origin: int | None
) -> CovariateDecomposition:
    """With no covariates, the remainder is the series itself."""
    named = _named(frame, known)
    drivers = named or (flags_ahead(frame) if origin is None else ())
    notices = _unused(forecaster, named)
    if not drivers:
        past = frame if origin is None else frame.head(origin)
        return CovariateDecomposition(past, past, notices=notices)
    ticks, stop = frame.axis.ticks, origin
    if stop is None:
        ends = target_ends(forecaster, frame, drivers)
        _check_all_named(frame, named, ends)
        stop = max(ends.values(), default=0) or len(frame)
    start = int(ticks.searchsorted(ticks[stop - 1] - ROWS + 1))
    past = frame.slice(start, stop)
    read, targets = _read_by(forecaster, past, drivers)
    if not named:
        return CovariateDecomposition(past, read, drivers, notices=notices or [_unnamed(drivers)])
    span = np.arange(ticks[start], ticks[stop - 1] + 1 + horizon)
    varied, on_values = read_covariates(frame.select(drivers), span, horizon)
    notices += on_values
    if not varied:
        return CovariateDecomposition(past, read, drivers, notices=notices)
    span, rows = span[:-horizon], past.axis.ticks - span[0]
    marked = marked_cells(read.values.T)  # They take no part, and the runner names them.
    values = read.values.copy() if marked is None else np.where(marked.T, np.nan, read.values)
    columns = dict(zip(read.columns, cells_at(replace(read, values=values), span), strict=True))
    fitted = {name: column for name, column in columns.items() if name in targets}
    effects = fit_effects(fitted, terms_of(varied), forecaster.covariate_solver)
    for place, (name, column) in enumerate(columns.items()):
        if effect := effects.get(name):
            values[:, place] = effect.taken_from(values[:, place], rows)
        elif name not in targets and len(inliers := inlier_values(column)):
            # A model that reads a driver would otherwise add its lagged effect a second time.
            values[:, place] = inliers.mean()
    values = values if marked is None else np.where(marked.T, read.values, values)
    return CovariateDecomposition(past, replace(read, values=values), drivers, effects, notices)


def remembered(forecaster: Forecaster, frame: Frame) -> tuple[str, ...]:
    """The columns that were drivers when the model was trained."""
    if not (forecaster.card and forecaster.card.known):
        return ()
    own = {*map(str.casefold, forecaster.card.known)}
    known = tuple(name for name in frame.columns if name.casefold() in own)
    return known if len(known) < len(frame.columns) else ()


def target_ends(forecaster: Forecaster, frame: Frame, drivers: Sequence[str]) -> dict[str, int]:
    """For each other column that the model reads, the rows up to its last value."""
    read = {*map(str.casefold, forecaster.columns_of(targets_of(frame, drivers)))}
    return _ends(frame, [n for n in frame.columns if n.casefold() in read and n not in drivers])


def _ends(frame: Frame, names: Sequence[str]) -> dict[str, int]:
    seen = ~np.isnan(frame.values[::-1, frame.places(tuple(names))])
    ends = (len(frame) - seen.argmax(axis=0)) * seen.any(axis=0)
    return dict(zip(names, ends.tolist(), strict=True))


def fit_cells(frame: Frame, known: Sequence[str]) -> int:
    """A measure of the fits' work. Each has a least cost, however few its rows."""
    drivers = len({*known})
    targets = max(0, len(frame.columns) - drivers)
    steps = int(np.ptp(frame.axis.ticks)) if drivers else 0
    return targets * drivers * min(max(steps, 512), ROWS)


def _named(frame: Frame, known: Sequence[str]) -> list[str]:
    known, columns = [*dict.fromkeys(known)], frame.columns
    if len(known) > MAX_KNOWN:
        raise TooLargeError(
            f"{len(known):,} drivers are named as known, and the limit is {MAX_KNOWN}. Keep those "
            "that matter most."
        )
    if unknown := [name for name in known if name not in columns]:
        raise InputError(
            option("known")
            + f" names {quote_some(unknown)}. Choose from {quote_some(columns, 10)}.",
            code="missing_columns",
        )
    return known


def _check_all_named(frame: Frame, named: Sequence[str], ends: dict[str, int]) -> None:
    """A driver that is not named counts as a target, and so leaves no row to forecast."""
    last = min(_ends(frame, named).values(), default=0)
    late = [name for name, end in ends.items() if end >= last]
    if last and late and (len(late) < len(ends) or last in ends.values()):
        raise InputError(
            f"The drivers run to {quote(frame.axis.time(last - 1))}, but so do the values of "
            f"{quote_some(late)}, which leaves no row to forecast. Add any of those that are "
            "drivers to " + option("known") + ", or leave them out of " + option("columns") + ". "
            "If all are targets, add rows in which only the drivers have values.",
            code="drivers_missing",
        )


def _read_by(forecaster: Forecaster, past: Frame, drivers: Sequence[str]) -> tuple[Frame, set[str]]:
    """What the forecaster is given, and the targets in it. A trained model may read a driver."""
    targets = targets_of(past, drivers)
    if np.isnan(targets.values).all():
        raise too_few_rows(past, 0, forecaster.spec.min_rows, "Only its drivers have values.")
    read, left_out = past.select(forecaster.columns_of(targets)), {*map(str.casefold, drivers)}
    names = {name for name in read.columns if name.casefold() not in left_out}
    if not names:
        raise InputError(
            f"The model forecasts only {quote_some(read.columns)}, named here as known. Name only "
            "the drivers, or choose a model of the other columns."
        )
    return read, names


def _unused(forecaster: Forecaster, named: Sequence[str]) -> list[Notice]:
    used = {*map(str.casefold, named)}
    own = forecaster.card.known if forecaster.card else ()
    if not (unused := [name for name in own if name.casefold() not in used]):
        return []
    message = (
        f"This forecast makes no use of {quote_some(unused)}, which the model had as drivers. To "
        "use them, give their values in the rows ahead, and name them with " + option("known") + "."
    )
    return [Notice(code="drivers_unused", message=message)]


def _unnamed(flags: Sequence[str]) -> Notice:
    message = (
        f"The last rows hold only {quote_some(flags)}, so the forecast starts after the other "
        "columns' last row. It makes no use of those flags unless they are named as drivers, "
        "with " + option("known") + "."
    )
    return Notice(code="drivers_unnamed", message=message)
