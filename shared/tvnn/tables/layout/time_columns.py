"""Which column, or columns, hold the time."""

from collections.abc import Collection
from itertools import takewhile

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.spacing import evenness
from tvnn.series.timestamps import LABELLED, Timestamps, unit_in
from tvnn.tables.formats.cells import CLOCK, DATE, EMPTY, NUMBER, TEXT, TIME, matches
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.dates import CLOCK_PARTS, NUMBERED_PART, clock_in_digits
from tvnn.tables.layout.hints import TIME_HINTS, Hint, calendar_part, words_of
from tvnn.tables.layout.ids import combine, is_whole
from tvnn.tables.layout.replicates import split_replicate, split_sample

SAMPLE = 20_000  # Rows that the choice looks at.
TIME_PREFIXES = ("t", "tp", "time", "timepoint", "time point", "visit", "step", "cycle")
TIME_OF_DAY = r"([01]?\d|2[0-3]):\d\d(:\d\d)?( ?[ap]m)?"
HALF_OF_DAY = r"[ap]\.?m\.?"
# A date with more after it, or a year after a word: a time, in a spelling that may not be known.
LIKE_A_DATE = rf"({DATE}|\d{{8}})[ t_].*\d.*|.*\pL.*\W(19|20)\d\d(\W+\d.*)?"


def find_time_columns(body: Body, taken: Collection[int], chosen: Collection[int]) -> list[int]:
    """Named times and dates come first; then counters; then a first column that rises evenly."""
    if len(body) > SAMPLE:
        body = body.keep(np.arange(len(body)) < SAMPLE)
    counts = body.counts
    present = 2 * (counts[NUMBER] + counts[TIME] + counts[TEXT]) >= min(len(body), 4)
    free = [column for column in np.flatnonzero(present).tolist() if column not in taken]
    numeric = [column for column in free if body.numeric[column]]
    dated = [c for c in free if counts[TIME][c] > counts[NUMBER][c] + counts[TEXT][c] / 2]
    dated = [column for column in dated if body.hints[column] is not Hint.VERSION] or dated
    candidates = [
        *_whole_days(body, dated, numeric),
        *_dates(body, dated, free),
        *_calendar_parts(body, free),
        *([column] for column in numeric if body.hints[column] is Hint.TIME),
        *([column] for column in free if _is_labelled(body, column)),
        *_days_without_year(body, free),
    ]
    # Most files have one candidate, whose first rows show that it varies.
    if len(candidates) == 1 and _distinct(body.keep(np.arange(len(body)) < 100), candidates[0]) > 1:
        return candidates[0]
    distinct = [_distinct(body, columns) for columns in candidates]
    if candidates and (max(distinct) > 1 or len(body) == 1):
        # Dates win a near tie, being listed first; a date of birth or a year alone loses.
        return next(
            r for r, n in zip(candidates, distinct, strict=True) if n >= 0.9 * max(distinct)
        )
    others = [column for column in numeric if column not in chosen]
    if len(numeric) > 1:
        for hints in ((Hint.MAYBE_TIME,), (Hint.MAYBE_COUNTER, Hint.COUNTER)):
            for column in others:
                if body.hints[column] in hints and is_clock(body.sheet.numbers[:, column]):
                    return [column]
        first = numeric[0]
        # Under a header of samples, the first row is a variable like the rest.
        # Ids count by ones. Under a corner named id, as BioDare writes it, other steps are times.
        strides = np.diff(body.sheet.numbers[:, first])
        has_corner = body.names[first] == "id" and (strides > 0).all() and (strides != 1).all()
        leading = first in others and (body.hints[first] is Hint.NONE or bool(has_corner))
        leading &= first == 0 or not body.sheet.transposed
        if leading and is_unnamed_clock(body.sheet.numbers[:, first]):
            return [first]
        edges = others[:10] + others[-10:]
        candidates[:0] = (
            [column] for column in edges if is_unix_time(body.sheet.numbers[:, column])
        )
    # Dates that cannot be read must be reported, not dropped as text.
    textual = (c for c in free if not body.numeric[c] and _mostly(body, c, LIKE_A_DATE))
    candidates += ([column] for column in textual if _distinct(body, [column]) >= min(4, len(body)))
    return candidates[0] if candidates else []


def _mostly(body: Body, column: int, pattern: str) -> bool:
    return bool(2 * matches(body.sheet.column(column), pattern).sum() > len(body))


def is_time_label(text: str) -> bool:
    """CT18, T1, Day 3, 24h, CT18_rep2, HFD_ZT4_2."""
    return any(map(_is_time_label, {text, split_replicate(text)[0]})) or bool(
        split_sample(text[:80])
    )


def _is_time_label(text: str) -> bool:
    if (match := LABELLED.fullmatch(text)) is None:
        return False
    affixes = " ".join(words_of(f"{match[1]} {match[4]}"))
    # S1 and D1 are samples and wells more often than seconds and days.
    return affixes in TIME_PREFIXES or bool(unit_in(affixes) and len(match[1].strip()) != 1)


def _dates(body: Body, columns: list[int], free: list[int]) -> list[list[int]]:
    """Each date column, joined with the time of day if another column holds that."""
    clocks, days, moments = list[int](), list[int](), list[int]()
    for column in columns:
        rows = np.flatnonzero(body.sheet.kinds[:, column] == TIME)
        cells = body.sheet.texts(rows[:200], np.array([column]))
        if matches(cells, f"-?{CLOCK}").all():
            clocks += [column] if 2 * len(rows) > len(body) else []
        else:
            (moments if matches(cells, ".*:.*").any() else days).append(column)
    # A week is dated by its end, as the CDC and the forecast hubs do.
    days.sort(key=lambda column: {"end", "ending"}.isdisjoint(words_of(body.names[column])))
    dates = [[column] for column in moments + days]
    if not days:
        return [*dates, *([column] for column in clocks)]
    numeric = [column for column in free if body.numeric[column]]
    if of_day := _time_of_day(body, clocks, numeric):
        if _distinct(body, [days[0], *of_day]) <= _distinct(body, days[:1]):
            return [*dates, *([column] for column in clocks)]
        halves = [c for c in free if c == of_day[-1] + 1 and _mostly(body, c, HALF_OF_DAY)]
        return [[days[0], *of_day, *halves], *dates]
    # A clock of any other name is the time of day only if no id tells the rows of a day apart.
    beside = (column for column in numeric if abs(column - days[0]) == 1)
    of_day = [*clocks, *(c for c in beside if is_day_in_numbers(body.sheet.numbers[:, c]))][:1]
    if not of_day:
        return dates
    ids = (c for c in free if c not in numeric or body.hints[c] in (Hint.SUBJECT, Hint.PLACE))
    known = [
        days[0],
        *(c for c in ids if c not in columns and _distinct(body, [c]) <= len(body) / 2),
    ]
    needed = _distinct(body, known) < 0.9 * _distinct(body, [*known, *of_day])
    return [[days[0], *of_day], *dates] if needed else dates


def _whole_days(body: Body, dated: list[int], numeric: list[int]) -> list[list[int]]:
    """Day 1, 2, 3 come before a column that only says at what time each day was read."""
    day = _parts(body, numeric).get("day")
    if day is None or not dated or (body.sheet.numbers[:, day] % 1 > 0).any():
        return []
    return [[day]] if all(_is_time_of_day(body, column) for column in dated) else []


def _is_time_of_day(body: Body, column: int) -> bool:
    return bool(2 * body.counts[TIME][column] > len(body)) and _mostly(body, column, TIME_OF_DAY)


def _time_of_day(body: Body, clocks: list[int], numeric: list[int]) -> list[int]:
    """A clock; the hour, with any minute and second; or a time in digits: 0830, 8.30."""
    named = [c for c in clocks if body.hints[c] in (Hint.TIME, Hint.MAYBE_TIME)]
    digits = [
        column
        for column in numeric
        if body.hints[column] is Hint.TIME and not unit_in(body.names[column])
        if not calendar_part(body.names[column]) and fits_a_day(body.sheet.numbers[:, column])
    ]
    return named[:1] or _chain(_parts(body, numeric), CLOCK_PARTS) or digits[:1]


def _parts(body: Body, columns: list[int]) -> dict[str | None, int]:
    """The first column for each part of a date. Some parts may be words: Nov, Q3, Week 51."""
    parts: dict[str | None, int] = {}
    for column in columns:
        part = calendar_part(body.names[column]) if body.hints[column] is Hint.TIME else None
        textual = part in ("month", "quarter", "week") and not body.counts[TIME][column]
        if textual and part != "month" and not body.numeric[column]:
            textual = _mostly(body, column, NUMBERED_PART)
        if textual or body.numeric[column]:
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
    if body.numeric[column] or (column > 0 and body.hints[column] not in TIME_HINTS):
        return False
    rows = np.flatnonzero(body.sheet.kinds[:, column] != EMPTY)[:200]
    texts = body.sheet.texts(rows, np.array([column])).to_pylist()
    if body.hints[column] is Hint.TIME:  # Dates that cannot be read must be reported, not dropped.
        return 2 * sum(any(map(str.isdigit, text)) for text in texts) > len(texts)
    subjects = body.hints[column] in (Hint.SUBJECT, Hint.PLACE) and not body.sheet.transposed
    return not subjects and sum(map(is_time_label, texts)) >= 0.75 * len(texts)


def _distinct(body: Body, columns: list[int]) -> int:
    return int(combine([body.sheet.codes(column)[0] for column in columns], len(body)).max()) + 1


def rises_evenly(numbers: Floats) -> bool:
    """By one amount, but for rounding, a few skipped rows, and restarts for each subject."""
    seen = numbers[~np.isnan(numbers)]
    rises = np.diff(seen)
    if len(rises) < 2 or (usual := np.median(rises)) <= 0:
        return False
    strays = np.abs(seen - np.linspace(seen[0], seen[-1], len(seen)))
    if len(rises) > 8 and strays.max() <= 1.1 * np.ptp(rises) <= 0.6 * usual:  # 0.33, 0.67, 1.0
        return True
    even = np.abs(rises / usual - 1) < 0.02
    multiple = np.abs(rises / usual - np.rint(rises / usual)) < 0.02
    return bool(even.mean() >= 0.8 and multiple.mean() >= 0.98)


def wraps(numbers: Floats) -> bool:
    """Whether a counter overflows (254, 255, 0), which a restart for each subject does not."""
    rises = np.diff(numbers)
    falls = np.flatnonzero(rises < 0)
    if len(falls) == 0 or np.nanmin(numbers) not in (0, 1):
        return False
    top, stride = np.nanmax(numbers), max(1, np.nanmedian(rises))
    overflows = top >= 63 and (np.log2(top + stride) % 1 == 0 or numbers[0] > stride)
    return bool(
        overflows and np.mean(rises == stride) >= 0.8 and np.median(rises[falls]) <= -0.9 * top
    )


def is_unnamed_clock(numbers: Floats) -> bool:
    """Even numbers, or a clock in digits."""
    return rises_evenly(numbers) or (clock_in_digits(numbers) is not None and mostly_rises(numbers))


def is_unix_time(numbers: Floats) -> bool:
    """Seconds, or their fractions, since 1970."""
    least, most = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    units = (1, 1e3, 1e6, 1e9)
    recent = any(1e9 * per < least < most < min(3e9 * per, 1.01 * least) for per in units)
    return recent and mostly_rises(numbers)


def mostly_rises(numbers: Floats) -> bool:
    rises = np.diff(numbers[~np.isnan(numbers)])
    moves = rises[rises != 0]
    return len(moves) > 0 and bool(max((moves > 0).mean(), (moves < 0).mean()) >= 0.8)


def is_clock(numbers: Floats) -> bool:
    """For a column whose name hints at time: it rises, or its values are an even grid."""
    seen = numbers[~np.isnan(numbers)]
    distinct, times = np.unique(seen, return_counts=True)
    even = rises_evenly(distinct) and np.ptp(times) <= max(1, times.max() // 2)
    rises = np.diff(seen)
    return bool(even or evenness(rises, 0.4) >= 0.7 or (len(rises) > 0 and (rises > 0).all()))


def is_day_in_numbers(numbers: Floats) -> bool:
    """A clock in digits, or every hour from 0 to 23."""
    return np.array_equal(np.unique(numbers), np.arange(24)) or clock_in_digits(numbers) is not None


def fits_a_day(numbers: Floats) -> bool:
    """For a column that is named as the time, beside a date."""
    hours = 0 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) - 8 <= 16
    return bool(hours) or clock_in_digits(numbers, of_day=True) is not None


def follows_time(
    body: Body, column: int, rows: Integers, same: Flags, stamps: Timestamps, leading: bool
) -> bool:
    """Whether a column is a counter or a second clock in each series, and so no variable.

    `rows` are in time order, and `same` marks those that continue the series of the one before.
    A variable may rise by ones too, so it must be named as one or stand before the time.
    """
    hinted = body.hints[column] is not Hint.NONE
    if not (hinted or leading) or same.sum() < 3:
        return False
    rises = np.diff(body.sheet.numbers[rows, column])[same]
    if np.mean(rises == 1) >= 0.9:
        return True
    if leading and np.isin(rises, (-1, 0, 1) if hinted else 0).all():
        return is_whole(body, column) and (hinted or not same.all())
    if body.hints[column] is not Hint.MAYBE_TIME:
        return False
    intervals = np.diff(stamps.instants()[rows])[same]
    return evenness(rises[intervals > 0] / intervals[intervals > 0], 0.05) > 0.7


def counts_rows(numbers: Floats) -> bool:
    """Whole numbers that go up or down by one, or that would if the rows were sorted."""
    if len(numbers) < 8 or (np.rint(numbers) != numbers).any():
        return False
    stepping = np.mean(np.abs(np.diff(numbers)) == 1) >= 0.9 and mostly_rises(numbers)
    return bool(stepping or (np.diff(np.sort(numbers)) == 1).all())
