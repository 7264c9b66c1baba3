"""Which column, or columns, hold the time."""

from collections.abc import Collection
from itertools import takewhile

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.stamps import LABELLED, unit_in
from tvnn.tables.formats.cells import CLOCK, EMPTY, NUMBER, TEXT, TIME, matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.calendar_parts import CLOCK_PARTS, NUMBERED_PART, are_clock_digits
from tvnn.tables.layout.vocabulary import Hint, calendar_part, words_of

SAMPLE = 20_000  # Rows that the choice looks at.
TIME_PREFIXES = ("t", "tp", "time", "timepoint", "time point", "visit", "step", "cycle")
TIME_OF_DAY = r"([01]?\d|2[0-3]):\d\d(:\d\d)?( ?[ap]m)?"
MAYBE = (Hint.MAYBE_TIME, Hint.MAYBE_COUNTER)


def find_time_columns(body: Body, taken: Collection[int], chosen: Collection[int]) -> list[int]:
    """Named times and dates come first; then counters; then a first column that rises evenly."""
    if len(body) > SAMPLE:
        body = body.keep(np.arange(len(body)) < SAMPLE)
    counts = body.counts
    present = 2 * (counts[NUMBER] + counts[TIME] + counts[TEXT]) >= min(len(body), 4)
    free = [column for column in np.flatnonzero(present).tolist() if column not in taken]
    numeric = [column for column in free if body.numeric[column]]
    dated = [c for c in free if counts[TIME][c] > counts[NUMBER][c] + counts[TEXT][c] / 2]
    rivals = [
        *_whole_days(body, dated, numeric),
        *_dates(body, dated, numeric),
        *_calendar_parts(body, free),
        *([column] for column in numeric if body.hints[column] is Hint.TIME),
        *([column] for column in free if _is_labelled(body, column)),
        *_days_without_year(body, free),
    ]
    # Most files have one candidate, whose first rows show that it varies.
    if len(rivals) == 1 and _distinct(body.keep(np.arange(len(body)) < 100), rivals[0]) > 1:
        return rivals[0]
    distinct = [_distinct(body, columns) for columns in rivals]
    if rivals and (max(distinct) > 1 or len(body) == 1):
        # Dates win a near tie, being listed first; a date of birth or a year alone loses.
        return next(r for r, n in zip(rivals, distinct, strict=True) if n >= 0.9 * max(distinct))
    others = [column for column in numeric if column not in chosen]
    if len(numeric) > 1:
        for hints in ((Hint.MAYBE_TIME,), (Hint.MAYBE_COUNTER, Hint.COUNTER)):
            for column in others:
                if body.hints[column] in hints and _is_clock(body.sheet.numbers[:, column]):
                    return [column]
        first = numeric[0]
        # Under a header of samples, the first row is a variable like the rest.
        leading = first in others and body.hints[first] is Hint.NONE
        leading &= first == 0 or not body.sheet.flipped
        if leading and rises_evenly(body.sheet.numbers[:, first]):
            return [first]
    return rivals[0] if rivals else []


def rises_evenly(numbers: Floats) -> bool:
    """By one amount, but for rounding, a few skipped rows, and restarts for each subject."""
    rises = np.diff(numbers[~np.isnan(numbers)])
    if len(rises) < 2 or (usual := np.median(rises)) <= 0:
        return False
    sizes = np.unique((rises / usual).round(6))
    if len(sizes) == 2 and len(rises) > 8 and np.ptp(sizes) < 0.15:  # 0.33, 0.67, 1.0
        return True
    even = np.abs(rises / usual - 1) < 0.02
    multiple = np.abs(rises / usual - np.rint(rises / usual)) < 0.02
    return bool(even.mean() >= 0.8 and multiple.mean() >= 0.98)


def mostly_rises(numbers: Floats) -> bool:
    rises = np.diff(numbers[~np.isnan(numbers)])
    moves = rises[rises != 0]
    return len(moves) > 0 and bool(max((moves > 0).mean(), (moves < 0).mean()) >= 0.8)


def is_time_label(text: str) -> bool:
    """CT18, T1, Day 3, 24h."""
    match = LABELLED.fullmatch(text)
    if match is None:
        return False
    affixes = " ".join(words_of(f"{match[1]} {match[4]}"))
    # S1 and D1 are samples and wells more often than seconds and days.
    return affixes in TIME_PREFIXES or bool(unit_in(affixes) and len(match[1].strip()) != 1)


def _is_clock(numbers: Floats) -> bool:
    """For a column whose name hints at time: it rises, or its values are an even grid."""
    seen = numbers[~np.isnan(numbers)]
    distinct, times = np.unique(seen, return_counts=True)
    even = rises_evenly(distinct) and np.ptp(times) <= max(1, times.max() // 2)
    rises = np.diff(seen)
    steady = (
        len(rises) > 0
        and np.mean(np.abs(rises - np.median(rises)) < 0.4 * abs(np.median(rises))) >= 0.7
    )
    return bool(even or steady or (len(rises) > 0 and (rises > 0).all()))


def _dates(body: Body, columns: list[int], numeric: list[int]) -> list[list[int]]:
    """Each date column, joined with the time of day if another column holds that."""
    clocks, days, moments = list[int](), list[int](), list[int]()
    for column in columns:
        rows = np.flatnonzero(body.sheet.kinds[:, column] == TIME)
        cells = body.sheet.texts(rows[:200], np.array([column]))
        if matches(cells, f"-?{CLOCK}").all():
            clocks += [column] if 2 * len(rows) > len(body) else []
        else:
            (moments if matches(cells, ".*:.*").any() else days).append(column)
    of_day = _time_of_day(body, clocks, numeric)
    # A week is dated by its end, as the CDC and the forecast hubs do.
    days.sort(key=lambda column: {"end", "ending"}.isdisjoint(words_of(body.names[column])))
    joined = [[day, *of_day] for day in days[:1] if of_day]
    if joined and _distinct(body, joined[0]) <= _distinct(body, days[:1]):
        joined = []
    return [*joined, *([column] for column in moments + days + clocks)]


def _whole_days(body: Body, dated: list[int], numeric: list[int]) -> list[list[int]]:
    """Day 1, 2, 3 come before a column that only says at what time each day was read."""
    day = _parts(body, numeric).get("day")
    if day is None or not dated or (body.sheet.numbers[:, day] % 1 > 0).any():
        return []
    return [[day]] if all(_is_time_of_day(body, column) for column in dated) else []


def _is_time_of_day(body: Body, column: int) -> bool:
    return bool(
        2 * body.counts[TIME][column] > len(body)
        and 2 * matches(body.sheet.column(column), TIME_OF_DAY).sum() > len(body)
    )


def _time_of_day(body: Body, clocks: list[int], numeric: list[int]) -> list[int]:
    """A clock; or the hour, with any minute and second; or a time in digits, such as 0830."""
    named = [c for c in clocks if body.hints[c] in (Hint.TIME, Hint.MAYBE_TIME)]
    digits = [
        column
        for column in numeric
        if words_of(body.names[column]) == ("time",) and not unit_in(body.names[column])
        if are_clock_digits(body.sheet.numbers[:, column])
    ]
    return named[:1] or _chain(_parts(body, numeric), CLOCK_PARTS) or digits[:1]


def _parts(body: Body, columns: list[int]) -> dict[str | None, int]:
    """The first column for each part of a date. Some parts may be words: Nov, Q3, Week 51."""
    parts: dict[str | None, int] = {}
    for column in columns:
        part = calendar_part(body.names[column]) if body.hints[column] is Hint.TIME else None
        worded = part in ("month", "quarter", "week") and not body.counts[TIME][column]
        if worded and part != "month" and not body.numeric[column]:
            worded = 2 * matches(body.sheet.column(column), NUMBERED_PART).sum() > len(body)
        if worded or body.numeric[column]:
            parts.setdefault(part, column)
    return parts


def _chain(parts: dict[str | None, int], names: tuple[str, ...]) -> list[int]:
    """The columns of `names`, up to the first that is lacking."""
    return [parts[name] for name in takewhile(parts.__contains__, names)]


def _largest(body: Body, column: int) -> float:
    return float(np.fmax.reduce(body.sheet.numbers[:, column]))


def _calendar_parts(body: Body, columns: list[int]) -> list[list[int]]:
    parts = _parts(body, columns)
    if "year" not in parts or not _largest(body, parts["year"]) > 1000:
        return []
    chains = [("month", "day", *CLOCK_PARTS), ("week",), ("quarter",)]
    if {"month", "week"}.isdisjoint(parts) and _counts_days_of_year(body, parts):
        chains.append(("day", *CLOCK_PARTS))
    return [[parts["year"], *finer] for names in chains if (finer := _chain(parts, names))]


def _counts_days_of_year(body: Body, parts: dict[str | None, int]) -> bool:
    """The days of a study run on into the next year. Days of the year start again."""
    if "day" not in parts:
        return False
    years, days = (body.sheet.numbers[:, parts[name]] for name in ("year", "day"))
    later = years > np.fmin.reduce(years)
    if not later.any() or _largest(body, parts["day"]) > 366 or (days < 1).any():
        return False
    return bool(np.fmin.reduce(days[later]) <= np.fmax.reduce(days[~later]))


def _days_without_year(body: Body, columns: list[int]) -> list[list[int]]:
    """Day 1, 2, 3 beside the time of day, or beside the month: neither is an id of a series."""
    parts = _parts(body, columns)
    if "day" not in parts:
        return []
    clocks = [column for column in columns if _is_time_of_day(body, column)]
    of_day = _time_of_day(body, clocks, [column for column in columns if body.numeric[column]])
    if of_day and of_day[0] == parts.get("hour") and _largest(body, of_day[0]) > 24:
        of_day = []
    found = [*_chain(parts, ("month",)), parts["day"], *of_day]
    return [found] if len(found) > 1 else []


def _is_labelled(body: Body, column: int) -> bool:
    if body.counts[TIME][column] > body.counts[TEXT][column]:
        return False
    if body.numeric[column] or (column > 0 and body.hints[column] not in (Hint.TIME, *MAYBE)):
        return False
    rows = np.flatnonzero(body.sheet.kinds[:, column] != EMPTY)[:200]
    texts = body.sheet.texts(rows, np.array([column])).to_pylist()
    if body.hints[column] is Hint.TIME:  # Dates that cannot be read must be reported, not dropped.
        return 2 * sum(any(map(str.isdigit, text)) for text in texts) > len(texts)
    subjects = body.hints[column] in (Hint.SUBJECT, Hint.PLACE) and not body.sheet.flipped
    return not subjects and sum(map(is_time_label, texts)) >= 0.75 * len(texts)


def _distinct(body: Body, columns: list[int]) -> int:
    key = np.zeros(len(body), dtype=np.int64)
    for column in columns:
        key = np.unique(key * len(body) + body.sheet.codes(column)[0], return_inverse=True)[1]
    return int(key.max()) + 1
