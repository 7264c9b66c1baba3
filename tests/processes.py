"""Runs a service as a real process on a free loopback port."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

TVNN = [sys.executable, "-m", "tvnn_cli"]
ROOT = Path(__file__).parents[1]


def environment(**variables):
    """This process's environment, without the developer's own TVNN_* settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TVNN_")}
    return {**kept, **{name: str(value) for name, value in variables.items()}}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)
    return value


@dataclass
class Running:
    process: subprocess.Popen
    log_path: Path
    url: str = ""
    client: httpx.Client | None = None

    @property
    def port(self):
        return httpx.URL(self.url).port

    def log(self):
        return self.log_path.read_text()

    def events(self, name):
        """The log's finished JSON lines with this event."""
        lines = [line for line in self.log().split("\n")[:-1] if line.startswith("{")]
        return [event for event in map(json.loads, lines) if event["event"] == name]


@contextmanager
def running(command, *, env=None, ready=True):
    """Starts a command that calls `tvnn.server.run`, and stops it afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        log_path = Path(folder) / "log"
        variables = environment(**{"TVNN_DRAIN_SECONDS": 0, **(env or {})})
        with log_path.open("wb") as log:
            process = subprocess.Popen(
                [str(part) for part in command], stdout=log, stderr=log, env=variables, cwd=ROOT
            )
        service = Running(process, log_path)

        def listening():
            assert process.poll() is None, f"The service ended:\n{service.log()}"
            return service.events("listening")

        try:
            service.url = wait_until(listening, 180, "the service to listen")[0]["url"]
            with httpx.Client(base_url=service.url, timeout=120, trust_env=False) as client:
                service.client = client
                if ready:
                    wait_until(lambda: client.get("/readyz").is_success, 180, "readiness")
                yield service
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def serving(service, store, *options, port=0, env=None, ready=True):
    """`with serving("forecast", store) as running:` runs `tvnn serve forecast`."""
    command = [*TVNN, "serve", service, "--store", store, "--port", port, *options]
    return running(command, env=env, ready=ready)
