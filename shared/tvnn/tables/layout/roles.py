"""Gives each column its role: time, id, label, driver or variable."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from tvnn.errors import InputError, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.schemas.experiment import GROUP
from tvnn.series.arrays import Flags, Floats, Integers, Objects
from tvnn.series.frame import check_names
from tvnn.series.spacing import evenness
from tvnn.series.timestamps import Timestamps, unit_in
from tvnn.tables.formats.cells import NUMBER, TEXT, TIME
from tvnn.tables.formats.sheet import first_rows
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import Hint, words_of
from tvnn.tables.layout.ids import (
    add_keys_by_clock,
    combine,
    find_keys,
    first_series,
    group_rows,
    is_whole,
    merge_misspelled_ids,
    missing_id,
    rows_of_no_series,
)
from tvnn.tables.layout.records import Records, pivot
from tvnn.tables.layout.row_filters import (
    check_row_lengths,
    event_columns,
    event_rows,
    total_rows,
    truncated_row,
)
from tvnn.tables.layout.time_columns import (
    counts_rows,
    find_time_columns,
    follows_time,
    mostly_rises,
    rises_evenly,
    wraps,
)
from tvnn.tables.layout.times import missing_time, read_times, timed_rows
from tvnn.tables.layout.values import numbers_without_markers, read_values, unit_advice
from tvnn.tables.layout.versions import (
    check_dated,
    find_report_date,
    find_version,
    newest_rows,
    times_by_version,
)
from tvnn.tables.options import ExperimentOptions, ReadOptions, find_columns, fold
from tvnn.tables.table import Layout

NESTED_UNITS = ({"week", "day"}, {"hour", "minute"}, {"minute", "second"})

KEYS = (Hint.TIME, Hint.COUNTER, Hint.CODE)
MOST_COUNTERS = 24  # Columns, from the first, that may be one.
WHOLE_KEYS = (Hint.SUBJECT, Hint.PLACE)


@dataclass
class RoleAssignment:
    """The steps, in order. Each narrows the rows or gives columns their role."""

    body: Body
    options: ReadOptions
    notices: list[Notice] = field(default_factory=list)
    stamps: Timestamps | None = None
    as_of: Timestamps | None = None
    time: list[int] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)
    label: list[int] = field(default_factory=list)
    known: list[int] = field(default_factory=list)
    variables: list[int] = field(default_factory=list)
    pivot_column: list[int] = field(default_factory=list)  # Names the variables of a long table.
    events: list[int] = field(default_factory=list)
    version: list[int] = field(default_factory=list)
    likely_id: str | None = None  # For `id_column`, if it would explain the times that repeat.
    untimed: Body | None = None  # The rows that lack their time.

    def run(self) -> tuple[Records, Layout]:
        self.label = self._given(self.options.label_column, "label_column")[:1]
        self.keys = self._given(self.options.id_column, "id_column")
        self.version = self._given(self.options.as_of, "as_of")[:1]
        self.known = self._variables_in(self.options.known, "known")
        self._drop(
            truncated_row(self.body.sheet),
            "rows_skipped",
            "that is cut short at the end of the file",
        )
        self._drop(total_rows(self.body), "rows_skipped", "of totals")
        self._find_time()
        self._drop_event_columns()
        self._find_series()
        self._add_groups()
        self._check_variables()
        self._drop_event_rows()
        groups, ids = group_rows(self.body, self.keys)
        cells = self._id_cells(groups)
        if self.keys and self.stamps is not None:
            groups, notices = merge_misspelled_ids(groups, ids, self.stamps.instants())
            self.notices += notices
        self.variables += self.known
        check_row_lengths(self.body.sheet, self.variables)
        values, notices, errors = read_values(
            self.body, self.variables, groups, self.options, len(self.known)
        )
        self.notices += notices
        names, lines = self._names(self.variables), self.body.sheet.rows + 1
        records = Records(
            names,
            values,
            self.stamps,
            groups,
            ids,
            self._labels(),
            lines,
            self._unselected(),
            cells,
        )
        errors |= self._keyless(groups, ids)
        records = replace(records, as_of=self.as_of, conflicts=errors, likely_id=self.likely_id)
        records = self._pivot(records) if self.pivot_column else records
        if self.as_of is not None:
            records, notices = newest_rows(records, self._names(self.version)[0], self.options)
            self.notices += notices
        return records, self._layout()

    def _keyless(self, groups: Integers, ids: list[str | None]) -> dict[int, InputError]:
        """The errors of the groups that have a row with no time or no id. It may add to `ids`."""
        errors = {}
        if self.untimed is not None:
            own, names = group_rows(self.untimed, self.keys)
            places = {name: at for at, name in enumerate(ids)}
            for name, row in zip(names, first_rows(own).tolist(), strict=True):
                errors[places.get(name, len(ids))] = missing_time(self.untimed, row, self.time[0])
                ids += [name] * (name not in places)
        if self.keys and None in ids and (rows := groups == ids.index(None)).any():
            errors[ids.index(None)] = missing_id(self.body, int(rows.argmax()), self.keys[0])
        return errors

    def _given(self, wanted: str | None, option_name: str) -> list[int]:
        return [] if self._is_none(wanted) else find_columns(self.body.names, wanted, option_name)

    def _is_none(self, wanted: str | None) -> bool:
        return wanted is not None and wanted.lower() == "none" and wanted not in self.body.names

    def _names(self, columns: list[int]) -> tuple[str, ...]:
        return tuple(self.body.names[column] for column in columns)

    def _roles(self) -> set[int]:
        return {*self.time, *self.keys, *self.label, *self.known, *self.pivot_column, *self.version}

    def _free(self) -> list[int]:
        used = self._roles().union(self.variables, self.events)
        return [column for column in range(len(self.body.names)) if column not in used]

    def _chosen(self) -> list[int]:
        return self._variables_in(self.options.columns, "columns")

    def _variables_in(self, names: tuple[str, ...] | None, option_name: str) -> list[int]:
        """The columns that an option names, unless it names the variables of a long table."""
        try:
            return find_columns(self.body.names, names, option_name)
        except InputError:
            if Hint.VARIABLE in self.body.hints:
                return []
            raise

    def _note(self, code: str, message: str) -> None:
        self.notices.append(Notice(code=code, message=message))

    def _drop(self, rows: Flags, code: str, why: str) -> None:
        if dropped := int((rows & self.body.sheet.filled_rows()).sum()):
            noun = "column" if self.body.sheet.transposed else "row"
            self._note(code, f"Skipped {count(dropped, noun)} " + why + ".")
        if rows.any():
            self.body = self.body.keep(~rows)
            self.stamps = self.stamps and self.stamps.take(~rows)
            self.as_of = self.as_of and self.as_of.take(~rows)

    def _filled(self) -> Flags:
        return np.equal(self.body.sheet.kinds[:, self.variables], NUMBER)

    def _rows_with_values(self) -> Flags:
        return np.asarray(self._filled().any(axis=1))

    def _find_time(self) -> None:
        chosen, options = self._chosen(), self.options
        if not options.as_of:
            taken = {*self._given(options.time_column, "time_column"), *self.keys}
            self.version = [c for c in find_report_date(self.body) if c not in taken]
        if options.time_column:
            self.time = self._given(options.time_column, "time_column")
        else:
            self.time = find_time_columns(self.body, self._roles(), chosen)
            unnamed = len(self.time) == 1 and self.body.hints[self.time[0]] is not Hint.TIME
            if unnamed and wraps(self.body.sheet.numbers[:, self.time[0]]):
                self.time = []
        self.variables = find_variables(self.body, self._roles())
        if self.time:
            timed, lost = timed_rows(self.body, self.time, self._rows_with_values())
            if len(lost):
                self.untimed = replace(self.body, sheet=self.body.sheet.take(lost))
            self._drop(~timed, "rows_skipped", "with no time, such as settings or personal details")
            self.stamps, notices = read_times(self.body, self.time, options)
            self.notices += notices
        else:
            self._note("rows_numbered", "There is no time column, so rows are numbered in order.")
            if len(self.body.names) > 1:  # In a single column, an empty row is a missing value.
                self.body = self.body.keep(self.body.sheet.filled_rows())
        chosen = [column for column in chosen if column not in self._roles()]
        self.variables = chosen or self._all_variables()

    def _all_variables(self) -> list[int]:
        body = self.body
        found = find_variables(body, self._roles())
        if found[:1] == [0] and body.counts[NUMBER][found[1:]].any() and not body.sheet.transposed:
            first = body.sheet.numbers[:, 0]
            if wraps(first) or (self.time and counts_rows(first)):
                return found[1:]
        return found

    def _unselected(self) -> Floats | None:
        if not self.options.columns:
            return None
        others = [column for column in self._all_variables() if column not in self.variables]
        return numbers_without_markers(
            self.body.sheet.take(columns=np.array(others, dtype=np.int64))
        )

    def _drop_event_columns(self) -> None:
        if self.stamps is None or not self.variables:
            return
        empty = ~self._rows_with_values()
        if self.stamps.kind == "elapsed":  # Plate readers list the reads of a stopped run at 0:00.
            unused = empty & (self.stamps.values == 0) & (np.arange(len(empty)) > 0)
            self._drop(unused, "rows_skipped", "of reads that were never made")
        events = event_columns(self.stamps.instants(), self._filled())
        if events is None or self.options.resampled:
            return
        if events.any() and not self.options.columns:
            self.events = [self.variables[index] for index in np.flatnonzero(events)]
            self.variables = [self.variables[index] for index in np.flatnonzero(~events)]
            names = quote_some(self._names(self.events))
            self._note("event_columns", f"Left out {names}: filled only between regular readings.")
        empty = ~self.body.sheet.take(columns=np.array(self.variables + self.known)).filled_rows()
        self._drop(empty, "events_skipped", "with no reading")

    def _drop_event_rows(self) -> None:
        body = self.body
        kinds = [c for c in self._free() if not body.numeric[c] or body.hints[c] is Hint.CODE]
        if self.stamps is not None and kinds and not self.options.resampled:
            groups = group_rows(body, self.keys)[0]
            events = event_rows(body, kinds, self.stamps.instants(), groups)
            self._drop(events, "events_skipped", "between regular readings, such as calibrations")

    def _find_series(self) -> None:
        times = self.stamps.instants() if self.stamps else None
        if times is not None and not self.options.as_of and not self.version:
            self.version = find_version(self.body, times, self._roles())
        if times is None or not self.version:
            return self._find_keys(times)
        delays = [c for c in self.variables if words_of(self.body.names[c]) == ("delay",)]
        others = [column for column in self.variables if column not in self.version]
        self.variables = [column for column in others if column not in delays] or others
        check_dated(self.body, self.version[0])
        self.as_of = read_times(self.body, self.version, self.options)[0]
        return self._find_keys(times_by_version(times, self.as_of))

    def _find_keys(self, times: Floats | None) -> None:
        if self._is_none(self.options.id_column):
            return self._drop_counters([])
        given, taken = (
            self.keys,
            {*self.time, *self.label, *self.known, *self.version, *self._chosen()},
        )
        # Rows that only log an event repeat times too, and tell no series apart.
        read = np.asarray(self.body.sheet.kinds[:, self.variables].any(axis=1))
        read |= 4 * read.sum() < len(read)
        body = self.body.keep(read)
        keys, doubtful = find_keys(body, None if times is None else times[read], given, taken)
        sharing = keys  # Variables of one series have the same times.
        if self.stamps and not self.version:
            keys = add_keys_by_clock(body, stamps := self.stamps.take(read), keys, taken)
            if keys != sharing and 2 * len(np.unique(stamps.instants())) <= len(body):
                sharing = keys
        naming = [key for key in sharing if key not in given and body.hints[key] is Hint.VARIABLE]
        self.variables = [column for column in self.variables if column not in keys]
        if keys:
            nameless = rows_of_no_series(self.body, given or keys)
            self._drop(nameless, "rows_skipped", "with no id, such as reference readings")
        self._drop_counters(keys)
        self.pivot_column = naming[:1] if len(self.variables) == 1 else []
        self.keys = [key for key in keys if key not in self.pivot_column]
        if set(likely := self.keys + doubtful) - set(given or self.keys):
            self.likely_id = ",".join(self._names(likely))
        if given:  # The user's choice stands: any repeats that it leaves are reported.
            self.keys = given
        elif self.keys:
            self._check_keys_are_not_time()
            names = quote_some(self._names(self.keys))
            self._note(
                "id_column", f"Took each series' id from {names}; see " + option("id_column") + "."
            )

    def _drop_counters(self, keys: list[int]) -> None:
        body, stamps = self.body, self.stamps
        if not stamps or self.options.columns or body.sheet.transposed or len(self.variables) < 2:
            return
        groups = combine([body.sheet.codes(key)[0] for key in keys], len(body))
        rows, time = first_series(groups, stamps.instants()), self.time[0]
        same, last = np.diff(groups[rows]) == 0, self.variables[-1]
        counters = [
            column
            for column in self.variables[:MOST_COUNTERS]
            if follows_time(body, column, rows, same, stamps, column < time < last)
        ]
        self.variables = [c for c in self.variables if c not in counters] or self.variables

    def _add_groups(self) -> None:
        """The file's own columns that an experiment is grouped by tell its series apart too."""
        if not isinstance(options := self.options, ExperimentOptions):
            return
        if len(self.variables) == 1 and not self.pivot_column:  # Replicates hide why times repeat.
            named = (c for c in self._free() if self.body.hints[c] is Hint.VARIABLE)
            self.pivot_column = [c for c in named if len(self.body.sheet.codes(c)[1]) > 1][
                : bool(self.time)
            ]
        if not options.design:
            names = set(map(fold, self.body.names))
            by = [name for name in options.by if fold(name) in names or fold(name) != GROUP]
            columns = find_columns(self.body.names, by, "by") or self._conditions()
            self.keys = list(dict.fromkeys([*self.keys, *columns]))
            self.variables = [column for column in self.variables if column not in columns]

    def _conditions(self) -> list[int]:
        """Words such as a genotype, whose samples would otherwise be pooled as replicates."""
        body, codes = (
            self.body,
            [self.body.sheet.codes(c)[0] for c in self.keys + self.pivot_column],
        )
        if self.stamps is None:
            return []
        moments = np.unique(self.stamps.instants(), return_inverse=True)[1]
        if combine([moments, *codes], len(body)).max() + 1 > len(body) / 2:
            return []
        worded = (c for c in self._free() if body.counts[TEXT][c] == len(body))
        return [c for c in worded if 1 < len(body.sheet.codes(c)[1]) <= min(8, len(body) / 6)]

    def _id_cells(self, groups: Integers) -> list[dict[str, str]]:
        if not isinstance(self.options, ExperimentOptions) or not self.keys:
            return []
        firsts, names = np.unique(groups, return_index=True)[1], self._names(self.keys)
        cells = (self.body.sheet.texts(firsts, np.array([key])).to_pylist() for key in self.keys)
        return [dict(zip(names, row, strict=True)) for row in zip(*cells, strict=True)]

    def _check_keys_are_not_time(self) -> None:
        """A second date is no id. Weeks and their days are one time, not a series for each week."""
        dated = [key for key in self.keys if 2 * self.body.counts[TIME][key] > len(self.body)]
        if dated and self.stamps and self.stamps.kind == "calendar":
            raise InputError(
                f"Times repeat, with another date in {quote_some(self._names(dated[:1]))}. If that "
                "dates each version of a row, name it with "
                + option("as_of")
                + ". If it tells series apart, name it with "
                + option("id_column")
                + ". To add the rows up, use "
                + option("id_column", "none")
                + " and "
                + option("repeats", "sum")
                + ".",
                code="ambiguous_time",
            )
        time_like = [
            key for key in self.keys if self.body.hints[key] in (Hint.TIME, Hint.MAYBE_TIME)
        ]
        for key, time in product(time_like, self.time):
            names = self._names([key, time])
            if set(map(unit_in, names)) in NESTED_UNITS:
                raise InputError(
                    f"The columns {quote_some(names)} may be parts of one time. Join them into one "
                    "column or, if one of them tells series apart, name it with "
                    + option("id_column")
                    + ".",
                    code="ambiguous_time",
                )

    def _check_variables(self) -> None:
        body = self.body
        if not self.pivot_column:
            find_columns(body.names, self.options.columns, "columns")
        if not (body.counts[NUMBER] + body.counts[TEXT])[self.variables].any():
            names = [name for at, name in enumerate(body.names) if at not in self.known]
            raise InputError(
                f"There is no column of numbers to forecast among {quote_some(names, 10)}. Put one "
                "number in each cell, with no unit, or name the variables with "
                + option("columns")
                + "."
                + unit_advice(body.sheet),
                code="no_variables",
            )
        check_names(self._names(sorted({*self.variables, *self._roles()})))
        if not self.options.columns:
            self.notices += unused_notices(body, self._free())

    def _labels(self) -> Objects | None:
        if not self.label:
            return None
        codes, names = self.body.sheet.codes(self.label[0])
        unlabelled = ("", "NA", "N/A", "NaN", "nan", "null")
        texts = [None if name in unlabelled else name for name in names.to_pylist()]
        return np.array(texts, dtype=object)[codes]

    def _pivot(self, records: Records) -> Records:
        codes, names = self.body.sheet.codes(self.pivot_column[0])
        wanted = None if self._chosen() else self.options.columns
        name = quote_some(self._names(self.pivot_column))
        self._note(
            "long_table",
            f"Made a variable of each name in {name}; see " + option("id_column") + ".",
        )
        return pivot(records, codes, names.to_pylist(), wanted, self.options.repeated_rows)

    def _layout(self) -> Layout:
        body = self.body
        numeric = self._names(np.flatnonzero(body.numeric & (body.counts[NUMBER] > 0)).tolist())
        if self.pivot_column:
            numeric = tuple(body.sheet.codes(self.pivot_column[0])[1].to_pylist())
        textual = np.flatnonzero(~body.numeric).tolist()
        return Layout(
            header=body.names,
            time_columns=self._names(self.time),
            id_columns=self._names(self.keys),
            numeric_columns=numeric,
            text_columns=self._names([column for column in textual if column not in self.time]),
            label_column=next(iter(self._names(self.label)), None),
            transposed=body.sheet.transposed,
        )


def find_variables(body: Body, taken: Collection[int]) -> list[int]:
    """The numeric columns, except times, ids, codes and counters."""
    numeric = [column for column in np.flatnonzero(body.numeric).tolist() if column not in taken]
    variables = [column for column in numeric if not _is_key(body, column)]
    if any(body.counts[NUMBER][variables]):
        return variables
    # "sleep time" that happens to rise is still the variable, if it is the only one.
    return [column for column in numeric if body.hints[column] not in (*KEYS, *WHOLE_KEYS)]


def unused_notices(body: Body, columns: Collection[int]) -> list[Notice]:
    notices = []
    for code, why, numeric in (
        ("text_columns", "text", False),
        ("key_columns", "times, counters or codes", True),
    ):
        fitting = (c for c in columns if body.numeric[c] == numeric)
        filled = [c for c in fitting if not numeric or body.counts[NUMBER][c]]
        if filled:
            names = quote_some((body.names[column] for column in filled), 8)
            notices.append(
                Notice(code=code, message=f"Not variables, as they hold {why}: {names}.")
            )
    return notices


def _is_key(body: Body, column: int) -> bool:
    hint, numbers = body.hints[column], body.sheet.numbers[:, column]
    if hint in (Hint.NONE, Hint.VARIABLE):
        return False
    if hint is Hint.MAYBE_TIME:
        # A second clock; a temperature T or "cases this week" may rise too, but not as evenly.
        rises = np.diff(numbers[~np.isnan(numbers)])
        return len(rises) > 1 and evenness(rises, 0.05) > 0.7 and mostly_rises(numbers)
    if hint is Hint.MAYBE_COUNTER:
        return rises_evenly(np.unique(numbers)) and mostly_rises(numbers)
    if hint is Hint.TIME:
        return True
    return is_whole(body, column) or (hint is Hint.CODE and len(np.unique(numbers)) < len(body) / 2)
