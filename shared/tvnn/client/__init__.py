"""The Python client for both services."""

from tvnn.client.client import Client

__all__ = ["Client"]
