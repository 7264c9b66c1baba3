"""`tvnn forecast` on a small file, beside importing pandas and ONNX Runtime, in new processes."""

import os
import resource
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

from benchmarks.report import command_line, print_table


def cpu_seconds(arguments: list[str], folder: str) -> float:
    """With its bytecode cached in `folder`, as an installed package's is."""
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.check_output([sys.executable, *arguments], env=cached)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = command_line(__doc__, data=False)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        weeks = pd.date_range("2020-01-05", periods=200, freq="W", name="week")
        cases = pd.DataFrame({"cases": np.random.default_rng(0).poisson(50, len(weeks))}, weeks)
        cases.to_csv(file := f"{folder}/cases.csv")
        commands = {
            "Importing pandas and ONNX Runtime": ["-c", "import pandas, onnxruntime"],
            "`tvnn forecast` of 200 rows": ["-m", "tvnn_cli", "forecast", file, "--horizon=4"],
        }
        turns = [
            [cpu_seconds(each, folder) for each in commands.values()] for _ in range(1 + rounds)
        ]
    medians = np.median(turns[1:], axis=0)  # The first turn compiles.
    rows = ([name, each, each / medians[0]] for name, each in zip(commands, medians, strict=True))
    print_table("A new process", ["What", "CPU s", "Ratio"], rows)


if __name__ == "__main__":
    main()
