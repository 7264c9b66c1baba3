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
from tvnn.tables.formats.cells import NUMBER, TEXT
from tvnn.tables.formats.sheet import first_rows
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.hints import Hint, words_of

MOST_CANDIDATES = 24
MOST_KEYS = 5
DEVICE_WORDS = {"device", "transmitter", "sensor", "receiver"}  # Replaced in mid-series.
NAMED = (Hint.SUBJECT, Hint.PLACE, Hint.VARIABLE)

MOST_NOTICES = 24


def find_keys(
    body: Body, times: Floats | None, given: Sequence[int], taken: Collection[int]
) -> list[int]:
    """`given`, a column named as the subject, and then whichever explain why times repeat."""
    free = [c for c in range(len(body.names)) if c not in taken and c not in given]
    textual = [c for c in free if body.hints[c] in (*NAMED, Hint.CODE) or not body.numeric[c]]
    textual = [c for c in textual if not body.numeric[c] or _is_whole(body, c)]
    # Between `location_name` and `location`, the code is the id.
    textual.sort(key=lambda column: "name" in words_of(body.names[column]))
    keys = list(given) or _named(body, textual[:MOST_CANDIDATES], times)
    if times is None or (not textual and (times[1:] > times[:-1]).all()):
        return keys
    moments = pd.factorize(times)[0]
    groups = combine([body.sheet.codes(column)[0] for column in keys], len(body))
    if not (repeats := _repeats(groups, moments)):
        return keys or _overlapping(body, textual[:MOST_CANDIDATES], times)
    # A column of few whole numbers may be an id too, unless it is the only one left to forecast.
    numbered = [c for c in free if body.numeric[c] and body.counts[NUMBER][c] and c not in textual]
    numbered = [c for c in numbered[:MOST_CANDIDATES] if len(numbered) > 1 and _is_whole(body, c)]
    codes = {c: body.sheet.codes(c)[0] for c in [*keys, *textual[:MOST_CANDIDATES], *numbered]}
    fixed = len(keys)
    while repeats and len(keys) < MOST_KEYS:
        scores = []
        for column in codes.keys() - keys:
            split = combine([groups, codes[column]], len(body))
            left, series = _repeats(split, moments), int(split.max()) + 1
            if column in numbered and not _explains(
                body, column, groups, split, repeats - left, True
            ):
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
        resolved = _repeats(without, moments) - repeats
        if not _explains(body, column, without, groups, resolved, column in numbered):
            keys.remove(column)
            groups, repeats = without, repeats + resolved
    return [*given, *sorted(keys[len(given) :])]


def group_rows(body: Body, keys: Sequence[int]) -> tuple[Integers, list[str | None]]:
    """Each row's series, and the series' ids as the file spells them, in order of appearance.

    The rows with no id make the series None.
    """
    if not keys:
        return np.zeros(len(body), dtype=np.int64), [None]
    groups = pd.factorize(combine([body.sheet.codes(key)[0] for key in keys], len(body)))[0]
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


def _is_whole(body: Body, column: int) -> bool:
    return not (body.sheet.numbers[:, column] % 1 > 0).any()


def _named(body: Body, columns: list[int], times: Floats | None) -> list[int]:
    """A subject is its own series even if no time repeats. So is a place that has its own block."""
    for hint in (Hint.SUBJECT, Hint.PLACE):
        for column in (column for column in columns if body.hints[column] is hint):
            codes, names = body.sheet.codes(column)
            in_blocks = np.count_nonzero(np.diff(codes)) == len(names) - 1
            alone = len(names) == 1 and body.sheet.kinds[0, column] in (NUMBER, TEXT)
            # One person's name tells no series apart, and would be shown with every result.
            words = words_of(body.names[column])
            alone &= words != ("name",) and not (hint is Hint.SUBJECT and "name" in words)
            if alone or (
                1 < len(names) <= len(body) / 2
                and (hint is Hint.SUBJECT or (in_blocks and _breaks(codes, times).any()))
            ):
                return [column]
    return [column for column in columns if _is_consecutive_id(body, column, times)][:1]


def _is_consecutive_id(body: Body, column: int, times: Floats | None) -> bool:
    """One series after another: by an id, or by any words if time breaks at each change."""
    words = words_of(body.names[column])
    named = words[-1:] == ("id",) and DEVICE_WORDS.isdisjoint(words)
    if not named and (body.hints[column] is not Hint.NONE or times is None):
        return False
    codes, names = body.sheet.codes(column)
    if times is not None:
        codes, times = codes[np.argsort(times, kind="stable")], np.sort(times)
    in_blocks = 0 < np.count_nonzero(np.diff(codes)) == len(names) - 1 < len(body) / 4
    full = body.sheet.kinds[:, column].all()
    return bool(in_blocks and full and (named or _breaks(codes, times).all()))


def _breaks(codes: Integers, times: Floats | None) -> Flags:
    """For each change of code, whether time jumps too. Phases of one run follow on unbroken."""
    if times is None:
        return np.ones(1, dtype=bool)
    intervals = np.diff(times)
    usual = np.median(intervals)
    return np.asarray(np.abs(intervals[np.diff(codes) != 0] - usual) > 0.5 * abs(usual))


def _overlapping(body: Body, columns: list[int], times: Floats) -> list[int]:
    """Series on their own clocks repeat no time, but each is even and together they are not."""
    if not columns or evenness(np.diff(np.sort(times)), 0.2) > 0.6:
        return []
    for column in columns:
        codes = body.sheet.codes(column)[0]
        order = np.lexsort((times, codes))
        same = np.diff(codes[order]) == 0
        shared = np.bincount(codes).max() < 0.7 * len(body)
        if (
            shared
            and 2 * same.sum() > len(body)
            and evenness(np.diff(times[order])[same], 0.2) > 0.8
        ):
            return [column]
    return []


def _repeats(groups: Integers, moments: Integers) -> int:
    keys = np.sort(groups * (moments.max() + 1) + moments)
    return int(np.count_nonzero(keys[1:] == keys[:-1]))


def _explains(
    body: Body, column: int, groups: Integers, split: Integers, resolved: int, numbered: bool
) -> bool:
    """Whether splitting by a column accounts for repeats, rather than hides a few by chance."""
    sizes = np.bincount(split)
    largest = np.zeros(groups.max() + 1, dtype=np.int64)
    np.maximum.at(largest, groups, sizes[split])
    moved = len(split) - int(largest.sum())  # The rows that would leave their series.
    if resolved == 0 or len(sizes) > len(split) / (4 if numbered else 1.5):
        return False
    if body.hints[column] in NAMED:
        return 4 * resolved >= moved
    # Keys lead a table. Further right, a word on one repeated row is more likely a note.
    leading = column == 0 and not numbered
    return (leading or resolved >= 3) and resolved >= (0.9 if numbered else 0.4) * moved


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
