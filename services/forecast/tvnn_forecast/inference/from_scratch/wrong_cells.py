"""These models' graphs believe every cell, so the pretrained network screens a request for them."""

from dataclasses import replace

import numpy as np

from tvnn.schemas.common import Notice
from tvnn.series.frame import Frame
from tvnn_forecast.inference.base import load_base
from tvnn_forecast.inference.from_scratch.scaling import Scaling
from tvnn_forecast.inference.notices import on_ignored_cells
from tvnn_forecast.weights import CONTEXT, STEPS


def without_wrong_cells(frame: Frame, scaling: Scaling) -> tuple[Frame, list[Notice]]:
    """Empties the cells that `tvnn/base` would ignore, unless training saw values like them."""
    newest = frame.values[-CONTEXT:]
    outside = (newest < scaling.low) | (newest > scaling.high)
    if not len(suspects := np.flatnonzero(outside.any(axis=0))):
        return frame, []
    rows = len(newest)
    padded = np.pad(newest.T[suspects], ((0, 0), (-rows % STEPS, 0)), constant_values=np.nan)
    wrong = np.zeros_like(outside)
    wrong[:, suspects] = outside[:, suspects] & ~load_base().believed(padded)[:, -rows:].T
    values = frame.values.copy()
    values[-rows:][wrong] = np.nan
    return replace(frame, values=values), on_ignored_cells(frame, frame.columns, newest.T, ~wrong.T)
