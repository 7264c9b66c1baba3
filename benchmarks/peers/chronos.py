"""Amazon's Chronos models, zero-shot, on as many rows as TVNN reads. The point is the median."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from benchmarks.cache import Method
from benchmarks.tasks import LEVELS, Array, Forecasts, Task

CHRONOS_2 = "amazon/chronos-2"
BOLT = "amazon/chronos-bolt-tiny"
CONTEXT = 1024


@cache
def load(model: str) -> Any:
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained(model, device_map="cpu")


def predict(
    model: str, history: Array, horizon: int, levels: Sequence[float] = (0.1, 0.5, 0.9)
) -> Array:
    """[levels, horizon, columns]. Chronos-2 sees the columns together, Bolt apart."""
    import torch

    columns = torch.tensor(history.T, dtype=torch.float32)
    quantiles, _ = load(model).predict_quantiles(
        [columns] if model == CHRONOS_2 else columns,
        prediction_length=horizon,
        quantile_levels=list(levels),
    )
    result: Array = (quantiles[0] if model == CHRONOS_2 else quantiles).double().numpy().T
    return result


def zero_shot(task: Task, model: str) -> Forecasts:
    made = [predict(model, history, task.horizon, LEVELS) for history in task.histories(CONTEXT)]
    quantiles = np.moveaxis(np.array(made), 1, -1)
    return {"values": quantiles[..., LEVELS.index(0.5)], "quantiles": quantiles}


chronos = Method(zero_shot, ("chronos-forecasting",))
