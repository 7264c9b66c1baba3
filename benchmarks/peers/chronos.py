"""Amazon's pretrained forecasters, zero-shot, on a context of 512 rows. The point is the median."""

from functools import cache
from typing import Any

import numpy as np

from benchmarks.cache import Method
from benchmarks.tasks import Array, Forecasts, Task

CHRONOS_2 = "amazon/chronos-2"
BOLT = "amazon/chronos-bolt-small"
CONTEXT = 512


@cache
def load(model: str) -> Any:
    from chronos import BaseChronosPipeline

    return BaseChronosPipeline.from_pretrained(model, device_map="cpu")


def predict(model: str, history: Array, horizon: int) -> Array:
    """[0.1, 0.5 and 0.9, horizon, columns]. Chronos-2 sees the columns together, Bolt apart."""
    import torch

    columns = torch.tensor(history.T, dtype=torch.float32)
    quantiles, _ = load(model).predict_quantiles(
        [columns] if model == CHRONOS_2 else columns,
        prediction_length=horizon,
        quantile_levels=[0.1, 0.5, 0.9],
    )
    result: Array = (quantiles[0] if model == CHRONOS_2 else quantiles).double().numpy().T
    return result


def zero_shot(task: Task, model: str) -> Forecasts:
    forecasts = [predict(model, history, task.horizon) for history in task.histories(CONTEXT)]
    low, values, high = np.stack(forecasts, axis=1)
    return {"values": values, "low": low, "high": high}


chronos = Method(zero_shot, ("chronos-forecasting",))
