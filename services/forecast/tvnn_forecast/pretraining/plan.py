"""All that decides a set of pretrained weights. The defaults are those of `tvnn/base`."""

from pydantic import BaseModel, ConfigDict, Field


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: int = Field(default=42_000, ge=1)
    seed: int = Field(default=0, ge=0)
    use_global: bool = True
    use_local: bool = True

    @property
    def tail_steps(self) -> int:
        """After the `steps`, the tails alone learn for this many more."""
        return self.steps // 8
