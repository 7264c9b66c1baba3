"""Tables that keep every published version of each row, dated by a column such as as_of."""

from collections.abc import Collection, Sequence

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.tables.formats.cells import NUMBER, TIME
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.ids import combine
from tvnn.tables.layout.vocabulary import Hint


def find_version(body: Body, times: Floats, taken: Collection[int]) -> list[int]:
    """The column that is named as one, if there is one and times repeat."""
    full = body.counts[NUMBER] + body.counts[TIME] == len(body)
    named = [c for c, hint in enumerate(body.hints) if hint is Hint.VERSION and full[c]]
    named = [column for column in named if column not in taken]
    return named[:1] if named and len(np.unique(times)) < len(times) else []


def end_to_end(times: Floats, ranks: Integers) -> Floats:
    """Times that repeat only within a version."""
    apart: Floats = times + ranks * (3 * np.ptp(times) + 1)
    return apart


def superseded(body: Body, keys: Sequence[int], times: Floats, ranks: Integers) -> Flags:
    """The rows whose series has a newer version of the same time."""
    codes = (body.sheet.codes(key)[0] for key in keys)
    rows = combine([np.unique(times, return_inverse=True)[1], *codes], len(times))
    newest = np.zeros(rows.max() + 1, dtype=np.int64)
    np.maximum.at(newest, rows, ranks)
    return np.asarray(ranks < newest[rows])
