"""The benchmarks run outside CI, but a wrong score or a stale row would mislead unnoticed."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import cache
from benchmarks.peers.classical import last_value
from benchmarks.tasks import Dataset, Task, paper_rmse, paper_task, rolling_rmse, rolling_task


def ramp(rows=200, slope=1.0):
    values = slope * np.arange(rows)[:, None] * np.array([1.0, 2.0])
    return Dataset("ramp", ["a", "b"], values, list(range(rows)))


def test_the_last_value_scores_as_in_the_reference_table(shared_data):
    for row in pd.read_csv(shared_data / "benchmark" / "peers.csv").itertuples():
        task = rolling_task(Dataset.read(shared_data, row.series), row.horizon)
        assert rolling_rmse(task, last_value(task)) == pytest.approx(row.last_value, abs=5e-5)


def test_the_papers_score_has_one_scale_and_sums_over_columns():
    task = paper_task(ramp(), 101, 4)
    # Training spans 0 to 200. Two rows on, the errors are (1, 2) and (2, 4).
    expected = np.sqrt((1 + 4 + 4 + 16) / 2) * 2 / 200
    assert paper_rmse(task, last_value(task), 2) == pytest.approx([expected] * 60)
    assert np.isinf(paper_rmse(task, {"values": np.full((60, 4, 2), np.nan)}, 2)).all()


def test_a_run_is_reused_until_its_data_settings_or_code_change(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "RESULTS", tmp_path / "results")
    source, calls = tmp_path / "model.py", []

    def count(task, seed):
        calls.append(seed)
        return {"call": len(calls)}

    def call(code, data, seed):
        source.write_text(code)
        return cache.Method(count, sources=(source,))(Task(data, 100, (100,), 4), seed=seed)["call"]

    assert call("rate = 1", ramp(), 0) == 1
    assert call("rate = 1  # The same code.", ramp(), 0) == 1
    assert call("rate = 2", ramp(), 0) == 2
    assert call("rate = 2", ramp(slope=3), 0) == 3
    assert call("rate = 2", ramp(), 1) == 4
