"""A table's rows once every column has its role, before they are put on a grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.series.arrays import Floats, Integers, Objects
from tvnn.series.limits import check_shape
from tvnn.series.repairs import Repeats, combine_rows, occurrence, repeats_advice
from tvnn.series.timestamps import Timestamps
from tvnn.series.versions import Reports
from tvnn.tables.layout.ids import combine
from tvnn.tables.options import find_columns


@dataclass(frozen=True, eq=False)
class Records:
    columns: tuple[str, ...]
    values: Floats
    stamps: Timestamps | None
    groups: Integers  # Places in `ids`.
    ids: list[str | None]
    labels: Objects | None
    lines: Integers  # For messages.
    unselected: Floats | None = None  # The variables that the `columns` option left out.
    id_cells: Sequence[dict[str, str]] = ()  # For each of `ids`, the cells that it was made from.
    as_of: Timestamps | None = None  # Each row's version, while a time may have several.
    reports: Reports | None = None  # Every version, once the rows are the newest alone.
    conflicts: Mapping[int, InputError] = field(default_factory=dict)  # By group, if it is refused.
    likely_id: str | None = None  # For `id_column`, if it would explain the times that repeat.


def pivot(
    records: Records,
    codes: Integers,
    names: list[str],
    wanted: Sequence[str] | None,
    repeats: Repeats | Literal["keep"] | None,
) -> Records:
    """One column for each variable of a long table. Row i holds a value of `names[codes[i]]`."""
    assert records.stamps is not None  # Only repeated times make a table long.
    clocks = filter(None, (records.stamps, records.as_of))
    moments = [np.unique(each.instants(), return_inverse=True)[1] for each in clocks]
    rows = combine([records.groups, *moments], len(codes))
    if repeats == "keep":
        rows, repeats = (
            combine([rows, occurrence(combine([rows, codes], len(codes)))], len(codes)),
            None,
        )
    firsts = np.unique(rows, return_index=True)[1]
    check_shape(len(firsts), len(names))
    values, given = np.full((len(firsts), len(names)), np.nan), records.values[:, 0]
    seen = ~np.isnan(given)
    values[rows[seen], codes[seen]] = given[seen]
    if repeats is not None:
        cells = rows * len(names) + codes
        order = np.argsort(cells, kind="stable")
        places, starts = np.unique(cells[order], return_index=True)
        values.flat[places] = combine_rows(given[order, None], starts, repeats)[:, 0]
    elif (clash := seen & (values[rows, codes] != given)).any():
        row = int(clash.argmax())
        other = np.flatnonzero(seen & (rows == rows[row]) & (codes == codes[row]))[-1]
        raise InputError(
            f"Rows {records.lines[row]} and {records.lines[other]} give different values for "
            f"{quote(names[codes[row]])} at the same time. " + repeats_advice(records.likely_id),
            code="duplicate_time",
        )
    picked = find_columns(names, wanted, "columns") or list(range(len(names)))
    return replace(
        records,
        columns=tuple(names[index] for index in picked),
        values=values[:, picked],
        stamps=records.stamps.take(firsts),
        as_of=records.as_of and records.as_of.take(firsts),
        groups=records.groups[firsts],
        labels=None if records.labels is None else records.labels[firsts],
        lines=records.lines[firsts],
        unselected=np.delete(values, picked, axis=1) if wanted else None,
    )
