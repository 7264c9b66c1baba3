"""The default recipe, over HTTP, against Chronos-2, Chronos-Bolt, ridge and the last value."""

import numpy as np
from scipy.stats import gmean

from benchmarks.peers.chronos import BOLT, CHRONOS_2, chronos
from benchmarks.peers.classical import last_value, ridge
from benchmarks.product import product
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Dataset, coverage, rolling_rmse, rolling_task

REAL = {"ili": 12, "measles": 12, "plankton": 8, "emg": 32, "climate": 32, "solar": 64}
SIMULATED = {"proteomics": 48, "gene": 24, "drift": 16}
HORIZONS = REAL | SIMULATED
METHODS = ("TVNN", "Chronos-2", "Chronos-Bolt", "Ridge", "Last value")


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    tasks = {name: rolling_task(Dataset.read(folder, name), HORIZONS[name]) for name in HORIZONS}
    scores, covered, rows = {}, {}, []
    for name, task in tasks.items():
        ours, rival = product(task), chronos(task, model=CHRONOS_2)
        runs = ours, rival, chronos(task, model=BOLT), ridge(task), last_value(task)
        scores[name] = np.array([rolling_rmse(task, run) for run in runs])
        covered[name] = coverage(task, ours), coverage(task, rival)
        ratio = f"{scores[name][0] / scores[name][1]:.2f}"
        shares = (f"{share:.0%}" for share in covered[name])
        seconds = f"{ours['training_seconds']:.0f}"
        rows.append([name, task.horizon, *scores[name], ratio, *shares, seconds])
    extra = ["TVNN ÷ Chronos-2", "TVNN's 80% covers", "Chronos-2's covers", "Training, CPU s"]
    print_table("RMSE", ["Set", "Horizon", *METHODS, *extra], rows)
    print_table(
        "Geometric mean of RMSE ÷ Chronos-2's, and mean coverage of the 80% interval",
        ["Sets", *METHODS, *extra[1:3]],
        [
            [
                title,
                *gmean([scores[name] / scores[name][1] for name in names]),
                *(f"{share:.1%}" for share in np.mean([covered[name] for name in names], axis=0)),
            ]
            for title, names in (("Real", REAL), ("Simulated", SIMULATED))
        ],
    )
    whole = scores["drift"][0]
    without = rolling_rmse(tasks["drift"], product(tasks["drift"], use_local=False))
    print_table("drift", ["TVNN", "DMD module off", "Ratio"], [[whole, without, whole / without]])


if __name__ == "__main__":
    main()
