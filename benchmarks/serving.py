"""One ILI forecast over HTTP beside a bare FastAPI route, and a batch beside single requests."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.report import command_line, print_table
from benchmarks.served import (
    Caller,
    add_model_options,
    forecast_requests,
    on_the_wire,
    store_with_model,
)
from benchmarks.tasks import Dataset
from tests.processes import ROOT, free_port, serving, wait_until


@contextmanager
def bare_fastapi() -> Iterator[tuple[int, int]]:
    """Its port and process id."""
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--log-level=error"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.bare_fastapi:app", *options]

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command, "--timeout-keep-alive=600"], cwd=ROOT) as process:
        try:
            wait_until(listening)
            yield port, process.pid
        finally:
            process.terminate()


class Timing:
    """Wall time for each request, and the server's CPU time, which a busy machine upsets less."""

    def __init__(self, port: int, pid: int, requests: list[bytes]) -> None:
        self.caller, self.server, self.requests = Caller(port), psutil.Process(pid), requests
        self.seconds: list[float] = []
        self.cpu_seconds = 0.0
        for request in requests:
            self.caller.call(request)

    def take_turn(self) -> None:
        self.cpu_seconds -= sum(self.server.cpu_times()[:2])
        for request in self.requests:
            started = time.perf_counter()
            reply = self.caller.call(request)
            self.seconds.append(time.perf_counter() - started)
            assert b'"error"' not in reply
        self.cpu_seconds += sum(self.server.cpu_times()[:2])

    def milliseconds(self) -> np.ndarray:
        return 1000 * np.array([np.median(self.seconds), self.cpu_seconds / len(self.seconds)])


def stage_rows(metrics: str, series_of_route: dict[str, int]) -> list[list[object]]:
    seconds: dict[str, list[float]] = {route: [0.0, 0.0] for route in series_of_route}
    for family in text_string_to_metric_families(metrics):
        for name, labels, value, *_ in family.samples:
            if name == "tvnn_stage_seconds_sum":
                seconds[labels["route"]][labels["stage"] in ("model", "write")] += value
    return [
        [route, *(1e6 * each / series for each in seconds[route])]
        for route, series in series_of_route.items()
    ]


def main() -> None:
    parser = command_line(__doc__)
    add_model_options(parser)
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    data = Dataset.read(arguments.data, "ili")
    documents = forecast_requests(data)
    singles = [on_the_wire("/forecast", document) for document in documents]
    batch = [on_the_wire("/forecast/batch", {"requests": documents})]

    with (
        store_with_model(data, arguments) as store,
        bare_fastapi() as (bare_port, bare_pid),
        serving("forecast", store) as service,
    ):
        ours = Timing(service.port, service.process.pid, singles)
        mebibytes = ours.server.memory_info().rss / 2**20
        timings = [
            Timing(bare_port, bare_pid, singles),
            ours,
            Timing(service.port, service.process.pid, batch),
        ]
        # In turns, so that a busy machine slows all three alike.
        for _ in range(arguments.rounds):
            for timing in timings:
                timing.take_turn()
        metrics = service.client.get("/metrics").text

    peer, single, whole = (timing.milliseconds() for timing in timings)
    print_table(
        "Over HTTP: 256 rows × 7 columns with dates, 12 steps, two quantiles",
        ["", "Median", "Server's CPU time", "Target"],
        [
            ["Bare FastAPI route, ms", *peer, ""],
            ["`/forecast`, ms", *single, ""],
            ["`/forecast/batch` of 256, ms", *whole, ""],
            ["`/forecast` over the bare route", *single / peer, "at most 2.5"],
            ["Series a second, batch over single", *256 * single / whole, "at least 3"],
        ],
    )
    print_table(
        "Mean microseconds for each series, from the service's own metrics",
        ["Route", "JSON, checks and time axis", "Model and reply"],
        stage_rows(
            metrics, dict.fromkeys(["/forecast", "/forecast/batch"], 256 * (arguments.rounds + 1))
        ),
    )
    print(f"Resident memory after 256 forecasts: {mebibytes:.0f} MiB")


if __name__ == "__main__":
    main()
