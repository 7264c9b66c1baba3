"""Forecasters stored in format 1 must give these answers in every later release."""

import json
from pathlib import Path

import numpy as np
import pytest

from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_forecast.inference.trained import TrainedForecaster
from tvnn_forecast.training.trained import load_network

FOLDER = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("case", json.loads((FOLDER / "expected.json").read_text()))
def test_a_stored_forecaster_opens_whole_and_answers_as_it_did(case):
    stored = Store(FOLDER).open("forecaster", case["model"])
    forecaster, frame = (
        TrainedForecaster.load(stored),
        Frame.from_series(Series(**case["series"]))[0],
    )
    answer = forecaster.predict(frame, 6).response()
    np.testing.assert_allclose(answer.forecast.values, case["forecast"], rtol=1e-3)
    for level, expected in case["quantiles"].items():
        np.testing.assert_allclose(answer.quantiles[level], expected, rtol=1e-3, atol=1e-2)
    for matrix in answer.koopman.matrix, forecaster.operators(frame).matrices[-1]:
        np.testing.assert_allclose(matrix, case["matrix"], atol=2e-3)
    assert any(weights.any() for weights in load_network(stored).parameters())
