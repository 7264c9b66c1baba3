"""One job from queued to ended: its process, and what that reports."""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import structlog
from pydantic import BaseModel, ValidationError

from tvnn.errors import TooLargeError, TvnnError, UnavailableError
from tvnn.problems import problem_of
from tvnn.schemas.common import ModelRef, Notice, Problem
from tvnn_forecast.jobs.folder import JobFolder, JobRecord, interrupted

NICENESS = 10
SECRETS = ("TVNN_API_KEYS", "TVNN_PATTERN_KEY")

log = structlog.get_logger()


class Report(BaseModel):
    """What a job's process tells the service, as one line of JSON. `ready` asks for permission
    to publish, so that a cancelled job never leaves a model behind."""

    kind: Literal["progress", "ready", "succeeded", "failed"]
    progress: float = 0
    stage: str = ""
    model: ModelRef | None = None
    notices: list[Notice] = []
    error: Problem | None = None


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


class JobRun:
    """Holds the folder's lock until the job has ended. `record` is always its current state."""

    def __init__(self, folder: JobFolder, record: JobRecord) -> None:
        self.folder = folder
        self.record = record
        self.ended = threading.Event()
        self.saved = False
        self._lock = threading.Lock()
        self._process: WorkerProcess | None = None
        self._publishing = False
        self._stopped_as: JobRecord | None = None

    def execute(
        self, store: Path, seconds: float, on_published: Callable[[ModelRef], None]
    ) -> None:
        """Returns when the job has ended."""
        with self._lock:
            if self.ended.is_set():
                return
            self._save(self.record.updated(state="running", stage="Starting"))
            try:
                process = self._process = WorkerProcess(store, self.folder.path)
            except OSError as error:
                message = f"Training could not start: {error.strerror}. Try again later."
                self._end(self._failed(UnavailableError(message)))
                return
        timer = threading.Timer(seconds, self._time_out, [seconds])
        timer.start()
        try:
            outcome = self._follow(process)
        finally:
            timer.cancel()
            status = process.close()
        if outcome and outcome.model and self.record.job.task == "train":
            on_published(outcome.model)
        with self._lock:
            self._end(self._final(outcome, status))

    def cancel(self) -> None:
        """Too late once the model is being published: the job then ends by itself in a moment."""
        with self._lock:
            if not self._publishing:
                self._stop(self.record.updated(state="cancelled", stage=""))

    def interrupt(self) -> None:
        with self._lock:
            self._stop(interrupted(self.record))

    def _time_out(self, seconds: float) -> None:
        message = (
            f"The job passed its time limit of {seconds:g} seconds. Train on fewer rows or "
            "columns, or ask whoever runs the service to raise TVNN_JOB_SECONDS."
        )
        with self._lock:
            self._stop(self._failed(TooLargeError(message, code="time_limit")))

    def _stop(self, record: JobRecord) -> None:
        if self.ended.is_set() or self._stopped_as is not None:
            return
        self._stopped_as = record
        if self._process is None:
            self._end(record)
        else:
            self._process.kill()

    def _follow(self, process: WorkerProcess) -> Report | None:
        for report in process.reports():
            if report.kind in ("succeeded", "failed"):
                return report
            with self._lock:
                progress = max(self.record.job.progress, round(report.progress, 3))
                self.record = self.record.updated(progress=progress, stage=report.stage)
                if report.kind == "ready" and self._stopped_as is None:
                    self._publishing = True
                    process.allow_publishing()
        return None

    def _final(self, outcome: Report | None, status: int) -> JobRecord:
        if self._stopped_as is not None and (outcome is None or outcome.model is None):
            return self._stopped_as
        if outcome is None:
            message = (
                f"The training process ended early, with status {status}. The usual cause is too "
                "little memory: try fewer rows or columns. The service's log may say more."
            )
            return self._failed(UnavailableError(message, code="crashed"))
        if outcome.error is not None:
            return self.record.updated(state="failed", stage="", error=outcome.error)
        return self.record.updated(
            state="succeeded", progress=1.0, stage="", model=outcome.model, notices=outcome.notices
        )

    def _failed(self, error: TvnnError) -> JobRecord:
        return self.record.updated(state="failed", stage="", error=problem_of(error))

    def _end(self, record: JobRecord) -> None:
        if record.job.state == "succeeded" and record.job.task == "backtest":
            self.folder.delete_upload()
        elif not record.job.can_run_again:
            self.folder.delete_data()
        self._save(record)
        self.folder.release()
        self.ended.set()
        log.info("job ended", job=record.job.id, task=record.job.task, state=record.job.state)

    def _save(self, record: JobRecord) -> None:
        """On a full disk the state is still right in memory."""
        self.saved = False
        with contextlib.suppress(OSError):
            self.folder.write(record)
            self.saved = True
        self.record = record
