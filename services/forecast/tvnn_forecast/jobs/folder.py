"""Jobs on disk: `<store>/jobs/<id>/` holds each one's record, lock and data."""

import contextlib
import hashlib
import re
import shutil
import time
from pathlib import Path
from typing import BinaryIO, Final, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tvnn.errors import NotFoundError, UnavailableError, quote
from tvnn.problems import problem_of
from tvnn.schemas.training import Job, TrainSettings
from tvnn.tables.options import ReadOptions

FORMAT: Final = 3
JOB_ID = re.compile(r"[0-9a-f]{16}")
MAX_JOBS_KEPT = 200
OWN_SUFFIX = "-forecaster"
"""After a classifier's name, this names the forecaster that was trained for it."""


def data_id(sha256: str, options: ReadOptions) -> str:
    """By which a page finds a file's jobs again."""
    given = options.model_dump_json(exclude_defaults=True)
    return hashlib.sha256(f"{sha256}{given}".encode()).hexdigest()[:32]


class Tuning(BaseModel):
    """What a user may set for a classifier's job."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    seed: int = Field(default=0, ge=0, lt=2**32)
    steps: int | None = Field(default=None, ge=1, le=100_000, description="Gradient steps.")


class JobRecord(BaseModel):
    """A job's state and all that running it again needs. Later releases must open this."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1, 2, 3] = FORMAT
    job: Job
    options: ReadOptions
    settings: TrainSettings | Tuning
    new_version: bool
    shown_columns: list[str]

    def updated(self, **changes: object) -> "JobRecord":
        return self.model_copy(
            update={"format": FORMAT, "job": self.job.model_copy(update=changes)}
        )

    def redacted(self) -> "JobRecord":
        """How the job ended, without any text from its user or its file: each may name a person."""
        job = self.job
        deleted = {"detail": "The job has been deleted.", "parts": None}
        error = job.error and job.error.model_copy(update=deleted)
        name = job.model.name if job.model else ""
        record = self.updated(
            name=name, file="", data_id="", error=error, notices=[], can_run_again=False
        )
        return record.model_copy(update={"options": ReadOptions(), "shown_columns": []})


class JobFolder:
    """The service that runs a job holds its lock, and the system frees that when it dies.

    So an unfinished job with a free lock was interrupted, even where services share a store.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record_file = path / "job.json"
        self.data = path / "data"
        self.scores_file = self.data / "scores" / "backtest.json"
        self._lock = FileLock(path / "lock", thread_local=False)

    def upload(self, job: Job) -> Path:
        return self.data / "upload" / job.file

    def create(self, job: Job, upload: BinaryIO) -> None:
        """Claims a new folder, which only the service's own user can open, and copies the file."""
        self.path.mkdir(mode=0o700, parents=True)
        self.claim()
        self.upload(job).parent.mkdir(parents=True)
        upload.seek(0)
        with self.upload(job).open("wb") as copy:
            shutil.copyfileobj(upload, copy)

    def is_incomplete(self) -> bool:
        """With a free lock, this means that its service died while it copied the upload."""
        return self.data.exists() and not self.record_file.exists()

    def claim(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self) -> None:
        self._lock.release(force=True)

    def read(self) -> JobRecord | None:
        """None where there is no record that this release can open."""
        try:
            return JobRecord.model_validate_json(self.record_file.read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, record: JobRecord) -> None:
        partial = self.path / "job.partial"
        partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(self.record_file)

    def delete_upload(self) -> None:
        shutil.rmtree(self.data / "upload", ignore_errors=True)

    def delete_data(self) -> None:
        shutil.rmtree(self.data, ignore_errors=True)

    def delete(self) -> None:
        self.release()
        shutil.rmtree(self.path, ignore_errors=True)


def interrupted(record: JobRecord) -> JobRecord:
    error = UnavailableError(
        "The service stopped before this job had ended. Run it again.", code="interrupted"
    )
    return record.updated(state="failed", stage="", error=problem_of(error), can_run_again=True)


class JobHistory:
    """The jobs in the store, whichever service runs them, and the pruning of old ones."""

    def __init__(self, root: Path, keep_hours: float) -> None:
        self.root = root
        self._keep_hours = keep_hours

    def open(self, job_id: str) -> tuple[JobFolder, JobRecord]:
        folder = JobFolder(self.root / job_id) if JOB_ID.fullmatch(job_id) else None
        record = _read_current(folder) if folder else None
        if folder is None or record is None:
            raise NotFoundError(
                f"There is no job {quote(job_id)}. GET /jobs lists those of the last "
                f"{self._keep_hours:g} hours.",
                code="unknown_job",
            )
        return folder, record

    def jobs(self) -> list[Job]:
        return [record.job for folder in self._folders() if (record := _read_current(folder))]

    def prune(self) -> None:
        oldest = time.time() - self._keep_hours * 3600
        with contextlib.suppress(OSError):
            changed = {folder: folder.path.stat().st_mtime for folder in self._folders()}
            for rank, folder in enumerate(sorted(changed, key=changed.__getitem__, reverse=True)):
                expired = rank >= MAX_JOBS_KEPT or changed[folder] < oldest
                if (expired or folder.is_incomplete()) and folder.claim():
                    folder.delete()

    def _folders(self) -> list[JobFolder]:
        return [JobFolder(path) for path in self.root.glob("*") if JOB_ID.fullmatch(path.name)]


def _read_current(folder: JobFolder) -> JobRecord | None:
    """The record, marked as failed if no service is running its job any more."""
    record = folder.read()
    if record is None or record.job.finished:
        return record
    # A store that cannot be written shows the job as it is, or as it was.
    with contextlib.suppress(OSError):
        try:
            # Read again: the job may have ended just before its lock came free.
            if folder.claim() and (record := folder.read()) and not record.job.finished:
                record = interrupted(record)
                folder.write(record)
        finally:
            folder.release()
    return record
