"""The forecast service."""

from tvnn_forecast.app.factory import create_app

__all__ = ["create_app"]
