"""Runs the forecast graph on a batch of contexts, to any horizon, with bounds and quantiles."""

from typing import NamedTuple

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.from_scratch.limits import Limits
from tvnn_forecast.inference.from_scratch.quantiles import PAST_ROWS
from tvnn_forecast.inference.from_scratch.stored_arrays import ServingArrays
from tvnn_forecast.inference.operators import Descriptions, summarise_operators
from tvnn_forecast.inference.runtime import Graph


class Rolled(NamedTuple):
    """The batch comes first in every field."""

    values: Floats  # [batch, horizon, columns], in the user's units
    quantiles: Floats  # [batch, levels, horizon, columns]
    described: Descriptions
    local_weight: list[float]
    bounded: list[bool]
    finite: list[bool]
    foreign: Flags | None  # [batch, columns]: rescaled for the model.


@np.errstate(all="ignore")  # Whatever overflows is marked as not finite.
def roll_out(
    graph: Graph,
    card: ModelCard,
    arrays: ServingArrays,
    given: Floats,
    measured: Flags,
    clock: Floats,
    horizon: int,
    levels: tuple[float, ...],
) -> Rolled:
    scaling, errors, steps = arrays.scaling, arrays.errors, card.graph_steps
    limits = Limits.of(given, scaling)
    rows = limits.to_model(given)
    made, operators, weights, clipped, apart = graph.run_in_parts(
        context=scaling.for_graph(rows), clock=clock
    )
    parts, context = [scaling.undo(made)], rows
    past, near = rows[:, -PAST_ROWS:] / scaling.scale, parts[0] / scaling.scale
    doubts = errors.scale.doubts(past, measured[:, -PAST_ROWS:], clock[:, 1], near, apart)
    for done in range(steps, horizon, steps):
        fed = limits.bound(np.nan_to_num(parts[-1]))[0]
        context = np.concatenate([context, fed], axis=1)[:, -card.context :]
        made, _, _, again, _ = graph.run_in_parts(
            context=scaling.for_graph(context), clock=clock + done
        )
        parts.append(scaling.undo(made))
        clipped = clipped + again
    forecast = (np.concatenate(parts, axis=1) if parts[1:] else parts[0])[:, :horizon]
    if scaling.any_constant or limits.flat.any():
        # A column that has not moved in a whole season stays put. A shorter rest may be night.
        rested = limits.flat & (clock[:, 1, None, None] > max(card.period, card.calendar))
        forecast = np.where(scaling.constant | rested, rows[:, -1:], forecast)
    forecast, acted = limits.bound(forecast)

    bands = errors.quantiles(doubts, forecast / scaling.scale, levels) * scaling.scale
    values, quantiles = (
        limits.to_user(forecast),
        limits.to_user(bands.swapaxes(0, 1)).swapaxes(0, 1),
    )
    if scaling.any_constant:
        quantiles = np.where(scaling.constant, values[:, None], quantiles)
    cells = [each.reshape(len(given), -1) for each in (values, quantiles, operators)]
    finite = np.isfinite(np.concatenate(cells, axis=1)).all(axis=1)
    operators[~finite] = 0
    return Rolled(
        values,
        quantiles,
        summarise_operators(operators, arrays.summarised(rows[:, -card.segment :])),
        weights.tolist(),
        (acted | (clipped > 0)).tolist(),
        finite.tolist(),
        limits.foreign,
    )
