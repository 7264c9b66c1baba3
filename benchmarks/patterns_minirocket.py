"""The compact base beside aeon's MiniRocket on labelled cases: macro-F1, and warm CPU time.

python -m benchmarks.patterns_minirocket DATA_FOLDER --peer-python PYTHON_WITH_AEON
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import tvnn
from benchmarks.report import command_line, print_table

REPEATS = 5
OPTIONS = {"id_column": "id", "time_column": "step", "progress": False}


def long_table(cases: np.ndarray) -> pd.DataFrame:
    """[cases, channels, rows] with one row of the table for each row of each case."""
    count, channels, rows = cases.shape
    values = cases.swapaxes(1, 2).reshape(-1, channels).astype(np.float64)
    table = pd.DataFrame(values, columns=[f"channel_{name}" for name in "abcdefgh"[:channels]])
    return table.assign(id=np.repeat(np.arange(count), rows), step=np.tile(np.arange(rows), count))


def compare(file: Path, peer: Callable[[str], dict], store: str, seed: int) -> list[float]:
    arrays = np.load(file)
    training, test = long_table(arrays["X_train"]), long_table(arrays["X_test"])
    training["label"] = np.repeat(arrays["y_train"].astype(str), arrays["X_train"].shape[2])
    started = time.process_time()
    tuned = tvnn.finetune(
        training, label_column="label", name="c", base="compact", seed=seed, store=store, **OPTIONS
    )
    tuning, peer_tuning = time.process_time() - started, peer(f"fit {file}")["seconds"]
    own_times, peer_times = [], []
    for _ in range(REPEATS):
        started = time.process_time()
        answer = tvnn.classify(test, tuned, **OPTIONS)
        own_times.append(time.process_time() - started)
        peer_times.append((theirs := peer(f"predict {file}"))["seconds"])
    ours = answer.to_frame().astype({"id": int}).sort_values("id")["label"]
    truth = arrays["y_test"].astype(str)
    scores = [f1_score(truth, labels, average="macro") for labels in (ours, theirs["labels"])]
    return [*scores, tuning, peer_tuning, min(own_times), min(peer_times)]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    command = [options.peer_python, Path(__file__).parent / "peers" / "minirocket.py"]
    # -P keeps the peers' own folder, whose modules have common names, off the path.
    command.insert(1, "-P")
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as aeon,
        tempfile.TemporaryDirectory() as store,
    ):

        def peer(line: str) -> dict:
            print(line, file=aeon.stdin, flush=True)
            return json.loads(aeon.stdout.readline())

        files = sorted((options.data / "labelled").glob("*.npz"))
        compare(min(files, key=lambda file: file.stat().st_size), peer, store, 0)  # Warms both.
        results = {file.stem: compare(file, peer, store, options.seed) for file in files}
    results["Mean"] = [fmean(column) for column in zip(*results.values(), strict=True)]
    rows = [
        [name, f"{f1:.3f}", f"{peer_f1:.3f}", fit, peer_fit, 1000 * own, f"{own / theirs:.2f}×"]
        for name, (f1, peer_f1, fit, peer_fit, own, theirs) in results.items()
    ]
    header = ["Set", "Macro-F1", "MiniRocket's", "Tuning, s", "MiniRocket's", "Labelling, ms"]
    print_table("Labelled cases", [*header, "Against MiniRocket's"], rows)


if __name__ == "__main__":
    main()
