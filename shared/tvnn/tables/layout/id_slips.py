"""Ids that were mistyped in a few rows."""

import unicodedata

import numpy as np

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.tables.layout.names import fold

MOST_NOTICES = 24


def respell(
    groups: Integers, ids: list[str | None], times: Floats
) -> tuple[Integers, list[Notice]]:
    """Joins `us` or `US.` to `US` where it only fills in a few times that `US` lacks.

    `Aa` and `AA` share their times, and stay apart.
    """
    spellings: dict[str, list[int]] = {}
    for group, name in enumerate(ids):
        plain = fold(unicodedata.normalize("NFKC", name or "")).replace(" ", "")
        spellings.setdefault(plain.strip(".,;:*'\"`´_").lstrip("0"), []).append(group)
    sizes, joined, notices = np.bincount(groups), np.arange(len(ids)), list[Notice]()
    for rivals in (rivals for rivals in spellings.values() if len(rivals) > 1):
        usual = max(rivals, key=sizes.__getitem__)
        for group in rivals:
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
    if rare.any():
        names = quote_some(ids[group] for group in np.flatnonzero(rare))
        message = f"Only a row or two have the id {names}. If that is a slip, correct it."
        notices.append(Notice(code="rare_id", message=message))
    return joined[groups], notices
