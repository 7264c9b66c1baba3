"""The one reader behind every command and upload."""

from collections import Counter
from dataclasses import replace
from itertools import filterfalse, repeat
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from tvnn.errors import InputError, TvnnError, all_failed, quote
from tvnn.messages import option
from tvnn.schemas.common import Notice
from tvnn.schemas.experiment import GROUP
from tvnn.series.axis import ROWS
from tvnn.series.frame import Frame, check_names, targets_of
from tvnn.series.gaps import gap_notices, hold_values, uneven_notices, usable_columns
from tvnn.series.limits import MAX_SERIES, check_limit, check_shape
from tvnn.series.panel import arrange_alike
from tvnn.series.repairs import Repairs
from tvnn.series.uneven import NEWEST
from tvnn.series.versions import Versions
from tvnn.tables.formats.cells import Markers
from tvnn.tables.formats.columnar import to_arrow, typed_sheet
from tvnn.tables.formats.load import load
from tvnn.tables.formats.sheet import ColumnCells, Sheet
from tvnn.tables.layout.choice import SeveralTablesError, choose_block
from tvnn.tables.layout.hints import Hint, hint
from tvnn.tables.layout.orientation import orient
from tvnn.tables.layout.records import Records
from tvnn.tables.layout.replicates import REPLICATE_COLUMN
from tvnn.tables.layout.roles import RoleAssignment
from tvnn.tables.layout.samples import read_listed_samples, read_named_samples
from tvnn.tables.options import (
    ExperimentOptions,
    ReadOptions,
    find_columns,
    fold,
    pairs,
    parse_step,
)
from tvnn.tables.table import Layout, Table

__all__ = ["Layout", "SeveralTablesError", "Table", "read_layout", "read_table"]


def read_table(
    source: Path | BinaryIO | pd.DataFrame | pa.Table,
    options: ReadOptions | None = None,
    tolerance: float = 0,
) -> Table:
    """Every series in a file or a table, with a notice for each repair.

    Series that cannot be arranged go to `unread`. If they are more than the share `tolerance` of
    the series, or all of them, the first one's error is raised.
    """
    options = options or ReadOptions()
    if options.columns and options.known:
        options = options.model_copy(update={"columns": (*options.columns, *options.known)})
    if isinstance(source, pd.DataFrame):
        source, options = to_arrow(source, options)
    if in_memory := isinstance(source, pa.Table):
        sheets, notices = [typed_sheet(source, Markers.of(options))], list[Notice]()
    elif isinstance(loaded := load(source, options), bytes):
        return _renamed(_read_edf(loaded, options).with_drivers(options.known), options)
    else:
        sheets, notices = loaded
        del loaded
    records, layout, notices = _records(sheets, options, notices)
    types = _key_types(sheets[0], layout)
    del sheets
    if not in_memory:
        check_limit(len(records.ids), MAX_SERIES, "series")
    replicated = any(notice.code == "replicates" for notice in notices)
    repeats = options.repeated_rows or ("mean" if replicated else None)
    experiment = isinstance(options, ExperimentOptions)
    drivers = find_columns(records.columns, options.known, "known")
    step, newest = parse_step(options.step, records.stamps), options.step == NEWEST
    repairs = Repairs(step, repeats, options.zeros, drivers, options.uneven, newest)
    repairs.likely_id = records.likely_id
    frames, unread, whole = _frames(records, repairs, tolerance)
    notices += repairs.notices() + uneven_notices(frames)
    known = tuple(records.columns[place] for place in drivers)
    if options.holds_values:
        frames = [hold_values(frame, len(targets_of(frame, known))) for frame in frames]
    if not options.columns:
        targets = [targets_of(frame, known) for frame in frames]
        usable, unusable = usable_columns(targets, keep_stopped=experiment)
        if known and targets[0].columns[0] not in usable and len(targets[0]) == len(frames[0]):
            # What runs on with the drivers may be one more, so the first variable has not stopped.
            usable, unusable = usable_columns(targets, keep_stopped=True)
        left_out = tuple(sorted(set(records.columns) - {*usable, *known}))
        names = tuple(filterfalse(set(left_out).__contains__, records.columns))
        if left_out:
            frames = [replace(frame.select(names), left_out=left_out) for frame in frames]
        notices += unusable
    layout = layout.model_copy(update={"value_columns": frames[0].columns, "known_columns": known})
    if not experiment:
        holed = [targets_of(frame, known) for frame in frames if frame.id not in whole]
        holed = [frame for frame in holed if not frame.axis.uneven]
        notices += gap_notices(holed) if holed else []
    return _renamed(Table(frames, notices, layout, types=types, unread=unread), options)


def read_layout(source: Path | BinaryIO, options: ReadOptions | None = None) -> Layout:
    """The `header` and `tables` to choose among, even where `read_table` fails."""
    options = options or ReadOptions()
    # Names do not depend on the decimal mark, so an unsettled one must not stop this.
    settled = {"decimal": options.decimal or "point", "skip_rows": options.skip_rows or 0}
    options = options.model_copy(update=settled)
    try:
        if isinstance(loaded := load(source, options), bytes):
            return _read_edf(loaded, ReadOptions(table=options.table)).layout
        block, tables, _ = choose_block(loaded[0], options)
    except SeveralTablesError as error:
        return Layout(header=(), tables=error.titles)
    try:
        header = orient(block, options)[0].names
    except InputError:
        header = () if block.header is None else tuple(filter(None, block.sheet.row(block.header)))
    return Layout(header=header, tables=tables)


def _read_edf(data: bytes, options: ReadOptions) -> Table:
    from tvnn.tables.formats.edf import read_edf  # Slow to import.

    return read_edf(data, options)


def _records(
    sheets: list[Sheet], options: ReadOptions, notices: list[Notice]
) -> tuple[Records, Layout, list[Notice]]:
    block, tables, skipped = choose_block(sheets, options)
    experiment = options if isinstance(options, ExperimentOptions) else None
    transposed: list[Notice] = []
    read = listed = read_listed_samples(block, experiment) if experiment else None
    if read is None:
        body, transposed = orient(block, options)
        if (read := read_named_samples(body, options)) is None:
            roles = RoleAssignment(body, options)
            records, layout = roles.run()
            read = records, layout, roles.notices
    records, layout, assigned = read
    update: dict[str, object] = {"tables": tables}
    if experiment and experiment.design and not listed:
        update |= {"design": experiment.design, "by": experiment.by}
    elif experiment:
        update |= _own_design(records, experiment)
    return records, layout.model_copy(update=update), [*notices, *skipped, *transposed, *assigned]


def _own_design(records: Records, options: ExperimentOptions) -> dict[str, object]:
    """The design that the columns of the ids make, and its groups.

    Unless groups are asked for, there are some only if the file shows what its replicates are.
    """
    names = list(records.id_cells[0]) if records.id_cells else []
    sampled_once = len(records.values) <= len(records.ids)
    replicates = [
        name
        for name in names
        if REPLICATE_COLUMN.fullmatch(name)
        or (hint(name) is Hint.SUBJECT and (sampled_once or options.design))
    ]
    by, pooled = options.by, {}
    if not by and (replicates or options.design or names == [GROUP]):
        by = tuple(name for name in names if name not in replicates)
        if replicates and not by:
            by, pooled = (GROUP,), {GROUP: "all"}
    if not by or not (pooled or fold(by[0]) in map(fold, names)):
        return {"design": None, "by": by}  # The analysis takes `group` from the names.
    rows = zip(records.ids, records.id_cells, strict=True)
    return {"design": [{"": name or ""} | cells | pooled for name, cells in rows], "by": by}


def _key_types(sheet: Sheet, layout: Layout) -> dict[str, pa.DataType]:
    if not isinstance(sheet.cells, ColumnCells):
        return {}
    given = dict(zip(sheet.cells.names, sheet.cells.types, strict=True))
    keys = {"id": layout.id_columns, "time": layout.time_columns}
    return {key: given[own[0]] for key, own in keys.items() if len(own) == 1 and own[0] in given}


def _frames(
    records: Records, repairs: Repairs, tolerance: float
) -> tuple[list[Frame], dict[str | None, TvnnError], set[str | None]]:
    """Also the series that were refused, and the ids of those that are known to have no gap."""
    order = np.argsort(records.groups, kind="stable")
    sizes = np.bincount(records.groups, minlength=len(records.ids))
    frames: dict[int, Frame] = {}
    unread: dict[str | None, TvnnError] = {}
    gapless: set[str | None] = set()
    stops, alone, total = sizes.cumsum(), sizes > 0, 0
    tolerated = tolerance * len({*np.flatnonzero(sizes).tolist(), *records.conflicts})

    def in_series(group: int, error: InputError) -> InputError:
        name = records.ids[group]
        place = "" if name is None else f"In the series {quote(name)}: "
        if records.likely_id and error.code == "uneven_time":
            split = option("id_column", records.likely_id)
            place += "If these rows are several series, use " + split + ". "
        return InputError(place + error.message, code=error.code)

    def refuse(group: int, error: InputError) -> None:
        name, error = records.ids[group], in_series(group, error)
        # The rows with no id may be of any series.
        if name is None and sizes[group] > tolerance * len(order):
            raise error
        unread[name], alone[group] = error, False
        if len(unread) > tolerated:
            raise next(iter(unread.values())) from None

    for group, error in records.conflicts.items():
        refuse(group, error)
    if len(sizes) > 1 and records.labels is None and not records.reports:
        alike = arrange_alike(
            repairs, records.values, records.stamps, order, sizes, records.unselected
        )
        for members, block, axis in alike:
            if unread:
                members, block = members[alone[members]], block[alone[members]]
            ids = [records.ids[group] for group in members.tolist()]
            made = map(Frame, repeat(records.columns), block, repeat(axis), ids)
            frames.update(zip(members.tolist(), made, strict=True))
            gapless.update(() if np.isnan(block).any() or len(axis.jumps()) else ids)
            alone[members], total = False, total + len(block) * len(axis)
            check_shape(total, len(records.columns))
    for group in np.flatnonzero(alone).tolist():
        name, rows = records.ids[group], order[stops[group] - sizes[group] : stops[group]]
        whole = len(rows) == len(order)
        values = np.ascontiguousarray(records.values if whole else records.values[rows])
        stamps = records.stamps if whole or not records.stamps else records.stamps.take(rows)
        unselected = None if records.unselected is None else records.unselected[rows]
        try:
            values, axis, source = repairs.arrange(values, stamps, records.lines[rows], unselected)
            versions = None
            if (reports := records.reports) and stamps:
                own = np.arange(
                    *reports.series.searchsorted(records.groups[rows[0]] + np.arange(2))
                )
                versions = Versions.of(reports.take(own), stamps, source, axis)
        except InputError as error:
            refuse(group, error)
            continue
        if axis.uneven:
            axis = replace(axis, uneven=in_series(group, axis.uneven))
        total += len(values)
        check_shape(total, len(records.columns))
        labels = None
        if records.labels is not None:
            labels = np.where(source >= 0, records.labels[rows][source], np.array(None))
        frames[group] = Frame(records.columns, values, axis, name, labels, versions=versions)
    if not frames:
        raise all_failed(unread)
    return _share_step([frames[group] for group in sorted(frames)]), unread, gapless


def _renamed(table: Table, options: ReadOptions) -> Table:
    if not options.rename:
        return table
    first = table.frames[0]
    names = [*first.columns, *first.left_out]
    for old, new in pairs(options.rename, "rename", "old=new").items():
        for place in find_columns((*first.columns, *first.left_out), old, "rename"):
            names[place] = new
    check_names(names)
    columns, left_out = tuple(names[: len(first.columns)]), tuple(names[len(first.columns) :])
    frames = [replace(frame, columns=columns, left_out=left_out) for frame in table.frames]
    known = tuple(columns[first.columns.index(name)] for name in table.layout.known_columns)
    return replace(
        table, frames=frames, layout=table.layout.model_copy(update={"known_columns": known})
    )


def _share_step(frames: list[Frame]) -> list[Frame]:
    """A series of one row shows no step of its own, so it takes the panel's."""
    if all(frame.axis.step.kind != "rows" for frame in frames):
        return frames
    steps = Counter(frame.axis.step for frame in frames if frame.axis.step.kind != "rows")
    if not steps:
        return frames
    usual = steps.most_common(1)[0][0]
    return [
        replace(frame, axis=replace(frame.axis, step=usual)) if frame.axis.step == ROWS else frame
        for frame in frames
    ]
