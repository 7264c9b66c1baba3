"""Runs the pretrained network, tuned or not, on windows of any width, to any horizon."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.weights import CONTEXT, STEPS

RELATIVES = 32
"""A wider table is forecast in even groups of neighbouring columns, so its cost stays linear."""


class Run(NamedTuple):
    """Each field is [tables, columns, ...]."""

    quantiles: Floats  # [..., steps, 1 + levels], the median first
    local_weight: Floats
    bounded: Floats
    seen: Floats  # [..., rows]: 0 where a cell is missing, or was taken for an error
    floored: Flags  # [..., 1]


def run_to_horizon(
    run: Callable[[Floats, int, tuple[float, ...]], Run],
    values: Floats,
    horizon: int,
    levels: tuple[float, ...],
) -> Run:
    """`values` are [tables, columns, rows]. Past one run's steps, the medians are fed back in."""
    if horizon <= STEPS:
        return run(values, horizon, levels)
    first = run(values, STEPS, (*levels, 0.1, 0.9))
    medians, bounded = [first.quantiles[..., 0]], first.bounded
    for _ in range(STEPS, horizon, STEPS):
        values = np.concatenate([values, medians[-1]], axis=2)[..., -CONTEXT:]
        later = run(values, STEPS, ())
        medians.append(later.quantiles[..., 0])
        bounded = bounded + later.bounded
    beyond = _with_bands(np.concatenate(medians[1:], axis=2)[..., : horizon - STEPS], first)
    quantiles = np.concatenate([first.quantiles, beyond], axis=2)[..., :-2]
    return first._replace(quantiles=quantiles, bounded=bounded)


def run_network(
    graph: Graph, values: Floats, calendar: Floats, steps: int, levels: tuple[float, ...]
) -> Run:
    tables, columns, _ = values.shape
    calendar = calendar.astype(np.float32)
    asked = {"steps": np.arange(steps, dtype=np.int64), "scores": normal_scores(levels)}
    groups, size = -(-columns // RELATIVES), max(1, RELATIVES // columns)
    edges = [columns * group // groups for group in range(groups + 1)]
    parts: list[list[NDArray[Any]]] = [
        graph.run(
            values=values[at : at + size, start:stop], calendar=calendar[at : at + size], **asked
        )
        for at in range(0, tables, size)
        for start, stop in pairwise(edges)
    ]
    outputs = map(np.concatenate, zip(*parts, strict=True)) if parts[1:] else parts[0]
    return Run(*(each.reshape(tables, columns, *each.shape[1:]) for each in outputs))


@lru_cache(maxsize=256)
def normal_scores(levels: tuple[float, ...]) -> Floats:
    """The median's first."""
    return np.array([NormalDist().inv_cdf(level) for level in (0.5, *levels)])


def _with_bands(medians: Floats, first: Run) -> Floats:
    """With the first run's bands. They go on widening as the one between its last two levels did.

    That is held between not at all and a random walk's pace. A later run's own bands would be too
    narrow: it takes the smooth medians for measurements.
    """
    floored = first.floored[..., None]

    def roots(values: Floats) -> Floats:
        return np.where(floored, np.sqrt(np.abs(values)), values)

    learned = roots(first.quantiles)
    offsets = learned - learned[..., :1]
    early, late = (offsets[:, :, n : 2 * n].mean(axis=2) for n in (STEPS // 4, STEPS // 2))
    with np.errstate(all="ignore"):
        widening = np.diff(late[..., -2:]) / np.diff(early[..., -2:])
        pace = np.nan_to_num(np.log2(widening)).clip(0, 0.5)
    ahead = np.arange(STEPS + 1, STEPS + 1 + medians.shape[2]) / (0.75 * STEPS)
    bands = roots(medians[..., None]) + late[:, :, None] * ahead[:, None] ** pace[:, :, None]
    return np.asarray(np.where(floored, np.square(bands.clip(min=0)), bands))
