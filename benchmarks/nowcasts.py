"""Forecasts from counts that are still being reported, and the time that their nowcasts take.

python -m benchmarks.nowcasts DATA_FOLDER
"""

import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table
from benchmarks.reporting import PROCESSES
from tvnn.series.nowcast import corrected

DECILES = np.arange(1, 10) / 10
METHODS = ("As reported", "Chain ladder", "tvnn", "Final counts")
LADDER_ROWS = 28


def chain_ladder(known: pd.DataFrame) -> pd.DataFrame:
    """The plain method: one factor for each delay, from the newest rows that have reached it."""
    delay = (known["as_of"] - known["date"]).dt.days
    triangle = known.assign(delay=delay).pivot(index="date", columns="delay", values="cases")
    step = (triangle.index[1] - triangle.index[0]).days
    ages = (triangle.index[-1] - triangle.index).days.to_numpy()
    totals = triangle.reindex(columns=range(0, delay.max() + 1, step)).ffill(axis=1).to_numpy()
    values = totals[:, -1].copy()
    for at in range(1, totals.shape[1]):
        pairs = totals[(ages >= at * step) & ~np.isnan(totals[:, at - 1])][-LADDER_ROWS:]
        values[ages < at * step] *= (pairs[:, at].sum() or 1) / (pairs[:, at - 1].sum() or 1)
    return pd.DataFrame({"date": triangle.index, "cases": values})


def scores(versions: pd.DataFrame, origins: Iterable[pd.Timestamp], horizon: int) -> np.ndarray:
    """[methods, 2]: the mean pinball loss over the deciles, and the 80% band's coverage."""
    final = versions.sort_values("as_of").groupby("date")["cases"].last()
    found = []
    for origin in origins:
        known = versions[versions["as_of"] <= origin]
        inputs = known, chain_ladder(known), known, final[:origin].reset_index()
        for method, data in zip(METHODS, inputs, strict=True):
            nowcast = method == "tvnn"
            made = tvnn.forecast(data, horizon, quantiles=DECILES, nowcast=nowcast, progress=False)
            quantiles = np.array([made.quantiles[level]["cases"] for level in DECILES])
            misses = (final[made.forecast.index].to_numpy() - quantiles).T
            loss = np.maximum(DECILES * misses, (DECILES - 1) * misses).mean()
            found.append([loss, np.mean((misses[:, 0] >= 0) & (misses[:, -1] <= 0))])
    return np.reshape(found, (-1, len(METHODS), 2)).mean(axis=0)


def cells(found: np.ndarray) -> list[str]:
    return [f"{loss:.3g}, {covered:.0%}" for loss, covered in found]


def simulated(name: str) -> list[str]:
    """On seeds that played no part in the design."""
    process, found = PROCESSES[name], []
    rows, horizon = (220, 7) if process.days == 1 else (90, 4)
    for seed in range(100, 105):
        versions = process.versions(rows, seed)
        dates = np.unique(versions["as_of"])
        origins = dates[(np.linspace(0.3, 0.8, 8) * len(dates)).astype(int)]
        found.append(scores(versions, origins, horizon))
    return [name, *cells(np.mean(found, axis=0))]


def timing(name: str) -> list[object]:
    """The least CPU time of three rounds."""
    tables = (PROCESSES[name].versions(200, n).assign(location=f"L{n}") for n in range(50))
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(tables).to_csv(file := Path(folder) / "versions.csv", index=False)
        jobs: list[Callable[[], object]] = [
            lambda: tvnn.read(file),
            lambda: corrected(tvnn.read(file).frames),
            lambda: tvnn.forecast(file, 7, progress=False),
        ]
        seconds = np.min([[cpu_seconds(job) for job in jobs] for _ in range(3)], axis=0)
    return [name, *seconds, *(seconds[1:] / seconds[0])]


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    file = folder / "revisions" / "covid_admissions_germany.csv"
    german = pd.read_csv(file, parse_dates=["as_of", "date"]).rename(
        columns={"admissions": "cases"}
    )
    real = scores(german, pd.date_range("2021-06-07", "2021-10-13", freq="8D"), 7)
    print_table(
        "Pinball loss, and the coverage of the 80% band",
        ["Series", *METHODS],
        [["German COVID-19 admissions", *cells(real)], *map(simulated, PROCESSES)],
    )
    print_table(
        "CPU seconds for 50 locations in 200 versions",
        [
            "Series",
            "Read",
            "Read and nowcast",
            "Read and forecast",
            "Nowcast / read",
            "Forecast / read",
        ],
        map(timing, ("Daily", "Weekly")),
    )


if __name__ == "__main__":
    main()
