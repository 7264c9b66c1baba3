"""The rows of a series as `tvnn/base` reads them: evenly spaced, and NaN where not measured."""

from typing import NamedTuple

import numpy as np

from tvnn.errors import quote_some
from tvnn.messages import count
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import SHORT_GAP, usable_columns
from tvnn_forecast.inference.checks import too_few_rows
from tvnn_forecast.weights import CONTEXT, LEAST_ROWS, STEPS


class Window(NamedTuple):
    columns: tuple[str, ...]
    values: Floats  # [columns, a multiple of STEPS]
    calendar: tuple[float, ...]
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


def newest_window(frame: Frame) -> Window:
    """The columns that can be forecast, over the newest rows."""
    if len(frame) < LEAST_ROWS:
        raise too_few_rows(frame, len(frame), LEAST_ROWS)
    ticks = frame.axis.ticks
    length = min(CONTEXT, (int(ticks[-1] - ticks[0]) // STEPS + 1) * STEPS)
    values = np.ascontiguousarray(spaced_rows(frame, np.array([len(frame) - 1]), length)[0].T)
    seen = values == values
    counts, measured = seen.sum(axis=1), seen.any(axis=0)
    if not measured[-SHORT_GAP - 1 :].any():
        why = f"The series ends in more than {SHORT_GAP} rows with no values."
        raise too_few_rows(frame, 0, LEAST_ROWS, why)
    columns, notices = usable_columns([frame])
    if columns != frame.columns or counts.min() < LEAST_ROWS:
        names = np.array(frame.columns, dtype=object)
        reported = np.fromiter(map(set(columns).__contains__, frame.columns), bool)
        kept = reported & (counts >= LEAST_ROWS)
        if not kept.any():
            raise too_few_rows(frame, int(counts[reported].max(initial=0)), LEAST_ROWS)
        if len(short := names[reported & ~kept]):
            message = f"Left out {count(len(short), 'column')} with under {LEAST_ROWS} values: "
            notices.append(Notice(code="short_column", message=f"{message}{quote_some(short)}."))
        columns, values = tuple(names[kept]), values[kept]
    return Window(columns, values, calendar_of(frame), int(measured.sum()), notices)


def calendar_of(frame: Frame) -> tuple[float, ...]:
    """The rows in two of a day, a week and a year, or 0."""
    periods = [period for period in frame.axis.step.periods() if period <= CONTEXT]
    return (*periods, 0, 0)[:2]
