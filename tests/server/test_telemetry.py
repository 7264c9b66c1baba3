"""No library under tvnn reports to its maker."""

import subprocess
import sys

import pytest

from tests.processes import ROOT, TVNN, environment
from tests.web.files import series_csv
from tvnn.telemetry import SWITCHES


def run_as_a_new_user(command, home):
    """With none of the variables that this process, a developer or a CI system has set."""
    kept = {name: value for name, value in environment().items() if name in ("PATH", "PYTHONPATH")}
    command, env = [str(part) for part in command], {**kept, "HOME": str(home)}
    return subprocess.check_output(command, env=env, cwd=ROOT, text=True, timeout=300)


@pytest.mark.parametrize("package", ["tvnn", "tvnn_forecast", "tvnn_pattern"])
def test_an_import_turns_it_off_for_the_process_and_its_children(package, tmp_path):
    program = f"import os, {package}; os.system('env')"
    variables = run_as_a_new_user([sys.executable, "-c", program], tmp_path).splitlines()
    assert {f"{name}=1" for name in SWITCHES} <= set(variables)


def test_a_forecast_leaves_an_empty_home_folder_empty(trained_store, wave_series, tmp_path):
    (home := tmp_path / "home").mkdir()
    (file := tmp_path / "wave.csv").write_bytes(series_csv(wave_series))
    options = ["--horizon", 4, "--model", "wave", "--store", trained_store]
    assert "2024-10-05" in run_as_a_new_user([*TVNN, "forecast", file, *options], home)
    assert list(home.rglob("*")) == []
