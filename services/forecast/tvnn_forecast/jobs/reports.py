"""What a job's process tells the service, as one line of JSON each."""

from typing import Literal

from pydantic import BaseModel

from tvnn.schemas.common import ModelRef, Notice, Problem


class Report(BaseModel):
    """`ready` asks for leave to publish, so that a cancelled job never leaves a model behind."""

    kind: Literal["progress", "ready", "succeeded", "failed"]
    progress: float = 0
    stage: str = ""
    model: ModelRef | None = None
    notices: list[Notice] = []
    error: Problem | None = None
