import csv

import pytest

from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.store import Store
from tvnn_forecast.pretraining import pretrain
from tvnn_forecast.pretraining.plan import Plan


def test_train_publishes_with_its_settings_and_no_label(tvnn, save_rows, wave_rows, tmp_path):
    rows = [[*row, "high" if row[1] > 50 else "low"] for row in wave_rows]
    file, store = save_rows([["date", "flu", "rsv", "label"], *rows]), tmp_path / "store"
    command = ("train", file, "--name", "m", "--horizon", 4, "--steps", 0, "--store", store)
    assert "Skill against the last-value forecast: 0." in tvnn(*command).out
    document = tvnn(*command, "--segment", 6, "--no-local", "--alpha", 0.2, "--json").json()
    stored = Store(store).open("forecaster", "m")
    assert document["model"] == stored.ref.model_dump()
    assert stored.meta["columns"] == ["flu", "rsv"]
    chosen = {"segment": 6, "use_local": False, "use_global": True, "alpha": 0.2, "steps": 0}
    assert chosen.items() <= stored.meta["settings"].items()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--name", "../up"), "name"),
        (("--alpha", 1), "--alpha"),
        (("--no-global", "--no-local"), "Both modules"),
    ],
)
def test_train_refuses_before_it_starts(tvnn, wave_file, tmp_path, options, words):
    ended = tvnn("train", wave_file, "--name", "m", "--horizon", 4, "--store", tmp_path, *options)
    assert (ended.code, ended.err.count("\n")) == (2, 1)
    assert words in ended.err


def test_backtest_trains_on_the_older_rows_only(tvnn, panel_file, tmp_path):
    options = ("--id-column", "location", "--horizon", 4, "--steps", 0, "--origins", 5, "--json")
    ended = tvnn("backtest", panel_file, *options, "-o", tmp_path / "out.png")
    report = BacktestResponse.model_validate(ended.json())
    assert (report.held_out, report.series, report.origins) == (True, 2, 10)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_backtest_trains_only_when_asked(tvnn, wave_file):
    def model(*options):
        return tvnn("backtest", wave_file, "--horizon", 2, "--json", *options).json()["model"]

    assert model() == model("--model", "tvnn/base")
    assert (model()["name"], model("--train", "--steps", 0)["name"]) == ("tvnn/base", "unsaved")
    ended = tvnn("backtest", wave_file, "--horizon", 2, "--train", "--model", "wave")
    assert (ended.code, "--train" in ended.err) == (2, True)


def test_pretrain_hands_its_options_to_the_job(tvnn, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(pretrain, "pretrain", lambda *arguments: calls.append(arguments[:3]))
    options = "--steps", 3, "--seed", 5, "--no-local", "--device", "cpu"
    assert tvnn("pretrain", "-o", tmp_path, *options).code == 0
    assert calls == [(tmp_path, Plan(steps=3, seed=5, use_local=False), "cpu")]


def test_backtest_of_a_stored_model_says_that_it_saw_the_rows(tvnn, wave_file, tmp_path):
    ended = tvnn("backtest", wave_file, "--model", "wave", "--horizon", 4, "-o", tmp_path / "s.csv")
    assert ended.out.startswith("The model was trained on these rows")
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert len(rows) == 4 * (1 + 4 + 2)
    assert f"{float(rows[0]['rmse']):.4g}" in ended.out


def test_backtest_exports_a_window_of_forecasts_that_a_spreadsheet_will_not_run(
    tvnn, save_rows, wave_rows, tmp_path
):
    file, out = save_rows([["date", "=flu", "rsv"], *wave_rows]), tmp_path / "past.csv"
    window = ("--horizon", 2, "--start", wave_rows[100][0], "--end", wave_rows[103][0])
    ended = tvnn("backtest", file, *window, "--format", "forecasts", "-o", out)
    assert ended.out.startswith("Too few forecasts for a verdict")
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert (len(rows), rows[0]["column"], rows[0]["origin"]) == (12, "'=flu", wave_rows[99][0])
    assert float(rows[-1]["truth"]) == pytest.approx(wave_rows[103][2])
    series = tvnn("backtest", file, *window, "--format", "series").out
    assert series.startswith("id,column,method,horizon,rmse")
    assert tvnn("backtest", file, *window, "--format", "series", "--json").code == 2


def test_backtest_holds_out_the_subject_that_is_named(tvnn, panel_file):
    options = ("--id-column", "location", "--horizon", 4, "--steps", 0, "--hold-out", "subjects")
    report = tvnn("backtest", panel_file, *options, "--id", "01", "--known", "rsv", "--json").json()
    assert {(each["id"], each["column"]) for each in report["by_series"]} == {("01", "flu")}


def test_backtest_of_a_short_file_explains_its_cut(tvnn, save_rows, wave_rows):
    file = save_rows([["date", "flu", "rsv"], *wave_rows[:10]])
    for horizon, kept in ((8, 2), (12, 0)):
        ended = tvnn("backtest", file, "--horizon", horizon, "--steps", 0)
        assert ended.code == 2
        assert f"the other {kept} of 10" in ended.err


@pytest.mark.parametrize(("options", "name"), [((), "tvnn/base"), (("--model", "wave"), "wave")])
def test_dynamics_gives_dated_matrices_and_the_period_in_weeks(
    tvnn, wave_file, tmp_path, options, name
):
    ended = tvnn("dynamics", wave_file, *options, "--json", "-o", tmp_path / "out.png")
    report = DynamicsResponse.model_validate(ended.json())
    assert report.model.name == name
    assert (report.modes[0].period, report.time_unit) == (pytest.approx(26, abs=0.1), "week")
    assert report.change_points == []
    assert report.matrices[0].start < report.matrices[0].end < report.matrices[1].start
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert "period (weeks)" in tvnn("dynamics", wave_file).out


def test_dynamics_of_a_panel_has_a_result_for_each_series(tvnn, panel_file):
    results = tvnn("dynamics", panel_file, "--id-column", "location", "--json").json()["results"]
    assert len(results) == 3
    assert {each["id"] for each in results if each.get("modes")} == {"01", "NA"}
