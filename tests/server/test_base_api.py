"""`tvnn/base` over HTTP, on a store that does not exist."""

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.server.publishing import publish_copy
from tvnn.schemas.common import Series
from tvnn.schemas.forecast import ForecastResponse
from tvnn.series.frame import Frame
from tvnn.server import ServerSettings, registry
from tvnn.store import Store
from tvnn_forecast.app import create_app
from tvnn_forecast.app.costs import is_quick
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one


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


def test_no_model_means_the_stores_only_one_and_otherwise_base(
    client, empty, store, wave_series, monkeypatch
):
    def answering(model=None):
        request = {"model": model, "series": wave_series, "horizon": 2}
        return client.post("/forecast", json=request).json()["model"]["name"]

    monkeypatch.setattr(registry, "FRESH_SECONDS", -1)
    assert answering() == "tvnn/base"
    publish_copy(empty, source=store)
    assert (answering(), answering("tvnn/base")) == ("wave", "tvnn/base")
    publish_copy(empty, "other", source=store)
    assert answering() == "tvnn/base"


def test_its_limits_follow_the_width_of_the_series(client):
    names = [f"gene {n}" for n in range(200)]
    values = np.random.default_rng(0).random((5, 200))
    request = {"series": {"columns": names, "values": values.tolist()}, "horizon": 200}
    assert client.post("/forecast", json=request).json()["code"] == "too_many_cells"
    wide = Frame.from_values(names, values)
    assert is_quick(load_base(), Query(wide.select(names[:7]), 1))
    assert not is_quick(load_base(), Query(wide, 1))
