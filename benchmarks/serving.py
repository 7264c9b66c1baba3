"""What HTTP adds to one ILI forecast by tvnn/base, beside a bare FastAPI route; and a batch."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import orjson
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.report import command_line, print_table
from benchmarks.served import HORIZON, REQUESTS, Caller, forecast_requests, on_the_wire
from benchmarks.tasks import Dataset
from tests.processes import ROOT, free_port, serving, wait_until
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn_forecast.inference.loading import BASE, load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one

ROWS = 512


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


def in_process(series: Series) -> bytes:
    """From a Series to the reply's JSON. Reading the request's JSON counts as HTTP's cost."""
    frame, notices = Frame.from_series(series)
    payload = forecast_one(load_base(), Query(frame, HORIZON)).payload(notices)
    return orjson.dumps(payload, option=orjson.OPT_SERIALIZE_NUMPY)


class Timing:
    """Wall time for each call, and the CPU time of `pid`, which a busy machine upsets less."""

    def __init__(self, call: Callable[[Any], bytes], pid: int, requests: Sequence[object]) -> None:
        self.call, self.process, self.requests = call, psutil.Process(pid), requests
        self.seconds: list[float] = []
        self.cpu_seconds = 0.0
        self.replies = [call(request) for request in requests]

    def take_turn(self) -> None:
        self.cpu_seconds -= sum(self.process.cpu_times()[:2])
        for request in self.requests:
            started = time.perf_counter()
            reply = self.call(request)
            self.seconds.append(time.perf_counter() - started)
            assert b'"error"' not in reply
        self.cpu_seconds += sum(self.process.cpu_times()[:2])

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
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    documents = forecast_requests(Dataset.read(arguments.data, "ili"), BASE, ROWS)
    singles = [on_the_wire("/forecast", document) for document in documents]
    batch = [on_the_wire("/forecast/batch", {"requests": documents})]
    series = [Series(**document["series"]) for document in documents]
    assert {len(each.values) for each in series} == {ROWS}

    with (
        tempfile.TemporaryDirectory() as store,
        bare_fastapi() as (bare_port, bare_pid),
        serving("forecast", store) as service,
    ):
        direct = Timing(in_process, os.getpid(), series)
        served = Timing(Caller(service.port).call, service.process.pid, singles)
        assert served.replies == direct.replies
        mebibytes = served.process.memory_info().rss / 2**20
        timings = [
            Timing(Caller(bare_port).call, bare_pid, singles),
            direct,
            served,
            Timing(Caller(service.port).call, service.process.pid, batch),
        ]
        # In turns, so that a busy machine slows them all alike.
        for _ in range(arguments.rounds):
            for timing in timings:
                timing.take_turn()
        metrics = service.client.get("/metrics").text

    peer, alone, single, whole = (timing.milliseconds() for timing in timings)
    print_table(
        f"{BASE}: {ROWS} rows × 7 columns with dates, {HORIZON} steps, two quantiles",
        ["", "Median", "CPU time"],
        [
            ["Bare FastAPI route, ms", *peer],
            ["The forecast in process, ms", *alone],
            ["`/forecast`, ms", *single],
            [f"`/forecast/batch` of {REQUESTS}, ms", *whole],
            ["What HTTP adds, over the bare route", *(single - alone) / peer],
            ["Series a second, batch over single", *REQUESTS * single / whole],
        ],
    )
    print_table(
        "Mean microseconds for each series, from the service's own metrics",
        ["Route", "JSON, checks and time axis", "Model and reply"],
        stage_rows(
            metrics,
            dict.fromkeys(["/forecast", "/forecast/batch"], REQUESTS * (arguments.rounds + 1)),
        ),
    )
    print(f"Resident memory after {REQUESTS} forecasts: {mebibytes:.0f} MiB")


if __name__ == "__main__":
    main()
