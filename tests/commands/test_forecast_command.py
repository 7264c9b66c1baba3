import csv
import io
import json

import pytest

from tvnn.schemas.forecast import BatchResponse, ForecastResponse

STORED = ("--model", "wave", "--horizon", 3)
PANEL = (*STORED, "--id-column", "location")


def test_every_format_gives_the_same_forecast(tvnn, wave_file, tmp_path):
    document = tvnn("forecast", wave_file, *STORED, "--quantiles", "0.9,.025", "--json").json()
    response = ForecastResponse.model_validate(document)
    assert response.forecast.time == ["2024-10-05", "2024-10-12", "2024-10-19"]
    assert list(response.quantiles) == ["0.025", "0.9"]
    flu = [row[0] for row in response.forecast.values]

    text = tvnn("forecast", wave_file, *STORED, "--format", "csv").out
    assert [float(row["flu"]) for row in csv.DictReader(io.StringIO(text))] == flu
    table = tvnn("forecast", wave_file, *STORED).out.splitlines()
    assert table[1].split()[:3] == ["flu", "2024-10-05", f"{flu[0]:.4g}"]
    for name in ("out.csv", "out.JSON", "out.png"):
        assert tvnn("forecast", wave_file, *STORED, "-o", tmp_path / name).code == 0
    assert (tmp_path / "out.csv").read_text() == text
    assert json.loads((tmp_path / "out.JSON").read_text())["forecast"] == document["forecast"]
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_each_series_gets_its_own_result_or_error(tvnn, panel_file):
    ended = tvnn("forecast", panel_file, *PANEL, "--json")
    results = BatchResponse.model_validate(ended.json()).results
    assert {each.forecast.id for each in results if hasattr(each, "forecast")} == {"01", "NA"}
    assert [each.error.code for each in results if hasattr(each, "error")] == ["too_few_rows"]
    assert "No result for 'B'" in ended.err
    assert (
        tvnn("forecast", panel_file, *PANEL, "--id", "NA", "--json").json()["forecast"]["id"]
        == "NA"
    )
    assert tvnn("forecast", panel_file, *PANEL, "--id", "B").code == 2


def test_hubverse_has_23_levels_for_each_location_and_week(tvnn, save_rows, wave_rows):
    rows = [[at, time, round(flu), rsv] for at in ("01", "US") for time, flu, rsv in wave_rows]
    file = save_rows([["location", "date", "flu", "rsv"], *rows])
    command = ("forecast", file, *PANEL, "--format", "hubverse", "--show", "flu")
    ended = tvnn(*command)
    rows = list(csv.DictReader(io.StringIO(ended.out)))
    assert len(rows) == 2 * 3 * 23
    assert {row["reference_date"] for row in rows} == {"2024-10-05"}
    assert "partial: it ends at horizon 2" in ended.err

    rows = list(csv.DictReader(io.StringIO(tvnn(*command, "--samples", 150).out)))
    paths = {}
    for row in (row for row in rows if row["output_type"] == "sample"):
        paths.setdefault(row["output_type_id"], []).append((row["location"], row["horizon"]))
        assert row["value"].isdigit() and len(row["output_type_id"]) <= 15
    whole = [[(at, horizon) for horizon in "012"] for at in ("01", "US") for _ in range(100)]
    assert [*paths.values()] == whole
    assert "--samples 100" in tvnn(*command, "--samples", 20).err


def test_the_notes_that_matter_come_first_and_the_routine_ones_share_a_line(tvnn, save_rows):
    rows = [[at, "ward", day, "NA" if day == 5 else 7] for day in range(30, 0, -1) for at in "AB"]
    ended = tvnn(
        "forecast", save_rows([["location", "kind", "day", "beds"], *rows]), "--horizon", 2
    )
    matters, routine = ended.err.splitlines()
    assert matters.startswith("note: Nothing has changed in 'beds'")
    assert routine.startswith("routine: took ids from a column") and "sorted the rows" in routine


def test_with_a_training_option_it_trains_and_stores_nothing(tvnn, save_rows, wave_rows, tmp_path):
    names = ["$\\bad{$ [red]流感", "=1+1\x1b[2J"]
    file, store = save_rows([["date", *names], *wave_rows]), tmp_path / "store"
    options = ("--horizon", 3, "--steps", 0, "--store", store)
    ended = tvnn("forecast", file, *options, "--json", "-o", tmp_path / "out.png")
    assert ended.json()["forecast"]["columns"][0] == names[0]
    assert ended.json()["model"]["name"] == "unsaved"
    assert (tmp_path / "out.png").exists()
    table = tvnn("forecast", file, *options)
    assert names[0] in table.out
    assert "\x1b" not in table.out + table.err
    assert not store.exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--quantiles", "10,90"), "between 0 and 1"),
        (("--quantiles", "nan"), "between 0 and 1"),
        (("--model", "other"), "'wave'"),
        (("--show", "covid"), "'flu', 'rsv'"),
        (("--id", "US"), "no id"),
        (("--columns", "flu"), "'rsv'"),
        (("--json", "--format", "csv"), "stdout"),
        (("--format", "hubverse", "--show", "flu"), "location"),
        (("-o", "out.pdf"), ".png"),
        (("-o", "no/such/out.csv"), "does not exist"),
        (("--seed", "-1"), "--seed"),
    ],
)
def test_bad_options_get_one_line(tvnn, wave_file, options, words):
    ended = tvnn("forecast", wave_file, *STORED, *options)
    assert (ended.code, ended.out, ended.err.count("\n")) == (2, "", 1)
    assert words in ended.err


@pytest.mark.parametrize("command", ["forecast", "backtest"])
def test_a_column_that_the_model_lacks_cannot_be_shown(tvnn, save_rows, wave_rows, command):
    file = save_rows([["date", "flu", "rsv", "covid"], *([*row, row[1] ** 2] for row in wave_rows)])
    ended = tvnn(command, file, *STORED, "--show", "covid")
    assert (ended.code, "--show names 'covid'" in ended.err) == (2, True)


def test_a_failure_leaves_the_input_and_an_old_output(tvnn, wave_file, tmp_path):
    before, link, old = wave_file.read_bytes(), tmp_path / "link.csv", tmp_path / "old.csv"
    link.symlink_to(wave_file)
    old.write_text("kept")
    for output in (wave_file, link):
        assert "is the input file" in tvnn("forecast", wave_file, *STORED, "-o", output).err
    assert tvnn("forecast", wave_file, *STORED, "--format", "hubverse", "-o", old).code == 2
    assert (wave_file.read_bytes(), old.read_text()) == (before, "kept")


def test_a_column_that_one_subject_lacks_shifts_no_other(tvnn, save_rows, wave_rows, tmp_path):
    rows = [["A", time, "", rsv] for time, _, rsv in wave_rows] + [["B", *r] for r in wave_rows]
    file = save_rows([["location", "date", "flu", "rsv"], *rows])
    ended = tvnn("forecast", file, *PANEL, "--format", "csv")
    cells = [
        (row["id"], bool(row["flu"]), bool(row["rsv"])) for row in csv.DictReader(ended.out.split())
    ]
    assert cells == [("A", False, True)] * 3 + [("B", True, True)] * 3
    table = tvnn("forecast", file, *PANEL).out.splitlines()
    assert [line.split()[:2] for line in table[1::3]] == [["A", "rsv"], ["B", "flu"], ["B", "rsv"]]
    for command in ("forecast", "backtest"):
        assert tvnn(command, file, *PANEL, "-o", tmp_path / "out.png").code == 0


def test_known_drivers_are_read_ahead_and_left_out(tvnn, save_rows, wave_rows, tmp_path):
    rows = [
        [time, flu - 15 * (at % 7 == 3) if at < 296 else "", "yes" if at % 7 == 3 else "no"]
        for at, (time, flu, _) in enumerate(wave_rows)
    ]
    file, known = save_rows([["date", "flu", "closed"], *rows]), ("--known", "Closed")
    made = tvnn("forecast", file, "--horizon", 4, *known, "--json").json()["forecast"]
    assert made["columns"] == ["flu"] and made["time"] == [row[0] for row in rows[296:]]
    truth = [flu - 15 * (at == 1) for at, (_, flu, _) in enumerate(wave_rows[296:])]
    assert [flu for [flu] in made["values"]] == pytest.approx(truth, abs=2)
    assert tvnn("forecast", file, "--horizon", 4, *known, "-o", tmp_path / "flu.png").code == 0
    short = tvnn("forecast", file, "--horizon", 5, *known)
    assert short.code == 2 and "no value of 'closed' in 1 of them: '2024-10-05'" in short.err
