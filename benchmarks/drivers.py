"""What known drivers gain `tvnn/base`, what drivers of pure noise cost it, and their CPU time."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from scipy.stats import gmean

import tvnn
from benchmarks.accuracy import tasks_of
from benchmarks.driver_cases import CASES, Random, season, simulated_task, wander
from benchmarks.product import frame_of
from benchmarks.report import command_line, print_table
from benchmarks.tasks import (
    LEVELS,
    Array,
    Dataset,
    Forecasts,
    Task,
    coverage,
    rolling_pinball,
    rolling_task,
)
from tvnn.errors import TvnnError
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query

CHRONOS_2 = {
    "campylobacter_humidity": (0.0373, 0.0358),
    "chicago_deaths_temperature": (0.0108, 0.0103),
    "fmri_bold_events": (0.0287, 0.0269),
    "thrips_weather": (0.0770, 0.0746),
}
"""Its pinball loss without the drivers and with them, from a context of 512 rows."""
NOISES: dict[str, Callable[[Random, int, float], Array]] = {
    "White noise": lambda random, rows, _: random.standard_normal(rows),
    "Slow noise": lambda random, rows, _: wander(random, rows, 0.98),
    "A flag on 5% of the rows": lambda random, rows, _: 1.0 * (random.random(rows) < 0.05),
    "The calendar's cycle, with noise": lambda random, rows, period: (
        season(rows, period, random.random()) + 0.3 * wander(random, rows, 0.7)
    ),
}
SEEDS = range(100, 103)
COLUMNS, HORIZON = 30, 12
SHAPES = (104, 1), (500, 1), (500, 3), (2000, 3), (500, 29)
"""Rows, and how many of the columns are drivers."""

cpu_seconds = partial(timeit, timer=time.process_time, number=1)


def parted(task: Task) -> tuple[Task, Array]:
    """The first column as the target, and the others as its drivers."""
    data = task.data
    target = replace(data, columns=data.columns[:1], values=data.values[:, :1])
    return replace(task, data=target), data.values[:, 1:]


def forecast(task: Task, drivers: Array | None = None, rows: int | None = None) -> Forecasts:
    """Each request is a user's: up to `rows` of history, and then the drivers alone."""
    data, quantiles = task.data, []
    known = () if drivers is None else tuple(f"driver {at}" for at in range(drivers.shape[1]))
    if drivers is not None:
        data = replace(data, columns=[*data.columns, *known], values=np.c_[data.values, drivers])
    whole, start = frame_of(data.series(0, len(data.values))), time.process_time()
    for origin in task.origins:
        first = max(0, origin - (rows or origin))
        frame = whole.slice(first, origin + task.horizon * bool(known))
        frame = replace(frame, values=frame.values.copy())
        frame.values[origin - first :, : len(task.data.columns)] = np.nan
        [made] = pipeline.forecast(load_base(), [Query(frame, task.horizon, LEVELS, None, known)])
        if isinstance(made, TvnnError):
            raise made
        quantiles.append(made.quantiles)
    return {"quantiles": np.moveaxis(quantiles, 1, -1), "seconds": time.process_time() - start}


def real_task(folder: Path, name: str) -> Task:
    horizon = pd.read_csv(folder / "drivers" / "index.csv", index_col=0).horizon[name]
    return rolling_task(Dataset.read(folder, name, "drivers"), int(horizon))


def real_files(folder: Path) -> None:
    rows = {}
    for name, peer in CHRONOS_2.items():
        task, drivers = parted(real_task(folder, name))
        made = forecast(task), forecast(task, drivers), forecast(task, drivers, 512)
        losses = [rolling_pinball(task, each) for each in made]
        cost = made[1]["seconds"] / made[0]["seconds"]
        rows[name] = [*peer, *losses, losses[1] / peer[1], coverage(task, made[1]), cost]
    rows["Geometric mean"] = gmean([*rows.values()]).tolist()
    header = ["Chronos-2", "With drivers", "tvnn/base", "With drivers", "From 512 rows"]
    print_table(
        "Pinball loss on real files",
        ["File", *header, "÷ Chronos-2", "80% covers", "CPU time ÷ none"],
        ([name, *row] for name, row in rows.items()),
    )


def simulations(_: Path) -> None:
    rows = []
    for case in CASES:
        scores = []
        for task, drivers in (parted(simulated_task(case, seed)) for seed in SEEDS):
            made = forecast(task, drivers)
            ratio = rolling_pinball(task, made) / rolling_pinball(task, forecast(task))
            scores.append((ratio, coverage(task, made)))
        rows.append([case.__name__, *np.mean(scores, axis=0).tolist()])
    print_table("Simulations", ["Case", "Pinball loss ÷ none", "80% covers"], rows)


def noise(folder: Path) -> None:
    """On the suite's first columns and the real files' targets, from every third origin."""
    tasks = [parted(task)[0] for task, _ in tasks_of(folder, "suite")]
    tasks += [parted(real_task(folder, name))[0] for name in CHRONOS_2]
    tasks = [replace(task, origins=task.origins[1::3]) for task in tasks]
    alone, rows = [rolling_pinball(task, forecast(task)) for task in tasks], []
    for name, draw in NOISES.items():
        ratios = np.zeros((len(SEEDS), len(tasks)))
        for turn, at in np.ndindex(ratios.shape):
            task, random = tasks[at], np.random.default_rng([SEEDS[turn], at])
            periods = frame_of(task.data.series(0, 50)).axis.step.periods()
            driver = draw(random, len(task.data.values), periods[0] if periods else 50)
            ratios[turn, at] = rolling_pinball(task, forecast(task, driver[:, None])) / alone[at]
        by_seed = ", ".join(f"{each:.3f}" for each in gmean(ratios, axis=1))
        plain = gmean(ratios[:, [(task.data.values != 0).all() for task in tasks]], axis=None)
        rows.append([name, by_seed, f"{plain:.3f}", (ratios > 1.02).sum(), ratios.max()])
    print_table(
        "Pinball loss with a driver of noise ÷ that with none",
        ["Driver", "By seed", "Series with no 0", f"Over 1.02, of {ratios.size}", "Worst"],
        rows,
    )


def cost(_: Path) -> None:
    """Of `tvnn.forecast`, on daily tables whose drivers multiply every target."""
    table, random = [], np.random.default_rng(0)
    for rows, count in SHAPES:
        drivers = np.transpose([wander(random, rows + HORIZON, 0.7) for _ in range(count)])
        effects = drivers @ random.normal(size=(count, COLUMNS - count)) / count**0.5
        targets = np.exp(0.2 * random.normal(effects))
        targets[rows:] = np.nan
        days = pd.date_range("2020-01-01", periods=rows + HORIZON)
        data = pd.DataFrame(np.c_[drivers, targets], days).add_prefix("x")
        run = partial(tvnn.forecast, horizon=HORIZON, progress=False)
        calls = partial(run, data[:rows]), partial(run, data, known=[*data.columns[:count]])
        turns = [[cpu_seconds(call) for call in calls] for _ in range(3)]
        plain, driven = 1000 * np.median(turns, axis=0)
        table.append([f"{rows:,}", count, plain, driven, driven / plain])
    header = ["Rows", "Drivers among them", "None named", "With drivers", "Ratio"]
    print_table(f"CPU ms for {COLUMNS} columns", header, table)


def main() -> None:
    parts = {"real": real_files, "simulated": simulations, "noise": noise, "cost": cost}
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
