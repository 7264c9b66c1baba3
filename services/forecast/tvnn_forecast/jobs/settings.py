"""Limits on training jobs. Each is also a variable: `job_queue` is TVNN_JOB_QUEUE."""

from pydantic import Field

from tvnn.server.settings import EnvironmentSettings


class JobSettings(EnvironmentSettings):
    job_queue: int = Field(default=8, ge=1, description="Most jobs that are running or waiting.")
    job_seconds: float = Field(default=3600, gt=0, le=1e6, description="A job's longest run.")
    job_keep_hours: float = Field(
        default=72, gt=0, description="How long an ended job, and any data of it, is kept."
    )
