import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def empty_store(monkeypatch, tmp_path):
    monkeypatch.setenv("TVNN_STORE", str(tmp_path / "store"))


@pytest.fixture
def wave(wave_series):
    index = pd.to_datetime(wave_series["time"]).rename("week")
    return pd.DataFrame(wave_series["values"], index, wave_series["columns"])


@pytest.fixture
def panel(wave):
    """Sites 01 and NA have every week, and B has one."""
    parts = [wave.assign(site="01"), (wave * 2).assign(site="NA"), wave.tail(1).assign(site="B")]
    return pd.concat(parts).reset_index()
