"""Our Tables 3 and 4 and Figure 4: the paper recipe against α, θ₀ and the Fourier mask."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.cache import RESULTS
from benchmarks.paper_recipe import paper_recipe
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Array, Dataset, paper_rmse, paper_task

ALPHAS = (0.1, 0.2, 0.3, 0.4, 0.5)
MASKS = ("original", "symmetric")
SETS = ("proteomics", "gene")
STEPS = (16, 32, 48, 64)

Atlas = dict[tuple[str, float, str], Array]
"""From set, α and mask to the scores, [seeds, steps, origins]."""


def table_3(seeds: int, epochs: int) -> None:
    rows = []
    for theta, alpha in product((0.8, 1.6, 2.4), ALPHAS[:3]):
        task = paper_task(Dataset.simulated("proteomics", 2000, theta=theta, noise=0), 800, 96)
        runs = [paper_recipe(task, alpha=alpha, seed=seed, epochs=epochs) for seed in range(seeds)]
        scores = np.median([paper_rmse(task, run, 96) for run in runs], axis=1)
        spread = scores.min(), scores.max(), scores.mean(), f"{scores.var(ddof=1):.1e}"
        rows.append([str(theta), str(alpha), *spread])
    title = f"Table 3: 96 steps of noiseless Proteomics; {seeds} seeds, {epochs} epochs"
    print_table(title, ["θ₀", "α", "Min", "Max", "Mean", "Variance"], rows)


def table_4(seeds: int, epochs: int) -> Atlas:
    atlas = {}
    for name, alpha, mask in product(SETS, ALPHAS, MASKS):
        task = paper_task(Dataset.simulated(name, 2000), 1024, STEPS[-1])
        options = {"alpha": alpha, "mask": mask, "epochs": epochs}
        runs = [paper_recipe(task, seed=seed, **options) for seed in range(seeds)]
        scores = [[paper_rmse(task, run, steps) for steps in STEPS] for run in runs]
        atlas[name, alpha, mask] = np.array(scores)
    print_table(
        f"Table 4: mean of {seeds} seeds, {epochs} epochs",
        ["Set", "α", "Mask", *(f"{steps} steps" for steps in STEPS), "Worst origin"],
        [
            [*map(str, key), *np.median(scores, axis=2).mean(axis=0), scores.max()]
            for key, scores in atlas.items()
        ],
    )
    return atlas


def figure_4(atlas: Atlas, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    grid = figure.subplots(len(SETS), len(ALPHAS), sharex=True, sharey="row")
    for (name, alpha, mask), scores in atlas.items():
        axes, medians = grid[SETS.index(name), ALPHAS.index(alpha)], np.median(scores, axis=2)
        spread = medians.std(axis=0, ddof=1)
        axes.errorbar(STEPS, medians.mean(axis=0), spread, label=mask, marker=".", capsize=3)
        axes.set(title=f"{name.title()}, α = {alpha}", xticks=STEPS)
    grid[0, 2].legend()
    figure.supxlabel("Steps ahead")
    figure.supylabel("RMSE (mean ± SD over seeds)")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = command_line(__doc__, data=False)
    parser.add_argument("--seeds", type=int, default=3, help="the paper has 5")
    parser.add_argument("--epochs", type=int, default=90, help="the paper has 300")
    parser.add_argument("--figure", type=Path, default=RESULTS / "fourier.png")
    options = parser.parse_args()
    table_3(options.seeds, options.epochs)
    figure_4(table_4(options.seeds, options.epochs), options.figure)


if __name__ == "__main__":
    main()
