"""The tutorial's code runs, and shows what its text says."""

import re
from pathlib import Path

import pandas as pd
import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.S):
        exec(block, names)

    assert len(names["result"].to_frame()) == 2 * 24
    assert {path.name for path in tmp_path.glob("*.png")} == {"forecast.png", "regimes.png"}
    assert names["scores"].skill > 0.3
    dose = pd.Timestamp("2025-03-16")
    (change,) = names["dosed"].change_points
    assert abs(pd.Timestamp(change) - dose) < pd.Timedelta(hours=12)
    assert names["control"].change_points == []
    assert names["control"].modes[0].period == pytest.approx(24, abs=0.2)
    segments = names["labels"].to_frame()
    short = (segments["id"] == "dosed") & (segments["end"] > dose)
    assert (short == (segments["label"] == "short")).mean() > 0.9
