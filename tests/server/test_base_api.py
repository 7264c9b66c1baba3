"""`tvnn/base` over HTTP, on a store that does not exist."""

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tvnn.schemas.common import Series
from tvnn.schemas.forecast import ForecastResponse
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import costs, create_app
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.training.train import train


@pytest.fixture
def empty(tmp_path):
    return Store(tmp_path / "empty")


@pytest.fixture
def client(empty):
    app = create_app(empty, ServerSettings(max_cells=100_000))
    with TestClient(app, base_url="http://localhost") as client:
        yield client


def test_an_empty_store_is_ready_and_answers_every_route(client, empty, wave_series):
    def post(path, **body):
        return client.post(path, json=body).raise_for_status().json()

    assert client.get("/readyz").is_success
    answer = post("/forecast", series=wave_series, horizon=8)
    frame, _ = Frame.from_series(Series(**wave_series))
    assert ForecastResponse(**answer) == forecast_one(load_base(), Query(frame, 8)).response()

    counts = {"columns": ["cases"], "values": [[2], [3], [5], [9]]}
    requests = [{"series": series, "horizon": 8} for series in (wave_series, counts)]
    wave, short = post("/forecast/batch", requests=requests)["results"]
    assert (wave, short["forecast"]["time"]) == (answer, list(range(4, 12)))

    dynamics = post("/dynamics", series=wave_series)
    newest = dynamics["matrices"][-1]
    np.testing.assert_allclose(newest["matrix"], answer["koopman"]["matrix"], atol=1e-5)
    assert dynamics["modes"][0]["period"] == pytest.approx(26, rel=0.05)

    scores = post("/backtest", series=[wave_series], horizon=8)["scores"]
    assert (scores["model"], scores["held_out"]) == (answer["model"], True)
    assert post("/regimes", series=wave_series)["notices"][0]["code"] == "no_classifier"
    assert not empty.root.exists()


def test_models_states_its_version_and_its_shortest_series(client):
    def status(model, rows):
        series = {"columns": ["x"], "values": [[row] for row in range(rows)]}
        return client.post(
            "/forecast", json={"model": model, "series": series, "horizon": 2}
        ).status_code

    (base,) = client.get("/models").json()["models"]
    assert (base["name"], base["min_rows"], base["columns"]) == ("tvnn/base", 4, [])
    assert [status("tvnn/base", 4), status("tvnn/base", 3)] == [200, 422]
    assert [status(f"tvnn/base@{base['version']}", 4), status("tvnn/base@1", 4)] == [200, 404]


def test_no_model_means_base_on_every_route_whatever_the_store_holds(client, empty):
    """A model trained on growth curves would have a resting heart rate grow."""
    hours, rng = np.arange(60)[:, None], np.random.default_rng(0)
    curves = 0.05 + 1 / (1 + np.exp(-(hours - rng.uniform(20, 30, 12)) / 3))
    plate = Frame.from_values([f"A{well}" for well in range(1, 13)], curves)
    train([plate], TrainSettings(horizon=8, steps=1)).publish(empty, "plate")
    pulse = {"columns": ["heart_rate"], "values": [[61]] * 20}
    request, longer = {"series": pulse, "horizon": 24}, {**pulse, "values": [[61], [62]] * 100}

    def post(path, **body):
        return client.post(path, json=body).raise_for_status().json()

    for answer in (
        post("/forecast", **request),
        post("/forecast", **request, model=None),
        *post("/forecast/batch", requests=[request])["results"],
    ):
        assert answer["model"]["name"] == "tvnn/base"
        np.testing.assert_allclose(answer["forecast"]["values"], [[61]] * 24, atol=0.1)
    assert post("/dynamics", series=longer)["model"]["name"] == "tvnn/base"
    assert post("/backtest", series=[longer], horizon=2)["scores"]["model"]["name"] == "tvnn/base"
    assert post("/regimes", series=longer)["notices"][0]["code"] == "no_classifier"
    assert post("/forecast", **request, model="plate")["model"]["name"] == "plate"


def test_its_limits_follow_the_width_of_the_series(client):
    names = [f"gene {n}" for n in range(200)]
    values = np.random.default_rng(0).random((5, 200))
    request = {"series": {"columns": names, "values": values.tolist()}, "horizon": 200}
    assert client.post("/forecast", json=request).json()["code"] == "too_many_cells"
    wide = Frame.from_values(names, values)
    assert costs.forecast(load_base(), Query(wide.select(names[:7]), 1)).loop_share < 1
    assert costs.forecast(load_base(), Query(wide, 1)).loop_share > 1
