"""The one path from a series to its forecast. The library, the routes and backtests all take it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import NamedTuple, Self, TypeVar

import numpy as np

from tvnn.errors import InputError, TooLargeError, TvnnError
from tvnn.schemas.forecast import (
    DEFAULT_QUANTILES,
    MAX_FORECAST_CELLS,
    MAX_HORIZON,
    MAX_QUANTILES,
    Events,
    ForecastOptions,
    Kind,
)
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference import covariates, kinds, ragged, sampling
from tvnn_forecast.inference.context import CELLS_IN_BATCH, Arrays, Context
from tvnn_forecast.inference.forecaster import Forecaster, Levels
from tvnn_forecast.inference.prediction import Prediction

Outcome = Prediction | TvnnError
T = TypeVar("T")

_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
MEAN_LEVELS, MEAN_WEIGHTS = tuple(map(NormalDist().cdf, _SCORES)), _WEIGHTS / _WEIGHTS.sum()
"""A mean is the weighted sum of the quantiles at these levels: Gauss–Hermite quadrature."""


class Query(NamedTuple):
    frame: Frame
    horizon: int
    levels: Sequence[float] = DEFAULT_QUANTILES
    events: Events | None = None
    known: tuple[str, ...] = ()
    """The columns that are covariates, whose future is known. Users call them drivers."""
    origin: int | None = None
    """The row at which a backtest starts every column. No target is read from there on."""
    kinds: Mapping[str, Kind] = {}

    @classmethod
    def of(cls, frame: Frame, options: ForecastOptions) -> Self:
        levels = DEFAULT_QUANTILES if options.quantiles is None else options.quantiles
        events = None
        if options.wanted:  # Not a request itself, which would keep the series' lists alive.
            events = Events(**{name: getattr(options, name) for name in Events.model_fields})
        known, given = tuple(options.known or ()), options.kinds or {}
        return cls(frame, options.horizon, levels, events, known, kinds=given)

    @property
    def levels_to_run(self) -> Levels:
        """Those asked for, in order; those that sample paths are drawn from; and the mean's."""
        return (*sorted({*self.levels}), *(sampling.LEVELS if self.events else ()), *MEAN_LEVELS)


def forecast(forecaster: Forecaster, queries: Iterable[Query]) -> Iterator[Outcome]:
    """A prediction or an error for each query, in order. None affects another."""
    for batch in _batches(forecaster, queries):
        # 1. Check each request.
        batch.each(lambda query: _check(forecaster, query))

        # 2. Take the covariates' effects out of the past.
        decomposed = batch.each(
            lambda query: covariates.decompose(
                forecaster, query.frame, query.horizon, query.known, query.origin
            )
        )

        # 3. Cut the rows that the model reads: once for each row at which a column ends.
        origins = batch.each(
            lambda query, series: _cut(forecaster, query, series.remainder), decomposed
        )

        # 4. Run the model on arrays, each of which stacks the contexts of one shape.
        outputs = _run(forecaster, batch.queries, origins)
        made = batch.each(
            lambda query, cut, runs: _predict(forecaster, query, cut, runs), origins, outputs
        )

        # 5. Put the covariates' effects back.
        made = batch.each(lambda _, series, each: series.restore(each), decomposed, made)

        # 6. Hold each column to the values that its kind allows, and take the means.
        made = batch.each(_constrain, made)

        # 7. Draw sample paths, for the queries that ask about whole paths.
        made = batch.each(_sample, made)

        yield from (batch.errors.get(index) or made[index] for index in range(len(batch.queries)))


def forecast_one(forecaster: Forecaster, query: Query) -> Prediction:
    """Raises the query's error, if it has one."""
    [outcome] = forecast(forecaster, [query])
    if isinstance(outcome, TvnnError):
        raise outcome
    return outcome


@dataclass
class _Batch:
    queries: list[Query]
    errors: dict[int, TvnnError] = field(default_factory=dict)

    def each(self, step: Callable[..., T], *earlier: Mapping[int, object]) -> dict[int, T]:
        """`step` of each query that has not failed, and of its results from earlier steps."""
        results = {}
        for index, query in enumerate(self.queries):
            if index not in self.errors:
                try:
                    results[index] = step(query, *(result[index] for result in earlier))
                except TvnnError as error:
                    self.errors[index] = error
        return results


def _batches(forecaster: Forecaster, queries: Iterable[Query]) -> Iterator[_Batch]:
    batch, total = list[Query](), 0
    for query in queries:
        steps = query.horizon * (1 + len(query.levels_to_run)) + forecaster.spec.context
        cells = steps * len(forecaster.columns_of(query.frame))
        if batch and total + cells > CELLS_IN_BATCH:
            yield _Batch(batch)
            batch, total = [], 0
        batch.append(query)
        total += cells
    yield _Batch(batch)


def _check(forecaster: Forecaster, query: Query) -> None:
    horizon, levels = query.horizon, {*query.levels}
    kinds.check((*query.frame.columns, *query.frame.left_out), query.kinds)
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"The horizon is {horizon}. Choose one from 1 to {MAX_HORIZON}.")
    if len(levels) > MAX_QUANTILES or not all(0 < level < 1 for level in levels):
        raise InputError(f"Give at most {MAX_QUANTILES} quantile levels, each between 0 and 1.")
    if horizon * (len(levels) + 1) * len(forecaster.columns_of(query.frame)) > MAX_FORECAST_CELLS:
        raise TooLargeError(
            f"The answer would hold over {MAX_FORECAST_CELLS:,} numbers. "
            "Ask for a shorter horizon or fewer quantiles."
        )


def _cut(forecaster: Forecaster, query: Query, frame: Frame) -> ragged.Origins:
    origins = ragged.cut(forecaster, frame, query.horizon, together=query.origin is not None)
    if query.events:
        targets = len({*origins.columns} - {*query.known})
        sampling.check_path_cells(sampling.path_cells(query.events, origins.steps[0], targets))
    return origins


def _run(
    forecaster: Forecaster, queries: Sequence[Query], origins: Mapping[int, ragged.Origins]
) -> dict[int, list[Arrays]]:
    """For each query, the outputs from each of its origins."""
    alike = defaultdict(list)
    for index, cut in origins.items():
        levels = queries[index].levels_to_run
        for at, (context, steps) in enumerate(zip(cut.contexts, cut.steps, strict=True)):
            alike[context.columns, steps, levels, context.inputs["values"].shape].append(
                (index, at)
            )
    outputs: dict[int, list[Arrays]] = {i: [{}] * len(cut.steps) for i, cut in origins.items()}
    for (columns, steps, levels, _), members in alike.items():
        inputs = _stack([origins[index].contexts[at] for index, at in members])
        signed = [kinds.declared_signed(columns, queries[index].kinds) for index, _ in members]
        inputs["signed"] = np.array(signed)
        made = forecaster.run(columns, inputs, steps, levels)
        for row, (index, at) in enumerate(members):
            outputs[index][at] = {name: array[row] for name, array in made.items()}
    return outputs


def _stack(contexts: Sequence[Context]) -> Arrays:
    return {name: np.array([each.inputs[name] for each in contexts]) for name in contexts[0].inputs}


def _predict(
    forecaster: Forecaster, query: Query, origins: ragged.Origins, outputs: Sequence[Arrays]
) -> Prediction:
    if any(each["diverged"] for each in outputs):
        raise InputError(
            "The model gives no finite forecast for this series. Shorten the horizon, or train a "
            "model with the default recipe on data like it.",
            code="diverged",
        )
    context, grid = origins.contexts[0], origins.join([each["quantiles"] for each in outputs])
    return Prediction(
        forecaster=forecaster,
        context=context,
        outputs=outputs[0],
        frame=context.frame,
        columns=origins.columns,
        levels=query.levels_to_run,
        grid=grid,
        measured=origins.measured,
        extra_notices=origins.notices,
    )


def _constrain(query: Query, made: Prediction) -> Prediction:
    floored, read = made.outputs["floored"], made.context.columns
    if read != made.columns:
        is_floored = dict(zip(read, floored, strict=True))
        floored = np.array([is_floored.get(name, False) for name in made.columns])
    past = query.frame.select(made.columns).values[: query.origin]
    support, asked = kinds.support_of(made.columns, past, floored, query.kinds), -len(MEAN_LEVELS)

    def mean_of(grid: Floats) -> Floats:
        return np.asarray(MEAN_WEIGHTS @ grid[asked:].swapaxes(0, 1))

    grid = support.project(made.grid, mean_of(made.grid))
    mean = mean_of(grid)
    grid, mean = support.rounded(grid[:asked]), support.project(mean, mean)
    if made.measured is not None:
        grid = np.where(made.is_measured, made.values, grid)
        mean = np.where(made.is_measured, made.values, mean)
    shown = 1 + len({*query.levels})
    changed = (grid[:shown] != made.grid[:shown]).any(axis=(0, 1))
    notices = [*made.extra_notices, *(support.notices(changed) if changed.any() else ())]
    levels = made.levels[:asked]
    return replace(
        made, levels=levels, grid=grid, mean=mean, support=support, extra_notices=notices
    )


def _sample(query: Query, made: Prediction) -> Prediction:
    """Asking for events changes nothing else in an answer."""
    if not query.events:
        return made
    asked = len(made.levels) - len(sampling.LEVELS)
    plain = replace(made, levels=made.levels[:asked], grid=made.grid[: 1 + asked].copy())
    return replace(plain, events=sampling.answer(query.events, plain, made.quantiles[asked:]))
