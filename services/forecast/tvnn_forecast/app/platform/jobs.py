"""Routes for training jobs."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import Response
from pydantic import Field

from tvnn.errors import InputError, TvnnError
from tvnn.messages import option
from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.common import ModelRef
from tvnn.schemas.training import Job, JobList, JobTask, TrainSettings
from tvnn.server import ModelRegistry, Service, problems
from tvnn.server.registry import FRESH_SECONDS
from tvnn.store import Store, check_name
from tvnn_forecast.app.platform.uploads import MULTIPART, UploadForm
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.jobs.folder import JobRecord, Tuning, data_id
from tvnn_forecast.jobs.queue import JobQueue, JobSettings, new_job_id


class NamedUpload(UploadForm):
    name: str = Field(description="The model's name.", examples=["ili"])
    new_version: bool = Field(
        default=False, description="Must be true to add a version to a name that is taken."
    )

    def record_of(
        self, task: JobTask, kind: type[TrainSettings | Tuning], shown_columns: list[str]
    ) -> JobRecord:
        job = Job(
            id=new_job_id(),
            state="queued",
            task=task,
            name=check_name(self.name),
            file=self.file_name(),
            data_id=data_id(self.sha256(), self.read_options()),
            created=datetime.now(UTC),
        )
        return JobRecord(
            job=job,
            options=self.read_options(),
            settings=kind(**{name: getattr(self, name) for name in kind.model_fields}),
            new_version=self.new_version,
            shown_columns=shown_columns,
        )


class JobForm(NamedUpload, TrainSettings):
    """A file to train on, with the options of `tvnn train`."""

    task: Literal["train", "backtest"] = Field(
        default="train", description=Job.model_fields["task"].description
    )
    shown_columns: list[str] = Field(
        default=[], description="For a backtest: columns whose past forecasts come first."
    )

    def record(self) -> JobRecord:
        return self.record_of(self.task, TrainSettings, self.shown_columns)


class FinetuneForm(NamedUpload, Tuning):
    """A file with a `label_column`, for `tvnn finetune --base compact`."""

    def record(self) -> JobRecord:
        if not self.label_column:
            raise InputError(
                "A classifier learns from labels. Name their column in "
                + option("label_column")
                + "."
            )
        return self.record_of("finetune", Tuning, [])


def install(app: Service, store: Store, models: ModelRegistry[Forecaster]) -> JobQueue:
    queue = JobQueue(store, JobSettings.load(), partial(_load_published, models))

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        queue.start()
        try:
            yield
        finally:
            await asyncio.to_thread(queue.close)

    app.lifespans.append(running)
    app.allow_uploads("/jobs", "/finetune")

    @app.post("/jobs", status_code=202, responses=problems(409), summary="Train on a file")
    async def start_job(form: Annotated[JobForm, MULTIPART]) -> Job:
        return await app.workers.run(_submit, queue, form)

    @app.post("/finetune", status_code=202, responses=problems(409), summary="Tune a classifier")
    async def start_tuning(form: Annotated[FinetuneForm, MULTIPART]) -> Job:
        return await app.workers.run(_submit, queue, form)

    @app.get("/jobs", summary="List recent jobs")
    def list_jobs() -> JobList:
        return JobList(jobs=queue.jobs())

    @app.get("/jobs/{id}", responses=problems(404), summary="A job's state and progress")
    def get_job(id: str) -> Job:
        return queue.get(id)

    @app.delete("/jobs/{id}", responses=problems(404, 409), summary="Cancel a job, delete its data")
    def cancel_job(id: str) -> Job:
        return queue.cancel(id)

    @app.post(
        "/jobs/{id}/again",
        status_code=202,
        responses=problems(404, 409),
        summary="Run again a job that a restart cut off",
    )
    def run_job_again(id: str) -> Job:
        return queue.run_again(id)

    @app.get(
        "/jobs/{id}/scores",
        response_model=BacktestResponse,
        responses=problems(404),
        summary="A backtest job's result",
    )
    def job_scores(id: str) -> Response:
        return Response(queue.scores(id), media_type="application/json")

    return queue


def _submit(queue: JobQueue, form: JobForm | FinetuneForm) -> Job:
    from tvnn.tables.read import read_table  # Forecasting alone never loads pandas.

    record = form.record()
    queue.check(record)
    # A bad file gets its answer now, and not after a wait in the queue.
    read_table(form.file.file, record.options)
    return queue.submit(record, form.file.file)


def _load_published(models: ModelRegistry[Forecaster], ref: ModelRef) -> None:
    """After this, the bare name means the new version. The registry reports a damaged one."""
    with suppress(TvnnError):
        models.get(str(ref))
    time.sleep(FRESH_SECONDS)
