"""Finds the rows where a series steps, or where the operator that carries it forward changes.

Steps are found first and taken out. The operator predicts the leading principal components from
their recent past and a constant. It is tried at two sizes: a small one cannot hide two regimes in
one fit and needs few rows, and a large one sees through noise. A third test watches its error
variance. Splits are proposed at every scale, and the weakest is dropped until all that remain pass
a test against their neighbours. The segments between them are then grouped into regimes.
"""

import bisect
import heapq
import math
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.analysis.dynamics.break_tests import (
    NOISE_FLOOR,
    VARIANCE_ROWS,
    ChowTest,
    Indices,
    OperatorFits,
    VarianceTest,
    fit_operator,
)
from tvnn_forecast.analysis.dynamics.standardised import Standardised
from tvnn_forecast.analysis.dynamics.steps import (
    despike,
    find_steps,
    group_levels,
    standardise_between,
)
from tvnn_forecast.inference.components import principal_components

MIN_ROWS = 64
MAX_COMPONENTS = 4
SMALL_INPUTS, SMALL_LAG = 3, 4
LARGE_INPUTS, LARGE_LAG = 12, 16
LIFTED_INPUTS = 6
ROWS_PER_INPUT = 50
CLEARLY_QUADRATIC = 5.0  # Times the gain that chance gives.
MAX_COLUMNS = 8
MAX_BLOCKS = 65_536  # Bounds the memory. A longer series is searched in coarser blocks.
MAX_CLUSTERED = 128
"""The longest segments are grouped among themselves. Each other one joins the nearest of them."""
MIN_EFFECT = 1.0
"""A gain for each row that makes no other regime: predictions one standard deviation apart."""
TRANSITION = 0.3
"""A segment shorter than this share of the usual one may be a transition."""
CANNOT_LINK = 1e9


def find_regimes(series: Standardised) -> dict[int, int] | None:
    """The first row of each segment, and its regime's number. None if there are too few rows."""
    age = np.concatenate([np.arange(length) for length in series.lengths])
    if np.count_nonzero(series.measured & (age >= SMALL_LAG)) < MIN_ROWS - SMALL_LAG:
        return None
    rows = np.flatnonzero(series.measured)
    columns = np.column_stack([despike(each) for each in _step_columns(series.values[rows]).T])
    steps = find_steps(columns, series.rows[rows])
    if not steps:
        return _operator_regimes(series.values, age, series.measured)
    levels = dict(zip([0, *rows[steps].tolist()], group_levels(columns, steps), strict=True))
    residuals = np.zeros((len(age), columns.shape[1]))
    residuals[rows] = standardise_between(columns, steps)
    if np.abs(residuals).max() < 0.5:  # Nothing varies but for the steps.
        return _overlay(levels, {0: 0})
    return _overlay(levels, _operator_regimes(residuals, age, series.measured))


def _step_columns(values: Floats) -> Floats:
    """Of a wide table: the leading components, and the columns that stay longest on one level."""
    if values.shape[1] <= MAX_COLUMNS:
        return values
    components = principal_components(values, MAX_COMPONENTS, 0.01)
    roughness = np.abs(np.diff(values, axis=0)).sum(axis=0)
    smoothest = np.argsort(roughness, kind="stable")[: MAX_COLUMNS - MAX_COMPONENTS]
    return np.hstack([components / components.std(axis=0), values[:, smoothest]])


def _overlay(levels: dict[int, int], operators: dict[int, int]) -> dict[int, int]:
    """A regime is a level with an operator. A change of operator next to a step is that step."""
    steps = [*levels][1:]
    moved = {}
    for row, operator in operators.items():
        at = bisect.bisect(steps, row)
        nearest = min(steps[max(0, at - 1) : at + 1], key=lambda step: abs(step - row))
        moved[nearest if row and abs(nearest - row) <= 2 * VARIANCE_ROWS else row] = operator
    numbers: dict[tuple[int, int], int] = {}
    regimes, pair = {}, (0, 0)
    for row in sorted({*levels, *moved}):
        pair = levels.get(row, pair[0]), moved.get(row, pair[1])
        regimes[row] = numbers.setdefault(pair, len(numbers))
    return regimes


def _operator_regimes(values: Floats, age: Indices, measured: Flags) -> dict[int, int]:
    """`age` is each row's place in its unbroken run. Only `measured` rows count as evidence."""
    sizes = [(SMALL_INPUTS, SMALL_LAG)]
    if np.count_nonzero(measured & (age >= LARGE_LAG)) >= max(3 * MIN_ROWS, len(values) // 2):
        sizes.append((LARGE_INPUTS, LARGE_LAG))
    rows = np.flatnonzero(measured & (age >= sizes[-1][1]))
    components = principal_components(values, min(MAX_COMPONENTS, len(rows) // 30), 0.01)
    components /= components.std(axis=0)
    block = max(1 if len(rows) < 512 else 4, math.ceil(len(rows) / MAX_BLOCKS))
    tests = []
    for size, lag in sizes:
        inputs = _lagged_means(components, rows, lag, max(1, size // components.shape[1]))
        fits = OperatorFits(inputs, _remove_quadratic_terms(inputs, components[rows]), block)
        tests.append(ChowTest(fits, lag))
    sized = values if values.shape[1] <= MAX_COLUMNS else components
    tests.append(_variance_test(inputs, sized[rows], block))
    bounds, labels = _group(tests, _search(tests))
    found = [0]
    for around in zip(bounds, bounds[1:], bounds[2:], strict=False):
        test = max(tests, key=lambda test: test.score(*around))
        found.append(max(found[-1] + 1, int(rows[test.fits.best_row(*around, tests[0].part)])))
    return dict(zip(found, labels, strict=True))


def _lagged_means(components: Floats, rows: Indices, lag: int, count: int) -> Floats:
    """Means over `count` ever longer spans of the last `lag` rows, newest first, and a constant."""
    ends = np.maximum(np.geomspace(1, lag, count).round(), np.arange(1, count + 1)).astype(int)
    sums = np.vstack([np.zeros_like(components[:1]), components.cumsum(axis=0)])
    means = [
        (sums[rows - near] - sums[rows - far]) / (far - near) for near, far in pairwise([0, *ends])
    ]
    return np.column_stack([*means, np.ones(len(rows))])


def _remove_quadratic_terms(inputs: Floats, targets: Floats) -> Floats:
    """Takes out what products of the newest inputs explain, with one fit for the whole series.

    Under a fixed nonlinear law the linear operator depends on where the state is, as on the two
    wings of the Lorenz attractor. That is no change of regime. Where the law is clearly
    quadratic, its linear part may differ from segment to segment in that fit, or the products
    would explain away real changes too.
    """
    first, second = np.triu_indices(min(LIFTED_INPUTS, inputs.shape[1] - 1))
    if len(inputs) < 30 * len(first):
        return targets
    products = inputs[:, first] * inputs[:, second]
    both, terms = np.hstack([products, targets]), len(first)
    segments = max(1, len(inputs) // (ROWS_PER_INPUT * inputs.shape[1]))
    errors = OperatorFits(inputs, both, len(inputs) // segments).errors_within_blocks()
    linear = errors[terms:, terms:]
    lifted = linear - errors[terms:, :terms] @ fit_operator(errors, terms)
    gain = len(inputs) * (np.linalg.slogdet(linear)[1] - np.linalg.slogdet(lifted)[1])
    if gain < CLEARLY_QUADRATIC * terms * targets.shape[1]:
        errors = OperatorFits(inputs, both, len(inputs)).errors_within_blocks()
    return np.asarray(targets - products @ fit_operator(errors, terms))


def _variance_test(inputs: Floats, targets: Floats, block: int) -> ChowTest:
    """On the logarithm of the squared errors of one operator for the whole series.

    An operator is the same for x and 2x, so it cannot tell a muscle at rest from one at work.
    """
    rows = np.hstack([inputs, targets])
    moments = rows.T @ rows + NOISE_FLOOR * len(rows) * np.eye(rows.shape[1])
    squares = np.square(targets - inputs @ fit_operator(moments, inputs.shape[1]))
    # The floor keeps an error of nearly 0 from counting as a huge fall in size.
    sizes = np.log(squares + 0.3 * np.median(squares, axis=0) + 10 * NOISE_FLOOR)
    fits = OperatorFits(np.ones((len(sizes), 1)), sizes - sizes.mean(axis=0), block)
    return VarianceTest(fits)


def _search(tests: Sequence[ChowTest]) -> list[int]:
    blocks, spacing = tests[0].fits.blocks, tests[0].min_size
    bounds = [0, blocks]
    taken = np.zeros(blocks, dtype=bool)
    for _, position in sorted((peak for test in tests for peak in test.candidates()), reverse=True):
        if not taken[position]:
            taken[position - spacing + 1 : position + spacing] = True
            bounds.append(position)
    bounds.sort()

    def strongest(index: int) -> ChowTest:
        return max(tests, key=lambda test: test.score(*bounds[index - 1 : index + 2]))

    # A misplaced split looks weak, so the threshold rises in stages, and splits move in between.
    for threshold in (0.25, 0.5, 1.0, 1.0):
        index = 1
        while index < len(bounds) - 1:
            test = strongest(index)
            # Two splits as close as they can be are one change seen from both sides.
            if index < len(bounds) - 2:
                closest = max(test.min_size, strongest(index + 1).min_size)
                if bounds[index + 1] - bounds[index] <= 1.25 * closest:
                    bounds[index] = (bounds[index] + bounds.pop(index + 1)) // 2
                    test = strongest(index)
            start, split, stop = bounds[index - 1 : index + 2]
            bounds[index] = test.best_split(start, split, stop)
            index += 1
        bounds = _prune(tests, bounds, threshold)
    return bounds


def _prune(tests: Sequence[ChowTest], bounds: list[int], threshold: float) -> list[int]:
    after = dict(pairwise(bounds))
    before = {stop: start for start, stop in after.items()}

    def entry(split: int) -> tuple[float, int, int, int]:
        start, stop = before[split], after[split]
        return max(test.score(start, split, stop) for test in tests), start, split, stop

    queue = sorted(map(entry, bounds[1:-1]))
    while queue and queue[0][0] < threshold:
        _, start, split, stop = heapq.heappop(queue)
        if (before.get(split), after.get(split)) != (start, stop):
            continue  # A neighbour has gone since this entry was made.
        del before[split], after[split]
        after[start], before[stop] = stop, start
        for neighbour in (start, stop):
            if neighbour in before and neighbour in after:
                heapq.heappush(queue, entry(neighbour))
    return [*sorted(after), bounds[-1]]


def _group(tests: Sequence[ChowTest], bounds: Sequence[int]) -> tuple[list[int], list[int]]:
    """The bounds that lie between two regimes, and each remaining segment's regime.

    Segments share a regime while, on average, no test tells them apart. That sets how many
    regimes there are.
    """
    if len(bounds) < 3:
        return list(bounds), [0]
    edges = np.array(bounds)
    lengths = np.diff(edges)
    ranked = np.sort(lengths)
    usual = ranked[ranked.cumsum().searchsorted(lengths.sum() / 2)]
    brief = lengths < TRANSITION * usual
    labels = _cluster(tests, edges, brief)
    stop = 0
    for is_brief, run in groupby(brief):
        first, stop = stop, stop + len(list(run))
        between = first > 0 and stop < len(labels) and labels[first - 1] != labels[stop]
        if is_brief and between and edges[stop] - edges[first] < 2 * TRANSITION * usual:
            # This is the way from one regime to the other, and is shared between them.
            positions = edges[first : stop + 1]
            gains = [t.fits.split_gain(edges[first - 1], positions, edges[stop + 1]) for t in tests]
            split = first + int(np.max(gains, axis=0).argmax())
            labels[first:split], labels[split:stop] = labels[first - 1], labels[stop]
    kept = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    number = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return [*edges[kept].tolist(), bounds[-1]], [number[label] for label in labels[kept]]


def _cluster(tests: Sequence[ChowTest], edges: Indices, brief: Flags) -> Indices:
    """However slight, a significant change of operator between two long segments stays a change."""
    from scipy.cluster.hierarchy import fcluster, linkage

    operators = [test for test in tests if not isinstance(test, VarianceTest)]
    significant = [
        at
        for at in np.flatnonzero(~brief[:-1] & ~brief[1:])
        if any(test.score(*edges[at : at + 3]) >= 1 for test in operators)
    ]
    compared = np.sort(np.argsort(-np.diff(edges), kind="stable")[:MAX_CLUSTERED])
    distances = np.max([_distances(test, edges, compared) for test in tests], axis=0)
    positions = np.flatnonzero(np.isin(compared - 1, significant))
    distances[compared[positions] - 1, positions] = CANNOT_LINK
    tree = linkage(distances[compared][np.triu_indices(len(compared), 1)], "average")
    labels: Indices = fcluster(tree, 1, "distance")[distances.argmin(axis=1)]
    for at in significant:
        if labels[at + 1] == labels[at]:
            labels[at + 1] = labels.max() + 1
    return labels


def _distances(test: ChowTest, edges: Indices, compared: Indices) -> Floats:
    """[segments, compared]: the gain of a fit each, over its critical value."""
    starts, stops = edges[:-1] + test.burn_in, edges[1:]
    usable = stops - starts >= test.part
    dispersions, distances = np.zeros((len(starts), 2)), np.zeros((len(starts), len(compared)))
    own = np.flatnonzero(usable)
    for at in own:
        dispersions[at] = test.dispersion(starts[at], stops[at])
    for position in np.flatnonzero(usable[compared]):
        pairs = np.column_stack([own, np.full_like(own, compared[position])])
        rows = test.fits.block / (1 / (stops - starts)[pairs]).sum(axis=1)
        threshold = test.critical_value(dispersions[pairs].sum(axis=1)) + MIN_EFFECT * rows
        distances[own, position] = test.fits.gain(starts[pairs], stops[pairs]) / threshold
    distances[compared, np.arange(len(compared))] = -1
    return distances
