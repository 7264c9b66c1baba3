"""What a user may set for a training run. Jobs and stored models record it."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from tvnn.errors import InputError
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
