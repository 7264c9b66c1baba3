"""Forecasts for each CPU-second of the service, under 16 callers, beside another checkout's."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import uvloop

from benchmarks.load import Load
from benchmarks.report import command_line, print_table
from benchmarks.served import HORIZON, forecast_requests, on_the_wire
from benchmarks.tasks import Dataset
from tests.processes import ROOT, TVNN, environment, serving

PACKAGES = ("shared", "services/forecast", "services/pattern", "library", "cli")
CALLERS = 16


def train(data: Dataset, store: str, variables: dict[str, str]) -> None:
    """On the first 80% of the rows, by the checkout's own recipe."""
    table = pd.DataFrame(data.values, pd.Index(data.times, name="time"), data.columns)
    table.head(int(0.8 * len(table))).to_csv(file := f"{store}/{data.name}.csv")
    options = ["--name", data.name, "--horizon", str(HORIZON), "--store", store]
    subprocess.check_output([*TVNN, "train", file, *options], env=environment(**variables))


async def rates(loads: list[Load], rounds: int, requests: int) -> list[float]:
    """In turns, so that a busy machine slows them alike."""
    turns = [[await each.offer(requests, CALLERS) for each in loads] for _ in range(rounds)]
    assert all({*tally.seconds_of_status} == {200} for turn in turns for tally in turn)
    return [
        rounds * requests / sum(tally.cpu_seconds for tally in own)
        for own in zip(*turns, strict=True)
    ]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--beside", type=Path, nargs="*", default=[], metavar="CHECKOUT")
    parser.add_argument("--trained", action="store_true", help="in place of tvnn/base")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--requests", type=int, default=256, help="in each round")
    given = parser.parse_args()
    data, checkouts, loads = Dataset.read(given.data, "ili"), [*given.beside, ROOT], []
    model = data.name if given.trained else "tvnn/base"
    requests = [on_the_wire("/forecast", each) for each in forecast_requests(data, model)]
    with ExitStack() as stack:
        for checkout in checkouts:
            paths = {"PYTHONPATH": os.pathsep.join(str(checkout.resolve() / p) for p in PACKAGES)}
            store = stack.enter_context(tempfile.TemporaryDirectory())
            if given.trained:
                train(data, store, paths)
            service = stack.enter_context(serving("forecast", store, "--no-page", env=paths))
            loads.append(Load(service.port, service.process.pid, requests))
        found = uvloop.run(rates(loads, given.rounds, given.requests))
    print_table(
        f"{model}: 256 rows × 7 columns, {HORIZON} steps",
        ["Checkout", "Requests a CPU-second", "÷ the first's"],
        ([name, rate, rate / found[0]] for name, rate in zip(checkouts, found, strict=True)),
    )


if __name__ == "__main__":
    main()
