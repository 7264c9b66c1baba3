"""Sends each route the largest request that it takes, alone and together, beside small forecasts.

python -m benchmarks.bounded

Needs Linux. Exits 1 if a pod's processes pass 75% of its memory, or if a small forecast is held up.
"""

import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
import orjson
import psutil
import yaml

from benchmarks.bounded_cases import BASE, Case, cases, series
from benchmarks.report import command_line, print_table
from tests.pattern.faulty_vllm import faulty_vllm
from tests.processes import ROOT, Running, serving, wait_until
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn_forecast.examples.simulate import simulate
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.training.train import train
from tvnn_library.tuning import tune
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings

MOST_MEMORY, PROMPT_SECONDS, LEAST_ANSWERED = 0.75, 5, 0.9
MOST_TRIES = 200


def pod_limits() -> dict[str, dict[str, str]]:
    """Each container's, from the manifests."""
    paths = (ROOT / "deploy/k8s/base").glob("*.yaml")
    objects = (each for path in paths for each in yaml.safe_load_all(path.read_text()))
    pods = (each["spec"]["template"]["spec"] for each in objects if each["kind"] == "Deployment")
    return {each["name"]: each["resources"]["limits"] for pod in pods for each in pod["containers"]}


@dataclass
class Watch:
    """What a service and its jobs used, and how the small forecasts fared meanwhile."""

    peaks: dict[int, float] = field(default_factory=dict)
    replies: list[tuple[int, float]] = field(default_factory=list)

    def look(self, process: psutil.Process) -> None:
        for each in (process, *process.children()):
            with suppress(OSError):
                status = Path(f"/proc/{each.pid}/status").read_text()
                for kibibytes in re.findall(r"VmHWM:\s*(\d+)", status):
                    self.peaks[each.pid] = int(kibibytes) / 2**10

    @property
    def mebibytes(self) -> float:
        """As if all of the processes had peaked at once."""
        return sum(self.peaks.values())

    def cells(self) -> list[object]:
        answered = sum(status == 200 for status, _ in self.replies)
        slowest = max((seconds for _, seconds in self.replies), default="")
        return [self.mebibytes, f"{answered} of {len(self.replies)}", slowest]


@contextmanager
def watching(service: Running, forecasts: bool) -> Iterator[Watch]:
    watch, stop, process = Watch(), threading.Event(), psutil.Process(service.process.pid)
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Starts the peak afresh.
    one = {"series": series(512, 7), "horizon": 12, **BASE}
    small = [
        ("/forecast", one),
        ("/forecast", one | {"horizon": 200}),
        ("/forecast/batch", {"requests": [one] * 2}),
    ]

    def keep_asking() -> None:
        for path, document in cycle(small):
            if forecasts:
                body = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
                reply = service.client.post(path, content=body)
                watch.replies.append((reply.status_code, reply.elapsed.total_seconds()))
            stopped = stop.wait(0.2)
            watch.look(process)
            if stopped:
                return

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            yield watch
        finally:
            stop.set()
    asking.result()


def send(service: Running, path: str, request: dict[str, Any]) -> httpx.Response:
    """Until it is not told to come back. A job is followed to its end."""
    for _ in range(MOST_TRIES):
        reply = service.client.post(path, **request, timeout=600)
        if reply.status_code != 503:
            break
        time.sleep(3)
    if reply.status_code == 202:
        url, ended = f"/jobs/{reply.json()['id']}", ("succeeded", "failed")
        wait_until(lambda: time.sleep(1) or service.client.get(url).json()["state"] in ended, 3600)
        if error := service.client.get(url).json()["error"]:
            raise RuntimeError(error)
    return reply


def largest(service: Running, case: Case) -> tuple[dict[str, Any], Watch, list[object]]:
    """Shrinks a request that is too large by as much as each refusal says, until it is taken."""
    size, refusals, process = case.too_large, [], psutil.Process(service.process.pid)
    with watching(service, case.pod != "gateway") as watch:
        while True:
            request, cpu = case.request(size), sum(process.cpu_times()[:4])
            reply = send(service, case.path, request)
            cpu = sum(process.cpu_times()[:4]) - cpu
            if reply.status_code not in (413, 422) or len(refusals) > 20:
                break
            refusals.append(cpu)
            counts = re.search(r"(?:cost|has) ([\d,]+) .* limit is ([\d,]+)", reply.text)
            found, limit = (int(n.replace(",", "")) for n in counts.groups()) if counts else (1, 1)
            by = limit / found if counts else 1 - 0.0001 * 2 ** len(refusals)
            size = min(size - 1, int(0.9999 * size * by))
    if not (reply.is_success and refusals):
        raise RuntimeError(f"{case.path}, {len(refusals)} refusals, then: {reply.text[:500]}")
    row = [f"`{case.path}`", case.shape.format(size), max(refusals), cpu, *watch.cells()]
    print(*row, file=sys.stderr)
    return request, watch, row


def measure(service: Running, own: list[Case]) -> tuple[list[list[object]], list[Watch]]:
    requests, watches, rows = zip(*(largest(service, case) for case in own), strict=True)
    # Four at least, which is as many full bodies as a service holds.
    sent = [*zip(own, requests, strict=True)] * -(-4 // len(own))
    with watching(service, own[0].pod != "gateway") as watch, ThreadPoolExecutor(len(sent)) as pool:
        for reply in pool.map(lambda each: send(service, each[0].path, each[1]), sent):
            reply.raise_for_status()
    together = [f"{len(sent)} of these", "at once", "", "", *watch.cells()]
    return [*rows, together], [*watches, watch]


def main() -> None:
    parser = command_line(__doc__, data=False)
    parser.add_argument("--only", default="", help="the cases whose pod or path holds this")
    only, limits, rows, checks = parser.parse_args().only, pod_limits(), [], []
    with ExitStack() as stack:
        store = Store(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        frames = [simulate("proteomics", 2500, labels=True)]
        trained = train(frames, TrainSettings(horizon=16, steps=0))
        forecaster = load_forecaster(trained.publish(store, "f"))
        stored = tune(store, forecaster, frames, "c", TuneSettings(base=COMPACT, steps=10)).stored
        matrices = forecaster.operators(frames[0]).koopman()

        def start(pod: str, service: str, *options: str) -> Running:
            env = {"TVNN_THREADS": limits[pod]["cpu"], "TVNN_VLLM_TIMEOUT": 15}
            return stack.enter_context(serving(service, store.root, *options, env=env))

        vllm = stack.enter_context(faulty_vllm(stored))
        gateway = start("gateway", "pattern", "--vllm-url", vllm.url)
        web = start("web", "forecast", "--pattern-url", gateway.url)
        services = {
            "forecast": start("forecast", "forecast", "--no-page"),
            "web": web,
            "gateway": gateway,
        }
        asked = {"series": series(64, 7), "horizon": 100, **BASE}
        body = orjson.dumps(asked, option=orjson.OPT_SERIALIZE_NUMPY)
        answer = web.client.post("/forecast", content=body).json()
        width = len(store.open("forecaster", str(stored.needs)).meta["columns"])
        every = cases(str(stored.needs), width, answer, matrices[0].model_dump())
        for pod, service in services.items():
            if not (own := [c for c in every if c.pod == pod and only in f"{c.pod} {c.path}"]):
                continue
            found, watches = measure(service, own)
            rows += found
            share = max(each.mebibytes for each in watches) / (
                1024 * int(limits[pod]["memory"].removesuffix("Gi"))
            )
            checks.append(
                (f"The {pod} pod's peak, of its limit", f"{share:.0%}", share < MOST_MEMORY)
            )
            if replies := [reply for watch in watches for reply in watch.replies]:
                answered = sum(status == 200 for status, _ in replies) / len(replies)
                slowest = max(seconds for _, seconds in replies)
                prompt = {status for status, _ in replies} <= {
                    200,
                    503,
                } and slowest < PROMPT_SECONDS
                checks.append(
                    (
                        "Its small forecasts that got a 200",
                        f"{answered:.1%}",
                        answered >= LEAST_ANSWERED,
                    )
                )
                checks.append(("Each got a 200 or a 503, within", f"{slowest:.1f} s", prompt))
    header = ["Route", "Largest request", "Slowest refusal, CPU s", "CPU s", "Peak, MiB"]
    print_table("Bounded requests", [*header, "Small forecasts with a 200", "Slowest, s"], rows)
    lines = [[name, found, "yes" if holds else "NO"] for name, found, holds in checks]
    print_table("Checks", ["Check", "Found", "Holds"], lines)
    sys.exit(0 if all(holds for _, _, holds in checks) else 1)


if __name__ == "__main__":
    main()
