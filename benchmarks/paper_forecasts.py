"""Our Table 2: both recipes against the paper's baselines, in the paper's score."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.paper_recipe import paper_recipe
from benchmarks.peers.classical import last_value, svr, var
from benchmarks.peers.neural import SIZES, neural
from benchmarks.product import product
from benchmarks.report import command_line, print_table
from benchmarks.tasks import TABLE_2_STEPS, Forecasts, Task, paper_rmse, table_2_task


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--peer-steps", type=int, default=300, help="for each neural baseline")
    parser.add_argument("--epochs", type=int, default=120, help="the paper has 300")
    options = parser.parse_args()
    methods: dict[str, Callable[[Task], Forecasts]] = {
        "TVNN default": product,
        "TVNN paper": partial(paper_recipe, epochs=options.epochs, seed=0),
        "Last value": last_value,
        "VAR": var,
        "SVR": svr,
        **{model: partial(neural, model=model, steps=options.peer_steps) for model in SIZES},
    }
    rows, scores = [], []
    for name, horizons in TABLE_2_STEPS.items():
        task = table_2_task(options.data, name)
        runs = [method(task) for method in methods.values()]
        for steps in horizons:
            scores.append([np.median(paper_rmse(task, run, steps)) for run in runs])
            rows.append([name, steps, *scores[-1]])
    wins = np.bincount(np.argmin(scores, axis=1), minlength=len(methods))
    rows.append(["Rows won", "", *wins])
    print_table("Table 2: median of 60 origins, one seed", ["Set", "Steps", *methods], rows)


if __name__ == "__main__":
    main()
