"""What a user can choose about tuning. Imports no torch."""

from pydantic import Field

from tvnn.schemas.common import Payload
from tvnn_pattern.prompt import Form

DEFAULT_BASE = "Qwen/Qwen2-0.5B-Instruct"
COMPACT = "compact"
DEFAULT_STEPS = 400


class TuneSettings(Payload):
    """`prompt` follows the forecaster's recipe where it is None. `refit` tunes once more, on every
    segment, after scoring: where it is None, only the compact base does, which takes seconds."""

    base: str = DEFAULT_BASE
    prompt: Form | None = None
    steps: int = Field(default=DEFAULT_STEPS, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    refit: bool | None = None
