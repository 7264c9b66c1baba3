"""Prints the OpenAPI document: `python -m tvnn_pattern.app.openapi > openapi/pattern.json`."""

import json

from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_pattern.app.factory import create_app

if __name__ == "__main__":
    app = create_app(Store(), ServerSettings())
    print(json.dumps(app.openapi(), indent=1, ensure_ascii=False))
