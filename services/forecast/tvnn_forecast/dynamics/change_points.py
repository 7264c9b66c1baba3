"""Finds the rows where the operator that carries a series forward is replaced by another.

The operator predicts the leading principal components from their recent past and a constant.
It is tried at two sizes: a small one cannot hide two regimes in one fit and needs few rows, and a
large one sees through noise. Splits are proposed at every scale, and the weakest is dropped until
all that remain pass `ShiftTest` against their neighbours.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.dynamics.operator_fit import Indices, OperatorFits
from tvnn_forecast.dynamics.shift_test import ShiftTest
from tvnn_forecast.inference.components import principal_components

MIN_ROWS = 64
MAX_COMPONENTS = 4
SMALL_INPUTS, SMALL_LAG = 3, 4
LARGE_INPUTS, LARGE_LAG = 12, 16
LIFTED_INPUTS = 6
MAX_CELLS = 65_536  # Bounds the memory. A longer series is searched in coarser cells.


def find_change_points(values: Floats, lengths: Sequence[int], measured: Flags) -> list[int] | None:
    """The first row of each new regime, or None if there are too few rows to tell.

    `values` is runs of the given `lengths`, end to end. Only `measured` rows count as evidence.
    """
    sizes = [(SMALL_INPUTS, SMALL_LAG)]
    age = np.concatenate([np.arange(length) for length in lengths])
    if np.count_nonzero(measured & (age >= LARGE_LAG)) >= max(3 * MIN_ROWS, len(values) // 2):
        sizes.append((LARGE_INPUTS, LARGE_LAG))
    rows = np.flatnonzero(measured & (age >= sizes[-1][1]))
    if len(rows) < MIN_ROWS - SMALL_LAG:
        return None
    components = principal_components(values, min(MAX_COMPONENTS, len(rows) // 30), 0.01)
    components /= components.std(axis=0)
    cell = max(1 if len(rows) < 512 else 4, math.ceil(len(rows) / MAX_CELLS))
    tests = []
    for size, lag in sizes:
        inputs = _recent_past(components, rows, lag, max(1, size // components.shape[1]))
        fits = OperatorFits(inputs, _less_quadratic_part(inputs, components[rows]), cell)
        tests.append(ShiftTest(fits, lag))
    return sorted({int(rows[row]) for row in _search(tests)})


def _recent_past(components: Floats, rows: Indices, lag: int, count: int) -> Floats:
    """Means over `count` ever longer spans of the last `lag` rows, newest first, and a constant."""
    ends = np.maximum(np.geomspace(1, lag, count).round(), np.arange(1, count + 1)).astype(int)
    sums = np.vstack([np.zeros_like(components[:1]), components.cumsum(axis=0)])
    means = [
        (sums[rows - near] - sums[rows - far]) / (far - near) for near, far in pairwise([0, *ends])
    ]
    return np.column_stack([*means, np.ones(len(rows))])


def _less_quadratic_part(inputs: Floats, targets: Floats) -> Floats:
    """Takes out what products of the newest inputs explain, with one fit for the whole series.

    Under a fixed nonlinear law the linear operator depends on where the state is, as on the two
    wings of the Lorenz attractor. That is no change of regime.
    """
    first, second = np.triu_indices(min(LIFTED_INPUTS, inputs.shape[1] - 1))
    if len(inputs) < 30 * len(first):
        return targets
    products = inputs[:, first] * inputs[:, second]
    weights = np.linalg.lstsq(np.hstack([products, inputs]), targets, rcond=1e-6)[0]
    return np.asarray(targets - products @ weights[: len(first)])


def _search(tests: Sequence[ShiftTest]) -> list[int]:
    cells, spacing = tests[0].fits.cells, tests[0].shortest
    bounds = [0, cells]
    taken = np.zeros(cells, dtype=bool)
    for _, place in sorted((peak for test in tests for peak in test.proposals()), reverse=True):
        if not taken[place]:
            taken[place - spacing + 1 : place + spacing] = True
            bounds.append(place)
    bounds.sort()

    def strongest(index: int) -> ShiftTest:
        return max(tests, key=lambda test: test.evidence(*bounds[index - 1 : index + 2]))

    # A misplaced split looks weak, so the bar rises in stages, with the splits moved in between.
    for needed in (0.25, 0.5, 1.0, 1.0):
        index = 1
        while index < len(bounds) - 1:
            test = strongest(index)
            # Two splits as close as they can be are one change seen from both sides.
            if index < len(bounds) - 2:
                closest = max(test.shortest, strongest(index + 1).shortest)
                if bounds[index + 1] - bounds[index] <= 1.25 * closest:
                    bounds[index] = (bounds[index] + bounds.pop(index + 1)) // 2
                    test = strongest(index)
            start, split, stop = bounds[index - 1 : index + 2]
            bounds[index] = test.best_split(start, split, stop)
            index += 1
        bounds = _prune(tests, bounds, needed)
    found = []
    for index in range(1, len(bounds) - 1):
        test = strongest(index)
        start, split, stop = bounds[index - 1 : index + 2]
        found.append(test.fits.best_row(start, split, stop, tests[0].part))
    return found


def _prune(tests: Sequence[ShiftTest], bounds: list[int], needed: float) -> list[int]:
    after = dict(pairwise(bounds))
    before = {stop: start for start, stop in after.items()}

    def entry(split: int) -> tuple[float, int, int, int]:
        start, stop = before[split], after[split]
        return max(test.evidence(start, split, stop) for test in tests), start, split, stop

    queue = sorted(map(entry, bounds[1:-1]))
    while queue and queue[0][0] < needed:
        _, start, split, stop = heapq.heappop(queue)
        if (before.get(split), after.get(split)) != (start, stop):
            continue  # A neighbour has gone since this entry was made.
        del before[split], after[split]
        after[start], before[stop] = stop, start
        for neighbour in (start, stop):
            if neighbour in before and neighbour in after:
                heapq.heappush(queue, entry(neighbour))
    return [*sorted(after), bounds[-1]]
