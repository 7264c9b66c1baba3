"""Which columns tell the series of a long table apart, and the versions of one row."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count, option
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.spacing import evenness
from tvnn.series.timestamps import Timestamps
from tvnn.series.uneven import SMALL_SHARE
from tvnn.tables.formats.cells import EMPTY, NUMBER, TEXT
from tvnn.tables.formats.sheet import first_rows
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import DEVICE_WORDS, TIME_HINTS, Hint, words_of

MOST_CANDIDATES = 24
MOST_KEYS = 5
SAMPLE = 20_000  # Rows in which a pattern in time is looked for.
CALENDAR_CYCLES = np.array([1, 7, 365.25]) * 86_400
NAMED = (Hint.SUBJECT, Hint.PLACE, Hint.VARIABLE)

MOST_NOTICES = 24


def find_keys(
    body: Body, times: Floats | None, given: Sequence[int], taken: Collection[int]
) -> tuple[list[int], list[int]]:
    """`given`, a column named as the subject, and then whichever explain why times repeat.

    Also the column, if any, that may explain most of the repeats that are left.
    """
    textual, numbered = _candidates(body, {*taken, *given})
    keys = list(given) or _named(body, textual, times)
    if times is None or (times[1:] > times[:-1]).all():
        return keys, []
    groups = combine([body.sheet.codes(column)[0] for column in keys], len(body))
    if _in_order(groups, times) or _in_order(times, groups):
        return keys, []
    moments = pd.factorize(times)[0]
    if not (repeats := _repeats(groups, moments)):
        return keys, []
    codes = {c: body.sheet.codes(c)[0] for c in [*keys, *textual, *numbered]}
    measured = {column for column in numbered if not _in_blocks(codes[column])}

    def explains(column: int, groups: Integers, split: Integers, before: int, left: int) -> bool:
        """Whether splitting by a column accounts for repeats, rather than hides some by chance."""
        resolved, moved, few = before - left, _moved(groups, split), SMALL_SHARE * len(body)
        if resolved == 0 or split.max() + 1 > len(body) / (4 if column in numbered else 1.5):
            return False
        if column in measured:
            return resolved >= max(3, 0.9 * moved)
        if resolved >= max(3, left) and (moved if _is_named(body, column) else resolved) > few:
            return True
        if body.hints[column] in NAMED:
            return 4 * resolved >= moved
        # Keys lead a table. Further right, a word on one repeated row is more likely a note.
        return (column == 0 or resolved >= 3) and resolved >= 0.4 * moved

    fixed = len(keys)
    while repeats and len(keys) < MOST_KEYS:
        scores = []
        for column in codes.keys() - keys:
            split = combine([groups, codes[column]], len(body))
            left, series = _repeats(split, moments), int(split.max()) + 1
            if column in numbered and not explains(column, groups, split, repeats, left):
                continue
            if left < repeats and series <= len(body) / 1.5:
                vague = (body.hints[column] not in NAMED, "name" in words_of(body.names[column]))
                scores.append((column in numbered, left, vague, series, column))
        if not scores:
            break
        _, repeats, *_, best = min(scores)
        keys.append(best)
        groups = combine([groups, codes[best]], len(body))
    # In a crossed design no key resolves many repeats alone, so each is tested given the others.
    for column in reversed(keys[fixed:]):
        without = combine([codes[key] for key in keys if key != column], len(body))
        if not explains(column, without, groups, more := _repeats(without, moments), repeats):
            keys.remove(column)
            groups, repeats = without, more
    doubtful = []
    for column in codes.keys() - keys if repeats > 2 else ():
        if column in numbered and repeats <= SMALL_SHARE * len(body):
            continue  # Any measurement tells a few rows apart.
        split = combine([groups, codes[column]], len(body))
        if split.max() < len(body) / 3 and 2 * (left := _repeats(split, moments)) <= repeats:
            doubtful.append((left, column))
    return [*given, *sorted(keys[len(given) :])], [column for _, column in sorted(doubtful)[:1]]


def add_keys_by_clock(
    body: Body, stamps: Timestamps, keys: list[int], taken: Collection[int]
) -> list[int]:
    """`keys`, and the columns whose series share few times or none."""
    textual, numbered = _candidates(body, {*taken, *keys})
    columns = [c for c in textual + numbered if body.hints[c] not in TIME_HINTS[:2]]
    while columns and len(keys) < MOST_KEYS:
        groups = combine([body.sheet.codes(key)[0] for key in keys], len(body))
        rows = first_series(groups, stamps.instants())
        sample, own = Body(body.names, body.hints, body.sheet.take(rows)), stamps.take(rows)
        joint = _odd_intervals(groups[rows], own)[0]
        # Amid even times, plain numbers are measurements, whatever their pattern.
        tried = (c for c in columns if joint > 1 or c in textual)
        found = [c for c in tried if _has_own_clock(sample, c, groups[rows], own, joint)]
        if not found:
            break
        best = min(found, key=lambda c: (not _is_named(body, c), -len(sample.sheet.codes(c)[1])))
        columns.remove(best)
        keys = sorted([best, *(key for key in keys if body.sheet.codes(key)[0].any())])
    return keys


def first_series(groups: Integers, times: Floats) -> Integers:
    """A sample of the rows: series after series, each in time order."""
    rows = np.flatnonzero(groups <= np.bincount(groups).cumsum().searchsorted(SAMPLE))
    return rows[np.lexsort((times[rows], groups[rows]))][:SAMPLE]


def rows_of_no_series(body: Body, keys: Sequence[int]) -> Flags:
    """Rows with no id that another column marks as of their own kind, as references are."""
    worded = [key for key in keys if not body.numeric[key]] or keys
    nameless: Flags = (body.sheet.kinds[:, worded] == EMPTY).all(axis=1)
    others = [c for c in np.flatnonzero(body.counts[TEXT]).tolist() if c not in keys]
    for column in others[:MOST_CANDIDATES] if 0 < nameless.mean() < 0.5 else ():
        codes = body.sheet.codes(column)[0]
        marked = body.sheet.kinds[nameless, column].all() and np.bincount(codes[nameless]).max() > 1
        if marked and not np.isin(codes[nameless], codes[~nameless]).any():
            return nameless
    return np.zeros(len(body), dtype=bool)


def group_rows(body: Body, keys: Sequence[int]) -> tuple[Integers, list[str | None]]:
    """Each row's series, and the series' ids as the file spells them, in order of appearance.

    The rows with no id make the series None.
    """
    if not keys:
        return np.zeros(len(body), dtype=np.int64), [None]
    groups = combine([body.sheet.codes(key)[0] for key in keys], len(body))
    groups = pd.factorize(groups)[0] if keys[1:] else groups
    firsts = first_rows(groups)
    parts = (body.sheet.texts(firsts, np.array([key])).to_pylist() for key in keys)
    return groups, [" / ".join(filter(None, cells)) or None for cells in zip(*parts, strict=True)]


def missing_id(body: Body, row: int, column: int) -> InputError:
    return InputError(
        f"There is no id in {body.place(row, column)}. Fill it in on every row, or use "
        + option("id_column", "none")
        + " if the file is one series.",
        code="missing_id",
    )


def combine(codes: Sequence[Integers], rows: int) -> Integers:
    """One code, counted from 0, for each combination of the given ones."""
    combined = codes[0] if codes else np.zeros(rows, dtype=np.int64)
    for more in codes[1:]:
        combined = np.unique(combined * (more.max() + 1) + more, return_inverse=True)[1]
    return combined


def _candidates(body: Body, taken: Collection[int]) -> tuple[list[int], list[int]]:
    """Words and codes; and other whole numbers, unless they are all there is to forecast."""
    free = [column for column in range(len(body.names)) if column not in taken]
    textual = [c for c in free if body.hints[c] in (*NAMED, Hint.CODE) or not body.numeric[c]]
    textual = [c for c in textual if not body.numeric[c] or is_whole(body, c)][:MOST_CANDIDATES]
    # Between `location_name` and `location`, the code is the id.
    textual.sort(key=lambda column: "name" in words_of(body.names[column]))
    numbered = [c for c in free if body.numeric[c] and body.counts[NUMBER][c] and c not in textual]
    return textual, [c for c in numbered[:MOST_CANDIDATES] if numbered[1:] and is_whole(body, c)]


def is_whole(body: Body, column: int) -> bool:
    numbers = body.sheet.numbers[:, column]
    return not any((np.floor(part) < part).any() for part in (numbers[:100], numbers))


def _is_named(body: Body, column: int) -> bool:
    words = words_of(body.names[column])
    return body.hints[column] in NAMED or not DEVICE_WORDS.isdisjoint(words) or "id" in words[-1:]


def _in_blocks(codes: Integers) -> bool:
    """Whether there are several codes, and the rows of each are together."""
    return bool(0 < np.count_nonzero(np.diff(codes)) == codes.max() < len(codes) / 2)


def _named(body: Body, columns: list[int], times: Floats | None) -> list[int]:
    """A subject is its own series even if no time repeats. So is a place that has its own block."""
    for hint in (Hint.SUBJECT, Hint.PLACE):
        for column in (column for column in columns if body.hints[column] is hint):
            codes, names = body.sheet.codes(column)
            alone = len(names) == 1 and body.sheet.kinds[0, column] in (NUMBER, TEXT)
            # One person's name tells no series apart, and would be shown with every result.
            words = words_of(body.names[column])
            alone &= words != ("name",) and not (hint is Hint.SUBJECT and "name" in words)
            if alone or (
                1 < len(names) <= len(body) / 2
                and (hint is Hint.SUBJECT or (_in_blocks(codes) and _breaks(codes, times).any()))
            ):
                return [column]
    return [column for column in columns if _is_consecutive_id(body, column, times)][:1]


def _is_consecutive_id(body: Body, column: int, times: Floats | None) -> bool:
    """One series after another: by an id, or by any words if time breaks at each change."""
    words, codes = words_of(body.names[column]), body.sheet.codes(column)[0]
    named = words[-1:] == ("id",) and DEVICE_WORDS.isdisjoint(words)  # Replaced in mid-series.
    if times is not None:
        codes, times = codes[np.argsort(times, kind="stable")], np.sort(times)
    even = times is not None and evenness(np.diff(times), 0.3) > 0.7  # Others break anywhere.
    worded = even and body.hints[column] is Hint.NONE and np.bincount(codes).min() > 3
    fitting = _in_blocks(codes) and codes.max() < len(body) / 4
    fitting &= bool(body.sheet.kinds[:, column].all())
    return bool(fitting and (named or (worded and _breaks(codes, times).all())))


def _breaks(codes: Integers, times: Floats | None) -> Flags:
    """For each change of code, whether time jumps too. Phases of one run follow on unbroken."""
    if times is None:
        return np.ones(1, dtype=bool)
    intervals = np.diff(times)
    usual = np.median(intervals)
    return np.asarray(np.abs(intervals[np.diff(codes) != 0] - usual) > 0.5 * abs(usual))


def _has_own_clock(
    body: Body, column: int, groups: Integers, stamps: Timestamps, joint: int
) -> bool:
    """Whether a column's values are read in turn, side by side, or each at a step of its own.

    The rows are in the order of `first_series`, and `joint` of their intervals are odd.
    """
    split = combine([groups, body.sheet.codes(column)[0]], len(body))
    added, same = int(split.max()) + 1 - len(np.unique(groups)), np.diff(groups) == 0
    if not added or split.max() >= len(body) / 3 or len(body) < 10:
        return False
    before, after = split[:-1][same], split[1:][same]
    changes, named = int(np.sum(before != after)), _is_named(body, column)
    own, step = _odd_intervals(split, stamps)
    evener = own <= min(joint / 2, len(body) / 5) and joint - own > 1
    measured = body.numeric[column] and body.hints[column] is Hint.NONE and not named
    if changes == added:  # One after another, as the cycles and the melt of a PCR run.
        return evener and not measured and joint - own > 3 * added
    if _moved(groups, split) < SMALL_SHARE * len(body):
        return False  # Events amid one series.
    if _in_blocks(pd.factorize(split[np.argsort(body.sheet.rows)])[0]):
        return bool(changes > 2 * added)
    pairs, sizes = np.unique(before * len(body) + after, return_counts=True)
    usual = np.maximum.reduceat(sizes, np.unique(pairs // len(body), return_index=True)[1])
    # Four rows in five follow on as usual, and so many more that it is not by chance.
    surplus = 5 * min(int(usual.sum()), changes) - 4 * len(before)
    in_turn = surplus * np.log2(1 + added / len(np.unique(groups))) >= (8 if named else 13)
    if named:
        scattered = 2 * changes > len(before) and joint > 0.4 * len(body)
        return bool(in_turn or scattered or (evener and joint - own > 2 * added + 1))
    # Weekdays come in turn too, and so do the ticks of each burst of readings.
    if np.isclose(step * stamps.seconds, CALENDAR_CYCLES, rtol=0.03).any():
        return evener and not body.numeric[column] and joint > 0.4 * len(body)
    if body.numeric[column]:
        return bool(evener and in_turn and body.hints[column] is not Hint.MAYBE_COUNTER)
    return bool(in_turn or (evener and joint - own > 5))


def _odd_intervals(groups: Integers, stamps: Timestamps) -> tuple[int, float]:
    """How many intervals are unlike the usual one of their series, and the mean of those."""
    order = np.argsort(groups, kind="stable")
    intervals, groups = np.diff(stamps.instants()[order]), groups[order]
    kept = (np.diff(groups) == 0) & (intervals > 0)
    intervals, groups = intervals[kept], groups[1:][kept]
    middles = (groups.searchsorted(groups) + groups.searchsorted(groups, "right")) // 2
    usual = intervals[np.lexsort((intervals, groups))][middles]
    return int(np.sum(np.abs(intervals / usual - 1) > 0.3)), usual.sum() / max(1, len(usual))


def _moved(groups: Integers, split: Integers) -> int:
    """The rows that would leave their series."""
    largest = np.zeros(groups.max() + 1, dtype=np.int64)
    np.maximum.at(largest, groups, np.bincount(split)[split])
    return len(split) - int(largest.sum())


def _in_order(first: Floats | Integers, second: Floats | Integers) -> bool:
    """Whether the rows are sorted by these two, with no ties."""
    tied = first[1:] == first[:-1]
    return bool(((first[1:] > first[:-1]) | tied & (second[1:] > second[:-1])).all())


def _repeats(groups: Integers, moments: Integers) -> int:
    keys = np.sort(groups * (moments.max() + 1) + moments)
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def merge_misspelled_ids(
    groups: Integers, ids: list[str | None], times: Floats
) -> tuple[Integers, list[Notice]]:
    """Joins `us` or `US.` to `US` where it only fills in a few times that `US` lacks.

    `Aa` and `AA` share their times, and stay apart.
    """
    plain = pc.utf8_lower(pc.utf8_normalize(pa.array(ids, pa.string()).fill_null("\0"), "NFKC"))
    plain = pc.utf8_trim(pc.replace_substring_regex(plain, r"\s", ""), ".,;:*'\"`´_")
    spelling = pc.utf8_ltrim(plain, "0").dictionary_encode().indices.to_numpy()
    sizes, joined, notices = np.bincount(groups), np.arange(len(ids)), list[Notice]()
    for shared in np.flatnonzero(np.bincount(spelling) > 1):
        candidates = np.flatnonzero(spelling == shared).tolist()
        usual = max(candidates, key=sizes.__getitem__)
        for group in candidates:
            if np.isin(times[groups == group], times[groups == usual]).any():
                continue
            stray, meant = quote(ids[group]), quote(ids[usual])
            if 4 * sizes[group] <= sizes[usual]:
                joined[group] = usual
                message = f"Read the id {stray} as {meant}, in {count(int(sizes[group]), 'row')}."
                notices.append(Notice(code="ids_joined", message=message))
            else:
                message = f"The ids {stray} and {meant} look alike, and were read as two series."
                notices.append(Notice(code="ids_alike", message=message))
    notices = notices[:MOST_NOTICES]
    rare = (sizes <= 2) & (8 * sizes <= sizes.max()) & (joined == np.arange(len(ids)))
    if names := quote_some(filter(None, (ids[group] for group in np.flatnonzero(rare)))):
        message = f"Only a row or two have the id {names}. If that is a typo, correct it."
        notices.append(Notice(code="rare_id", message=message))
    return joined[groups], notices
