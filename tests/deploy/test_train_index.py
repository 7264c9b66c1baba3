import os
import subprocess
import sys
from pathlib import Path

import pytest

from tvnn.store import Store

SCRIPT = Path(__file__).parents[2] / "deploy/k8s/training/train_index.py"


def run_index(folder, listing, index, completions):
    (folder / "datasets.txt").write_bytes(listing.encode())
    environment = os.environ | {
        "PATH": str(Path(sys.executable).parent),
        "TVNN_STORE": str(folder / "store"),
        "JOB_COMPLETION_INDEX": str(index),
        "JOB_COMPLETIONS": str(completions),
    }
    command = [sys.executable, SCRIPT, "datasets.txt"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_an_index_trains_its_own_line_of_a_list_saved_on_windows(tmp_path):
    rows = "".join(f"{row},{row % 7},{row % 5}\n" for row in range(200))
    (tmp_path / "ward #2 $HOME.csv").write_text("step,a,b\n" + rows)
    listing = (
        "\ufeff# Wards\r\nabsent.csv --name first --horizon 4\r\n\r\n"
        '"ward #2 $HOME.csv" --name second --horizon 4 --steps 0\r\n'
    )
    result = run_index(tmp_path, listing, index=1, completions=2)
    assert result.returncode == 0, result.stderr
    assert Store(tmp_path / "store").names("forecaster") == ["second"]


@pytest.mark.parametrize(
    ("listing", "complaint"),
    [
        ("a.csv --name a\nb.csv --name b\n", "Set completions to 2"),
        ("o'clock.csv --name a --horizon 4\n", "quote is left open"),
        ("absent.csv --name a --horizon 4\n", "absent.csv"),
    ],
)
def test_bad_input_ends_with_the_status_that_the_job_does_not_retry(tmp_path, listing, complaint):
    result = run_index(tmp_path, listing, index=0, completions=1)
    assert result.returncode == 2
    assert complaint in result.stderr
