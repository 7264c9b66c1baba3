"""Checks a series against a model's card, and cuts the rows that the model reads."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tvnn.errors import InputError, quote, quote_some
from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import newest_run, usable_columns
from tvnn.wording import count
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.notices import SEASON_INFERRED, short_context
from tvnn_forecast.inference.padding import padded_rows
from tvnn_forecast.inference.seasons import likeliest_position
from tvnn_forecast.inference.stored_arrays import ServingArrays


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


def matched(frame: Frame, card: ModelCard) -> tuple[Frame, list[Notice]]:
    """The frame with the model's columns, in the model's order."""
    card.step.check(frame.axis.step)
    chosen = frame.select(card.columns)
    if frame.columns == card.columns:
        return chosen, []
    trained = {name.casefold() for name in card.columns}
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


def newest_context(frame: Frame, card: ModelCard, arrays: ServingArrays) -> Context:
    frame, notices = matched(frame, card)
    run, repairs = newest_run(frame, card.context)
    rows, measured, known, reported = run.values, run.observed, len(run.values), None
    if known < card.min_rows:
        gap = "".join(notice.message for notice in repairs if notice.code == "long_gap")
        raise too_few_rows(frame, known, card.min_rows, gap)
    notices += repairs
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
