"""Payloads of the forecast service's `/models`, and of `tvnn models --json`."""

from datetime import datetime

from pydantic import ConfigDict, Field

from tvnn.schemas.common import Payload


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
