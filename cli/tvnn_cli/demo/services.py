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

from tvnn.errors import UnavailableError
from tvnn_cli.output import say

HOST = "127.0.0.1"
START_SECONDS = 300
STOP_SECONDS = 10


@dataclass(frozen=True)
class Child:
    name: str
    url: str
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until_ready(self, client: httpx.Client) -> None:
        deadline, answer = time.monotonic() + START_SECONDS, "nothing"
        while time.monotonic() < deadline:
            self.check_running()
            with suppress(httpx.TransportError):
                if (response := client.get(f"{self.url}/readyz")).is_success:
                    return
                answer = response.text
            time.sleep(0.1)
        raise UnavailableError(f"The {self.name} service is still not ready. It says: {answer}")

    def check_running(self) -> None:
        if self.process.poll() is not None:
            last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(
                f"The {self.name} service stopped with status {self.process.returncode}. "
                f"Its log ends: {last[:500]}"
            )


def reserve(name: str, port: int) -> socket.socket:
    """Holds the port, or a free one if it is busy, so that its number is known from the start."""
    try:
        return socket.create_server((HOST, port))
    except OSError:
        say(f"note: Port {port} is not free, so the {name} service takes another.")
        return socket.create_server((HOST, 0))


@contextmanager
def started(name: str, reserved: socket.socket, folder: Path, *options: str) -> Iterator[Child]:
    """`folder` takes the log."""
    with reserved:
        port = reserved.getsockname()[1]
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
        yield Child(name, f"http://{HOST}:{port}", process, log)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
        finally:  # Reached on a second Ctrl-C too.
            process.kill()
            process.wait()
