"""Groups the stretches between change points into regimes, so that one that returns is known."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.analysis.dynamics.operator_fit import Indices
from tvnn_forecast.analysis.dynamics.shift_test import JumpTest, ShiftTest

MOST_COMPARED = 128
"""The longest stretches are grouped among themselves. Each other one joins the nearest of them."""
NEGLIGIBLE = 1.0
"""A gain for each row that makes no other regime: predictions one standard deviation apart."""
BRIEF = 0.3
"""As a share of the usual stretch."""
NEVER = 1e9


def group(tests: Sequence[ShiftTest], bounds: Sequence[int]) -> tuple[list[int], list[int]]:
    """The bounds that lie between two regimes, and each remaining stretch's regime.

    Stretches share a regime while, on average, no test tells them apart. That sets how many
    regimes there are.
    """
    if len(bounds) < 3:
        return list(bounds), [0]
    edges = np.array(bounds)
    lengths = np.diff(edges)
    ranked = np.sort(lengths)
    usual = ranked[ranked.cumsum().searchsorted(lengths.sum() / 2)]
    brief = lengths < BRIEF * usual
    labels = _cluster(tests, edges, brief)
    stop = 0
    for is_brief, run in groupby(brief):
        first, stop = stop, stop + len(list(run))
        between = first > 0 and stop < len(labels) and labels[first - 1] != labels[stop]
        if is_brief and between and edges[stop] - edges[first] < 2 * BRIEF * usual:
            # This is the way from one regime to the other, and is shared between them.
            places = edges[first : stop + 1]
            gains = [t.fits.split_gain(edges[first - 1], places, edges[stop + 1]) for t in tests]
            split = first + int(np.max(gains, axis=0).argmax())
            labels[first:split], labels[split:stop] = labels[first - 1], labels[stop]
    kept = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    number = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return [*edges[kept].tolist(), bounds[-1]], [number[label] for label in labels[kept]]


def _cluster(tests: Sequence[ShiftTest], edges: Indices, brief: Flags) -> Indices:
    """However slight, a sure change of operator between two long stretches stays a change."""
    from scipy.cluster.hierarchy import fcluster, linkage

    operators = [test for test in tests if not isinstance(test, JumpTest)]
    sure = [
        at
        for at in np.flatnonzero(~brief[:-1] & ~brief[1:])
        if any(test.evidence(*edges[at : at + 3]) >= 1 for test in operators)
    ]
    compared = np.sort(np.argsort(-np.diff(edges), kind="stable")[:MOST_COMPARED])
    apart = np.max([_apart(test, edges, compared) for test in tests], axis=0)
    places = np.flatnonzero(np.isin(compared - 1, sure))
    apart[compared[places] - 1, places] = NEVER
    tree = linkage(apart[compared][np.triu_indices(len(compared), 1)], "average")
    labels: Indices = fcluster(tree, 1, "distance")[apart.argmin(axis=1)]
    for at in sure:
        if labels[at + 1] == labels[at]:
            labels[at + 1] = labels.max() + 1
    return labels


def _apart(test: ShiftTest, edges: Indices, compared: Indices) -> Floats:
    """[stretches, compared]: the gain of a fit each, as a multiple of the gain that it needs."""
    starts, stops = edges[:-1] + test.settling, edges[1:]
    usable = stops - starts >= test.part
    wanders, apart = np.zeros((len(starts), 2)), np.zeros((len(starts), len(compared)))
    own = np.flatnonzero(usable)
    for at in own:
        wanders[at] = test.wander(starts[at], stops[at])
    for place in np.flatnonzero(usable[compared]):
        pairs = np.column_stack([own, np.full_like(own, compared[place])])
        rows = test.fits.cell / (1 / (stops - starts)[pairs]).sum(axis=1)
        needed = test.needed(wanders[pairs].sum(axis=1)) + NEGLIGIBLE * rows
        apart[own, place] = test.fits.gain(starts[pairs], stops[pairs]) / needed
    apart[compared, np.arange(len(compared))] = -1
    return apart
