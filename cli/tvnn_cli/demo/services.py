"""Runs `tvnn serve` as a child process on loopback, and always stops it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson

from tvnn.errors import UnavailableError
from tvnn_cli.output import say

HOST = "127.0.0.1"
START_SECONDS = 300
STOP_SECONDS = 10


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def address(self) -> str:
        """Waits until the service listens. Its log is what tells the port that it got."""
        for _ in self._attempts():
            for line in self.log.read_bytes().splitlines():
                with suppress(orjson.JSONDecodeError):
                    if b'"listening"' in line:
                        return str(orjson.loads(line)["url"])
        raise self._failure("did not start in time")

    def wait_until_ready(self, client: httpx.Client) -> None:
        url, answer = f"{self.address()}/readyz", "nothing"
        for _ in self._attempts():
            with suppress(httpx.TransportError):
                if (response := client.get(url)).is_success:
                    return
                answer = response.text
        raise UnavailableError(f"The {self.name} service is still not ready. It says: {answer}")

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise self._failure(f"stopped with status {self.process.returncode}")

    def _attempts(self) -> Iterator[None]:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check_running()
            yield
            time.sleep(0.25)

    def _failure(self, what: str) -> UnavailableError:
        last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return UnavailableError(f"The {self.name} service {what}. Its log ends: {last[:500]}")


@contextmanager
def started(name: str, port: int, folder: Path, *options: str) -> Iterator[Child]:
    """`folder` takes the log. A busy port is swapped for a free one."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        say(f"note: Port {port} is not free, so the {name} service takes another.")
        port = 0
    # Settings meant for the user's own services, such as a vLLM address, would misdirect these.
    environment = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.startswith("TVNN_") or variable == "TVNN_API_KEYS"
    }
    command = [sys.executable, "-m", "tvnn_cli", "serve", name, "--host", HOST, "--port", str(port)]
    log = folder / f"{name}.log"
    with log.open("wb") as file:
        process = subprocess.Popen(
            [*command, *options],
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env={**environment, "TVNN_DRAIN_SECONDS": "0"},
        )
    try:
        yield Child(name, process, log)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
        finally:  # Reached on a second Ctrl-C too.
            process.kill()
            process.wait()
