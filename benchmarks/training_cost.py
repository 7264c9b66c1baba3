"""Training's CPU time and peak memory with ten times the rows, and ten times the columns."""

import resource
import time
from dataclasses import replace

import numpy as np

from benchmarks.cache import Method
from benchmarks.cost import in_new_process
from benchmarks.product import LIBRARIES, SOURCES, frame_of
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Dataset, Forecasts, Task
from tvnn.schemas.training import TrainSettings
from tvnn_forecast.training.train import train

ROWS = 800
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
    # The long run's cells again: its ten stretches side by side.
    wide = replace(
        climate,
        columns=[f"{column} {stretch}" for stretch in range(10) for column in climate.columns],
        values=np.hstack(np.split(climate.values[: 10 * ROWS], 10)),
    )
    shapes = (climate, ROWS), (climate, 10 * ROWS), (wide, ROWS)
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
