"""Small series and quickly trained models, for the tests of the model and the forecaster."""

import numpy as np

from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.training.train import train


def frame(values, id=None):
    table = np.asarray(values, dtype=float).reshape(len(values), -1)
    return Frame.from_values([f"x{at}" for at in range(table.shape[1])], table, id)


def trained(frames, horizon, **settings):
    frames = frames if isinstance(frames, list) else [frames]
    return train(frames, TrainSettings(horizon=horizon, **{"steps": 0, **settings}))


def continued(values, horizon):
    """The forecast of a model trained on the values themselves."""
    return forecast_one(trained(frame(values), horizon).forecaster(), Query(frame(values), horizon))


def oscillator(periods, noise=0.02, seed=0):
    """Two columns, with one period for each row."""
    angle = np.cumsum(2 * np.pi / np.asarray(periods, dtype=float))
    clean = np.column_stack([np.sin(angle), np.cos(angle)])
    return clean + np.random.default_rng(seed).normal(scale=noise, size=clean.shape)


def codes(prediction):
    return {notice.code for notice in prediction.notices}
