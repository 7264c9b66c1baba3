"""Stored forecasters must give these answers in every later release."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.series import codes
from tests.training import stored_requests
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_forecast import weights
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.model.served import ServedNetwork
from tvnn_forecast.model.tracing import trace
from tvnn_forecast.pretraining.export import FREE_AXES, SPEC

CASES = [
    {**case, "folder": path.parent}
    for path in sorted(Path(__file__).parent.glob("format-*/expected.json"))
    for case in json.loads(path.read_text())
]
FIRST = [case for case in CASES if case["folder"].name == "format-1"]


def opened(case):
    forecaster = load_forecaster(Store(case["folder"]).open("forecaster", case["model"]))
    return forecaster, Frame.from_series(Series(**case["series"]))[0]


def assert_holds(found, recorded, place=""):
    """A later release may add fields, and another processor may round differently."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value, f"{place}/{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), place
        for at, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, f"{place}/{at}")
    elif isinstance(recorded, float):
        share = 3e-3 if "horizon 200" in place else 5e-4  # Feeding back compounds the rounding.
        assert found == pytest.approx(recorded, rel=share, abs=2e-3), place
    else:
        assert found == recorded, place


@pytest.mark.parametrize("folder", stored_requests.FOLDERS, ids=lambda folder: folder.name)
def test_stored_forecasters_give_their_recorded_answers(folder):
    assert_holds(stored_requests.answers(folder), stored_requests.recorded(folder))


class LastValue(torch.nn.Module):
    """A network with the graph interface of `tvnn/base`, which takes no cell for a wrong one."""

    def forward(self, values, calendar, steps, scores, signed):
        rows = values.flatten(0, 1)
        last = rows[:, -1]
        return (
            last[:, None, None] + 0 * steps[:, None] + scores,
            0 * last,
            0 * last,
            rows**0,
            rows < 0,
        )


WITH_ANOTHER_BASE = """
import json, pathlib, sys
from tvnn_forecast import weights
weights.FOLDER, weights.CONTEXT, weights.STEPS = pathlib.Path(sys.argv[1]), 512, 128
weights.LEAST_ROWS, weights.OPERATOR_SIZE, weights.KNOTS = 50, 5, (0.1, 0.5, 0.9)

import tvnn
from tests.training import stored_requests
base = tvnn.forecast(weights.FOLDER / "ramp.csv", 2)
found = {folder.name: stored_requests.answers(folder) for folder in stored_requests.FOLDERS}
found["base"] = [base.diagnostics.rows_used, *base.forecast["x"]]
(weights.FOLDER / "found.json").write_text(json.dumps(found))
"""


def test_a_base_network_of_other_sizes_changes_no_stored_forecasters_answer(tmp_path):
    example = {
        "values": torch.ones(2, 3, 128).double(),
        "calendar": torch.zeros(2, 2),
        "steps": torch.arange(5),
        "scores": torch.zeros(4).double(),
        "signed": torch.zeros(6, 1, dtype=torch.bool),
    }
    spec = SPEC.model_copy(update={"context": 512, "graph_steps": 128, "segment": 5})
    (tmp_path / weights.SPEC).write_text(spec.model_dump_json())
    (tmp_path / weights.GRAPH).write_bytes(
        trace(LastValue(), example, ServedNetwork.OUTPUTS, FREE_AXES)
    )
    shutil.copy(weights.FOLDER / weights.OPERATOR_GRAPH, tmp_path)
    (tmp_path / "ramp.csv").write_text("step,x\n" + "".join(f"{n},{n % 97}\n" for n in range(900)))
    command, root = [sys.executable, "-c", WITH_ANOTHER_BASE, tmp_path], Path(__file__).parents[2]
    subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["base"] == [512, 899 % 97, 899 % 97]
    for folder in stored_requests.FOLDERS:
        assert_holds(found[folder.name], stored_requests.recorded(folder))


@pytest.mark.parametrize("case", CASES)
def test_a_stored_forecaster_opens_whole_and_answers_as_it_did(case):
    forecaster, frame = opened(case)
    answer = forecast_one(forecaster, Query(frame, 6)).response()
    np.testing.assert_allclose(answer.forecast.values, case["forecast"], rtol=1e-3)
    for level, expected in case["quantiles"].items():
        np.testing.assert_allclose(answer.quantiles[level], expected, rtol=1e-3, atol=1e-2)
    for matrix in answer.koopman.matrix, forecaster.operators(frame).matrices[-1]:
        np.testing.assert_allclose(matrix, case["matrix"], atol=2e-3)


@pytest.mark.parametrize("case", CASES[::2])
def test_a_stored_forecaster_holds_to_a_columns_kind(case):
    forecaster, frame = opened(case)
    made = forecast_one(forecaster, Query(frame, 40, kinds={"a": "total", "b": "percent"}))
    assert made.grid[..., 0].min() >= frame.values[-1, 0] and made.grid[..., 1].max() <= 100


@pytest.mark.parametrize("case", [case for case in CASES if case not in FIRST])
def test_a_stored_forecaster_still_knows_its_training_rows(case):
    forecaster, new = opened(case)
    assert forecaster.fingerprints.seen(Frame.from_values(**case["training"])).all()
    assert not forecaster.fingerprints.seen(new).any()


@pytest.mark.parametrize("case", FIRST)
@pytest.mark.parametrize("age", [5, 20])
@pytest.mark.parametrize("wrong", [-1, -999, 9999])
def test_format_1_takes_one_wrong_cell_for_a_missing_one(case, age, wrong):
    forecaster, frame = opened(case)
    frame.values[-age, 0] = wrong
    made = forecast_one(forecaster, Query(frame, 6))
    assert "cell_ignored" in codes(made) and frame.values[-age, 0] == wrong
    frame.values[-age, 0] = np.nan
    np.testing.assert_array_equal(
        made.quantiles, forecast_one(forecaster, Query(frame, 6)).quantiles
    )
    np.testing.assert_allclose(made.values, case["forecast"], rtol=0.15)


@pytest.mark.parametrize("case", FIRST)
def test_format_1_believes_a_surge_past_all_that_it_was_trained_on(case):
    forecaster, frame = opened(case)
    frame.values[-3:, 0] *= [2, 4, 8]
    assert "cell_ignored" not in codes(forecast_one(forecaster, Query(frame, 6)))


@pytest.mark.parametrize("case", FIRST)
def test_format_1_rescales_far_other_units_and_stays_bounded(case):
    forecaster, frame = opened(case)
    made = forecast_one(forecaster, Query(replace(frame, values=frame.values * 1e6), 1000))
    assert {"rescaled", "horizon_extended"} <= codes(made)
    assert made.values.min() >= 0 and made.values.max() < 1e3 * frame.values.max() * 1e6


def test_format_1_places_a_series_without_dates_in_its_season_by_its_shape():
    forecaster, dated = opened(FIRST[1])
    made = forecast_one(forecaster, Query(Frame.from_values(dated.columns, dated.values), 6))
    assert "season_inferred" in codes(made)
    np.testing.assert_allclose(made.values, FIRST[1]["forecast"], rtol=0.15)
