"""Runs the containers of compose.yaml and of the Kubernetes manifests, and calls them as users do.

`deploy/check-images` builds the images and starts this in a network of its own.
"""

import json
import os
import secrets
import shutil
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import httpx

from deploy.checks.containers import Container, Engine, Mount, Running
from deploy.checks.workloads import compose_containers, kubernetes_containers

USER = 10001
KEY = secrets.token_hex()
HOSTS = ["pattern", "vllm", "tvnn-pattern"]


def check(passed: bool, claim: str, found: object = "") -> None:
    if not passed:
        raise SystemExit(f"FAILED  {claim}\n{found}")
    print(f"ok  {claim}", flush=True)


def call(url: str, status: int = 200, key: str = "", **body: Any) -> httpx.Response:
    """Calls loopback under the name in `url`, which only the containers can resolve."""
    named = httpx.URL(url)
    headers = {"host": named.netloc.decode()} | ({"authorization": f"Bearer {key}"} if key else {})
    local = named.copy_with(host="127.0.0.1")
    method = "POST" if body else "GET"
    reply = httpx.request(method, local, headers=headers, timeout=120, trust_env=False, **body)
    if reply.status_code != status:
        raise SystemExit(
            f"FAILED  {url} gave {reply.status_code}, not {status}: {reply.text[:900]}"
        )
    return reply


def volume(path: Path) -> Path:
    path.mkdir(exist_ok=True)
    os.chown(path, USER, USER)
    return path


def start(engine: Engine, stack: ExitStack, *containers: Container) -> list[Running]:
    started = [stack.enter_context(engine.start(container)) for container in containers]
    for running in started:
        engine.await_health(running)
        status = Path(f"/proc/{running.pid}/status").read_text()
        mounts = Path(f"/proc/{running.pid}/mountinfo").read_text().splitlines()
        root = next(line.split()[5] for line in mounts if line.split()[4] == "/")
        confined = f"Uid:\t{USER}\t{USER}" in status and f"CapEff:\t{0:016}" in status
        claim = f"{running.container.name} is healthy, as user {USER}, on a read-only root"
        check(confined and root.startswith("ro,"), claim, status + root)
    return started


def stop(*started: Running) -> None:
    for running in started:
        megabytes = running.peak_bytes() / 1e6
        running.stop()
        print(f"ok  {running.container.name} ends on SIGTERM; peak {megabytes:.0f} MB", flush=True)


def simulate(engine: Engine, data: Path) -> dict[str, Any]:
    """Writes the two example files into `data`, and returns the first as a Series."""
    shell = Container("files", "tvnn-forecast:0.1.0", mounts=[Mount(data, "/data", False)])
    for name in ("proteomics", "gene"):
        result = engine.execute(shell, "tvnn", "simulate", name, "-o", f"/data/{name}.csv")
        check(result.returncode == 0, f"the serving image writes {name}.csv", result.stderr)
    result = engine.execute(shell, "tvnn", "inspect", "/data/proteomics.csv", "--json")
    series = json.loads(result.stdout)["series"][0]
    return {"columns": series["columns"], "values": series["values"][-400:]}


def check_contents(engine: Engine) -> None:
    serving, pattern = engine.root("tvnn-forecast:0.1.0"), engine.root("tvnn-pattern:0.1.0-cpu")
    for name, root in (("the serving image", serving), ("the gateway's environment", pattern)):
        (packages,) = root.glob("opt/tvnn/lib/*/site-packages")
        check(not (packages / "torch").exists(), f"{name} has no torch")

    ours, theirs = (
        sorted(path.name for path in root.glob("opt/venv/lib/*/site-packages/*.dist-info"))
        for root in (pattern, engine.root("stand-in-vllm"))
    )
    check(ours == theirs != [], f"vLLM's {len(theirs)} packages keep their versions")


def rehearse_compose(engine: Engine, store: Path, request: dict[str, Any]) -> list[dict[str, Any]]:
    """From an empty store."""
    services = compose_containers(store)
    with ExitStack() as stack:
        forecast, vllm = start(engine, stack, services["forecast"], services["vllm"])
        (pattern,) = start(engine, stack, services["pattern"])
        check("<html" in call("http://localhost:8000/").text, "the page is served")
        matrices = call("http://localhost:8000/dynamics", json=request).json()["matrices"]
        body = {"matrices": matrices}
        patterns = call("http://localhost:8001/classify-pattern", json=body).json()["patterns"]
        check(len(patterns) == len(matrices) > 0, f"vLLM labels {len(matrices)} matrices")
        regimes = call("http://localhost:8000/regimes", json=request).json()
        named = regimes["classifier"]["name"] == "tvnn/patterns"
        check(named, "the page's service reaches tvnn/patterns through the gateway", regimes)
        stop(vllm)
        call("http://localhost:8001/classify-pattern", 503, json=body)
        stop(forecast, pattern)
    return regimes["patterns"]


def rehearse_training(engine: Engine, claims: dict[str, Path], request: dict[str, Any]) -> None:
    """From an empty store: the Indexed Job trains, and a read-only replica serves the result."""
    pods = kubernetes_containers("overlays/cpu", claims, {"TVNN_API_KEYS": KEY}, engine.folder)
    job = kubernetes_containers("training", claims, {}, engine.folder)["train"]
    url, body = "http://tvnn-forecast:8000", request | {"model": "proteomics", "horizon": 16}
    with ExitStack() as stack:
        (replica,) = start(engine, stack, pods["forecast"])
        unnamed = {"series": body["series"], "horizon": 16}
        model = call(f"{url}/forecast", key=KEY, json=unnamed).json()["model"]
        check(model["name"] == "tvnn/base", "an empty store answers from tvnn/base", model)
        answers = []
        for indexes in ("01", "0"):
            indexed = [
                replace(
                    job,
                    name=f"{job.name}-{index}",
                    arguments=["--steps", "10"],
                    environment={**job.environment, "JOB_COMPLETION_INDEX": index},
                )
                for index in indexes
            ]
            for running in [stack.enter_context(engine.start(each)) for each in indexed]:
                running.finish()
            time.sleep(5)
            answers.append(call(f"{url}/forecast", key=KEY, json=body).json())
        names = {model["name"] for model in call(f"{url}/models", key=KEY).json()["models"]}
        check(names == {"proteomics", "gene", "tvnn/base"}, "each index trains one model", names)
        first, second = answers
        check(len(first["forecast"]["values"]) == 16, "the serving image answers /forecast")
        same = first["model"] != second["model"] and first["forecast"] == second["forecast"]
        check(same, "a repeated index adds a version that forecasts the same")
        call(f"{url}/forecast", 401, json=body)
        call(f"{url}/jobs", 404, key=KEY)
        stop(replica)


def rehearse_page(
    engine: Engine, claims: dict[str, Path], request: dict[str, Any], known: list[dict[str, Any]]
) -> None:
    """The page's pod and the pattern pod, from an empty store."""
    pods = kubernetes_containers("overlays/cpu", claims, {"TVNN_API_KEYS": KEY}, engine.folder)
    url = "http://tvnn-web:8000"
    with ExitStack() as stack:
        web, vllm, gateway = start(engine, stack, pods["web"], pods["vllm"], pods["gateway"])
        patterns = call(f"{url}/regimes", key=KEY, json=request).json()["patterns"]
        labels = [[each["label"] for each in found] for found in (patterns, known)]
        check(labels[0] == labels[1], "the pattern pod gives the same labels as Compose", labels)
        call("http://tvnn-pattern:8001/models", 401)

        upload = {"file": ("gene.csv", (claims["tvnn-data"] / "gene.csv").read_bytes())}
        form = {"name": f"upload-{secrets.token_hex(4)}", "horizon": "4", "steps": "0"}
        job = call(f"{url}/jobs", 202, key=KEY, files=upload, data=form).json()
        while job["state"] in ("queued", "running"):
            time.sleep(2)
            job = call(f"{url}/jobs/{job['id']}", key=KEY).json()
        check(job["state"] == "succeeded", "the page's pod trains on an upload", job)
        stop(web, gateway, vllm)


def main(folder: Path) -> None:
    scratch = folder / "rehearsal"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    data = volume(scratch / "data")
    with closing(Engine(scratch, HOSTS)) as engine:
        check_contents(engine)
        request = {"series": simulate(engine, data)}
        trained, compose, page = (volume(scratch / f"store-{number}") for number in range(3))
        rehearse_training(engine, {"tvnn-store": trained, "tvnn-data": data}, request)
        patterns = rehearse_compose(engine, compose, request)
        rehearse_page(engine, {"tvnn-store": page, "tvnn-data": data}, request, patterns)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
