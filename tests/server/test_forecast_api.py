"""The forecast service's own routes, as a real process with no page."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.processes import ROOT, environment, serving
from tests.server.publishing import publish_copy
from tvnn.schemas.common import MAX_BATCH, Series
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import BatchResponse, ForecastResponse
from tvnn.series.frame import Frame
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import create_app
from tvnn_forecast.app.openapi import document
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.inference.pipeline import Query, forecast_one


@pytest.fixture(scope="module")
def service(trained_store):
    with serving(
        "forecast", trained_store, "--no-page", env={"TVNN_MAX_CELLS": 150_000}
    ) as running:
        yield running


def in_process(store, **options):
    return TestClient(create_app(store, ServerSettings(), **options), base_url="http://localhost")


def rows(series, stop, start=0):
    return {**series, "values": series["values"][start:stop], "time": series["time"][start:stop]}


def test_the_reply_is_the_forecasters_own(service, trained_store, wave_request):
    reply = service.client.post("/forecast", json={**wave_request, "quantiles": [0.025, 0.5]})
    frame, _ = Frame.from_series(Series(**wave_request["series"]))
    forecaster = load_forecaster(Store(trained_store).open("forecaster", "wave"))
    answer = ForecastResponse.model_validate_json(reply.content)
    assert answer == forecast_one(forecaster, Query(frame, 8, (0.025, 0.5))).response()
    assert list(answer.quantiles) == ["0.025", "0.5"]
    assert answer.forecast.time[:2] == ["2024-10-05", "2024-10-12"]
    truth = 50 + 20 * np.sin(2 * np.pi * np.arange(300, 308) / 26)
    np.testing.assert_allclose(np.array(answer.forecast.values)[:, 0], truth, atol=3)


def test_null_quantiles_are_the_default_ones(service, wave_request):
    reply = service.client.post("/forecast", json={**wave_request, "quantiles": None})
    assert list(reply.json()["quantiles"]) == ["0.1", "0.9"]


def test_large_requests_take_another_way_to_the_same_answer(service, wave_request):
    body = json.dumps(wave_request)
    small = service.client.post("/forecast", content=body)
    assert service.client.post("/forecast", content=body + " " * 300_000).content == small.content
    long = service.client.post("/forecast", json={**wave_request, "horizon": 1000}).json()
    assert np.isfinite(long["forecast"]["values"]).all() and long["notices"]
    np.testing.assert_allclose(long["forecast"]["values"][:8], small.json()["forecast"]["values"])


def test_repairs_are_reported(service, wave_request, wave_series):
    values = [*wave_series["values"][:-3], [None, 30], *wave_series["values"][-2:]]
    request = {**wave_request, "series": {**wave_series, "values": values}}
    notices = service.client.post("/forecast", json=request).json()["notices"]
    assert "gap_filled" in [notice["code"] for notice in notices]


def test_a_column_that_ends_early_is_forecast_from_its_own_last_value(service, wave_series):
    values = wave_series["values"]
    ragged = {**wave_series, "values": [*values[:-2], *([None, rsv] for _, rsv in values[-2:])]}
    request = {"series": ragged, "horizon": 4}
    answer = service.client.post("/forecast", json=request).json()
    cut = service.client.post(
        "/forecast", json={"series": rows(wave_series, -2), "horizon": 6}
    ).json()
    assert answer["forecast"]["time"] == cut["forecast"]["time"]
    assert answer["forecast"]["values"][0] == [cut["forecast"]["values"][0][0], values[-2][1]]
    batch = service.client.post("/forecast/batch", json={"requests": [request]})
    assert batch.json()["results"] == [answer]


def bad_requests(good):
    series = good["series"]
    values = series["values"]

    def with_series(**changes):
        return {**good, "series": {**series, **changes}}

    return [
        ({**good, "model": "flu"}, 404, "'wave'"),
        ({**good, "model": "wave@1"}, 404, "no version '1'"),
        ({**good, "model": "../wave"}, 404, "'../wave'"),
        ({**good, "horizon": 0}, 422, "horizon is 0"),
        ({**good, "horizon": 1001}, 422, "1000"),
        ({**good, "quantiles": [0.5, 90]}, 422, "quantiles[1] is 90"),
        ({**good, "horizons": 4}, 422, "horizons"),
        ({**good, "horizon": 1000, "quantiles": [n / 100 for n in range(1, 100)]}, 413, "202,000"),
        ({**good, "series": rows(series, 2)}, 422, "rows"),
        (with_series(columns=["flu", "covid"]), 422, "'rsv'"),
        (with_series(values=[*values[:-1], [1]]), 422, "300"),
        (with_series(values=[*values[:-1], [1, float("nan")]]), 422, "values[299][1] is nan"),
        (with_series(time=[f"{1700 + year}-01-01" for year in range(300)]), 422, "year"),
        ("wave", 422, "object"),
    ]


def test_bad_requests_get_their_cause(service, wave_request):
    for request, status, words in bad_requests(wave_request):
        reply = service.client.post("/forecast", content=json.dumps(request))
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text


def test_a_batch_gives_each_request_what_it_would_get_alone(service, wave_request, wave_series):
    requests = []
    for index, (bad, _, _) in enumerate(bad_requests(wave_request)):
        series = {**rows(wave_series, 300 - 15 * index), "id": str(index)}
        requests += [
            bad,
            {"series": series, "horizon": 1 + index, "quantiles": [0.3] * (index % 2)},
        ]
    reply = service.client.post("/forecast/batch", content=json.dumps({"requests": requests}))
    BatchResponse.model_validate_json(reply.content)
    for request, result in zip(requests, reply.json()["results"], strict=True):
        alone = service.client.post("/forecast", content=json.dumps(request))
        if alone.is_success:
            expected = alone.json()
            for key in ("id", "time"):
                assert result["forecast"][key] == expected["forecast"][key]
            assert result["quantiles"].keys() == expected["quantiles"].keys()
            values = result["forecast"]["values"], expected["forecast"]["values"]
            np.testing.assert_allclose(*values, rtol=1e-5)
        else:
            assert result == {"error": alone.json()}


def test_a_batch_has_limits_as_a_whole(service, wave_request):
    def post(requests):
        return service.client.post("/forecast/batch", json={"requests": requests})

    assert post([]).json() == {"results": []}
    assert post([{}] * (MAX_BATCH + 1)).json()["code"] == "batch_too_large"
    assert post([{**wave_request, "horizon": 1000}] * 26).json()["code"] == "too_many_cells"


def test_a_batch_may_mix_models(store, wave_request):
    other = publish_copy(store, "other").ref
    requests = [{**wave_request, "model": model} for model in ("wave", str(other), None, "wave")]
    with in_process(store, page=False) as client:
        first, second, unnamed, last = client.post(
            "/forecast/batch", json={"requests": requests}
        ).json()["results"]
    assert [each["model"]["name"] for each in (first, second, last)] == ["wave", "other", "wave"]
    assert unnamed["model"]["name"] == "tvnn/base"


def test_dynamics_finds_the_waves_period(service, wave_series):
    reply = service.client.post("/dynamics", json={"series": wave_series})
    answer = DynamicsResponse.model_validate_json(reply.content)
    assert answer.modes[0].period == pytest.approx(26, rel=0.05)
    assert answer.matrices[-1].end == wave_series["time"][-1]


def test_models_states_the_shortest_series_that_is_taken(service, wave_series):
    listed, _ = service.client.get("/models").json()["models"]
    assert (listed["name"], listed["columns"], listed["current"]) == ("wave", ["flu", "rsv"], True)
    for count, status in ((listed["min_rows"], 200), (listed["min_rows"] - 1, 422)):
        request = {"model": f"wave@{listed['version']}", "series": rows(wave_series, count)}
        assert (
            service.client.post("/forecast", json={**request, "horizon": 4}).status_code == status
        )


def test_concurrent_answers_equal_serial_ones(service, wave_series):
    def call(index):
        # Every third horizon is long enough to be run on a thread.
        request = {"series": rows(wave_series, 300 - index), "horizon": 4 if index % 3 else 100}
        return service.client.post("/forecast", json=request).raise_for_status().content

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(call, range(96))) == list(map(call, range(96)))


def test_metrics_split_time_by_route_model_and_stage(service, wave_request):
    service.client.post("/forecast", json=wave_request)
    text = service.client.get("/metrics").text
    for stage in ("parse", "prepare", "model", "write"):
        assert f'tvnn_stage_seconds_count{{model="wave",route="/forecast",stage="{stage}"}}' in text


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_serving_loads_no_heavy_library(trained_store, wave_request):
    with serving("forecast", trained_store) as service:
        service.client.post("/forecast", json=wave_request).raise_for_status()
        service.client.post("/dynamics", json={"series": wave_request["series"]}).raise_for_status()
        mapped = Path(f"/proc/{service.process.pid}/maps").read_text()
    libraries = ("onnxruntime", "torch", "pandas", "pyarrow", "matplotlib", "scipy")
    assert [name for name in libraries if f"/{name}/" in mapped] == ["onnxruntime"]


def test_a_replica_starts_empty_follows_the_store_and_never_writes(tmp_path, store, wave_request):
    shared = Store(tmp_path / "shared")
    with in_process(shared, page=False) as client:
        assert client.get("/readyz").is_success
        assert [each["name"] for each in client.get("/models").json()["models"]] == ["tvnn/base"]
        assert "tvnn train" in client.post("/forecast", json=wave_request).json()["detail"]
        assert [client.get("/").status_code, client.post("/jobs").status_code] == [404, 404]
        assert not shared.root.exists()
        publish_copy(shared, source=store)
        files = sorted(shared.root.rglob("*"))
        assert client.post("/forecast", json=wave_request).is_success
    assert sorted(shared.root.rglob("*")) == files


def test_a_bad_setting_is_one_line(tmp_path):
    command = [sys.executable, "-m", "tvnn_cli", "serve", "forecast", "--store", tmp_path]
    env = environment(TVNN_THREADS="many")
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "TVNN_THREADS" in result.stderr


def test_the_openapi_file_is_the_apps():
    fix = "run: python -m tvnn_forecast.app.openapi > openapi/forecast.json"
    assert json.loads((ROOT / "openapi/forecast.json").read_text()) == json.loads(document()), fix
