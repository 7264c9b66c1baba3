"""What forecasts cost on one thread: an ILI forecast beside Chronos, and wide tables."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import orjson
import pandas as pd
import psutil

import tvnn
from benchmarks.peers.chronos import BOLT, CHRONOS_2, predict
from benchmarks.report import command_line, print_table
from benchmarks.served import HORIZON
from benchmarks.tasks import Array, Dataset, Task, rolling_task
from tests.processes import serving
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.inference.pipeline import Query, forecast_one

CONTEXT = 512
"""The rows that every contender is given."""
ROUNDS = 10
GENES = (2_000, 20_000)
GENE_ROWS = 48

Contender = tuple[Callable[[int], object], int]
"""A forecast from the origin with that index, and how many to time in each round."""


def contenders(task: Task) -> dict[str, Contender]:
    # Imported here, so that the process that weighs Chronos-2 holds none of it.
    from benchmarks.product import trained_on
    from tvnn_forecast.inference.loading import load_base

    histories, (trained, _) = task.histories(CONTEXT), trained_on(task, seed=0)
    series = [Series(**task.data.series(origin - CONTEXT, origin)) for origin in task.origins]

    def whole(forecaster: Any, index: int, koopman: bool = True) -> bytes:
        frame, notices = Frame.from_series(series[index])
        payload = forecast_one(forecaster, Query(frame, HORIZON)).payload(notices, koopman)
        return orjson.dumps(payload, option=orjson.OPT_SERIALIZE_NUMPY)

    return {
        "`tvnn/base`, series in to JSON out": (partial(whole, load_base()), 120),
        "A trained model, likewise": (partial(whole, trained), 120),
        "`tvnn/base`, with no Koopman matrix": (partial(whole, load_base(), koopman=False), 120),
        "Chronos-2": (lambda index: predict(CHRONOS_2, histories[index], HORIZON), 1),
        "Chronos-Bolt-tiny": (lambda index: predict(BOLT, histories[index], HORIZON), 10),
    }


def milliseconds(timed: dict[str, Contender], origins: int) -> dict[str, float]:
    """Median CPU time. The contenders are interleaved, so that other load slows them alike."""
    samples: dict[str, list[float]] = {name: [] for name in timed}
    for forecast, _ in timed.values():
        forecast(0)
    for _ in range(ROUNDS):
        for name, (forecast, calls) in timed.items():
            for _ in range(calls):
                start = time.process_time()
                forecast(len(samples[name]) % origins)
                samples[name].append(time.process_time() - start)
    return {name: 1000 * median(seconds) for name, seconds in samples.items()}


def chronos_memory(histories: list[Array]) -> int:
    for history in histories:
        predict(CHRONOS_2, history, HORIZON)
    resident: int = psutil.Process().memory_info().rss
    return resident


def server_memory(task: Task) -> int:
    with tempfile.TemporaryDirectory() as empty, serving("forecast", empty) as server:
        for origin in task.origins * 10:
            request = {"series": task.data.series(origin - CONTEXT, origin), "horizon": HORIZON}
            server.client.post("/forecast", json=request).raise_for_status()
        process = psutil.Process(server.process.pid)
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])


def wide_table(genes: int) -> tuple[float, float]:
    """CPU seconds and peak MiB of `tvnn.forecast` on a DataFrame, after a small one has run."""
    values = np.exp(np.random.default_rng(0).normal(size=(GENE_ROWS, genes)))
    table = pd.DataFrame(values).add_prefix("gene")
    tvnn.forecast(table.iloc[:, :8], HORIZON, progress=False)
    start = time.process_time()
    tvnn.forecast(table, HORIZON, progress=False)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function: Callable[[Any], Any], argument: object) -> Any:
    """A process's peak memory never falls, and a forked one starts with its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, argument).result()


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--set", default="ili", help="another of the longer sets")
    options = parser.parse_args()
    task = rolling_task(Dataset.read(options.data, options.set), HORIZON)
    wide = np.array([in_new_process(wide_table, genes) for genes in GENES])
    ours, theirs = server_memory(task), in_new_process(chronos_memory, task.histories(CONTEXT)[:3])
    times = milliseconds(contenders(task), len(task.origins))
    base, trained, *_ = times.values()
    print_table(
        f"One forecast of {HORIZON} rows from {CONTEXT} rows of {options.set}",
        ["What", "CPU ms", "÷ that of `tvnn/base`", "÷ the trained model's"],
        [[name, each, each / base, each / trained] for name, each in times.items()],
    )
    print_table(
        "Resident memory after forecasts, MiB",
        ["`tvnn serve forecast`", "Chronos-2, with no server", "Ratio"],
        [[ours / 2**20, theirs / 2**20, ours / theirs]],
    )
    print_table(
        f"{GENE_ROWS} rows of many genes",
        ["Columns", "CPU s", "Peak MiB", "Time ratio"],
        [[f"{n:,}", *cost, cost[0] / wide[0, 0]] for n, cost in zip(GENES, wide, strict=True)],
    )


if __name__ == "__main__":
    main()
