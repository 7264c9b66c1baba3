"""The last value, VAR and SVR. Each fits on 7/8 of the training rows, tunes on the rest."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.cache import Method
from benchmarks.tasks import Array, Forecasts, Task

Candidate = tuple[int, Callable[[Array], Array]]
"""How many lags it reads, and its map from [windows, lags, columns] to the forecasts."""

SVR_WINDOWS = 1500


def last_value(task: Task) -> Forecasts:
    return {"values": np.stack(task.histories(1)).repeat(task.horizon, axis=1)}


def vector_autoregression(task: Task) -> Forecasts:
    from statsmodels.tsa.api import VAR

    def forecast(model: Any, past: Array) -> Array:
        return np.stack([model.forecast(window, task.horizon) for window in past])

    def candidates(rows: Array) -> Iterator[Candidate]:
        for lags in (1, 2, 4, 8, 16, 32):
            yield lags, partial(forecast, VAR(rows).fit(lags))

    return _tuned(task, candidates)


def support_vectors(task: Task) -> Forecasts:
    """An RBF kernel for each column, one step at a time, on the newest windows."""
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import SVR

    def forecast(model: Any, past: Array) -> Array:
        lags = past.shape[1]
        for _ in range(task.horizon):
            past = np.concatenate([past, _direct(model, past[:, -lags:])], axis=1)
        return past[:, lags:]

    def candidates(rows: Array) -> Iterator[Candidate]:
        for lags in (2, 8):
            past, future = _windows(rows[-SVR_WINDOWS:], lags, 1)
            model = MultiOutputRegressor(SVR(epsilon=0.05)).fit(_flat(past), _flat(future))
            yield lags, partial(forecast, model)

    return _tuned(task, candidates)


def _tuned(task: Task, candidates: Callable[[Array], Iterator[Candidate]]) -> Forecasts:
    cut = task.training_rows * 7 // 8
    center, scale = task.training()[:cut].mean(axis=0), task.training()[:cut].std(axis=0)
    rows = (task.training() - center) / scale

    def error(candidate: Candidate) -> float:
        lags, forecast = candidate
        past, future = _windows(rows[cut - lags :], lags, task.horizon)
        some = slice(None, None, max(len(past) // 40, 1))
        return float(np.mean((forecast(past[some]) - future[some]) ** 2))

    lags, forecast = min(candidates(rows[:cut]), key=error)
    return {"values": forecast((np.stack(task.histories(lags)) - center) / scale) * scale + center}


def _windows(rows: Array, lags: int, horizon: int) -> tuple[Array, Array]:
    windows = sliding_window_view(rows, lags + horizon, axis=0).swapaxes(1, 2)
    return windows[:, :lags], windows[:, lags:]


def _flat(windows: Array) -> Array:
    return windows.reshape(len(windows), -1)


def _direct(model: Any, past: Array) -> Array:
    future: Array = model.predict(_flat(past))
    return future.reshape(len(past), -1, past.shape[2])


var = Method(vector_autoregression, ("statsmodels",))
svr = Method(support_vectors, ("scikit-learn",))
