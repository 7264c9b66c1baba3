"""One ILI forecast over HTTP beside a bare FastAPI route, and a batch beside single requests."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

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
def bare_fastapi() -> Iterator[int]:
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--log-level=error"]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.bare_fastapi:app", *options]

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command, "--timeout-keep-alive=600"], cwd=ROOT) as process:
        try:
            wait_until(listening)
            yield port
        finally:
            process.terminate()


def timed(caller: Caller, requests: list[bytes]) -> list[float]:
    seconds = []
    for request in requests:
        started = time.perf_counter()
        reply = caller.call(request)
        seconds.append(time.perf_counter() - started)
        assert b'"error"' not in reply
    return seconds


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
        bare_fastapi() as bare_port,
        serving("forecast", store) as service,
    ):
        ours, bare = Caller(service.port), Caller(bare_port)
        ours.call(singles[0])
        mebibytes = psutil.Process(service.process.pid).memory_info().rss / 2**20
        # The three take turns, so that a busy machine slows them alike. The first round warms up.
        rounds = [
            (timed(bare, singles), timed(ours, singles), timed(ours, batch))
            for _ in range(arguments.rounds + 1)
        ][1:]
        metrics = service.client.get("/metrics").text

    peer, single, whole = (
        1000 * median(seconds for each in rounds for seconds in each[index]) for index in range(3)
    )
    print_table(
        "Over HTTP: 256 rows × 7 columns with dates, 12 steps, two quantiles",
        ["", "Median, ms", "Series a second", "Ratio", "Target"],
        [
            ["Bare FastAPI route", peer, 1000 / peer, "", ""],
            ["`/forecast`", single, 1000 / single, f"{single / peer:.2f}× its time", "≤ 2.5"],
            [
                "`/forecast/batch` of 256",
                whole,
                256_000 / whole,
                f"{256 * single / whole:.2f}× the rate of `/forecast`",
                "≥ 3",
            ],
        ],
    )
    print_table(
        "Mean microseconds for each series, from the service's own metrics",
        ["Route", "JSON, checks and time axis", "Model and reply"],
        stage_rows(
            metrics, dict.fromkeys(["/forecast", "/forecast/batch"], 256 * (arguments.rounds + 1))
        ),
    )
    print(f"Resident memory after one forecast: {mebibytes:.0f} MiB")


if __name__ == "__main__":
    main()
