"""Payloads of `/jobs`."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from tvnn.schemas.common import ModelRef, Notice, Payload, Problem

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobTask = Literal["train", "backtest", "finetune"]


class Job(Payload):
    """A training run on an uploaded file."""

    id: str = Field(description="For `/jobs/{id}`.", examples=["5f0c1b7e9a2d4c38"])
    state: JobState = Field(description="The last three are final, unless the job is run again.")
    task: JobTask = Field(
        description="`train` publishes a model. `backtest` trains on the older rows, scores the "
        "newer ones and publishes nothing. `finetune` publishes a classifier."
    )
    name: str = Field(description="The model's name.", examples=["ili"])
    file: str = Field(description="The upload's name.", examples=["ILINet.csv"])
    data_id: str = Field(default="", description="As `/inspect` gives it for the same upload.")
    created: datetime = Field(description="When the upload arrived.")
    progress: float = Field(default=0, description="From 0 to 1.", examples=[0.4])
    stage: str = Field(default="", description="What the job is doing, for people.")
    model: ModelRef | None = Field(default=None, description="The version that it published.")
    error: Problem | None = Field(default=None, description="Why it failed.")
    notices: list[Notice] = Field(default=[], description="From reading and training.")
    can_run_again: bool = Field(
        default=False,
        description="Whether it was cut off by a restart, and its upload is still kept.",
    )

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class JobList(Payload):
    """The jobs of the last days, newest first."""

    jobs: list[Job]
