"""The settings of a training run, the job that runs it, and the version that it publishes."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tvnn.errors import InputError
from tvnn.schemas.common import ModelRef, Notice, Payload, Problem
from tvnn.schemas.forecast import MAX_HORIZON

Recipe = Literal["default", "paper"]
Mask = Literal["original", "symmetric"]
MOST_STEPS = 100_000


class TrainSettings(BaseModel):
    """With the data, these settle the model: the same settings give the same weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    horizon: int = Field(ge=1, le=MAX_HORIZON)
    recipe: Recipe = "default"
    seed: int = Field(default=0, ge=0, lt=2**32)
    segment: int | None = Field(
        default=None, ge=2, le=64, description="Rows in a segment. Chosen from the data if unset."
    )
    steps: int | None = Field(
        default=None,
        ge=0,
        le=MOST_STEPS,
        description="Default recipe: most gradient steps for each part that is tuned. "
        "0 fits in closed form only.",
    )
    use_global: bool = True
    use_local: bool = True
    alpha: float = Field(default=0.3, gt=0, lt=1, description="The Fourier filter's α.")
    mask: Mask = Field(default="original", description="Paper recipe: the Fourier mask.")
    epochs: int = Field(default=300, ge=1, le=10_000, description="Paper recipe: most epochs.")

    @property
    def most_steps(self) -> int:
        return MOST_STEPS if self.steps is None else self.steps

    @model_validator(mode="after")
    def _keep_one_module(self) -> Self:
        if not (self.use_global or self.use_local):
            raise InputError("Both modules are switched off. Keep the global or the local one.")
        return self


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


class StoredVersion(Payload):
    """One version of a model. The fields of its card follow these, unless it cannot be read."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(description="The model's name.", examples=["ili"])
    version: str = Field(description="For `name@version`.", examples=["3-9f2c1a7e"])
    created: datetime | None = Field(description="When it was published. null for `tvnn/base`.")
    current: bool = Field(description="Whether the bare name means this version.")
    withdrawn: bool = Field(description="Whether a rollback went back past it.")
    error: str | None = Field(description="Why it cannot be served, if that is known.")


class ForecasterVersion(StoredVersion):
    """One version of a forecaster, with every field of its card."""

    columns: list[str] = Field(
        default=[], description="What a series must hold. Empty: any columns."
    )
    horizon: int | None = Field(default=None, description="The rows it was trained to forecast.")
    min_rows: int | None = Field(default=None, description="The shortest series it takes.")
    context: int | None = Field(default=None, description="The most rows that a forecast reads.")


class ModelList(Payload):
    """Every stored forecaster by name, each name's versions from the newest; then `tvnn/base`."""

    models: list[ForecasterVersion]
