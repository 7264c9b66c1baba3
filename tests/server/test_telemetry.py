"""No library under tvnn reports to its maker. Each library says itself what turns that off."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.processes import ROOT, TVNN, environment
from tests.web.files import series_csv

VLLM = os.environ.get("TVNN_TEST_VLLM")


def run_as_a_new_user(command, home):
    """With none of the variables that this process, a developer or a CI system has set."""
    kept = {name: value for name, value in environment().items() if name in ("PATH", "PYTHONPATH")}
    command, env = [str(part) for part in command], {**kept, "HOME": str(home)}
    return subprocess.check_output(command, env=env, cwd=ROOT, text=True, timeout=300)


def printed_by_a_child(package, python, program, home):
    """By a process that is started after `package` has been imported."""
    parent = f"import subprocess, sys, {package}; subprocess.run(sys.argv[1:], check=True)"
    command = [sys.executable, "-c", parent, python, "-c", program]
    return run_as_a_new_user(command, home).splitlines()[-1]


@pytest.mark.parametrize("package", ["tvnn", "tvnn_forecast", "tvnn_pattern"])
def test_an_import_sets_what_onnx_runtimes_privacy_notice_asks_for(package, tmp_path):
    notice = Path(find_spec("onnxruntime").origin).with_name("Privacy.md").read_text("utf-8")
    name, value = re.search(r"Set `(\w+)=(\w+)` before ONNX Runtime initializes", notice).groups()
    program = f"import os; print(os.environ.get({name!r}))"
    assert printed_by_a_child(package, sys.executable, program, tmp_path) == value


def test_hugging_face_finds_its_telemetry_turned_off(tmp_path):
    program = "from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    assert printed_by_a_child("os", sys.executable, program, tmp_path) == "False"
    assert printed_by_a_child("tvnn", sys.executable, program, tmp_path) == "True"


@pytest.mark.slow
@pytest.mark.skipif(not VLLM, reason='no real vLLM: export TVNN_TEST_VLLM="$(.ci/install-vllm)"')
def test_vllm_finds_its_usage_statistics_turned_off(tmp_path):
    program = "from vllm.usage import usage_lib; print(usage_lib.is_usage_stats_enabled())"
    assert printed_by_a_child("tvnn", Path(VLLM).with_name("python"), program, tmp_path) == "False"


def test_a_forecast_leaves_an_empty_home_folder_empty(trained_store, wave_series, tmp_path):
    (home := tmp_path / "home").mkdir()
    (file := tmp_path / "wave.csv").write_bytes(series_csv(wave_series))
    options = ["--horizon", 4, "--model", "wave", "--store", trained_store]
    assert "2024-10-05" in run_as_a_new_user([*TVNN, "forecast", file, *options], home)
    assert list(home.rglob("*")) == []
