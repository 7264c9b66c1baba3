"""The Python client for both services."""

from tvnn.client.client import Client
from tvnn.client.results import Forecast

__all__ = ["Client", "Forecast"]
