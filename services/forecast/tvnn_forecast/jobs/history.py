"""The jobs in the store that this service is not running, and the clearing of old ones."""

import contextlib
import re
import time
from pathlib import Path

from tvnn.errors import NotFoundError, UnavailableError, quote
from tvnn.problems import problem_of
from tvnn.schemas.jobs import Job
from tvnn_forecast.jobs.folder import JobFolder, JobRecord

JOB_ID = re.compile(r"[0-9a-f]{16}")
MOST_KEPT = 200


def cut_off(record: JobRecord) -> JobRecord:
    error = UnavailableError(
        "The service stopped before this job had ended. Run it again.", code="interrupted"
    )
    return record.updated(state="failed", stage="", error=problem_of(error), can_run_again=True)


class JobHistory:
    def __init__(self, root: Path, keep_hours: float) -> None:
        self.root = root
        self._keep_hours = keep_hours

    def open(self, job_id: str) -> tuple[JobFolder, JobRecord]:
        folder = JobFolder(self.root / job_id) if JOB_ID.fullmatch(job_id) else None
        record = _settled(folder) if folder else None
        if folder is None or record is None:
            raise NotFoundError(
                f"There is no job {quote(job_id)}. GET /jobs lists those of the last "
                f"{self._keep_hours:g} hours.",
                code="unknown_job",
            )
        return folder, record

    def jobs(self) -> list[Job]:
        return [record.job for folder in self._folders() if (record := _settled(folder))]

    def clear_old(self) -> None:
        oldest = time.time() - self._keep_hours * 3600
        with contextlib.suppress(OSError):
            changed = {folder: folder.path.stat().st_mtime for folder in self._folders()}
            for rank, folder in enumerate(sorted(changed, key=changed.__getitem__, reverse=True)):
                expired = rank >= MOST_KEPT or changed[folder] < oldest
                if (expired or folder.half_made()) and folder.claim():
                    folder.delete()

    def _folders(self) -> list[JobFolder]:
        return [JobFolder(path) for path in self.root.glob("*") if JOB_ID.fullmatch(path.name)]


def _settled(folder: JobFolder) -> JobRecord | None:
    """The record, marked as failed if no service is running its job any more."""
    record = folder.read()
    if record is None or record.job.finished:
        return record
    # A store that cannot be written shows the job as it is, or as it was.
    with contextlib.suppress(OSError):
        try:
            # Read again: the job may have ended just before its lock came free.
            if folder.claim() and (record := folder.read()) and not record.job.finished:
                record = cut_off(record)
                folder.write(record)
        finally:
            folder.release()
    return record
