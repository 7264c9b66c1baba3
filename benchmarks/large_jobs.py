"""The cost of many short series: weekly counts of 104 rows, each forecast 8 rows ahead.

frames    From a DataFrame to a DataFrame on one thread, beside the graph alone and the peers.
cores     The same on one core and on two, by the clock. It needs an idle machine.
folder    `tvnn forecast FOLDER -o OUT.parquet` at two sizes: time and peak memory.
analyses  Backtests and classification.

statsforecast needs an older pandas, so each peer is run by the Python of its own environment. That
needs pyarrow, and `PYTHONPATH=shared`.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.report import command_line, print_table

ROWS, HORIZON, SERIES = 104, 8, 20_000
PEER_SERIES = 1_000
"""The peers get the first so many, since their cost is linear and far higher."""
ANALYSED_SERIES = 2_000
BATCH = 256
FILE_SERIES = 10_000


def panel(series: int, first: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(first)
    season = np.sin(2 * np.pi * (np.arange(ROWS) / 52 + random.random((series, 1))))
    counts = random.poisson(random.uniform(5, 200, (series, 1)) * (1 + season / 2))
    weeks = pd.date_range("2023-01-07", periods=ROWS, freq="7D")
    keys = {"unique_id": np.repeat(first + np.arange(series), ROWS), "ds": np.tile(weeks, series)}
    return pd.DataFrame(keys | {"y": counts.ravel().astype(float)})


def product(table: pd.DataFrame) -> None:
    import tvnn

    rows = tvnn.forecast(table, HORIZON, id_column="unique_id", progress=False).to_frame()
    assert len(rows) == len(table) // ROWS * HORIZON


def graph(table: pd.DataFrame) -> None:
    """Only the median and two quantiles, in batches of the size that suits it best."""
    from tvnn_forecast.inference.loading import load_base

    values = table["y"].to_numpy().reshape(-1, 1, ROWS)
    for batch in np.array_split(values, -(-len(values) // BATCH)):
        load_base()._network.run(  # type: ignore[attr-defined]
            values=np.pad(batch, ((0, 0), (0, 0), (128 - ROWS, 0)), constant_values=np.nan),
            calendar=np.tile(np.float32([52.18, 0]), (len(batch), 1)),
            signed=np.zeros((len(batch), 1), dtype=bool),
            steps=np.arange(HORIZON),
            scores=np.array([0, -1.28, 1.28]),
        )


def autoets(table: pd.DataFrame) -> None:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    StatsForecast([AutoETS()], freq="7D", n_jobs=1).forecast(h=HORIZON, df=table, level=[80])


def bolt(table: pd.DataFrame) -> None:
    """From and to arrays, which spares it the frames' cost."""
    from benchmarks.peers import chronos

    values = table["y"].to_numpy().reshape(-1, ROWS)
    for start in range(0, len(values), BATCH):
        chronos.predict(chronos.BOLT, values[start : start + BATCH].T, HORIZON)


def seconds(
    work: Callable[[pd.DataFrame], object],
    table: pd.DataFrame,
    clock: Callable[[], float] = time.process_time,
) -> float:
    """For each series, after a few have warmed it up."""
    work(table.head(4 * ROWS))
    start = clock()
    work(table)
    return (clock() - start) / (len(table) // ROWS)


def frames(peers: dict[str, str | None]) -> None:
    table = panel(SERIES)
    runs = [[seconds(work, table) for work in (product, graph)] for _ in range(3)]
    costs = dict(zip(("tvnn.forecast", "The graph alone"), np.median(runs, axis=0), strict=True))
    for name, python in peers.items():
        if python:
            command = [python, "-m", "benchmarks.large_jobs", name]
            costs[name] = float(subprocess.check_output(command).split()[-1])
    ours, alone, *_ = costs.values()
    rows = ([name, 1 / each, each / ours, each / alone] for name, each in costs.items())
    header = ["", "Series a CPU-second", "Time ÷ tvnn's", "Time ÷ the graph's"]
    print_table(f"{SERIES:,} series", header, rows)


def analyses() -> None:
    import tvnn

    table = panel(ANALYSED_SERIES)
    calls = {"backtest": partial(tvnn.backtest, horizon=HORIZON), "classify": tvnn.classify}
    rows = (
        [name, 1 / seconds(partial(call, progress=False), table)] for name, call in calls.items()
    )
    print_table(f"{ANALYSED_SERIES:,} series", ["", "Series a CPU-second"], rows)


def cores() -> None:
    """The graph alone shows what the machine allows: two virtual cores may share a real one."""

    def graphs(table: pd.DataFrame) -> None:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(graph, [table[: len(table) // 2], table[len(table) // 2 :]]))

    table, runs = panel(SERIES), []
    for threads in (1, 2) * 3:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        runs.append([seconds(work, table, time.perf_counter) for work in (product, graphs)])
    one, two = np.min(runs[::2], axis=0), np.min(runs[1::2], axis=0)
    rows = zip(("tvnn.forecast", "The graph alone"), 1 / one, 1 / two, one / two, strict=True)
    header = ["", "Series a second, one core", "Two cores", "Speed-up"]
    print_table(f"{SERIES:,} series", header, rows)


def folder(sizes: list[int]) -> None:
    rows: list[list[Any]] = []
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "in")).mkdir()
        out, written = Path(scratch, "out.parquet"), 0
        for size in sorted(sizes):
            for first in range(written, size, FILE_SERIES):
                part = panel(min(FILE_SERIES, size - first), first)
                part.to_parquet(source / f"{first:09}.parquet")
            written, start = size, time.perf_counter()
            arguments = ["forecast", str(source), "--horizon", str(HORIZON), "-o", str(out)]
            command = [sys.executable, "-m", "tvnn_cli", *arguments]
            _, status, used = os.wait4(os.posix_spawn(sys.executable, command, environment), 0)
            assert status == 0 and pq.read_metadata(out).num_rows == size * HORIZON
            cpu, clock = used.ru_utime + used.ru_stime, time.perf_counter() - start
            rows.append([f"{size:,}", cpu, clock, used.ru_maxrss / 1024])
    header = ["Series", "CPU-seconds", "Seconds", "Peak MiB", "Seconds ÷ the first's"]
    print_table("Parquet to Parquet", header, ([*row, row[2] / rows[0][2]] for row in rows))


def main() -> None:
    peers = {"autoets": autoets, "bolt": bolt}
    parser = command_line(__doc__, data=False)
    parser.add_argument("part", choices=["frames", "cores", "folder", "analyses", *peers])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    for name in peers:
        parser.add_argument(f"--{name}", metavar="PYTHON", help="the Python that has this peer")
    given = parser.parse_args()
    if given.part == "frames":
        frames({name: getattr(given, name) for name in peers})
    elif given.part == "cores":
        cores()
    elif given.part == "analyses":
        analyses()
    elif given.part == "folder":
        folder(given.sizes)
    else:
        print(seconds(peers[given.part], panel(SERIES).head(PEER_SERIES * ROWS)))


if __name__ == "__main__":
    main()
