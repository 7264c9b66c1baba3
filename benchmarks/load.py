"""The forecast service under load on loopback: capacity, overload, probes, memory and answers.

Bounded: four fixed rates, then --requests forecasts. Exits 1 if a check fails.
"""

import asyncio
import itertools
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import psutil
import uvloop

from benchmarks.report import command_line, print_table
from benchmarks.served import (
    Caller,
    add_model_options,
    forecast_requests,
    on_the_wire,
    split_reply,
    store_with_model,
)
from benchmarks.tasks import Dataset
from tests.processes import serving

CONNECTIONS = 512
LOADS = (0.5, 1, 2, 4)
PROBE = b"GET /readyz HTTP/1.1\r\nHost: localhost\r\n\r\n"
BROKEN = 0


class Line(asyncio.Protocol):
    """One connection with one request at a time, cheap enough to outrun the service."""

    answered: Callable[[int, bytes], None] | None = None

    def connection_made(self, transport) -> None:
        self.transport, self.received = transport, b""

    def send(self, request: bytes, answered: Callable[[int, bytes], None]) -> None:
        self.answered = answered
        self.transport.write(request)

    def data_received(self, data: bytes) -> None:
        self.received += data
        if reply := split_reply(self.received):
            self.finish(*reply)

    def connection_lost(self, error: Exception | None) -> None:
        self.finish(BROKEN, b"")

    def finish(self, status: int, body: bytes) -> None:
        answered, self.answered, self.received = self.answered, None, b""
        if answered:
            answered(status, body)

    async def call(self, request: bytes) -> tuple[int, bytes]:
        reply = asyncio.get_running_loop().create_future()
        self.send(request, lambda *outcome: reply.cancelled() or reply.set_result(outcome))
        return await asyncio.wait_for(reply, 30)


@dataclass
class Tally:
    seconds_of_status: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    probes: list[tuple[int, float]] = field(default_factory=list)
    wrong: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    sent_rate: float = 0

    @property
    def rate(self) -> float:
        return len(self.seconds_of_status[200]) / self.seconds

    @property
    def rate_of_cpu(self) -> float:
        """For each second of the server's CPU time, which a busy machine upsets less."""
        return len(self.seconds_of_status[200]) / self.cpu_seconds

    def milliseconds(self, status: int, percentile: float) -> float | str:
        seconds = self.seconds_of_status[status]
        return 1000 * float(np.percentile(seconds, percentile)) if seconds else ""


class Load:
    def __init__(self, port: int, pid: int, requests: list[bytes]) -> None:
        self.port, self.server = port, psutil.Process(pid)
        serial = Caller(port)
        self.cases = itertools.cycle([(request, serial.call(request)) for request in requests])

    async def connect(self) -> Line:
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(Line, "127.0.0.1", self.port))[1]

    def send(self, line: Line, tally: Tally, then: Callable[[Line], None]) -> None:
        request, expected = next(self.cases)
        sent = time.perf_counter()

        def answered(status: int, body: bytes) -> None:
            tally.seconds_of_status[status].append(time.perf_counter() - sent)
            tally.wrong += status == 200 and body != expected
            then(line)

        line.send(request, answered)

    async def probe(self, tally: Tally) -> None:
        """On a new connection each time, as Kubernetes does."""
        while True:
            sent = time.perf_counter()
            line = await self.connect()
            status, _ = await line.call(PROBE)
            line.transport.close()
            tally.probes.append((status, time.perf_counter() - sent))
            await asyncio.sleep(0.1)

    async def offer(self, count: int, connections: int, rate: float | None = None) -> Tally:
        """Sends at `rate` whatever the replies do; without one, each connection as fast as it is
        answered. A request that finds every connection busy goes late, and the table shows it."""
        idle = [await self.connect() for _ in range(connections)]
        await asyncio.gather(*(line.call(PROBE) for line in idle))
        tally, sent, started = Tally(), 0, time.perf_counter()
        tally.cpu_seconds = -sum(self.server.cpu_times()[:2])
        probing = asyncio.create_task(self.probe(tally))

        def send_due(freed: Line | None = None) -> None:
            nonlocal sent
            if freed:
                idle.append(freed)
            due = count if rate is None else min(count, rate * (time.perf_counter() - started))
            while idle and sent < due:
                sent += 1
                self.send(idle.pop(0), tally, send_due)
                tally.sent_rate = sent / (time.perf_counter() - started)

        async with asyncio.timeout(600):
            while sent < count or len(idle) < connections:
                send_due()
                await asyncio.sleep(0.001 if rate else 0.01)
        tally.seconds = time.perf_counter() - started
        tally.cpu_seconds += sum(self.server.cpu_times()[:2])
        if probing.done():
            probing.result()
        probing.cancel()
        for line in idle:
            line.transport.close()
        return tally


async def measure(load: Load, seconds: float, requests: int) -> bool:
    closed = await load.offer(3000, 16)
    capacity = closed.rate
    tallies = {"16 callers, no pause": closed}
    for factor in LOADS:
        rate = factor * capacity
        tallies[f"{factor}× that"] = await load.offer(int(rate * seconds), CONNECTIONS, rate)
    print_table(
        "One forecast of 256 rows × 7 columns in each request",
        [
            "Load",
            "Sent/s",
            "200/s",
            "200/CPU-s",
            "200 median, ms",
            "200 p99, ms",
            "503 p99, ms",
            "Slowest probe, ms",
        ],
        [
            [
                name,
                *(tally.sent_rate, tally.rate, tally.rate_of_cpu),
                *(tally.milliseconds(*which) for which in ((200, 50), (200, 99), (503, 99))),
                1000 * max(took for _, took in tally.probes),
            ]
            for name, tally in tallies.items()
        ],
    )
    overload = tallies["4× that"]
    kept = overload.rate / max(tally.rate for tally in tallies.values())

    every, memory = list(tallies.values()), [load.server.memory_info().rss / 2**20]
    for _ in range(5):
        every.append(await load.offer(requests // 5, 16))
        memory.append(load.server.memory_info().rss / 2**20)
    counts = [f"{index * requests // 5:,}" for index in range(6)]
    print_table("Resident memory", ["Further requests", *counts], [["MiB", *memory]])

    statuses: Counter[int] = Counter()
    for tally in every:
        statuses.update({status: len(took) for status, took in tally.seconds_of_status.items()})
    probes = Counter(status for tally in every for status, _ in tally.probes)
    wrong, offered = sum(tally.wrong for tally in every), overload.sent_rate / capacity
    checks = [
        ("The overload reached 3.6× capacity or more", f"{offered:.2f}×", offered >= 3.6),
        ("Every reply is a 200 or a 503", dict(+statuses), set(+statuses) <= {200, 503}),
        ("Throughput at 4× stays above 70% of its peak", f"{kept:.0%}", kept > 0.7),
        ("Every probe is a 200", dict(probes), set(probes) == {200}),
        (
            "Memory grows under 2%",
            f"{memory[-1] - memory[0]:+.1f} MiB",
            max(memory) < 1.02 * memory[0],
        ),
        ("Answers equal serial ones, byte for byte", f"{wrong} differ", wrong == 0),
    ]
    rows = [[name, found, "yes" if holds else "NO"] for name, found, holds in checks]
    print_table("Checks", ["Check", "Found", "Holds"], rows)
    return all(holds for _, _, holds in checks)


def main() -> None:
    parser = command_line(__doc__)
    add_model_options(parser)
    parser.add_argument("--seconds", type=float, default=4, help="at each fixed rate")
    parser.add_argument("--requests", type=int, default=100_000, help="for the memory table")
    arguments = parser.parse_args()
    data = Dataset.read(arguments.data, "ili")
    requests = [on_the_wire("/forecast", document) for document in forecast_requests(data)]
    with (
        store_with_model(data, arguments) as store,
        serving("forecast", store, "--no-page") as service,
    ):
        load = Load(service.port, service.process.pid, requests)
        held = uvloop.run(measure(load, arguments.seconds, arguments.requests))
    sys.exit(0 if held else 1)


if __name__ == "__main__":
    main()
