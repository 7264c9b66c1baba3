"""A bounded queue of jobs, run one at a time so that forecasts keep most of the machine."""

import os
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import BinaryIO

from filelock import FileLock
from pydantic import Field

from tvnn.errors import (
    ConflictError,
    ForbiddenError,
    MissingExtraError,
    NotFoundError,
    TvnnError,
    UnavailableError,
    quote,
)
from tvnn.extras import PACKAGES_OF_EXTRA
from tvnn.messages import option
from tvnn.schemas.common import ModelRef
from tvnn.schemas.training import Job, JobTask
from tvnn.server.settings import EnvironmentSettings
from tvnn.store import Kind, Store
from tvnn_forecast.jobs.folder import JobFolder, JobHistory, JobRecord
from tvnn_forecast.jobs.run import JobRun


class JobSettings(EnvironmentSettings):
    """Each is also a variable: `job_queue` is TVNN_JOB_QUEUE."""

    job_queue: int = Field(default=8, ge=1, description="Most jobs that are running or waiting.")
    job_seconds: float = Field(default=3600, gt=0, le=1e6, description="A job's longest run.")
    job_keep_hours: float = Field(
        default=72, gt=0, description="How long an ended job, and any data of it, is kept."
    )


PUBLISHES: dict[JobTask, Kind] = {"train": "forecaster", "finetune": "classifier"}
PRUNE_SECONDS = 600
STOP_SECONDS = 10
LOCK_SECONDS = 20


def new_job_id() -> str:
    return secrets.token_hex(8)


class JobQueue:
    """Thread-safe. `on_published` runs before a job shows as succeeded."""

    def __init__(
        self, store: Store, settings: JobSettings, on_published: Callable[[ModelRef], None]
    ) -> None:
        self._store = store
        self._settings = settings
        self._on_published = on_published
        self._history = JobHistory(store.root / "jobs", settings.job_keep_hours)
        self._runs: dict[str, JobRun] = {}
        self._waiting: deque[JobRun] = deque()
        self._changed = threading.Condition()
        self._submit_lock = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._submit_lock, self._changed:
            self._closed = True
            runs = list(self._runs.values())
            self._changed.notify()
        for run in runs:
            run.interrupt()
        if self._thread.is_alive():
            self._thread.join(STOP_SECONDS)

    def reason_unavailable(self, task: JobTask) -> TvnnError | None:
        """Why this service cannot run such a job, if it cannot."""
        extra = "finetune" if task == "finetune" else "train"
        packages = f"{PACKAGES_OF_EXTRA['train']} {PACKAGES_OF_EXTRA[extra]}".split()
        if not all(map(find_spec, packages)):
            return MissingExtraError(
                f"This service was installed without the '{extra}' extra, so it cannot learn from "
                f'your data. Whoever runs it can add that with pip install ".[{extra}]".'
            )
        if self._store.root.exists() and not os.access(self._store.root, os.W_OK):
            return ForbiddenError(
                "This service cannot write to its store, so it cannot learn from your data.",
                code="read_only_store",
            )
        return None

    def check(self, record: JobRecord) -> None:
        """Raises if the job, new or run again, would be refused now."""
        if error := self.reason_unavailable(record.job.task):
            raise error
        if self._closed:
            raise UnavailableError("The service is stopping. Try again in a moment.")
        name, task = record.job.name, record.job.task
        if kind := PUBLISHES.get(task):
            self._store.check_can_publish(kind, name)
            unfinished = (job for job in self.jobs() if job.task == task and not job.finished)
            coming = any(job.name.lower() == name.lower() for job in unfinished)
            if not record.new_version and (coming or self._store.refs(kind, name)):
                fix: str = "Choose another name or, to add a version, use "
                fix += option("new_version", True)
                if record.job.can_run_again:  # Its name and options are settled.
                    fix = "So this job cannot run again: discard it, or upload its file anew"
                taken = "is being trained" if coming else "exists"
                raise ConflictError(
                    f"A model named {quote(name)} {taken}. " + fix + ".", code="name_taken"
                )
        active = sum(not run.ended.is_set() for run in list(self._runs.values()))
        if active >= self._settings.job_queue:
            raise UnavailableError(
                f"The queue is full: it holds {active} jobs. Try again when one has ended.",
                code="queue_full",
            )

    def submit(self, record: JobRecord, upload: BinaryIO) -> Job:
        folder = JobFolder(self._history.root / record.job.id)
        with self._submitting():
            self.check(record)
            self._history.prune()
            try:
                folder.create(record.job, upload)
                return self._enqueue(folder, record)
            except OSError:
                folder.delete()
                raise

    def run_again(self, job_id: str) -> Job:
        self._open(job_id)  # An unknown job is a 404, even on a store that cannot be locked.
        with self._submitting():
            folder, record = self._open(job_id)
            if record.job.can_run_again:
                self.check(record)
            if not (record.job.can_run_again and folder.claim()):
                raise ConflictError(
                    f"Job {quote(job_id)} was not cut off by a restart, or its upload is gone. "
                    "Upload the file again."
                )
            queued = record.updated(state="queued", progress=0.0, error=None, can_run_again=False)
            try:
                return self._enqueue(folder, queued)
            except OSError:
                folder.release()
                raise

    def get(self, job_id: str) -> Job:
        return self._open(job_id)[1].job

    def jobs(self) -> list[Job]:
        ours = {job_id: run.record.job for job_id, run in list(self._runs.items())}
        jobs = {job.id: job for job in self._history.jobs()} | ours
        return sorted(jobs.values(), key=lambda job: job.created, reverse=True)

    def scores(self, job_id: str) -> bytes:
        """A backtest job's result, as JSON."""
        folder, record = self._open(job_id)
        if record.job.state == "succeeded" and folder.scores_file.exists():
            return folder.scores_file.read_bytes()
        raise NotFoundError(
            f"Job {quote(job_id)} has no scores. Only a backtest that has succeeded has them, "
            "until it is deleted.",
            code="no_scores",
        )

    def cancel(self, job_id: str) -> Job:
        """Stops the job if it has not ended, and deletes all that came from its user."""
        if run := self._runs.get(job_id):
            run.cancel()
            if not run.ended.wait(STOP_SECONDS):
                return run.record.job
            self._forget(run)
        with self._submit_lock:
            folder, record = self._open(job_id)
            if not record.job.finished:
                raise ConflictError(
                    f"Job {quote(job_id)} belongs to another service on this store. "
                    "Cancel it there."
                )
            folder.delete_data()
            record = record.redacted()
            try:
                folder.write(record)
            except OSError as error:
                raise _store_failed(error) from error
            self._runs.pop(job_id, None)
            return record.job

    @contextmanager
    def _submitting(self) -> Iterator[None]:
        """One at a time among all services on the store, so that two cannot take the same name."""
        try:
            with self._submit_lock, FileLock(self._history.root / ".lock", timeout=LOCK_SECONDS):
                yield
        except OSError as error:
            raise _store_failed(error) from error

    def _open(self, job_id: str) -> tuple[JobFolder, JobRecord]:
        run = self._runs.get(job_id)
        return (run.folder, run.record) if run else self._history.open(job_id)

    def _enqueue(self, folder: JobFolder, record: JobRecord) -> Job:
        folder.write(record)
        run = JobRun(folder, record)
        with self._changed:
            self._runs[record.job.id] = run
            self._waiting.append(run)
            self._changed.notify()
        return record.job

    def _work(self) -> None:
        while not self._closed:
            self._history.prune()
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed, PRUNE_SECONDS)
                if self._closed or not self._waiting:
                    continue
                run = self._waiting.popleft()
            run.execute(self._store.root, self._settings.job_seconds, self._on_published)
            self._forget(run)

    def _forget(self, run: JobRun) -> None:
        """An ended job lives on in the store, or here if it could not be written."""
        with self._changed:
            if run in self._waiting:
                self._waiting.remove(run)
            if run.saved and self._runs.get(run.record.job.id) is run:
                del self._runs[run.record.job.id]


def _store_failed(error: OSError) -> UnavailableError:
    reason = error.strerror or "another service keeps the store's jobs locked"
    return UnavailableError(
        f"The job could not be stored: {reason}. Mend that and try again.",
        code="store_failed",
    )
