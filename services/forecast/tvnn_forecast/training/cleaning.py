"""Takes out of training rows the lone wrong cells that a forecast would ignore too."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from tvnn.series.frame import Frame
from tvnn_forecast.model.scaling import screen
from tvnn_forecast.weights import CONTEXT


def cleaned(frame: Frame) -> Frame:
    values = frame.values.copy()
    for block in np.array_split(values, -(-len(values) // CONTEXT)):
        # The screen believes a newest row, so it is given empty ones.
        padded = functional.pad(torch.from_numpy(block.T), (0, 4), value=torch.nan)
        block[~screen(padded)[0][:, : len(block)].numpy().T] = np.nan
    return replace(frame, values=values)
