"""The service's handle on one job's process."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from tvnn_forecast.jobs.reports import Report

NICENESS = 10
SECRETS = ("TVNN_API_KEYS", "TVNN_PATTERN_KEY")


class WorkerProcess:
    def __init__(self, store: Path, folder: Path) -> None:
        self._process = subprocess.Popen(
            # -P: a stray numpy.py in the user's working folder is not imported.
            [sys.executable, "-P", "-m", "tvnn_library.worker", str(store), str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name not in SECRETS},
            # Ctrl-C then reaches the service alone, which ends the job in good order.
            process_group=0,
        )
        if sys.platform != "win32":
            # At once, so that every thread that the process starts inherits it.
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + NICENESS
            with contextlib.suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, niceness)

    def reports(self) -> Iterator[Report]:
        """Until the process ends. A kill may cut the last line short."""
        assert self._process.stdout is not None
        for line in self._process.stdout:
            with contextlib.suppress(ValidationError):
                yield Report.model_validate_json(line)

    def allow_publishing(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), b"\n")

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> int:
        """Ends the process if it still runs, and gives its exit status."""
        with self._process:
            self._process.kill()
        return self._process.returncode
