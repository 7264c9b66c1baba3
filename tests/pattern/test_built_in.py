"""`tvnn/patterns`, and the descriptor that it reads, from an empty store."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import tvnn
from benchmarks.patterns_builtin import false_cycles, labels_of, real_windows
from tests.pattern.made_up import ROWS, plain_regimes, series_of
from tvnn.descriptor import NAMES, describe, describe_leading
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import create_app as create_forecast_app
from tvnn_pattern.app import create_app
from tvnn_pattern.classifier import BUILT_IN_FOLDER


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("empty"))
    with (
        TestClient(create_app(store, ServerSettings()), base_url="http://localhost") as pattern,
        TestClient(create_forecast_app(store, ServerSettings()), "http://localhost") as forecast,
    ):
        yield lambda path, **body: (pattern if "classify" in path else forecast).post(
            path, json=body
        )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(float, st.integers(16, 300), elements=st.floats(-1e30, 1e30) | st.just(np.nan)))
def test_any_window_has_a_finite_descriptor(window):
    numbers = describe(window[None])
    assert numbers.shape == (1, len(NAMES)) and np.isfinite(numbers).all()


@pytest.mark.parametrize("rows", [16, 100, 700])
def test_a_descriptor_depends_on_neither_units_nor_the_rest_of_its_batch(rows):
    windows = np.random.default_rng(rows).normal(size=(40, rows)).cumsum(axis=1)
    alone = np.vstack([describe(1e-9 * window[None] + 3e-7) for window in windows])
    np.testing.assert_allclose(describe(windows), alone, atol=2e-3)


def test_the_operator_of_an_autoregression_shows_its_coefficient():
    values = np.random.default_rng(0).normal(size=(50, 500))
    for row in range(1, 500):
        values[:, row] += 0.6 * values[:, row - 1]
    # The next move is (φ − 1) times the level, so their correlation is −√((1 − φ) / 2).
    entry = describe(values)[:, NAMES.index("operator from level to move at stride 1")]
    assert entry.mean() == pytest.approx(-np.sqrt(0.2), abs=0.01)


def test_a_tables_leading_component_follows_most_of_its_columns():
    wave, noise = np.sin(ROWS / 5), np.random.default_rng(0).normal(size=200)
    table = np.column_stack([-wave, 5 + 0 * wave, 100 * wave, wave, wave, wave, 1e4 * noise])
    found = describe_leading(table, np.array([0]), np.array([200]))
    slow = [NAMES.index(f"slow wave {order}") for order in range(1, 13)]
    np.testing.assert_allclose(found[0, slow], describe(wave[None])[0, slow], atol=0.01)


def test_each_column_gets_its_regime_in_any_units_and_with_gaps(post):
    table = plain_regimes()
    gappy = table.mask(np.random.default_rng(1).random(table.shape) < 0.03)
    for data in (table, 1e6 * table - 40, gappy):
        answer = post("/classify-pattern", series=series_of(data)).json()
        assert answer["model"]["name"] == "tvnn/patterns"
        assert [each["label"] for each in answer["patterns"]] == list(table)
        assert [each["column"] for each in answer["patterns"]] == list(table)


def test_windows_are_counted_back_from_the_last_row(post):
    values = np.r_[np.zeros(10), np.sin(np.arange(64)), np.arange(64.0)]
    table = pd.DataFrame({"x": values, "flat": 7.0, "empty": np.nan})
    answer = post("/classify-pattern", series=series_of(table), window=64).json()
    assert [(p["column"], p["start"], p["end"], p["label"]) for p in answer["patterns"]] == [
        ("x", 10, 73, "oscillating"),
        ("x", 74, 137, "rising"),
        ("flat", 10, 73, "steady"),
        ("flat", 74, 137, "steady"),
    ]
    assert {each["code"] for each in answer["notices"]} == {
        "column_left_out",
        "oldest_rows_left_out",
    }


def test_a_matrix_from_either_route_is_labelled_unchanged(post):
    for label in ("damped", "falling"):
        course = plain_regimes()[label]
        series = series_of(pd.DataFrame({"a": course, "b": 3 * course + 9}))
        newest = post("/forecast", series=series, horizon=1).json()["koopman"]
        matrices = post("/dynamics", series=series).json()["matrices"]
        assert newest["descriptor"] == matrices[-1]["descriptor"]
        patterns = post("/classify-pattern", matrices=[*matrices, newest]).json()["patterns"]
        assert (patterns[-1]["label"], patterns[-1]["end"]) == (label, 199)


@pytest.mark.parametrize(
    ("change", "said"),
    [({"version": 2}, "has version 2"), ({"values": [1.0]}, "has 1 values"), (None, "16 rows")],
)
def test_a_bad_descriptor_is_named(post, change, said):
    matrix = post("/forecast", series=series_of(plain_regimes()), horizon=1).json()["koopman"]
    matrix["descriptor"] = change and matrix["descriptor"] | change
    reply = post("/classify-pattern", matrices=[matrix])
    assert reply.status_code == 422 and said in reply.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"series": {"columns": ["x"], "values": [[1]] * 15}}, 422, "15 rows"),
        ({"series": {"columns": ["x"], "values": [[1]] * 70_000}, "window": 16}, 413, "4,096"),
        ({}, 422, "either"),
        (
            {"series": {"columns": ["x"], "values": [[1]] * 20}, "model": "tvnn/patterns@9"},
            404,
            "has",
        ),
    ],
)
def test_a_bad_request_is_named(post, body, status, said):
    reply = post("/classify-pattern", **body)
    assert reply.status_code == status and said in reply.json()["detail"]


def test_a_short_series_costs_the_others_nothing():
    table = pd.DataFrame({"id": ["a"] * 50 + ["b"] * 5, "t": [*range(50), *range(5)], "x": 1.0})
    result = tvnn.classify(table.assign(x=np.sin(table["t"])), id_column="id", time_column="t")
    assert result.to_frame()[["id", "column", "label"]].to_numpy().tolist() == [
        ["a", "x", "oscillating"]
    ]
    assert any("'b'" in each.message and "5 rows" in each.message for each in result.notices)


def test_what_is_unlike_every_simulation_is_marked():
    exploding = np.sin(ROWS) * np.exp(ROWS / 25)  # No label says that.
    marks = labels_of(np.column_stack([np.sin(ROWS), exploding]))["unfamiliar"]
    assert marks.tolist() == [False, True]


def test_noise_is_rarely_called_a_cycle():
    assert max(np.mean(shares) for shares in false_cycles(seed=1).values()) < 0.03


def test_real_windows_and_unseen_chaos(shared_data):
    real = real_windows(shared_data)
    assert real["right"].sum() >= 25 and real["same"].all()
    systems = pd.read_csv(shared_data / "regimes" / "chaotic_systems.csv", index_col=0)
    assert (labels_of(systems.to_numpy())["label"] == "chaotic").sum() >= 18


def test_it_is_small_and_the_command_needs_no_torch(tmp_path):
    assert sum(file.stat().st_size for file in BUILT_IN_FOLDER.iterdir()) <= 5e6
    plain_regimes()[["damped"]].to_csv(file := tmp_path / "wave.csv", index_label="step")
    blocked = "torch", "transformers", "sklearn", "onnx", "fastapi"
    program = f"import sys; sys.modules.update(dict.fromkeys({blocked})); import tvnn_cli.__main__"
    printed = subprocess.check_output([sys.executable, "-c", program, "classify", file], text=True)
    assert printed.splitlines()[1].split()[:4] == ["damped", "0", "199", "damped"]
