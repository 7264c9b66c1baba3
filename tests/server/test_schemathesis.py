"""Generated requests get no 500 and no reply that the committed OpenAPI files do not describe."""

import json
import re
import subprocess
import sys

from tests.pattern.made_up import publish_classifier, request_for
from tests.processes import ROOT, environment, serving
from tvnn.store import Store

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
]


def fuzz(service, name, real_fields, folder):
    """Returns the routes that answered 200 at least once."""
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", ROOT / "openapi" / f"{name}.json"),
        *("--url", service.url, "--header", "Authorization: Bearer key"),
        *("--checks", ",".join(CHECKS), "--phases", "examples,coverage,fuzzing"),
        *("--max-examples", "15", "--seed", "0", "--generation-database", "none", "--no-shrink"),
        *("--suppress-health-check", "all", "--request-timeout", "120"),
    ]
    env = environment(
        SCHEMATHESIS_HOOKS="tests.server.grafts",
        PYTHONPATH=ROOT,
        REAL_FIELDS=json.dumps(real_fields),
    )
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
    metrics = service.client.get("/metrics", headers={"authorization": "Bearer key"}).text
    assert 'status="500"' not in metrics
    return set(re.findall(r'tvnn_requests_total\{route="(.*)",status="200"', metrics))


def test_the_forecast_service(store, wave_series, tmp_path):
    with serving("forecast", store.root, env={"TVNN_API_KEYS": "key"}) as service:
        answered = fuzz(service, "forecast", {"series": wave_series}, tmp_path)
    assert answered >= {"/forecast", "/forecast/batch", "/dynamics", "/models"}


def test_the_pattern_service(tmp_path):
    store = Store(tmp_path / "store")
    request = request_for(publish_classifier(store))
    with serving("pattern", store.root, env={"TVNN_API_KEYS": "key"}) as service:
        answered = fuzz(service, "pattern", request, tmp_path)
    assert answered >= {"/classify-pattern", "/models"}
