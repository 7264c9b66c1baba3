"""The rows of a series that a model reads, and the checks that there are enough of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tvnn.errors import InputError, quote, quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.step import Step

Arrays = dict[str, NDArray[Any]]

CELLS_IN_BATCH = 1_000_000
"""Work is done in batches of about this many numbers, so that its memory stays small."""


class Block(NamedTuple):
    """Complete series with the same columns and times. They are forecast as one."""

    frames: list[Frame]
    past: Floats
    """[series, rows, columns]: as many of the newest rows as any step reads."""

    def select(self, columns: tuple[str, ...]) -> Floats:
        return self.past[..., self.frames[0].places(columns)]


class Context(NamedTuple):
    """What a model reads for one forecast."""

    frame: Frame
    """The series up to the forecast's origin."""
    columns: tuple[str, ...]
    """Those that get a forecast."""
    inputs: Arrays
    """This series' part of a run, or a block's with the series first. `values` is among them."""
    rows_used: int
    notices: list[Notice]


def spaced_rows(frame: Frame, last_rows: Integers, length: int, ahead: int = 0) -> Floats:
    """[ends, length, columns]: the `length` steps of time that end `ahead` of each of the rows."""
    ticks = frame.axis.ticks
    wanted = ticks[last_rows, None] + np.arange(1 + ahead - length, 1 + ahead)
    rows = ticks[:-1].searchsorted(wanted)
    values: Floats = frame.values[rows]
    values[ticks[rows] != wanted] = np.nan
    return values


def matched(frame: Frame, step: Step, columns: tuple[str, ...]) -> tuple[Frame, list[Notice]]:
    """The frame with the model's columns, in the model's order."""
    step.check(frame.axis.step)
    chosen = frame.select(columns)
    if frame.columns == columns:
        return chosen, []
    trained = {name.casefold() for name in columns}
    extra = quote_some(name for name in frame.columns if name.casefold() not in trained)
    notice = Notice(code="extra_columns", message=f"The model does not read {extra}.")
    return chosen, [notice] if extra else []


def too_few_rows(frame: Frame, found: int, needed: int, why: str = "") -> InputError:
    subject = "The series" if frame.id is None else f"Series {quote(frame.id)}"
    return InputError(
        f"{subject} has {count(found, 'usable row')}, and the model needs at least {needed}. "
        f"{why or 'Send more of its history.'}",
        code="too_few_rows",
    )
