"""The pattern service."""

from tvnn_pattern.app.factory import create_app

__all__ = ["create_app"]
