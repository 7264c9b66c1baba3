"""Lets long work stop once nobody waits for its result."""

from collections.abc import Callable
from contextvars import ContextVar

is_abandoned: ContextVar[Callable[[], bool]] = ContextVar("is_abandoned", default=lambda: False)
"""A service sets this for each request. Elsewhere no work is ever abandoned."""


class Abandoned(BaseException):
    """No Exception, so that no handler takes it for a fault of the data or of a model."""


def stop_if_abandoned() -> None:
    if is_abandoned.get()():
        raise Abandoned
