"""Training's CPU time and peak memory with ten times the rows, and ten times the columns."""

import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.cache import Method
from benchmarks.cost import in_new_process
from benchmarks.product import LIBRARIES, SOURCES, frame_of
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Dataset, Forecasts, Task
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.training.train import train

STEP = "10min"
HORIZON = 32


def measure(task: Task) -> Forecasts:
    frame = frame_of(task.data.series(0, task.training_rows))
    start = time.process_time()
    train([frame], TrainSettings(horizon=task.horizon)).forecaster()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"seconds": time.process_time() - start, "megabytes": peak}


def measured_apart(task: Task) -> Forecasts:
    result: Forecasts = in_new_process(measure, task)
    return result


def main() -> None:
    climate = Dataset.read(command_line(__doc__).parse_args().data, "climate")
    rows = len(climate.values)
    # Each copy has its own noise, so that no row repeats.
    noise = np.random.default_rng(0).normal(1, 1e-3, (10, *climate.values.shape))
    times = pd.date_range(climate.times[0], periods=10 * rows, freq=STEP).strftime("%FT%T")
    long = replace(climate, values=np.vstack(climate.values * noise), times=times.tolist())
    columns = [f"{column} {copy}" for copy in range(10) for column in climate.columns]
    wide = replace(climate, columns=columns, values=np.hstack(climate.values * noise))
    shapes = (climate, rows), (long, 10 * rows), (wide, rows)
    method = Method(measured_apart, LIBRARIES, SOURCES)
    runs = [method(Task(data, rows, (), HORIZON)) for data, rows in shapes]
    costs = np.array([[run["seconds"], run["megabytes"]] for run in runs])
    print_table(
        "Training the default recipe on climate",
        ["Rows", "Columns", "CPU s", "Peak MiB", "Time ratio", "Memory ratio"],
        [
            [f"{rows:,}", len(data.columns), *cost, *cost / costs[0]]
            for (data, rows), cost in zip(shapes, costs, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
