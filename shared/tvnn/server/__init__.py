"""What both HTTP services are built from."""

from tvnn.server.bodies import json_response, parse_json, read_json
from tvnn.server.openapi import json_body, problems
from tvnn.server.registry import ModelRegistry
from tvnn.server.runner import run
from tvnn.server.service import Service
from tvnn.server.settings import ServerSettings
from tvnn.server.workers import Cost, Task

__all__ = [
    "Cost",
    "ModelRegistry",
    "ServerSettings",
    "Service",
    "Task",
    "json_body",
    "json_response",
    "parse_json",
    "problems",
    "read_json",
    "run",
]
