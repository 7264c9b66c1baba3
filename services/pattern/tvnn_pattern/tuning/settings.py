"""What a user can choose about tuning. Imports no torch."""

from pydantic import Field

from tvnn.descriptor import MIN_ROWS
from tvnn.schemas.common import Payload

DEFAULT_BASE = "Qwen/Qwen2-0.5B-Instruct"
COMPACT = "compact"
DEFAULT_STEPS = 400


class TuneSettings(Payload):
    """`refit` tunes once more, on every segment, after scoring: where it is None, only the compact
    base does, which takes seconds. A `window` of None is chosen on held-out rows."""

    base: str = DEFAULT_BASE
    steps: int = Field(default=DEFAULT_STEPS, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    refit: bool | None = None
    window: int | None = Field(default=None, ge=MIN_ROWS)
