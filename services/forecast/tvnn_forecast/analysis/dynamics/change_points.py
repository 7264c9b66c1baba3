"""Finds the rows where the operator that carries a series forward is replaced by another.

The operator predicts the leading principal components from their recent past and a constant.
It is tried at two sizes: a small one cannot hide two regimes in one fit and needs few rows, and a
large one sees through noise. A third test watches the size of its errors. Splits are proposed at
every scale, and the weakest is dropped until all that remain pass a test against their neighbours.
The stretches between them are then grouped into regimes.
"""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.analysis.dynamics.grouping import group
from tvnn_forecast.analysis.dynamics.operator_fit import (
    NOISE_FLOOR,
    Indices,
    OperatorFits,
    operator_of,
)
from tvnn_forecast.analysis.dynamics.shift_test import JumpTest, ShiftTest
from tvnn_forecast.inference.components import principal_components

MIN_ROWS = 64
MAX_COMPONENTS = 4
SMALL_INPUTS, SMALL_LAG = 3, 4
LARGE_INPUTS, LARGE_LAG = 12, 16
LIFTED_INPUTS = 6
STRETCH_IN_INPUTS = 50
CLEARLY_QUADRATIC = 5.0  # Times the gain that chance gives.
MOST_SIZES = 8
MAX_CELLS = 65_536  # Bounds the memory. A longer series is searched in coarser cells.


def find_regimes(values: Floats, lengths: Sequence[int], measured: Flags) -> dict[int, int] | None:
    """The first row of each stretch, and its regime's number. None if there are too few rows.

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
    sized = values if values.shape[1] <= MOST_SIZES else components
    tests.append(_size_test(inputs, sized[rows], cell))
    bounds, labels = group(tests, _search(tests))
    found = [0]
    for around in zip(bounds, bounds[1:], bounds[2:], strict=False):
        test = max(tests, key=lambda test: test.evidence(*around))
        found.append(max(found[-1] + 1, int(rows[test.fits.best_row(*around, tests[0].part)])))
    return dict(zip(found, labels, strict=True))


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
    wings of the Lorenz attractor. That is no change of regime. Where the law is clearly
    quadratic, its linear part may differ from stretch to stretch in that fit, or the products
    would explain away real changes too.
    """
    first, second = np.triu_indices(min(LIFTED_INPUTS, inputs.shape[1] - 1))
    if len(inputs) < 30 * len(first):
        return targets
    products = inputs[:, first] * inputs[:, second]
    both, terms = np.hstack([products, targets]), len(first)
    stretches = max(1, len(inputs) // (STRETCH_IN_INPUTS * inputs.shape[1]))
    errors = OperatorFits(inputs, both, len(inputs) // stretches).errors_within_cells()
    linear = errors[terms:, terms:]
    lifted = linear - errors[terms:, :terms] @ operator_of(errors, terms)
    gain = len(inputs) * (np.linalg.slogdet(linear)[1] - np.linalg.slogdet(lifted)[1])
    if gain < CLEARLY_QUADRATIC * terms * targets.shape[1]:
        errors = OperatorFits(inputs, both, len(inputs)).errors_within_cells()
    return np.asarray(targets - products @ operator_of(errors, terms))


def _size_test(inputs: Floats, targets: Floats, cell: int) -> ShiftTest:
    """On the logarithm of the squared errors of one operator for the whole series.

    An operator is the same for x and 2x, so it cannot tell a muscle at rest from one at work.
    """
    rows = np.hstack([inputs, targets])
    moments = rows.T @ rows + NOISE_FLOOR * len(rows) * np.eye(rows.shape[1])
    squares = np.square(targets - inputs @ operator_of(moments, inputs.shape[1]))
    # The floor keeps an error of nearly 0 from counting as a huge fall in size.
    sizes = np.log(squares + 0.3 * np.median(squares, axis=0) + 10 * NOISE_FLOOR)
    fits = OperatorFits(np.ones((len(sizes), 1)), sizes - sizes.mean(axis=0), cell)
    return JumpTest(fits)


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
    return bounds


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
