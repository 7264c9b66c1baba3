import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import tvnn
from tvnn.server import ServerSettings
from tvnn.store import Store
from tvnn_forecast.app import create_app


@pytest.fixture(scope="session")
def http(tmp_path_factory):
    app = create_app(Store(tmp_path_factory.mktemp("empty")), ServerSettings(max_cells=200_000))
    with TestClient(app, base_url="http://localhost") as client:
        yield client


@pytest.fixture(scope="session")
def client(http):
    """`tvnn.Client` on the app in this process."""

    def send(request):
        headers = {"content-type": "application/json"}
        reply = http.post(request.url.path, content=request.content, headers=headers)
        return httpx.Response(reply.status_code, content=reply.content)

    with tvnn.Client(transport=httpx.MockTransport(send)) as connected:
        yield connected


@pytest.fixture
def wave(wave_series):
    index = pd.to_datetime(wave_series["time"]).rename("week")
    return pd.DataFrame(wave_series["values"], index, wave_series["columns"])
