import pandas as pd
import pytest

from tests.answers.test_experiments import two_strains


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


@pytest.mark.parametrize(("command", "field"), [("growth", "rate"), ("rhythms", "period")])
def test_growth_and_rhythms_print_and_save_every_column(tvnn, panel_file, tmp_path, command, field):
    answer = tvnn(command, panel_file, "--json", "-o", tmp_path / "out.csv").json()
    assert answer["time_unit"] == "week"
    assert [each["id"] for each in answer[command]] == ["01", "01", "NA", "NA", "B", "B"]
    saved = pd.read_csv(tmp_path / "out.csv")[field]
    assert saved[:4].tolist() == pytest.approx([each[field] for each in answer[command][:4]])
    printed = tvnn(command, panel_file, "--show", "rsv")
    assert f"{saved[1]:.4g} (" in printed.out and "flu" not in printed.out
    assert "'B: rsv'. A r" in printed.err


def test_growth_compares_the_groups_of_a_plate_map(tvnn, tmp_path):
    for table, name in zip(two_strains(), ("plate", "map"), strict=True):
        table.replace("mutant", "=mutant").to_csv(tmp_path / f"{name}.csv", index=False)
    asked = ["growth", tmp_path / "plate.csv", "--design", tmp_path / "map.csv", "--by", "strain"]
    printed = tvnn(*asked, "--blank", "C1:C5")
    assert "Max rate differs at q < 0.05 in 1 of 1 pair" in printed.out
    assert "from 5 blanks" in printed.err and "--blank sets another" in printed.err
    answer = tvnn(*asked, "--json", "-o", tmp_path / "out.csv").json()
    groups, pairs = (pd.read_csv(tmp_path / f"out.{n}.csv") for n in ("groups", "comparisons"))
    assert groups["strain"].tolist() == ["'=mutant", "WT"] and set(groups["time_unit"]) == {"hour"}
    assert pairs["p"].tolist() == pytest.approx([each["p"] for each in answer["comparisons"]])


def test_regimes_prints_a_timeline_and_what_each_regime_is(tvnn, wave_file, wave_rows, tmp_path):
    [span] = tvnn("regimes", wave_file, "--json", "-o", tmp_path / "out.csv").json()["spans"]
    assert (span["start"], span["end"]) == (wave_rows[0][0], wave_rows[-1][0])
    assert pd.read_csv(tmp_path / "out.csv")["label"].tolist() == [span["label"]]
    printed = tvnn("regimes", wave_file).out
    assert "A cycle of 26 weeks" in printed and "oscillating" in printed.splitlines()[-1]


def test_a_threshold_that_is_never_passed_prints_no_time(tvnn, wave_file):
    printed = tvnn("forecast", wave_file, "--horizon", 2, "--above", 1e9).out
    assert "Chances" in printed and "likeliest" not in printed and "None" not in printed
