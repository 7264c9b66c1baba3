"""Whether a request begins where a model's related runs did. They are lined up at first rows."""

import numpy as np

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.step import DAY, Step
from tvnn_forecast.inference.card import ModelCard

SLACK = 0.1
"""Runs start together if they do so within this share of their length."""
MIDWAY = Notice(
    code="runs_unused",
    message="The series starts later than the training runs did, so they are not used as "
    "analogues. Send it from the first row of its run.",
)


def rows_after(positions: Floats, start: float, step: Step) -> Floats:
    """Dates count round the year, as seasons do."""
    if step.kind == "calendar" and (step.seconds or 0) >= DAY and (year := step.rows_in("year")):
        return np.mod(positions - start, year)
    return positions - start


def starts_midway(frame: Frame, card: ModelCard) -> bool:
    if card.runs_span is None or frame.axis.step.kind != card.step.kind:
        return False
    start, end = card.runs_span
    slack = SLACK * (end - start)
    late = rows_after(frame.axis.positions(0, 1), start - slack, card.step)[0] - slack
    return bool(slack < late < end - start)
