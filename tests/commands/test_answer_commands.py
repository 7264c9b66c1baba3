import pandas as pd
import pytest


def test_forecast_gives_chances_peaks_and_paths(tvnn, wave_file, tmp_path):
    asked = ["--horizon", 3, "--above", "flu=0", "--below", 0, "--peaks", "--samples", 2]
    answer = tvnn("forecast", wave_file, *asked, "--seed", 1, "--json").json()
    assert answer["model"]["name"] == "tvnn/base" and len(answer["samples"]) == 2
    assert answer["thresholds"][0] == {"column": "flu", "above": 0, "by_step": [1, 1, 1], "any": 1}
    printed = tvnn("forecast", wave_file, *asked).out
    assert "P(above 0)" in printed and "height 0.5" in printed
    tvnn("forecast", wave_file, *asked, "--seed", 1, "-o", tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv")
    assert saved["rsv_sample1"].tolist() == pytest.approx([row[1] for row in answer["samples"][1]])
    assert saved["flu_peak"].tolist() == answer["peaks"][0]["by_step"]
    refused = tvnn("forecast", wave_file, "--horizon", 3, "--above", "high")
    assert refused.code == 2 and "--above is 'high'" in refused.err
