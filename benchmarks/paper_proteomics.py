"""The paper recipe at its full settings, over HTTP, on the set that the paper leads with."""

import numpy as np

from benchmarks.product import product
from benchmarks.report import command_line, print_table
from benchmarks.tasks import TABLE_2_STEPS, Dataset, paper_rmse, paper_task

STEPS = TABLE_2_STEPS["proteomics"]


def main() -> None:
    command_line(__doc__, data=False).parse_args()
    task = paper_task(Dataset.simulated("proteomics", 9000), 4000, STEPS[-1])
    runs = [product(task, recipe="paper", seed=seed) for seed in range(3)]
    scores = np.array([[paper_rmse(task, run, steps) for steps in STEPS] for run in runs])
    rows = [
        [seed, *np.median(scores[seed], axis=1), f"{run['training_seconds']:.0f}"]
        for seed, run in enumerate(runs)
    ]
    print_table(
        "Proteomics: median of 60 origins",
        ["Seed", *(f"{steps} steps" for steps in STEPS), "Training, CPU s"],
        [*rows, ["All", *np.median(scores, axis=(0, 2)), ""]],
    )


if __name__ == "__main__":
    main()
