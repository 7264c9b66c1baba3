"""What both HTTP services are built from."""

from tvnn.server.bodies import json_response, parse_json, read_json
from tvnn.server.openapi import json_body, problems
from tvnn.server.registry import ModelRegistry
from tvnn.server.runner import run
from tvnn.server.service import Service
from tvnn.server.settings import ServerSettings

__all__ = [
    "ModelRegistry",
    "ServerSettings",
    "Service",
    "json_body",
    "json_response",
    "parse_json",
    "problems",
    "read_json",
    "run",
]
