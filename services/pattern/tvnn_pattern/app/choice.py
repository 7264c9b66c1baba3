"""What a request's `model` may be, where a service answers for only one classifier."""

from tvnn.errors import NotFoundError, quote
from tvnn.schemas.common import ModelRef


def covers(choice: str | None, ref: ModelRef) -> bool:
    return choice in (None, ref.name, str(ref))


def not_served(choice: str | None, served: object) -> NotFoundError:
    return NotFoundError(
        f"This service does not serve {quote(choice, 90)}, only {served}. "
        "Ask for that, or leave `model` out.",
        code="unknown_model",
    )
