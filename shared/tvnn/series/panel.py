"""Arranges the series of a long table in bulk, where they are complete and share their times."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tvnn.errors import TvnnError
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.axis import TimeAxis
from tvnn.series.repairs import Repairs, placeholder_rows
from tvnn.series.timestamps import Timestamps


def arrange_alike(
    repairs: Repairs,
    values: Floats,
    stamps: Timestamps | None,
    order: Integers,
    sizes: Integers,
    unselected: Floats | None,
) -> Iterator[tuple[Integers, Floats, TimeAxis]]:
    """Series' numbers, with their values [series, rows, columns] and their one axis.

    `order` lists the rows of each series in turn, and `sizes` says how many each has. The first
    of a set is arranged as usual. If that only moves its rows, the others' are moved likewise.
    A series that is not given here needs repairs of its own.
    """
    starts = np.cumsum(sizes) - sizes
    for members in _alike(sizes, stamps.values[order[starts % len(order)]] if stamps else None):
        rows = order[starts[members, None] + np.arange(sizes[members[0]])]
        own = values[rows]
        kept = ~np.isnan(own).any(axis=(1, 2))
        for times in (stamps.values, stamps.offsets) if stamps else ():
            if times is not None:
                kept &= (times[rows] == times[rows[0]]).all(axis=1)
        if np.count_nonzero(kept) < 2:
            continue
        trial = replace(repairs, zeros="keep", uneven=False, counts=Counter())
        with suppress(TvnnError):  # Each series is then refused by itself.
            _, axis, source = trial.arrange(own[kept.argmax()], stamps and stamps.take(rows[0]))
            in_order = source[source >= 0]
            if len(in_order) < rows.shape[1] or not np.diff(axis.ticks).all():
                continue
            others = None if unselected is None else unselected[rows[:, in_order]]
            kept &= ~_has_doubtful_zeros(repairs, own[:, in_order], others)
            own = own[kept].take(source, axis=1)
            own[:, source < 0] = np.nan
            repairs.counts.update({code: n * len(own) for code, n in trial.counts.items()})
            yield members[kept], own, axis


def _alike(sizes: Integers, first_times: Floats | None) -> list[Integers]:
    """The sets of two or more series that have one length, and start together."""
    keys = [sizes] if first_times is None else [sizes, first_times]
    order = np.lexsort(keys)
    edges = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    return [each for each in np.split(order, edges) if len(each) > 1 and sizes[each[0]]]


def _has_doubtful_zeros(repairs: Repairs, values: Floats, unselected: Floats | None) -> Flags:
    """For each of [series, rows, columns], whether `repairs` has zeros of it to judge."""
    measures = np.delete(values, [*repairs.drivers], axis=2) if repairs.drivers else values
    blank = (measures == 0).all(axis=2)
    if repairs.zeros is not None:
        return np.asarray(blank.any(axis=1) & (repairs.zeros == "missing"))
    doubtful: Flags = (blank[:, 1:] & blank[:, :-1]).any(axis=1)
    for at in np.flatnonzero(doubtful):
        whole = measures[at] if unselected is None else np.hstack([measures[at], unselected[at]])
        doubtful[at] = placeholder_rows(whole) is not None
    return doubtful
