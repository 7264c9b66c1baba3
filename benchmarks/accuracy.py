"""TVNN against the reference scores of Chronos-2: on the suite, and on the nine longer sets."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.product import in_process, trained_on
from benchmarks.report import command_line, print_table
from benchmarks.tasks import (
    Dataset,
    Forecasts,
    Task,
    coverage,
    rolling_pinball,
    rolling_rmse,
    rolling_task,
)
from tvnn_forecast.inference.loading import load_pretrained

SIMULATED = ("proteomics", "gene", "drift")
RATIOS = ["Pinball", "RMSE"]
SHARES = ["80% covers", "95% covers"]

Forecasting = Callable[[Task], Forecasts]


def tasks_of(folder: Path, group: str) -> list[tuple[Task, pd.Series]]:
    """Each with its row of reference scores."""
    return [
        (rolling_task(Dataset.read(folder, str(name), group), int(row.horizon)), row)
        for name, row in pd.read_csv(folder / group / "peers.csv", index_col=0).iterrows()
    ]


def suite_scores(folder: Path, forecast: Forecasting) -> pd.DataFrame:
    scores = {}
    for task, peer in tasks_of(folder, "suite"):
        made = forecast(task)
        scores[task.data.name] = (
            rolling_pinball(task, made) / peer.chronos2_pinball,
            rolling_rmse(task, made) / peer.chronos2_rmse,
            coverage(task, made),
            coverage(task, made, 0.025),
            peer.chronos2_coverage80,
        )
    return pd.DataFrame(scores, index=[*RATIOS, *SHARES, "Chronos-2's 80%"]).T


def set_scores(folder: Path, forecast: Forecasting) -> pd.DataFrame:
    scores = {}
    for task, peer in tasks_of(folder, "benchmark"):
        made = forecast(task)
        ratio = rolling_rmse(task, made) / peer.chronos2
        scores[task.data.name] = ratio, coverage(task, made), coverage(task, made, 0.025)
    return pd.DataFrame(scores, index=["RMSE", *SHARES]).T


def validation_scores(folder: Path, forecast: Forecasting) -> pd.DataFrame:
    scores = {}
    for name, peer in pd.read_csv(folder / "validation" / "index.csv", index_col=0).iterrows():
        task = rolling_task(Dataset.read(folder, str(name), "validation"), int(peer.horizon))
        made = forecast(task)
        ratio = rolling_pinball(task, made) / peer.chronos2_pinball
        scores[name] = ratio, coverage(task, made), coverage(task, made, 0.025)
    return pd.DataFrame(scores, index=["Pinball", *SHARES]).T


def summary(scores: pd.DataFrame) -> pd.Series:
    """Geometric means of the ratios, and plain means of the shares."""
    return scores.apply(lambda column: gmean(column) if column.name in RATIOS else column.mean())


def show(title: str, scores: pd.DataFrame) -> None:
    forms = ["{:.3f}" if column in RATIOS else "{:.1%}" for column in scores]
    rows = [[name, *map(str.format, forms, row)] for name, row in scores.iterrows()]
    print_table(f"{title}. Errors are ÷ Chronos-2's", ["", *scores], rows)


def training_scores(folder: Path, trained: pd.DataFrame, seed: int) -> None:
    base, rows = suite_scores(folder, in_process), []
    for task, _ in tasks_of(folder, "suite"):
        (model, seconds), name = trained_on(task, seed=seed), task.data.name
        gain = 1 - trained.Pinball[name] / base.Pinball[name]
        gains = (f"{each:.1%}" for each in (gain, model.card.validation.gain))
        rows.append([name, f"{trained.Pinball[name]:.3f}", *gains, round(seconds)])
    header = ["", "Pinball", "Gain", "Gain that training reported", "Training, CPU s"]
    print_table("The suite by task, and its gains over tvnn/base", header, rows)


def main() -> None:
    parser = command_line(__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--weights", type=Path, help="a folder that `tvnn pretrain` wrote")
    choice.add_argument("--trained", action="store_true", help="train the default recipe first")
    parser.add_argument("--seed", type=int, default=0, help="of that training")
    parser.add_argument("--validation", action="store_true", help="score the held-out series alone")
    options = parser.parse_args()
    pretrained = options.weights and load_pretrained(options.weights)

    def forecast(task: Task) -> Forecasts:
        chosen = trained_on(task, seed=options.seed)[0] if options.trained else pretrained
        return in_process(task, chosen)

    if options.validation:
        scores = validation_scores(options.data, forecast)
        return show("Held-out series", pd.concat([scores, summary(scores).to_frame("All").T]))
    suite = suite_scores(options.data, forecast)
    if options.trained:
        training_scores(options.data, suite, options.seed)
    else:
        show("The suite by task", suite)
    domains = pd.read_csv(options.data / "suite" / "index.csv", index_col=0).domain
    groups = {name: summary(part) for name, part in suite.groupby(domains)}
    show("The suite by domain", pd.DataFrame({**groups, "All": summary(suite)}).T)
    sets = set_scores(options.data, forecast)
    kinds = np.where(sets.index.isin(SIMULATED), "Simulated", "Real")
    groups = {name: summary(part) for name, part in sets.groupby(kinds)}
    show("The longer sets", pd.concat([sets, pd.DataFrame(groups).T]))


if __name__ == "__main__":
    main()
