"""The paper recipe in eager torch: its grids need many small runs, not worth exporting."""

import importlib
import inspect
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.cache import Method
from benchmarks.tasks import Forecasts, Task
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.paper.fit import fit_paper
from tvnn_forecast.paper.network import CONTEXT_SEGMENTS

SEGMENT = 8
MODULES = ("model.dmd", "model.fourier", "paper.fit", "paper.loss", "paper.network")


def eager_paper(task: Task, **options: Any) -> Forecasts:
    """The newest fifth of the training rows chooses the epoch, as in `tvnn train`."""
    settings = TrainSettings(recipe="paper", horizon=task.horizon, **options)
    rows, context = task.training(), CONTEXT_SEGMENTS * SEGMENT
    cut = int(0.8 * len(rows))
    fit = fit_paper([rows[:cut]], [rows[cut - context :]], settings, SEGMENT)
    contexts = torch.tensor(fit.scaling.apply(np.stack(task.histories(context)))).float()
    with torch.no_grad():
        scaled = fit.network(contexts).forecast[:, : task.horizon]
    return {"values": fit.scaling.undo(scaled.numpy())}


paper_recipe = Method(
    eager_paper,
    ("torch",),
    tuple(
        Path(inspect.getfile(importlib.import_module(f"tvnn_forecast.{name}"))) for name in MODULES
    ),
)
