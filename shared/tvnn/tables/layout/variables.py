"""Which columns are variables."""

from collections.abc import Collection

import numpy as np

from tvnn.errors import quote_some
from tvnn.schemas.common import Notice
from tvnn.series.spacing import evenness
from tvnn.tables.formats.cells import NUMBER
from tvnn.tables.layout.body import Body
from tvnn.tables.layout.sequences import mostly_rises, rises_evenly
from tvnn.tables.layout.vocabulary import Hint

KEYS = (Hint.TIME, Hint.COUNTER, Hint.CODE)
WHOLE_KEYS = (Hint.SUBJECT, Hint.PLACE)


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
    return not (numbers % 1 > 0).any() or (
        hint is Hint.CODE and len(np.unique(numbers)) < len(body) / 2
    )
