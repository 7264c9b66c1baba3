"""Prints the OpenAPI document: `python -m tvnn_forecast.app.openapi > openapi/forecast.json`."""

import json

from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import create_app


def document() -> str:
    return json.dumps(create_app(Store(), ServerSettings()).openapi(), indent=1) + "\n"


if __name__ == "__main__":
    print(document(), end="")
