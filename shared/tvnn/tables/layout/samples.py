"""A table of samples, whose times and groups are in their names or in a sample sheet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tvnn.errors import quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.schemas.experiment import GROUP
from tvnn.series.timestamps import Timestamps, parse_times, unit_in
from tvnn.tables.formats.cells import NUMBER, TIME
from tvnn.tables.layout.blocks import Block
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import Hint, hint
from tvnn.tables.layout.orientation import orient
from tvnn.tables.layout.records import Records
from tvnn.tables.layout.replicates import (
    REPLICATE_AT_END,
    REPLICATE_COLUMN,
    split_sample,
    without_replicates,
)
from tvnn.tables.layout.time_columns import find_time_columns
from tvnn.tables.layout.values import read_values
from tvnn.tables.options import ExperimentOptions, ReadOptions, find_columns, fold
from tvnn.tables.table import Layout

MOST_SAMPLES = 10_000
FEWEST_TIMES = 3
REPLICATED = Notice(code="replicates", message="Took samples of one group and time as replicates.")

Row = dict[str, str]
Read = tuple[Records, Layout, list[Notice]]


def read_named_samples(body: Body, options: ReadOptions) -> Read | None:
    """A series for each group, where the first column holds names such as HFD_ZT4_2."""
    if len(body) > MOST_SAMPLES or body.numeric[0] or options.id_column or options.time_column:
        return None
    if not body.sheet.transposed and (Hint.TIME in body.hints or body.counts[TIME].any()):
        return None
    parts = _split(body.sheet.column(0).to_pylist())
    groups = {group for group, _ in parts}
    if len(groups) < 2 or len(set(parts)) < FEWEST_TIMES * len(groups):
        return None
    stamps = parse_times([time for _, time in parts])
    return _read(body, stamps, [{GROUP: group} for group, _ in parts], options, [])


def read_listed_samples(block: Block, options: ExperimentOptions) -> Read | None:
    """The same, where the design is a sample sheet and the table has no times of its own."""
    sheet = {fold(next(iter(row.values()))): row for row in options.design or ()}
    if not sheet or (found := _with_samples_in_rows(block, sheet, options)) is None:
        return None
    body, names = found
    listed = np.array([fold(name) in sheet for name in names])
    rows = [sheet[fold(name)] for name in names if fold(name) in sheet]
    untimed = []
    if time := _time_column(rows, options):
        untimed = [next(iter(row.values())) for row in rows if not row[time]]
        listed[listed] = [bool(row[time]) for row in rows]
        rows = [row for row in rows if row[time]]
        stamps = parse_times([row[time] for row in rows])
        if stamps.affixes == ("", ""):
            stamps = replace(stamps, affixes=None, unit=unit_in(time))
    elif parts := _split([name for name in names if fold(name) in sheet]):
        stamps = parse_times([time for _, time in parts])
    else:
        return None
    unknown = sheet.keys() - set(map(fold, names))
    mismatches = {
        ("not_in_design", "The design lacks {}, which were left out"): [
            name for name in names if fold(name) not in sheet
        ],
        ("not_in_design", "The design gives no time for {}, which were left out"): untimed,
        ("not_in_data", "The data lacks {} of the design"): [
            next(iter(row.values())) for key, row in sheet.items() if key in unknown
        ],
    }
    notices = [
        Notice(
            code=code, message=f"{text.format(count(len(own), 'sample'))}: {quote_some(own, 12)}."
        )
        for (code, text), own in mismatches.items()
        if own
    ]
    keys = _key_columns(rows, time, options.by)
    factors = [{key: row[key] for key in keys} for row in rows]
    return _read(body.keep(listed), stamps, factors, options, notices)


def _with_samples_in_rows(
    block: Block, sheet: dict[str, Row], options: ReadOptions
) -> tuple[Body, list[str]] | None:
    def lists(names: Sequence[str]) -> bool:
        listed = [name for name in names if fold(name) in sheet]
        return 2 * len(set(listed)) > min(len(sheet), len(names)) and len(set(listed)) == len(
            listed
        )

    body = Body.of_block(block)
    if lists(body.names[1:]) and not find_time_columns(body, (), ()):
        body = orient(block, options.model_copy(update={"transpose": True}))[0]
    elif len(body) > MOST_SAMPLES or any(map(_is_time, body.names[1:4])):
        return None
    names = body.sheet.column(0).to_pylist()
    return (body, names) if lists(names) else None


def _is_time(header: str) -> bool:
    """As over a plate reader's rows of wells."""
    return header[:1].isdigit() and not header[-1].isupper() and len(header) < 10


def _split(names: list[str]) -> list[tuple[str, str]]:
    """Each name's group and time; or nothing, unless all of them have one."""
    if not split_sample(names[0]):
        return []
    parts = [split_sample(name) for name in without_replicates(names) or names]
    if None in parts:
        return []
    groups, times = zip(*filter(None, parts), strict=True)
    stems = [REPLICATE_AT_END.sub("", group) for group in groups]
    # In WT_1_ZT0 the number is a replicate if every group has a first, which doses seldom do.
    numbered = all(f"{stem}_1" in groups for stem in set(stems)) and len(set(stems)) > 1
    return list(zip(stems if numbered else groups, times, strict=True))


def _time_column(rows: list[Row], options: ReadOptions) -> str | None:
    names = list(rows[0])[1:]
    if options.time_column:
        return names[find_columns(names, options.time_column, "time_column")[0]]
    time_like = [
        name
        for name in names
        if hint(name) in (Hint.TIME, Hint.MAYBE_TIME)
        and len({row[name] for row in rows}) >= FEWEST_TIMES
    ]
    # ZT comes before a date of collection, and a time before an age in weeks.
    return min(
        time_like, key=lambda n: (unit_in(n) != "hour", hint(n) is not Hint.TIME), default=None
    )


def _key_columns(rows: list[Row], time: str | None, by: Sequence[str]) -> list[str]:
    """Those that make the groups, and one that names subjects who were sampled again and again."""
    names = [name for name in list(rows[0])[1:] if name != time]
    repeated = [n for n in names if 1 < len({row[n] for row in rows}) <= len(rows) / FEWEST_TIMES]
    subjects = [name for name in repeated if hint(name) is Hint.SUBJECT][:1]
    factors = [names[at] for at in find_columns(names, by, "by")] or [
        name
        for name in repeated
        if hint(name) in (Hint.NONE, Hint.PLACE) and not REPLICATE_COLUMN.fullmatch(name)
    ][:1]
    return list(dict.fromkeys([*factors, *subjects]))


def _read(
    body: Body, stamps: Timestamps, factors: list[Row], options: ReadOptions, notices: list[Notice]
) -> Read:
    numeric = (np.flatnonzero((body.numeric & (body.counts[NUMBER] > 0))[1:]) + 1).tolist()
    columns = find_columns(body.names, options.columns, "columns") or numeric
    values, repairs, errors = read_values(body, columns, np.zeros(len(body), np.int64), options)
    if errors:
        raise errors[0]
    ids = [" / ".join(filter(None, row.values())) for row in factors]
    of_id = dict(zip(ids, factors, strict=True))
    place = {name: at for at, name in enumerate(of_id)}
    records = Records(
        columns=tuple(body.names[column] for column in columns),
        values=values,
        stamps=stamps,
        groups=np.array([place[name] for name in ids]),
        ids=[name or None for name in of_id],
        labels=None,
        lines=body.sheet.rows + 1,
        id_cells=list(of_id.values()),
    )
    layout = Layout(
        header=body.names,
        time_columns=body.names[:1],
        id_columns=tuple(factors[0]),
        numeric_columns=tuple(body.names[column] for column in numeric),
        transposed=body.sheet.transposed,
    )
    return records, layout, [*notices, REPLICATED, *repairs]
