import shutil

import pytest

from tvnn.store import Store


@pytest.fixture
def store(trained_store, tmp_path):
    """A store with the forecaster `wave`, for a test to change."""
    return Store(shutil.copytree(trained_store, tmp_path / "store"))


@pytest.fixture(scope="session")
def wave_request(wave_series):
    return {"model": "wave", "series": wave_series, "horizon": 8}
