import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from tests.processes import free_port, serving

PROBE = Path(__file__).parents[2] / "deploy/image/probe.py"


def probe(port, path):
    environment = os.environ | {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    command = [sys.executable, "-IS", PROBE, str(port), path]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_the_probe_passes_on_200_alone_whatever_the_proxy(tmp_path):
    with serving("forecast", tmp_path, "--no-page", env={"TVNN_API_KEYS": "k" * 32}) as service:
        port = urlsplit(service.url).port
        assert probe(port, "/livez").returncode == 0
        refused = probe(port, "/models")
        assert (refused.returncode, refused.stderr) == (1, f"/models on port {port}: status 401\n")
    stopped = probe(port, "/livez")
    assert stopped.returncode == 1
    assert "Traceback" not in stopped.stderr
