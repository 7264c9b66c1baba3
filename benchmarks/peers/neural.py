"""The paper's neural baselines, from neuralforecast, at sizes that a CPU trains in seconds."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cache import Method
from benchmarks.tasks import Forecasts, Task

SIZES: dict[str, dict[str, Any]] = {
    "RNN": {"encoder_hidden_size": 64, "decoder_hidden_size": 64, "encoder_n_layers": 1},
    "DLinear": {"learning_rate": 1e-2},
    "PatchTST": {"hidden_size": 32, "n_heads": 4, "linear_hidden_size": 64, "encoder_layers": 2},
    "iTransformer": {"hidden_size": 64, "n_heads": 4, "d_ff": 128, "windows_batch_size": 32},
    "TiDE": {"hidden_size": 128, "decoder_output_dim": 8, "temporal_decoder_dim": 16},
}


def neural_forecast(task: Task, model: str, steps: int) -> Forecasts:
    """The library's own rolling evaluation, which fits once on the rows before the first origin."""
    from neuralforecast import NeuralForecast, models
    from neuralforecast.losses.pytorch import MSE

    logging.disable(logging.WARNING)
    training = task.training()
    center, scale = training.mean(axis=0), training.std(axis=0)
    rows = (task.data.values[: task.origins[-1] + task.horizon] - center) / scale
    length, columns = rows.shape
    table = pd.DataFrame(
        {
            "unique_id": np.repeat(np.arange(columns), length),
            "ds": np.tile(np.arange(length), columns),
            "y": rows.T.ravel(),
        }
    )
    options = {"learning_rate": 3e-3, "windows_batch_size": 128, **SIZES[model]}
    if model == "iTransformer":
        options["n_series"] = columns
    network = getattr(models, model)(
        h=task.horizon,
        input_size=max(2 * task.horizon, 64),
        loss=MSE(),
        max_steps=steps,
        num_lr_decays=3,
        scaler_type="identity",
        random_seed=1,
        accelerator="cpu",
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    result = NeuralForecast([network], freq=1).cross_validation(
        table, n_windows=len(task.origins), step_size=task.origins[1] - task.origins[0]
    )
    if tuple(np.unique(result["cutoff"]) + 1) != task.origins:
        raise ValueError("The origins must be evenly spaced.")
    values = result.sort_values(["cutoff", "ds", "unique_id"])[model].to_numpy(float)
    return {"values": values.reshape(len(task.origins), task.horizon, columns) * scale + center}


neural = Method(neural_forecast, ("neuralforecast",))
