"""The one path from a series to its forecast. The library, the routes and backtests all take it.

Its unit is a block: complete series with the same columns and times, which take each step together,
as arrays. Any other series, and a single request, is a block of one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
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
from tvnn.series.nowcast import Nowcast
from tvnn_forecast.inference import covariates, kinds, ragged, revisions, sampling
from tvnn_forecast.inference.context import CELLS_IN_BATCH, Arrays, Block, Context
from tvnn_forecast.inference.forecaster import BlockForecaster, Forecaster, Levels
from tvnn_forecast.inference.prediction import Prediction

Outcome = Prediction | TvnnError
T = TypeVar("T")

_SCORES = np.linspace(-3.5, 3.5, 11)
_WEIGHTS = np.exp(-(_SCORES**2) / 2)
MEAN_LEVELS, MEAN_WEIGHTS = tuple(map(NormalDist().cdf, _SCORES)), _WEIGHTS / _WEIGHTS.sum()
"""A mean is the weighted sum of the quantiles at these levels: the trapezoid rule on their normal
scores, whose even steps also catch a rare event in the tail."""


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
    block: Block | None = None
    """Set by the pipeline, on the query of a block's first series, which then stands for all."""
    nowcast: bool = True

    @classmethod
    def of(cls, frame: Frame, options: ForecastOptions) -> Self:
        levels = DEFAULT_QUANTILES if options.quantiles is None else options.quantiles
        events = None
        if options.wanted:  # Not a request itself, which would keep the series' lists alive.
            events = Events(**{name: getattr(options, name) for name in Events.model_fields})
        known, given = tuple(options.known or ()), options.kinds or {}
        return cls(
            frame, options.horizon, levels, events, known, kinds=given, nowcast=options.nowcast
        )

    def with_model_drivers(self, forecaster: Forecaster) -> Self:
        """Unless it names its own, and if they run on past the targets."""
        if self.known or not (known := covariates.remembered(forecaster, self.frame)):
            return self
        end = max(covariates.target_ends(forecaster, self.frame, known).values(), default=0)
        return self._replace(known=known) if 0 < end < len(self.frame) else self

    @property
    def levels_to_run(self) -> Levels:
        """Those asked for, in order; those that sample paths are drawn from; and the mean's."""
        return (*sorted({*self.levels}), *(sampling.LEVELS if self.events else ()), *MEAN_LEVELS)


def forecast_batch(
    forecaster: Forecaster, queries: Sequence[Query]
) -> list[tuple[list[int], Outcome]]:
    """For each block, the places of its queries, and its prediction or error."""
    # Gather the series that are alike into blocks.
    places, batch = _gather(forecaster, [each.with_model_drivers(forecaster) for each in queries])

    # 1. Check each request.
    batch.each(lambda query: _check(forecaster, query))

    # 2. Nowcast the newest rows of each series that has versions.
    nowcasts = _nowcast(batch)

    # 3. Take the covariates' effects out of the past.
    decomposed = batch.each(
        lambda query: covariates.decompose(
            forecaster, query.frame, query.horizon, query.known, query.origin
        )
    )

    # 4. Cut the rows that the model reads: once for each row at which a column ends.
    origins = batch.each(
        lambda query, series: _cut(forecaster, query, series.remainder), decomposed
    )

    # 5. Run the model on arrays, each of which stacks the contexts of one shape.
    outputs = _run(forecaster, batch.queries, origins)
    made = batch.each(
        lambda query, cut, runs: _predict(forecaster, query, cut, runs), origins, outputs
    )

    # 6. Put the covariates' effects back.
    made = batch.each(lambda _, series, each: series.restore(each), decomposed, made)

    # 7. Widen the quantiles by the nowcasts' uncertainty.
    made |= _widen(forecaster, batch, nowcasts, made)

    # 8. Hold each column to the values that its kind allows, and take the means.
    made = batch.each(_constrain, made)

    # 9. Draw sample paths, for the queries that ask about whole paths.
    made = batch.each(_sample, made)

    return [(own, batch.errors.get(index) or made[index]) for index, own in enumerate(places)]


def forecast(forecaster: Forecaster, queries: Iterable[Query]) -> Iterator[Outcome]:
    """A prediction or an error for each query, in order. None affects another."""
    for batch in batches(forecaster, queries):
        outcomes = {
            place: outcome if isinstance(outcome, TvnnError) else outcome.series(at)
            for places, outcome in forecast_batch(forecaster, batch)
            for at, place in enumerate(places)
        }
        yield from (outcomes[place] for place in range(len(batch)))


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


def batches(forecaster: Forecaster, queries: Iterable[Query]) -> Iterator[list[Query]]:
    """Each is small enough to be forecast at once."""
    batch, total = list[Query](), 0
    for query in queries:
        levels = len(query.levels) + len(MEAN_LEVELS) + len(sampling.LEVELS) * bool(query.events)
        steps = query.horizon * (1 + levels) + forecaster.spec.context
        cells = steps * len(forecaster.columns_of(query.frame))
        if batch and total + cells > CELLS_IN_BATCH:
            yield batch
            batch, total = [], 0
        batch.append(query)
        total += cells
    yield batch


def _gather(forecaster: Forecaster, queries: Sequence[Query]) -> tuple[list[list[int]], _Batch]:
    """One query for each block, and the places of those that it stands for."""
    if len(queries) < 2 or not isinstance(forecaster, BlockForecaster):
        return [[place] for place in range(len(queries))], _Batch([*queries])
    alike, blocks = defaultdict(list), {}
    for place, query in enumerate(queries):
        if not (query.known or query.events or query.frame.versions) and query.origin is None:
            frame, options = query.frame, (query.horizon, *query.levels, *query.kinds.items())
            alike[frame.axis.key, frame.columns, frame.left_out, options].append(place)
    rows, alone = max(forecaster.spec.context, kinds.ROWS), np.ones(len(queries), dtype=bool)
    for places in alike.values():
        first = queries[places[0]].frame
        # A refusal names its series, so those that are too short, or lack a column, go alone.
        refused = len(first) < forecaster.spec.min_rows or (first.left_out and forecaster.card)
        if len(places) > 1 and not refused and not len(first.axis.jumps()):
            past = np.array([queries[place].frame.values[-rows:] for place in places])
            complete = ~np.isnan(past).any(axis=(1, 2))
            if places := list(compress(places, complete.tolist())):
                block = Block([queries[place].frame for place in places], past[complete])
                blocks[places[0]] = places, queries[places[0]]._replace(block=block)
                alone[places] = False
    blocks |= {place: ([place], queries[place]) for place in np.flatnonzero(alone).tolist()}
    return [own for own, _ in blocks.values()], _Batch([query for _, query in blocks.values()])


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


def _nowcast(batch: _Batch) -> dict[int, Nowcast]:
    """Gives each query its series as it was known at the origin, and as it was expected to end."""
    nowcasts = {}
    for index, query in enumerate(batch.queries):
        if query.frame.versions and index not in batch.errors:
            frame = revisions.known_at(query.frame, query.origin, query.known)
            if query.nowcast and (found := Nowcast.of(frame, query.known)):
                nowcasts[index], frame = found, found.frame()
            batch.queries[index] = query._replace(frame=replace(frame, versions=None))
    return nowcasts


def _widen(
    forecaster: Forecaster, batch: _Batch, nowcasts: dict[int, Nowcast], made: dict[int, Prediction]
) -> dict[int, Prediction]:
    """Each is forecast again, from a low nowcast and from a high one."""
    if not (indices := [index for index in nowcasts if index in made]):
        return {}
    frames = ((i, nowcasts[i].frame(score, together=True)) for i in indices for score in (-1, 1))
    queries = (batch.queries[i]._replace(frame=f, levels=(), events=None) for i, f in frames)
    others, widened = forecast(forecaster, queries), {}
    for index, low, high in zip(indices, others, others, strict=True):
        if isinstance(low, Prediction) and isinstance(high, Prediction):
            widened[index] = revisions.widened(made[index], nowcasts[index], low, high)
        else:
            batch.errors[index] = next(e for e in (low, high) if isinstance(e, TvnnError))
    return widened


def _cut(forecaster: Forecaster, query: Query, frame: Frame) -> ragged.Origins:
    origins = ragged.cut(forecaster, frame, query.horizon, together=query.origin is not None)
    if query.events:
        targets = len({*origins.columns} - {*query.known})
        sampling.check_path_cells(sampling.path_cells(query.events, origins.steps[0], targets))
    if query.block and isinstance(forecaster, BlockForecaster):
        [context] = origins.contexts
        inputs = forecaster.block_inputs(context, query.block.select(context.columns))
        return origins._replace(contexts=[context._replace(inputs=inputs)])
    return origins


def _run(
    forecaster: Forecaster, queries: Sequence[Query], origins: Mapping[int, ragged.Origins]
) -> dict[int, list[Arrays]]:
    """For each query, the outputs from each of its origins."""
    alike = defaultdict(list)
    for index, cut in origins.items():
        levels = queries[index].levels_to_run
        for at, (context, steps) in enumerate(zip(cut.contexts, cut.steps, strict=True)):
            shape = context.inputs["values"].shape[-2:]
            alike[context.columns, steps, levels, shape].append((index, at))
    outputs: dict[int, list[Arrays]] = {i: [{}] * len(cut.steps) for i, cut in origins.items()}
    for (columns, steps, levels, _), members in alike.items():
        parts = [_inputs(queries[index], origins[index].contexts[at]) for index, at in members]
        inputs = parts[0]
        if parts[1:]:
            inputs = {name: np.concatenate([each[name] for each in parts]) for name in inputs}
        made, row = forecaster.run(columns, inputs, steps, levels), 0
        for (index, at), part in zip(members, parts, strict=True):
            rows = slice(row, row + len(part["values"])) if queries[index].block else row
            outputs[index][at] = {name: array[rows] for name, array in made.items()}
            row += len(part["values"])
    return outputs


def _inputs(query: Query, context: Context) -> Arrays:
    """With the series first."""
    signed = kinds.declared_signed(context.columns, query.kinds)
    if query.block:
        return context.inputs | {"signed": np.tile(signed, (len(query.block.frames), 1))}
    return {name: each[None] for name, each in (context.inputs | {"signed": signed}).items()}


def _predict(
    forecaster: Forecaster, query: Query, origins: ragged.Origins, outputs: Sequence[Arrays]
) -> Prediction:
    if any(np.count_nonzero(each["diverged"]) for each in outputs):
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
        grid=np.moveaxis(grid, 0, 2) if query.block else grid,
        measured=origins.measured,
        extra_notices=origins.notices,
        block=query.block.frames if query.block else (),
    )


def _constrain(query: Query, made: Prediction) -> Prediction:
    floored, read = made.outputs["floored"], made.context.columns
    if read != made.columns:
        is_floored = dict(zip(read, floored, strict=True))
        floored = np.array([is_floored.get(name, False) for name in made.columns])
    if query.block:
        past = query.block.select(made.columns)
    else:
        past = query.frame.select(made.columns).values[: query.origin]
    support = kinds.support_of(made.columns, past, floored, query.kinds)
    levels = made.levels[: -len(MEAN_LEVELS)]

    def mean_of(grid: Floats) -> Floats:
        return np.asarray(np.einsum("l,l...", MEAN_WEIGHTS, grid[-len(MEAN_LEVELS) :]))

    grid = support.project(made.grid, mean_of(made.grid) if support.limited else None)
    mean = mean_of(grid)
    grid, mean = support.rounded(grid[: 1 + len(levels)]), support.project(mean, mean)
    if made.measured is not None:
        grid = np.where(made.is_measured, made.values, grid)
        mean = np.where(made.is_measured, made.values, mean)
    shown, imposed = 1 + len({*query.levels}), None
    if support.limited:
        imposed = support.imposed((grid[:shown] != made.grid[:shown]).any(axis=(0, 1)))
    return replace(
        made, levels=levels, grid=grid, mean=mean, support=support, imposed_kinds=imposed
    )


def _sample(query: Query, made: Prediction) -> Prediction:
    """Asking for events changes nothing else in an answer."""
    if not query.events:
        return made
    asked = len(made.levels) - len(sampling.LEVELS)
    plain = replace(made, levels=made.levels[:asked], grid=made.grid[: 1 + asked].copy())
    return replace(plain, events=sampling.answer(query.events, plain, made.quantiles[asked:]))
