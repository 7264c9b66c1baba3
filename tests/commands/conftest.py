import csv
import json
import sys
from dataclasses import dataclass

import pytest

from tvnn_cli.main import main


@dataclass
class Ended:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def tvnn(monkeypatch, capsys, trained_store):
    """Runs the command in this process, so that torch is imported only once."""
    monkeypatch.setenv("TVNN_STORE", str(trained_store))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tvnn", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Ended(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def save_rows(tmp_path):
    def save(rows):
        path = tmp_path / "data.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return save


@pytest.fixture
def wave_rows(wave_series):
    return [
        [time, *row] for time, row in zip(wave_series["time"], wave_series["values"], strict=True)
    ]


@pytest.fixture
def wave_file(save_rows, wave_rows):
    return save_rows([["date", "flu", "rsv"], *wave_rows])


@pytest.fixture
def panel_file(save_rows, wave_rows):
    """Locations 01 and NA have every week, and B has one."""
    rows = [[place, *row] for place in ("01", "NA") for row in wave_rows]
    return save_rows([["location", "date", "flu", "rsv"], *rows, ["B", *wave_rows[-1]]])
