"""Runs an image as an engine would: its own user, no capabilities, a read-only root, as process 1.

buildah unpacks the image and bubblewrap confines it. CPU and memory limits, seccomp and network
isolation between containers are not imitated.
"""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Mount:
    source: Path
    target: str
    read_only: bool


@dataclass(frozen=True)
class Container:
    """What a manifest asks for. Whatever it leaves out comes from the image."""

    name: str
    image: str
    arguments: Sequence[str] = ()
    entrypoint: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()
    directory: str = ""
    probe: Sequence[str] = ()


@dataclass(frozen=True)
class Running:
    container: Container
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def pid(self) -> int:
        """The container's process 1, which is bubblewrap's only child."""
        return int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())

    def peak_bytes(self) -> int:
        """The peaks of resident memory, summed over the processes that are in the container now."""
        files = Path(f"/proc/{self.pid}/root/proc").glob("[0-9]*/status")
        peaks = re.findall(r"VmHWM:\s*(\d+) kB", "".join(path.read_text() for path in files))
        return 1024 * sum(map(int, peaks))

    def failure(self, what: str) -> SystemExit:
        return SystemExit(f"FAILED  {self.container.name} {what}\n{self.log.read_text()[-4000:]}")

    def finish(self, seconds: float = 1800) -> None:
        if self.process.wait(seconds):
            raise self.failure(f"ended with status {self.process.returncode}")

    def stop(self) -> None:
        os.kill(self.pid, signal.SIGTERM)
        self.finish(seconds=30)


def buildah(*arguments: str) -> str:
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


class Engine:
    def __init__(self, folder: Path, host_names: Sequence[str]) -> None:
        self.folder = folder
        self.hosts = folder / "hosts"
        self.hosts.write_text(f"127.0.0.1 localhost container {' '.join(host_names)}\n")
        self.unpacked: dict[str, tuple[str, Path]] = {}

    def close(self) -> None:
        for name, _ in self.unpacked.values():
            buildah("rm", name)

    def root(self, image: str) -> Path:
        if image not in self.unpacked:
            name = buildah("from", "--pull-never", image)
            self.unpacked[image] = name, Path(buildah("mount", name))
        return self.unpacked[image][1]

    @staticmethod
    def settings(image: str) -> dict[str, Any]:
        return json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]

    def command(self, container: Container, program: Sequence[str] = ()) -> list[str]:
        image, root = self.settings(container.image), self.root(container.image)
        user, group = image["User"].split(":")
        command = ["bwrap", "--ro-bind", str(root), "/", "--proc", "/proc", "--dev", "/dev"]
        command += ["--ro-bind", "/sys", "/sys", "--ro-bind", str(self.hosts), "/etc/hosts"]
        (root / "etc/hosts").touch()
        for path in ("/tmp", "/dev/shm"):
            command += ["--perms", "1777", "--tmpfs", path]
        for mount in container.mounts:
            (root / mount.target.lstrip("/")).mkdir(exist_ok=True)
            command += [
                "--ro-bind" if mount.read_only else "--bind",
                str(mount.source),
                mount.target,
            ]
        command += ["--unshare-pid", "--as-pid-1", "--unshare-uts", "--hostname", "container"]
        command += ["--chdir", container.directory or image["WorkingDir"], "--clearenv"]
        environment = dict(pair.split("=", 1) for pair in image["Env"]) | dict(
            container.environment
        )
        # With no CPU limits to keep them apart, the containers' thread pools would fight for cores.
        environment["OMP_NUM_THREADS"] = "1"
        for name, value in environment.items():
            command += ["--setenv", name, value]
        command += ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]
        command += ["--inh-caps=-all", "--bounding-set=-all", "--no-new-privs"]
        if program:
            return [*command, *program]
        if container.entrypoint:
            return [*command, *container.entrypoint, *container.arguments]
        return [*command, *image["Entrypoint"], *(container.arguments or image["Cmd"])]

    def execute(self, container: Container, *program: str) -> subprocess.CompletedProcess[str]:
        command = self.command(container, program)
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    @contextmanager
    def start(self, container: Container) -> Iterator[Running]:
        log = self.folder / f"{container.name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                self.command(container), stdout=output, stderr=output, start_new_session=True
            )
        try:
            yield Running(container, process, log)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def await_health(self, running: Running) -> None:
        """Waits for the manifest's probe, or else the image's own health check, to pass."""
        container = running.container
        probe = container.probe or self.settings(container.image)["Healthcheck"]["Test"][1:]
        command = self.command(container, probe)
        deadline = time.monotonic() + 900
        while subprocess.run(command, capture_output=True).returncode:
            if running.process.poll() is not None or time.monotonic() > deadline:
                raise running.failure("did not become healthy")
            time.sleep(2)
