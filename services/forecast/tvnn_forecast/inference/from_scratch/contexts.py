"""Checks a series against a model's card, and cuts the rows that the model reads."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import newest_run, usable_columns
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.checks import matched, too_few_rows
from tvnn_forecast.inference.from_scratch.notices import SEASON_INFERRED
from tvnn_forecast.inference.from_scratch.padding import padded_rows
from tvnn_forecast.inference.from_scratch.seasons import likeliest_position
from tvnn_forecast.inference.from_scratch.stored_arrays import ServingArrays
from tvnn_forecast.inference.from_scratch.wrong_cells import without_wrong_cells
from tvnn_forecast.inference.notices import short_context


@dataclass(frozen=True, eq=False)
class Context:
    rows: Floats
    """[card.context, columns], in the user's units, with no NaN."""
    measured: Flags
    position: float
    known: int
    reported: list[int] | None
    """The columns to answer for, if the series no longer reports them all."""
    notices: list[Notice]


def newest_context(frame: Frame, card: ModelCard, arrays: ServingArrays) -> Context:
    frame, notices = matched(frame, card.step, card.columns)
    frame, ignored = without_wrong_cells(frame, arrays.scaling)
    run, repairs = newest_run(frame, card.context)
    rows, measured, known, reported = run.values, run.observed, len(run.values), None
    if known < card.min_rows:
        gap = "".join(notice.message for notice in repairs if notice.code == "long_gap")
        raise too_few_rows(frame, known, card.min_rows, gap)
    notices += ignored + repairs
    if not run.observed[-1].all():
        rows = np.where(np.isnan(rows), arrays.summary_center, rows)
        names, left_out = usable_columns([frame])
        if left_out:
            kept = set(names)
            reported = [at for at, name in enumerate(card.columns) if name in kept]
            notices += left_out
    if known < card.full_rows:
        notices.append(short_context(known, card.full_rows))
    position = 0.0
    if card.calendar and frame.axis.step.kind == "calendar":
        position = float(frame.axis.positions(len(frame) - 1, len(frame))[0])
    elif card.calendar:
        position = likeliest_position(arrays.scaling.apply(rows), arrays.season, card.calendar)
        notices.append(SEASON_INFERRED)
    if known < card.context:
        padding = _padding(known, card.context, card.period)
        rows, measured = rows.take(padding, axis=0), measured.take(padding, axis=0)
    return Context(rows, measured, position, known, reported, notices)


@lru_cache(maxsize=256)
def _padding(known: int, length: int, period: float) -> Integers:
    rows: Integers = padded_rows(np.array([known]), length, period)[0]
    return rows
