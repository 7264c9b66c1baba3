import csv
import json
import shlex
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.processes import TVNN, environment
from tvnn.errors import InputError, MissingExtraError
from tvnn.schemas.common import Series
from tvnn.schemas.pattern import ClassifyResponse
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_cli.main import build_app
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.training.train import train
from tvnn_library.segments import labelled_matrices
from tvnn_pattern.tuning.examples import majority


def tvnn(store, *arguments):
    arguments = [str(each) for each in (*arguments, "--store", store.root)]
    return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)


@pytest.fixture
def copy(tuned, tmp_path):
    return Store(shutil.copytree(tuned[0].root, tmp_path / "store"))


@pytest.fixture(scope="module")
def wave(wave_series, wave_labels):
    frame, _ = Frame.from_series(Series(**wave_series))
    return replace(frame, labels=np.array(wave_labels, dtype=object))


@pytest.fixture(scope="module")
def forecaster(trained_store):
    return load_forecaster(Store(trained_store).open("forecaster", "wave"))


def test_finetune_publishes_and_reports_beside_the_baselines(tuned):
    store, printed = tuned
    stored = store.open("classifier", "trend")
    assert printed["model"] == stored.ref.model_dump()
    assert printed["forecaster"] == stored.needs.model_dump()
    methods = printed["report"]["methods"]
    assert list(methods) == ["language model", "random forest", "MLP", "majority class"]
    assert methods["language model"]["f1"] > 0.85 > methods["majority class"]["f1"]
    assert "compact_base" in [notice["code"] for notice in printed["notices"]]


def test_classify_labels_each_segment_after_the_forecaster_is_retrained(copy, wave, wave_file):
    classify = "classify", wave_file, "--model", "trend"
    train([wave.head(200)], TrainSettings(horizon=4, steps=0)).publish(copy, "wave")
    answer = ClassifyResponse.model_validate_json(tvnn(copy, *classify, "--json").stdout)
    times = wave.axis.times()
    right = [
        each.label == majority(wave.labels[times.index(each.start) : times.index(each.end) + 1])
        for each in answer.patterns
    ]
    assert len(right) > 15
    assert np.mean(right) > 0.9
    assert len(tvnn(copy, *classify).stdout.splitlines()) == 1 + len(right)
    spans = [line.split()[2] for line in tvnn(copy, *classify, "--spans").stdout.splitlines()]
    assert all(first != second for first, second in pairwise(spans))


def test_a_panel_with_awkward_labels_goes_from_file_to_timeline(copy, wave_file, tmp_path):
    header, *lines = wave_file.read_text().replace("Rising", "=1+1").splitlines()
    lengths = {"first": 300, "second": 200, "brief": 5}
    rows = [f"{id},{line}" for id, length in lengths.items() for line in lines[:length]]
    file, output = tmp_path / "panel.csv", tmp_path / "timeline.csv"
    file.write_text("\n".join([f"site,{header}", *rows]))
    options = "--forecaster", "wave", "--label-column", "trend", "--base", "compact", "--steps", 40
    done = tvnn(copy, "finetune", file, "--id-column", "site", "--name", "panel", *options)
    assert "Left out the series 'brief'" in done.stderr
    assert "random forest" in done.stdout
    reading = "--id-column", "site", "--model", "panel"
    printed = json.loads(tvnn(copy, "classify", file, *reading, "-o", output, "--json").stdout)
    saved = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["id"] for row in saved] == [each["id"] for each in printed["patterns"]]
    assert {row["id"] for row in saved} == {"first", "second"}
    assert {row["label"] for row in saved} == {"'=1+1", "Falling"}


@pytest.mark.parametrize("gaps", [False, True])
def test_a_matrix_depends_on_no_row_outside_those_that_the_split_counts(forecaster, wave, gaps):
    values = wave.values.copy()
    if gaps:
        values[np.arange(300) % 20 < 6, 0] = np.nan
    before = labelled_matrices(forecaster, [replace(wave, values=values)], "default")
    for index in range(100, 120, 3):
        reads, changed = before.examples[index].reads, 3 * values
        changed[reads] = values[reads]
        after = labelled_matrices(forecaster, [replace(wave, values=changed)], "default")
        np.testing.assert_allclose(
            after.features.numbers[index], before.features.numbers[index], atol=1e-5
        )


def test_a_label_that_fills_no_segment_is_reported(forecaster, wave):
    labels = wave.labels.copy()
    labels[:100], labels[150] = None, "blip"
    data = labelled_matrices(forecaster, [replace(wave, labels=labels)], "default")
    examples, notices = data.examples, data.notices
    assert min(example.rows[-1] for example in examples) >= 100
    assert any(each.code == "label_left_out" and "'blip'" in each.message for each in notices)


def test_a_label_column_that_the_forecaster_reads_is_refused(copy, wave_file):
    options = "--forecaster", "wave", "--label-column", "rsv", "--name", "leak", "--base", "compact"
    with pytest.raises(InputError, match="give the answer away"):
        tvnn(copy, "finetune", wave_file, *options)
    assert copy.names("classifier") == ["trend"]


def test_vllm_is_started_on_the_stored_folder_with_the_users_flags_last(tuned, tmp_path):
    store = tuned[0]
    stored = store.open("classifier", "trend")
    command = [*TVNN, "vllm", "--store", store.root, "--program", "echo", "--", "--seed", "1"]
    flags = subprocess.check_output(command, text=True, env=environment()).split()
    assert flags[:4] == ["serve", str(stored.path), "--served-model-name", str(stored.ref)]
    assert "--host 127.0.0.1 --port 8002 --dtype float32" in " ".join(flags)
    # One layer of width 64, whose keys and values take 512 bytes a token.
    assert f"--kv-cache-memory-bytes {512 * 16_384} --gpu-memory-util" in " ".join(flags)
    printed = shlex.split(tvnn(store, "vllm", "--print").stdout)
    variables = ["TRITON_F32_DEFAULT=ieee", "VLLM_USE_V2_MODEL_RUNNER=0"]
    assert printed == [*variables, "vllm", *flags[:-2]]
    (program := tmp_path / "vllm").write_text("#!/bin/sh\nenv\n")
    program.chmod(0o755)
    command = [*TVNN, "vllm", "--store", store.root, "--program", program]
    passed = subprocess.check_output(command, text=True, env=environment()).splitlines()
    assert set(variables) <= set(passed)
    with pytest.raises(MissingExtraError, match="no program"):
        tvnn(store, "vllm", "--program", store.root / "absent")
