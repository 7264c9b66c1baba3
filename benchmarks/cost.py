"""One ILI forecast on one thread: its time in process, and the memory that serving it takes."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median

import numpy as np
import orjson
import psutil

from benchmarks.peers.chronos import BOLT, CHRONOS_2, CONTEXT, predict
from benchmarks.report import command_line, print_table
from benchmarks.served import HORIZON, add_model_options, store_with_model
from benchmarks.tasks import Array, Dataset, Task, rolling_task
from tests.processes import serving
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.store import Store, StoredModel

ROUNDS = 10

Contender = tuple[Callable[[int], object], int]
"""A forecast from the origin with that index, and how many to time in each round."""


def contenders(stored: StoredModel, task: Task) -> dict[str, Contender]:
    # Imported here, so that the process that weighs Chronos-2 holds none of it.
    import torch

    from tvnn_forecast.inference.card import FORECAST_GRAPH, SERVING_ARRAYS
    from tvnn_forecast.inference.contexts import newest_context
    from tvnn_forecast.inference.runtime import Graph
    from tvnn_forecast.inference.stored_arrays import ServingArrays
    from tvnn_forecast.inference.trained import TrainedForecaster
    from tvnn_forecast.training.trained import load_network

    histories = task.histories(CONTEXT)
    series = [Series(**task.data.series(origin - CONTEXT, origin)) for origin in task.origins]
    forecaster, network = TrainedForecaster.load(stored), load_network(stored).eval()
    graph = Graph((stored.path / FORECAST_GRAPH).read_bytes())
    arrays = ServingArrays.load((stored.path / SERVING_ARRAYS).read_bytes())
    inputs = []
    for each in series:
        context = newest_context(Frame.from_series(each)[0], forecaster.card, arrays)
        rows = arrays.scaling.apply(context.rows)[None].astype(np.float32)
        inputs.append({"context": rows, "clock": np.array([[context.position, context.known]])})

    def whole(index: int) -> bytes:
        frame, notices = Frame.from_series(series[index])
        payload = forecaster.predict(frame, HORIZON).payload(notices)
        return orjson.dumps(payload, option=orjson.OPT_SERIALIZE_NUMPY)

    @torch.inference_mode()
    def eager(index: int) -> object:
        return network(*map(torch.from_numpy, inputs[index].values()))

    return {
        "TVNN, series in to JSON out": (whole, 120),
        "Chronos-2": (lambda index: predict(CHRONOS_2, histories[index], HORIZON), 1),
        "Chronos-Bolt-small": (lambda index: predict(BOLT, histories[index], HORIZON), 3),
        "TVNN's graph alone, in ONNX Runtime": (lambda index: graph.run(**inputs[index]), 120),
        "The same network in eager torch": (eager, 30),
    }


def milliseconds(timed: dict[str, Contender], origins: int) -> dict[str, float]:
    """Median CPU time. The contenders take turns, so that a busy spell costs them all alike."""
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


def server_memory(store: Store, task: Task) -> int:
    with serving("forecast", store.root) as server:
        for origin in task.origins * 10:
            series = task.data.series(origin - CONTEXT, origin)
            request = {"model": "ili", "series": series, "horizon": HORIZON}
            server.client.post("/forecast", json=request).raise_for_status()
        process = psutil.Process(server.process.pid)
        return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])


def main() -> None:
    parser = command_line(__doc__)
    add_model_options(parser)
    options = parser.parse_args()
    task = rolling_task(Dataset.read(options.data, "ili"), HORIZON)
    with store_with_model(task.data, options) as root:
        store = Store(root)
        times = milliseconds(contenders(store.open("forecaster", "ili"), task), len(task.origins))
        ours = server_memory(store, task)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        theirs = pool.submit(chronos_memory, task.histories(CONTEXT)[:3]).result()
    whole, _, _, graph, _ = times.values()
    ratios = np.array([*times.values()]) / [whole, whole, whole, graph, graph]
    print_table(
        f"One forecast of {HORIZON} rows from {CONTEXT} rows of ILI",
        ["What", "CPU ms", "÷ TVNN's"],
        zip(times, times.values(), ratios, strict=True),
    )
    print_table(
        "Resident memory after forecasts, MiB",
        ["`tvnn serve forecast`", "Chronos-2, with no server", "Ratio"],
        [[ours / 2**20, theirs / 2**20, ours / theirs]],
    )


if __name__ == "__main__":
    main()
