"""Which columns are variables, and their values."""

from collections.abc import Collection

import numpy as np
import pyarrow.compute as pc

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.limits import MAX_MAGNITUDE
from tvnn.tables.formats.cells import MISSING, NUMBER, NUMBERS, TIME, matches, to_numbers
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.time_columns import mostly_rises, rises_evenly
from tvnn.tables.layout.vocabulary import Hint
from tvnn.wording import count

KEYS = (Hint.TIME, Hint.COUNTER, Hint.CODE)
WHOLE_KEYS = (Hint.SUBJECT, Hint.PLACE)
OUT_OF_RANGE = r"lo|low|hi|high|over|under|ovrflw|overflow|<? ?lo[dq]|bdl|\?\?+"


def find_variables(body: Body, taken: Collection[int]) -> list[int]:
    """The numeric columns, but for those that say when, which or how manyth."""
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
    if hint is Hint.NONE or hint is Hint.VARIABLE:
        return False
    if hint is Hint.MAYBE_TIME:
        # A second clock; a temperature T or "cases this week" may rise too, but not as evenly.
        rises = np.diff(numbers[~np.isnan(numbers)])
        steady = (
            len(rises) > 1
            and np.mean(np.abs(rises - np.median(rises)) <= 0.05 * abs(np.median(rises))) > 0.7
        )
        return bool(steady) and mostly_rises(numbers)
    if hint is Hint.MAYBE_COUNTER:
        return rises_evenly(np.unique(numbers)) and mostly_rises(numbers)
    if hint is Hint.TIME:
        return True
    return not (numbers % 1 > 0).any() or (
        hint is Hint.CODE and len(np.unique(numbers)) < len(body) / 2
    )


def read_values(body: Body, columns: list[int]) -> tuple[Floats, list[Notice]]:
    """[rows, columns]. A word that is not a known mark is an error: its column is never dropped."""
    sheet = body.sheet.take(columns=np.array(columns, dtype=np.int64))
    values, notices = sheet.numbers, []
    _check_row_lengths(body, columns)
    if (marked := sheet.kinds == MISSING).any():
        marks = pc.unique(sheet.texts(*np.nonzero(marked))).to_pylist()
        message = f"Read {quote_some(marks)} as missing, in {count(int(marked.sum()), 'cell')}."
        notices.append(Notice(code="missing_marks", message=message))
    if not (sheet.kinds >= TIME).any():
        return values, notices
    rows, places = np.nonzero(sheet.kinds >= TIME)
    words = sheet.texts(rows, places)
    bounds = matches(words, f"[<>≤≥]=? ?{NUMBERS[sheet.decimal]}")
    limits = pc.replace_substring_regex(words.filter(bounds), "^[<>≤≥]=? ?", "")
    values = values.copy()
    values[rows[bounds], places[bounds]] = to_numbers(limits, sheet.decimal)
    known = bounds & (np.abs(values[rows, places]) <= MAX_MAGNITUDE) | matches(words, OUT_OF_RANGE)
    # An instrument repeats its words. A single one may as well be a slip.
    if len(words) == 1 or not known.all():
        first = int(known.argmin())
        raise InputError(
            f"Found {quote(words[first])} in {body.place(rows[first], columns[places[first]])}, "
            f"where a number (within ±{MAX_MAGNITUDE:g}) should be. Correct or empty the cell, "
            "name it with --missing, or choose other columns with --columns.",
            code="not_a_number",
        )
    message = (
        f"Found {count(len(words), 'reading')} out of range: {quote_some(pc.unique(words))}. "
        "Each is read as its limit where it gives one, and as missing otherwise."
    )
    return values, [*notices, Notice(code="out_of_range", message=message)]


def _check_row_lengths(body: Body, columns: list[int]) -> None:
    """A few short rows are damage. Many are a writer that leaves out empty cells at the end."""
    sheet = body.sheet
    if sheet.flipped or not columns:
        return
    lengths, needed = sheet.cells.lengths[sheet.rows], sheet.columns[columns].max() + 1
    short = (lengths < needed) & sheet.kinds.any(axis=1)
    if 0 < short.sum() <= len(body) / 2 and (sheet.kinds[~short][:, max(columns)] != 0).any():
        row = int(short.argmax())
        raise InputError(
            f"Row {sheet.rows[row] + 1} has {count(int(lengths[row]), 'cell')}, but the others "
            f"have {lengths[~short].min()}. Keep the separator where a value is missing.",
            code="ragged_rows",
        )
