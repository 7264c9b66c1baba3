"""The routes behind the page."""

import copy
import hashlib
import json

import numpy as np
import pytest

from tests.processes import serving
from tests.web.files import plate_csv, series_csv
from tvnn.series.frame import Frame
from tvnn.tables.hubverse import HUBVERSE_LEVELS
from tvnn_forecast.app.platform.uploads import newest_that_fit


def inspect(service, content, path="/inspect", **options):
    return service.client.post(path, data=options, files={"file": ("data.csv", content)})


@pytest.fixture(scope="module")
def gene(service):
    return inspect(service, service.client.get("/examples/gene").content).json()["series"][0]


def test_inspect_gives_the_series_and_only_the_models_that_fit(service, wave_csv, wave_series):
    found = inspect(service, wave_csv).json()
    assert found["series"] == [{**wave_series, "id": None}]
    assert found["sha256"] == hashlib.sha256(wave_csv).hexdigest()
    names = [model["name"] for model in found["models"]]
    assert "wave" in names
    assert "gene" not in names
    for options in ({"columns": "flu"}, {"step": "14d"}):
        assert inspect(service, wave_csv, **options).json()["models"] == []


def test_runs_timed_in_bare_numbers_are_not_offered_for_every_dated_file(
    service, publish, wave_csv
):
    ref = publish(plate_csv("C", 2, 60, time="time"), "unitless").ref.model_dump()
    assert ref in inspect(service, plate_csv("D", 3, 20, time="time")).json()["models"]
    assert ref not in inspect(service, wave_csv).json()["models"]


def test_a_model_is_a_files_own_only_if_the_file_continues_its_rows(service, wave_series):
    def own_model(series):
        found = inspect(service, series_csv(series)).json()
        assert "wave" in [model["name"] for model in found["models"]]
        return found["own_model"]

    values, time = wave_series["values"], wave_series["time"]
    assert own_model({**wave_series, "values": [*values, [1, 2]], "time": [*time, "2024-10-05"]})
    assert own_model({**wave_series, "values": [[a / 50, b + 1] for a, b in values]}) is None


def test_the_id_of_the_data_follows_its_bytes_and_its_options(service, wave_csv):
    asked = [(wave_csv, {}), (wave_csv, {}), (wave_csv + b"\n", {}), (wave_csv, {"columns": "flu"})]
    ids = [inspect(service, content, **options).json()["data_id"] for content, options in asked]
    assert (ids[0] == ids[1], len(set(ids))) == (True, 3)


def test_the_everyday_examples_show_what_they_are_said_to(service):
    def ask(path, name):
        read = inspect(service, service.client.get(f"/examples/{name}").content).json()
        assert read["notices"] == []
        return service.client.post(f"/{path}", json={"series": read["series"]}).json()[path]

    assert [round(each["period"]) for each in ask("rhythms", "cases")] == [52, 52]
    assert [each["q"] < 0.05 for each in ask("rhythms", "clock")] == [True] * 6 + [False] * 2
    rates = [each["max_rate"] for each in ask("growth", "plate")]
    assert rates == pytest.approx([0.8, 0.6, 0.45, 0.3] * 3, rel=0.15)


def test_a_table_is_written_with_its_text_inert(service):
    reply = service.client.post("/export/table", json={"rows": [["=1+1", "b"], [-0.5, None]]})
    assert reply.text == "'=1+1,b\n-0.5,\n"


def test_the_columns_of_an_unreadable_file_can_still_be_listed(service):
    content = b"t,x\n1,2\n2,4\n3,oops\n4,5\n5,1\n"
    assert inspect(service, content).status_code == 422
    assert inspect(service, content, "/inspect/layout").json()["header"] == ["t", "x"]


def test_a_large_file_is_cut_to_the_newest_rows_of_its_longest_subjects():
    frames = [Frame.from_values(["x"], np.arange(rows)) for rows in (5, 100, 300)]
    kept, notices = newest_that_fit(frames, values=3 * 106)
    assert [(len(frame), frame.values[-1, 0]) for frame in kept] == [(5, 4), (50, 99), (50, 299)]
    assert "newest 50 rows" in notices[0].message
    assert newest_that_fit(frames, values=3 * 405) == (frames, [])


def test_backtest_scores_only_rows_that_the_model_has_not_seen(service, gene, wave_series):
    seen = service.client.post("/backtest", json={"model": "wave", "series": [wave_series]})
    assert seen.json() == {"scores": None}
    scores = service.client.post("/backtest", json={"model": "gene", "series": [gene]}).json()
    assert scores["scores"]["held_out"]
    assert min(past["time"][0] for past in scores["scores"]["forecasts"]) == 2000
    window = {"model": "gene", "series": [gene], "start": 2100, "end": 2199, "origins": 2}
    scores = service.client.post("/backtest", json=window).json()["scores"]
    assert (scores["forecasts"][0]["origin"], scores["forecasts"][1]["time"][-1]) == (2099, 2199)
    assert (scores["conclusive"], scores["methods"][-1]["method"]) == (False, "base")


def test_regimes_use_the_forecaster_version_that_the_classifier_reads(service, gene):
    request = {"model": "gene", "series": gene}
    regimes = service.client.post("/regimes", json=request).json()
    newest = service.client.post("/dynamics", json=request).json()["model"]
    assert (regimes["forecaster"]["version"][:2], newest["version"][:2]) == ("1-", "2-")
    assert {pattern["label"] for pattern in regimes["patterns"]} == {"Chaos", "Stable"}


def test_any_other_series_gets_the_built_in_labels_in_the_columns_and_windows_asked_for(
    service, wave_series
):
    def ask(**fields):
        return service.client.post("/regimes", json={"series": wave_series} | fields)

    regimes = ask(model="wave").json()
    assert (regimes["classifier"]["name"], regimes["forecaster"]) == ("tvnn/patterns", None)
    labelled = [(each["column"], each["label"]) for each in regimes["patterns"]]
    assert labelled == [(name, "oscillating") for name in wave_series["columns"]]
    patterns = ask(columns=["rsv"], window=50).json()["patterns"]
    assert [each["column"] for each in patterns] == ["rsv"] * (len(wave_series["values"]) // 50)
    assert ask(columns=["absent"]).json()["code"] == "missing_columns"
    short = ask(series={"columns": ["a"], "values": [[1], [2], [3]]})
    assert (short.status_code, short.json()["code"]) == (422, "too_few_rows")


def test_a_series_of_too_many_windows_has_its_newest_rows_labelled(service):
    values = [[row % 7, row % 5] for row in range(33_000)]
    request = {"series": {"columns": ["a", "b"], "values": values}, "window": 16}
    regimes = service.client.post("/regimes", json=request).json()
    assert (len(regimes["patterns"]), regimes["patterns"][-1]["end"]) == (4096, 32_999)
    assert "newest 32,768 of 33,000 rows" in regimes["notices"][0]["message"]


def test_regimes_pass_the_callers_key_on_and_own_the_failures(store, gene):
    request = {"model": "gene", "series": gene}

    def ask(key):
        headers = {"authorization": f"Bearer {key}"}
        return forecast.client.post("/regimes", json=request, headers=headers)

    def found(key):
        headers = {"authorization": f"Bearer {key}"}
        reply = forecast.client.post("/regimes/find", json={"series": gene}, headers=headers).json()
        named = {span["pattern"] is not None for span in reply["spans"]}
        return named, [notice["code"] for notice in reply["notices"]]

    with serving("pattern", store, env={"TVNN_API_KEYS": "both"}) as pattern:
        options, env = ("--pattern-url", pattern.url), {"TVNN_API_KEYS": "both,mine"}
        with serving("forecast", store, *options, env=env) as forecast:
            assert ask("both").json()["classifier"]["name"] == "stability"
            assert found("both") == ({True}, [])
            assert found("mine") == ({False}, ["spans_not_named"])
            refused = ask("mine")
            assert (refused.status_code, "TVNN_PATTERN_KEY" in refused.text) == (503, True)
            pattern.process.terminate()
            pattern.process.wait(60)
            assert ask("both").json()["code"] == "pattern_unavailable"
            assert found("both") == ({False}, ["spans_not_named"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda answer: answer["forecast"]["values"].pop(),
        lambda answer: answer["forecast"]["columns"].pop(),
        lambda answer: answer["quantiles"]["0.1"][0].pop(),
        lambda answer: answer["forecast"].pop("time"),
    ],
)
def test_export_refuses_forecasts_that_do_not_line_up(service, wave_series, spoil):
    request = {"model": "wave", "series": wave_series, "horizon": 3}
    good = service.client.post("/forecast", json=request).json()
    spoil(bad := copy.deepcopy(good))
    assert service.client.post("/export", json={"forecasts": [good, good]}).status_code == 200
    reply = service.client.post("/export", json={"forecasts": [good, bad]})
    assert (reply.status_code, "forecasts[1]" in reply.text) == (422, True)


def test_export_names_the_location_that_it_leaves_out_and_checks_the_data(service, wave_series):
    def forecast(location, rows):
        series = {**wave_series, "id": location}
        series |= {key: series[key][:rows] for key in ("time", "values")}
        request = {"model": "wave", "series": series, "horizon": 4, "quantiles": HUBVERSE_LEVELS}
        return service.client.post("/forecast", json=request).json()

    forecasts = [forecast("US", 300), forecast("72", 290)]
    body = {"forecasts": forecasts, "format": "hubverse", "column": "flu"}
    reply = service.client.post("/export", json=body)
    assert {line.split(",")[4] for line in reply.text.splitlines()} == {"location", "US"}
    (notice,) = json.loads(reply.headers["x-notices"])
    assert (notice["code"], "'72'" in notice["message"]) == ("locations_left_out", True)
    fractions = service.client.post(
        "/export", json={**body, "series": [{**wave_series, "id": "US"}]}
    )
    assert (fractions.status_code, "whole numbers" in fractions.text) == (422, True)


def test_export_refuses_a_small_request_for_a_huge_file(service, wave_series):
    request = {"model": "wave", "series": wave_series, "horizon": 1}
    answer = service.client.post("/forecast", json=request).json()
    forecasts = [
        {**answer, "forecast": {**answer["forecast"], "columns": [f"a{n}", f"b{n}"]}}
        for n in range(1000)
    ]
    assert service.client.post("/export", json={"forecasts": forecasts}).status_code == 413


def test_the_page_has_a_strict_policy_and_serves_only_its_own_files(service):
    policy = service.client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert service.client.get("/static/vendor/uPlot.LICENSE").status_code == 200
    assert service.client.get("/static/%2e%2e/%2e%2e/examples.py").status_code == 404
