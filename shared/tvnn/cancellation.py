"""Cooperative cancellation: lets long work stop once nobody waits for its result."""

from collections.abc import Callable
from contextvars import ContextVar

is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)
"""A service sets this for each request. Elsewhere no work is ever cancelled."""


class Cancelled(BaseException):
    """No Exception, so that no handler takes it for a fault of the data or of a model."""


def check_cancelled() -> None:
    if is_cancelled.get()():
        raise Cancelled
