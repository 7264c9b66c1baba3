"""Our versions of the paper's tables, in the paper's score."""

import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_ind

from benchmarks.cache import RESULTS
from benchmarks.paper_recipe import paper_recipe
from benchmarks.peers.classical import last_value, svr, var
from benchmarks.peers.neural import SIZES, neural
from benchmarks.product import product
from benchmarks.report import cell, command_line, print_table
from benchmarks.tasks import (
    TABLE_2_STEPS,
    Array,
    Dataset,
    Forecasts,
    Task,
    paper_rmse,
    paper_task,
    table_2_task,
)

ALPHAS = (0.1, 0.2, 0.3, 0.4, 0.5)
MASKS = ("original", "symmetric")
SETS = ("proteomics", "gene")
GRID_STEPS = (16, 32, 48, 64)
ABLATION_STEPS = {"proteomics": (16, 48), "gene": (16,), "climate": (16, 32)}
VARIANTS: tuple[dict[str, bool], ...] = ({}, {"use_local": False}, {"use_global": False})

Grid = dict[tuple[str, float, str], Array]
"""From set, α and mask to the scores, [seeds, steps, origins]."""


def proteomics() -> None:
    """The paper recipe at its full settings, over HTTP, on the set that the paper leads with."""
    horizons = TABLE_2_STEPS["proteomics"]
    task = paper_task(Dataset.simulated("proteomics", 9000), 4000, horizons[-1])
    runs = [product(task, recipe="paper", seed=seed) for seed in range(3)]
    scores = np.array([[paper_rmse(task, run, steps) for steps in horizons] for run in runs])
    rows = [
        [seed, *np.median(scores[seed], axis=1), f"{run['training_seconds']:.0f}"]
        for seed, run in enumerate(runs)
    ]
    print_table(
        "Proteomics: median of 60 origins",
        ["Seed", *(f"{steps} steps" for steps in horizons), "Training, CPU s"],
        [*rows, ["All", *np.median(scores, axis=(0, 2)), ""]],
    )


def baselines(data: Path, epochs: int, peer_steps: int) -> None:
    """Table 2: both recipes against the paper's baselines."""
    methods: dict[str, Callable[[Task], Forecasts]] = {
        "TVNN default": product,
        "TVNN paper": partial(paper_recipe, epochs=epochs, seed=0),
        "Last value": last_value,
        "VAR": var,
        "SVR": svr,
        **{model: partial(neural, model=model, steps=peer_steps) for model in SIZES},
    }
    rows, scores = [], []
    for name, horizons in TABLE_2_STEPS.items():
        task = table_2_task(data, name)
        runs = [method(task) for method in methods.values()]
        for steps in horizons:
            scores.append([np.median(paper_rmse(task, run, steps)) for run in runs])
            rows.append([name, steps, *scores[-1]])
    wins = np.bincount(np.argmin(scores, axis=1), minlength=len(methods))
    rows.append(["Rows won", "", *wins])
    print_table("Table 2: median of 60 origins, one seed", ["Set", "Steps", *methods], rows)


def fourier(seeds: int, epochs: int, figure: Path) -> None:
    """Tables 3 and 4 and Figure 4: the paper recipe against α, θ₀ and the Fourier mask."""
    _table_3(seeds, epochs)
    _figure_4(_table_4(seeds, epochs), figure)


def _table_3(seeds: int, epochs: int) -> None:
    rows = []
    for theta, alpha in itertools.product((0.8, 1.6, 2.4), ALPHAS[:3]):
        task = paper_task(Dataset.simulated("proteomics", 2000, theta=theta, noise=0), 800, 96)
        runs = [paper_recipe(task, alpha=alpha, seed=seed, epochs=epochs) for seed in range(seeds)]
        scores = np.median([paper_rmse(task, run, 96) for run in runs], axis=1)
        spread = scores.min(), scores.max(), scores.mean(), f"{scores.var(ddof=1):.1e}"
        rows.append([str(theta), str(alpha), *spread])
    title = f"Table 3: 96 steps of noiseless Proteomics; {seeds} seeds, {epochs} epochs"
    print_table(title, ["θ₀", "α", "Min", "Max", "Mean", "Variance"], rows)


def _table_4(seeds: int, epochs: int) -> Grid:
    grid = {}
    for name, alpha, mask in itertools.product(SETS, ALPHAS, MASKS):
        task = paper_task(Dataset.simulated(name, 2000), 1024, GRID_STEPS[-1])
        options = {"alpha": alpha, "mask": mask, "epochs": epochs}
        runs = [paper_recipe(task, seed=seed, **options) for seed in range(seeds)]
        scores = [[paper_rmse(task, run, steps) for steps in GRID_STEPS] for run in runs]
        grid[name, alpha, mask] = np.array(scores)
    print_table(
        f"Table 4: mean of {seeds} seeds, {epochs} epochs",
        ["Set", "α", "Mask", *(f"{steps} steps" for steps in GRID_STEPS), "Worst origin"],
        [
            [*map(str, key), *np.median(scores, axis=2).mean(axis=0), scores.max()]
            for key, scores in grid.items()
        ],
    )
    return grid


def _figure_4(grid: Grid, path: Path) -> None:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    panels = figure.subplots(len(SETS), len(ALPHAS), sharex=True, sharey="row")
    for (name, alpha, mask), scores in grid.items():
        axes, medians = panels[SETS.index(name), ALPHAS.index(alpha)], np.median(scores, axis=2)
        spread = medians.std(axis=0, ddof=1)
        axes.errorbar(GRID_STEPS, medians.mean(axis=0), spread, label=mask, marker=".", capsize=3)
        axes.set(title=f"{name.title()}, α = {alpha}", xticks=GRID_STEPS)
    panels[0, 2].legend()
    figure.supxlabel("Steps ahead")
    figure.supylabel("RMSE (mean ± SD over seeds)")
    figure.savefig(path, dpi=90)


def ablation(data: Path, seeds: int, epochs: int) -> None:
    """Table 5: the paper recipe with either module off, and Welch's t-test over seeds."""
    rows = []
    for name, horizons in ABLATION_STEPS.items():
        task = table_2_task(data, name)
        runs = [
            [paper_recipe(task, seed=seed, epochs=epochs, **variant) for seed in range(seeds)]
            for variant in VARIANTS
        ]
        for steps in horizons:
            scores = np.median([[paper_rmse(task, run, steps) for run in own] for own in runs], 2)
            means = [f"{cell(own.mean())} ± {own.std(ddof=1):.4f}" for own in scores]
            p = [f"{ttest_ind(scores[0], own, equal_var=False).pvalue:.2g}" for own in scores[1:]]
            rows.append([name, steps, means[0], means[1], p[0], means[2], p[1]])
    print_table(
        f"Table 5: mean ± SD of {seeds} seeds, {epochs} epochs",
        ["Set", "Steps", "Both", "Global only", "p", "Local only", "p"],
        rows,
    )


OPTIONS = {
    "data": (Path, "the folder that holds benchmark/"),
    "seeds": (int, "the paper has 5"),
    "epochs": (int, "the paper has 300"),
    "peer_steps": (int, "for each neural baseline"),
    "figure": (Path, "where Figure 4 goes"),
}
TABLES: dict[Callable[..., None], dict[str, object]] = {
    proteomics: {},
    baselines: {"data": None, "epochs": 120, "peer_steps": 300},
    fourier: {"seeds": 3, "epochs": 90, "figure": RESULTS / "fourier.png"},
    ablation: {"data": None, "seeds": 5, "epochs": 30},
}
"""Each one's arguments and their defaults. An argument with no default is positional."""


def main() -> None:
    parser = command_line(__doc__, data=False)
    commands = parser.add_subparsers(required=True)
    for table, defaults in TABLES.items():
        command = commands.add_parser(table.__name__, help=table.__doc__)
        command.set_defaults(table=table)
        for name, default in defaults.items():
            flag = name if default is None else "--" + name.replace("_", "-")
            kind, text = OPTIONS[name]
            command.add_argument(flag, type=kind, default=default, help=text)
    arguments = vars(parser.parse_args())
    arguments.pop("table")(**arguments)


if __name__ == "__main__":
    main()
