"""A file that holds several versions of its rows, as totals so far or as increments."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tvnn.errors import InputError, quote
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.limits import check_shape
from tvnn.series.repairs import Repeats
from tvnn.series.timestamps import Timestamps
from tvnn.series.versions import Reports
from tvnn.tables.formats.cells import EMPTY, MISSING, NUMBER, TIME
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import Hint, words_of
from tvnn.tables.layout.ids import combine
from tvnn.tables.layout.records import Records
from tvnn.tables.options import ReadOptions

REPORT_DATE = re.compile(r"report(ed|ing)? (date|week|on|at)|(date|week) (of )?report(ed)?")
NOT_NOWCAST = Notice(
    code="versions_unused",
    message="Rows that are averaged with " + option("step") + " are read from the newest version "
    "alone, so the newest may be incomplete. To nowcast them, add them up in each version first.",
)


def find_version(body: Body, times: Floats, taken: Collection[int]) -> list[int]:
    """The column that is named as one, if there is one and times repeat."""
    full = body.counts[NUMBER] + body.counts[TIME] == len(body)
    named = [c for c, hint in enumerate(body.hints) if hint is Hint.VERSION and full[c]]
    named = [column for column in named if column not in taken]
    return named[:1] if named and len(np.unique(times)) < len(times) else []


def find_report_date(body: Body) -> list[int]:
    """A report date is a file's time, unless it crosses with another date in a triangle."""
    dated = np.flatnonzero(body.counts[TIME] > len(body) / 2).tolist()
    reported = [column for column in dated if _is_report_date(body.names[column])]
    if len(dated) < 2 or len(reported) != 1 or Hint.VERSION in body.hints:
        return []
    own = body.sheet.codes(reported[0])[0]
    for other in (body.sheet.codes(column)[0] for column in dated if column != reported[0]):
        if combine([own, other], len(body)).max() > max(own.max(), other.max()):
            return reported
    return []


def check_dated(body: Body, column: int) -> None:
    if (undated := np.isin(body.sheet.kinds[:, column], (EMPTY, MISSING))).any():
        raise InputError(
            f"There is no version in {body.place(int(undated.argmax()), column)}. Fill in when "
            "that row was reported, or remove it.",
            code="invalid_time",
        )


def times_by_version(times: Floats, as_of: Timestamps) -> Floats:
    """Times that repeat only within a version."""
    ranks = np.unique(as_of.instants(), return_inverse=True)[1]
    return np.asarray(times + ranks * (3 * np.ptp(times) + 1))


def newest_rows(records: Records, name: str, options: ReadOptions) -> tuple[Records, list[Notice]]:
    """Each time once, as it stands now, with every report of it. `name` dates the versions."""
    assert records.stamps is not None and records.as_of is not None
    given = Reports(records.groups, records.stamps, records.as_of, records.values, records.lines)
    given = given.in_order()
    # A line list has a row for each case, so its equal rows are not copies.
    line_list = _is_report_date(name) and options.versions != "totals" and (given.values == 1).all()
    repeats: Repeats | None = options.repeats or ("sum" if line_list else None)
    reports = given.merged(repeats or "last")
    kind = options.versions or ("increments" if line_list or _dwindle(reports, name) else "totals")
    reports = _added_up(reports) if kind == "increments" else reports.carried_forward()
    newest = reports.take(reports.ends)
    by_line = np.argsort(records.lines)
    rows = by_line[records.lines.searchsorted(newest.lines, sorter=by_line)]
    records = replace(
        records,
        values=newest.values,
        stamps=newest.times,
        groups=newest.series,
        lines=newest.lines,
        labels=None if records.labels is None else records.labels[rows],
        unselected=None if records.unselected is None else records.unselected[rows],
        as_of=None,
        reports=None if options.resampled else reports,
        conflicts={**({} if repeats else given.conflicts()), **records.conflicts},
    )
    versions = count(len(np.unique(reports.as_of.values)), "version")
    message = (
        f"Read {versions} by {quote(name)}, as {kind}; see "
        + option("as_of")
        + " and "
        + option("versions")
        + "."
    )
    code = "old_versions" if kind == "totals" else "increments"
    return records, [Notice(code=code, message=message), *[NOT_NOWCAST] * options.resampled]


def _is_report_date(name: str) -> bool:
    return bool(REPORT_DATE.fullmatch(" ".join(words_of(name))))


def _dwindle(reports: Reports, name: str) -> bool:
    """A total ends near its highest value, even if it is revised down. Increments end far below.

    Under a name such as `as_of`, it takes more to show that they are increments.
    """
    sizes = np.nansum(np.abs(reports.values), axis=1)
    highest, last = np.maximum.reduceat(sizes, reports.starts), sizes[reports.ends]
    weights = highest**2 * (reports.ends > reports.starts)  # Small counts say little.
    if not _is_report_date(name):
        return bool(weights[last < 0.3 * highest].sum() > 0.5 * weights.sum())
    return bool(
        sizes.min() == sizes.max() or weights[last < 0.7 * highest].sum() > weights.sum() / 3
    )


def _added_up(increments: Reports) -> Reports:
    """As totals so far."""
    reports = _with_zeros(increments)
    parts = np.split(np.nan_to_num(reports.values), reports.starts[1:])
    totals = np.concatenate([part.cumsum(axis=0) for part in parts])
    return replace(reports, values=totals).merged()


def _with_zeros(reports: Reports) -> Reports:
    """A time with no report yet has a count of 0, from the first version that could have one."""
    times, as_of = reports.times, reports.as_of
    if times.kind != as_of.kind or times.offsets is not None or as_of.offsets is not None:
        return reports
    grid, dates = np.unique(times.values), np.unique(as_of.values)
    delay = max(0, (as_of.values - times.values).min())
    step = np.diff(grid).min(initial=np.inf)
    firsts = np.unique(reports.series, return_index=True)[1]
    if len(grid) > 1 and not (np.diff(grid) % step).any():
        steps = int((dates[-1] - delay - grid[0]) // step) + 1
        check_shape(steps * len(firsts), reports.values.shape[1])
        grid = grid[0] + step * np.arange(steps)
    check_shape(len(grid) * len(firsts), reports.values.shape[1])
    series, places = np.nonzero((grid >= times.values[firsts, None]) & (grid + delay <= dates[-1]))
    both = reports.take(np.append(firsts[series], np.arange(len(reports.values))))
    both.times.values[: len(series)] = grid[places]
    both.as_of.values[: len(series)] = dates[dates.searchsorted(grid[places] + delay)]
    both.values[: len(series)] = 0
    return both.in_order()
