"""Our Table 5: the paper recipe with either module off, and Welch's t-test over seeds."""

import numpy as np
from scipy.stats import ttest_ind

from benchmarks.paper_recipe import paper_recipe
from benchmarks.report import cell, command_line, print_table
from benchmarks.tasks import paper_rmse, table_2_task

ROWS = {"proteomics": (16, 48), "gene": (16,), "climate": (16, 32)}
VARIANTS: tuple[dict[str, bool], ...] = ({}, {"use_local": False}, {"use_global": False})


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=30, help="the paper has 300")
    options = parser.parse_args()
    seeds, epochs, rows = range(options.seeds), options.epochs, []
    for name, horizons in ROWS.items():
        task = table_2_task(options.data, name)
        runs = [
            [paper_recipe(task, seed=seed, epochs=epochs, **variant) for seed in seeds]
            for variant in VARIANTS
        ]
        for steps in horizons:
            scores = np.median([[paper_rmse(task, run, steps) for run in own] for own in runs], 2)
            means = [f"{cell(own.mean())} ± {own.std(ddof=1):.4f}" for own in scores]
            p = [f"{ttest_ind(scores[0], own, equal_var=False).pvalue:.2g}" for own in scores[1:]]
            rows.append([name, steps, means[0], means[1], p[0], means[2], p[1]])
    print_table(
        f"Table 5: mean ± SD of {len(seeds)} seeds, {epochs} epochs",
        ["Set", "Steps", "Both", "Global only", "p", "Local only", "p"],
        rows,
    )


if __name__ == "__main__":
    main()
