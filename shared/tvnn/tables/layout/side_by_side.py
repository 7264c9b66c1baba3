"""Tables that stand next to one another, each with times of its own."""

from dataclasses import replace
from itertools import pairwise
from string import digits

import numpy as np

from tvnn.series.limits import MAX_TABLES, check_limit
from tvnn.tables.formats.cells import EMPTY, NUMBER, TIME
from tvnn.tables.layout.blocks import Block
from tvnn.tables.layout.vocabulary import Hint, hint, words_of


def split_across(block: Block) -> list[Block]:
    """A table begins at other times that follow an empty column or repeat the first times' name."""
    body = block.sheet.take(block.rows())
    kinds, width = body.kinds, len(body.columns)
    names = [""] * width if block.header is None else block.sheet.row(block.header)
    filled, numeric = (kinds != EMPTY).sum(axis=0), (kinds == NUMBER).sum(axis=0)
    named = np.array([hint(name.rstrip(digits) or name) is Hint.TIME for name in names]) & (
        numeric > 0
    )
    times = np.flatnonzero((2 * (kinds == TIME).sum(axis=0) > filled) | named).tolist()
    edges, first = [0], times[0] if times else 0
    last = np.flatnonzero(numeric).max(initial=0)
    for before, column in pairwise(times):
        between = list(range(before + 1, column))
        if not numeric[between].any() or column >= last:
            continue
        empty = [c for c in between if not filled[c] and not names[c]]
        twin = names[column] and _stem(names, column) == _stem(names, first)
        if (empty or twin) and not body.column(column).equals(body.column(first)):
            edges.append(empty[-1] + 1 if empty else column)
            check_limit(len(edges), MAX_TABLES, "separate tables")
            first = column
    parts = (block.sheet.take(columns=slice(*ends)) for ends in pairwise([*edges, width]))
    return [replace(block, sheet=sheet) for sheet in parts] if len(edges) > 1 else [block]


def _stem(names: list[str], column: int) -> set[str]:
    """'date.1', or 'date_rsv' before 'rsv', gives 'date'."""
    words = {word.rstrip(digits) for word in words_of(names[column])}
    return words - {"", *words_of(names[column + 1])}
