import os
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import tvnn  # noqa: F401  # Turns the libraries' telemetry off before any of them loads.

# The models here are tiny: more threads only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

TESTS = Path(__file__).parent
SLOW_FILES = {
    "commands/test_demo.py",
    "deploy/test_probe.py",
    "deploy/test_train_index.py",
    "pattern/test_gateway.py",
    "pattern/test_real_vllm.py",
    "server/test_admission.py",
    "server/test_faults.py",
    "server/test_schemathesis.py",
    "server/test_shared_server.py",
    "web/test_jobs.py",
}
SLOW_FIXTURES = {"browser", "pattern_service"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` leaves out the tests marked slow, and `make test-all` adds them."""
    for item in items:
        file = item.path.relative_to(TESTS).as_posix()
        if file in SLOW_FILES or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def wave_series():
    angle = 2 * np.pi * np.arange(300) / 26
    noise = np.random.default_rng(0).normal(scale=0.5, size=(300, 2))
    values = np.column_stack([50 + 20 * np.sin(angle), 30 + 10 * np.cos(angle)]) + noise
    return {
        "columns": ["flu", "rsv"],
        "values": values.round(2).tolist(),
        "time": [str(date(2019, 1, 5) + timedelta(weeks=week)) for week in range(300)],
    }


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory, wave_series):
    """A store that holds the forecaster `wave`. Copy it before changing it."""
    from tvnn.schemas.common import Series
    from tvnn.schemas.training import TrainSettings
    from tvnn.series.frame import Frame
    from tvnn.store import Store
    from tvnn_forecast.training.train import train

    root = tmp_path_factory.mktemp("store")
    frame, _ = Frame.from_series(Series(**wave_series))
    train([frame], TrainSettings(horizon=8, steps=0)).publish(Store(root), "wave")
    return root
