"""What both services and their callers share. `tvnn.Client` calls the services."""

from typing import TYPE_CHECKING

from tvnn import telemetry

if TYPE_CHECKING:
    from tvnn.client import Client

__all__ = ["Client"]

telemetry.turn_off()


def __getattr__(name: str) -> "type[Client]":
    """Loads the client on first use, so that the services and the command start without it."""
    if name != "Client":
        raise AttributeError(f"module 'tvnn' has no attribute {name!r}")
    from tvnn.client import Client

    return Client
