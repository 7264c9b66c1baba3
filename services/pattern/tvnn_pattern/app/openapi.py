"""Prints the OpenAPI document: `python -m tvnn_pattern.app.openapi > openapi/pattern.json`."""

import json

from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_pattern.app.factory import create_app

if __name__ == "__main__":
    # The routes are the same on both engines, and the gateway needs no torch. It is never started.
    app = create_app(Store(), ServerSettings(), vllm_url="http://127.0.0.1:8002")
    print(json.dumps(app.openapi(), indent=1, ensure_ascii=False))
