"""Folders of Parquet files and Dask frames give the rows that one table in memory gives."""

import os
import signal
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from dask.callbacks import Callback
from distributed import Client, LocalCluster

import tvnn
from tests.library.panels import COLUMNS, assert_same_rows, counts, with_short_series
from tvnn.errors import InputError
from tvnn.tables.formats import folder
from tvnn_cli.main import build_app

TABLE = with_short_series(counts(40))
BY_WEEK = TABLE.sort_values("ds", kind="stable", ignore_index=True)
"""So that every id spans every file or partition."""


@pytest.fixture(scope="module")
def expected():
    return tvnn.forecast(TABLE, 3).to_frame()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "CELLS_IN_PART", 900)
    (path := tmp_path / "in").mkdir()
    for number, rows in enumerate(np.array_split(BY_WEEK.index, 4)):
        part = BY_WEEK.loc[rows].astype({"y": float if number else int})
        part.to_parquet(path / f"{number}.parquet")
    (path / "_SUCCESS").touch()
    return path


def command(*arguments):
    build_app()(["forecast", *map(str, arguments), "--horizon", "3"], standalone_mode=False)


def assert_whole_output(found, expected):
    assert list(found) == [*COLUMNS, "error"]
    failed = found[found["error"].notna()]
    assert failed["id"].tolist() == [7]
    assert "has 1 usable row" in failed["error"].item()
    assert_same_rows(found[found["error"].isna()], expected)


def test_a_folder_is_forecast_in_parts_past_the_limit_on_series(files, expected, monkeypatch):
    monkeypatch.setattr("tvnn.tables.read.MAX_SERIES", 5)
    stages = []
    result = tvnn.forecast(files, 3, progress=lambda done, stage: stages.append(stage))
    assert_same_rows(result.to_frame(), expected)
    assert (list(result.errors), stages[-1]) == (["7"], "with 41 series done")
    assert sum(stage.endswith("series done") for stage in stages) == 5
    assert result[123].koopman == tvnn.forecast(TABLE, 3)[123].koopman


def test_the_command_streams_a_folder_to_parquet(files, expected, tmp_path, capsys):
    command(files, "-o", tmp_path / "out.parquet")
    assert_whole_output(pd.read_parquet(tmp_path / "out.parquet"), expected)
    assert "error: No result for '7'" in capsys.readouterr().err
    TABLE.to_parquet(tmp_path / "one.parquet")
    command(tmp_path / "one.parquet", "-o", tmp_path / "out.parquet")
    assert_whole_output(pd.read_parquet(tmp_path / "out.parquet"), expected)
    with pytest.raises(InputError, match="inside the input folder"):
        command(files, "-o", files / "out.parquet")


def test_subfolders_give_ids_and_a_refused_series_costs_the_others_nothing(tmp_path):
    table = counts(3).rename(columns={"unique_id": "site"})
    pd.concat([table, table.tail(1).assign(y=-1.0)]).to_parquet(tmp_path, partition_cols=["site"])
    result = tvnn.forecast(tmp_path, 2)
    assert (result.ids, result.errors["102"].code) == (["100", "101"], "duplicate_time")
    assert tvnn.forecast(tmp_path, 2, id="101", repeats="last").ids == ["101"]


def test_the_command_reports_a_series_of_a_file_that_cannot_be_read(tmp_path):
    pd.concat([counts(3), counts(3).head(1).assign(y=0.0)]).to_csv(tmp_path / "in.csv", index=False)
    command(tmp_path / "in.csv", "-o", tmp_path / "out.parquet")
    failed = pd.read_parquet(tmp_path / "out.parquet").dropna(subset="error")
    assert failed["id"].tolist() == ["100"]
    assert "have the same time" in failed["error"].item()


def test_increments_are_settled_for_every_part(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "CELLS_IN_PART", 60)
    days = pd.date_range("2024-01-01", periods=20)
    # Alone, the counts of any site but the first would pass for totals.
    rows = [
        (site, days[day], days[day + delay], count)
        for site, by_delay in enumerate([(900, 100), (1, 2), (1, 2), (1, 2)])
        for delay, count in enumerate(by_delay)
        for day in range(20 - delay)
    ]
    table = pd.DataFrame(rows, columns=["site", "reference_date", "report_date", "count"])
    table.to_parquet(tmp_path / "in.parquet")
    assert_same_rows(tvnn.forecast(tmp_path, 2).to_frame(), tvnn.forecast(table, 2).to_frame())


def test_a_column_that_is_empty_in_the_first_rows_is_still_forecast(files, monkeypatch):
    monkeypatch.setattr("tvnn_library.partitions.SAMPLE_ROWS", 200)
    for number, path in enumerate(sorted(files.glob("*.parquet"))):
        part = pd.read_parquet(path)
        part.assign(z=part["y"] / 3 if number else np.nan).to_parquet(path)
    assert tvnn.forecast(files, 2).columns == ["y", "z"]


def sites(*times):
    """Four series, which take these times in turn."""
    tables = (pd.DataFrame({"site": at, "time": times[at % len(times)]}) for at in range(4))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(value=np.random.default_rng(0).poisson(50, len(table)) * 1.0)


DAYS = pd.date_range("2024-01-01", periods=42)
DAILY = sites(DAYS)
SHOWN_BY_SOME_SERIES = {
    "the order of day and month": sites(*(d.strftime("%d/%m/%Y") for d in (DAYS, DAYS[31:]))),
    "weeks, not months": sites(np.r_[202340:202353, 202401:202411], np.r_[202401:202411]),
    "steps": sites(DAYS, DAYS[::2], DAYS[::7], DAYS[:1]),
    "variables in rows": pd.concat([DAILY.assign(variable="a"), DAILY[:42].assign(variable="b")]),
}


def in_parts(table, path, monkeypatch):
    """The output for a folder and for a Dask frame, in parts of about one series."""
    monkeypatch.setattr(folder, "CELLS_IN_PART", 60)
    (path / "in").mkdir()
    table.to_parquet(path / "in" / "0.parquet", index=False)
    command(path / "in", "-o", path / "out.parquet")
    frame = dd.from_map(lambda rows: table[:rows], [len(table), *[0] * 7], meta=table[:0])
    return pd.read_parquet(path / "out.parquet"), tvnn.forecast(frame, 3).compute()


@pytest.mark.parametrize("what", SHOWN_BY_SOME_SERIES)
def test_a_part_is_read_as_the_whole_table_is(what, tmp_path, monkeypatch):
    expected = tvnn.forecast(SHOWN_BY_SOME_SERIES[what], 3).to_frame()
    for found in in_parts(SHOWN_BY_SOME_SERIES[what], tmp_path, monkeypatch):
        found = found[found["error"].isna()].astype(expected.dtypes)
        assert_same_rows(found, expected)


def test_faulty_series_are_reported_and_cost_the_others_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tvnn_library.partitions.SAMPLE_ROWS", 60)
    table = counts(8).astype({"unique_id": "Int64", "ds": str})
    table.loc[70, "y"], table.loc[90:119, "y"] = np.inf, np.nan
    table.loc[130, "ds"], table.loc[160, "unique_id"] = "2024-13-45", None
    reasons = {102: "'inf'", 103: "0 usable rows", 104: "2024-13-45", -1: "no id"}
    expected = tvnn.forecast(table[~table["unique_id"].isin(reasons)].dropna(), 3).to_frame()
    for found in in_parts(table, tmp_path, monkeypatch):
        errors = found.dropna(subset="error").fillna({"id": -1}).set_index("id")["error"]
        assert sorted(errors.index) == sorted(reasons)
        assert all(words in errors[id] for id, words in reasons.items())
        assert_same_rows(found[found["error"].isna()].astype(expected.dtypes), expected)


def test_a_run_that_fails_leaves_the_old_output(files, tmp_path):
    (out := tmp_path / "out.parquet").write_text("old")
    with pytest.raises(InputError, match="names 'z'"):  # Every series fails.
        command(files, "-o", out, "--kind", "z=count")
    (files / "9.parquet").write_text("cut short")
    with pytest.raises(InputError, match=r"9\.parquet"):
        command(files, "-o", out)
    assert (out.read_text(), sorted(os.listdir(tmp_path))) == ("old", ["in", "out.parquet"])  # noqa: PTH208


KILLED_AFTER_A_PART = """
import runpy, signal, pyarrow.parquet as pq
write = pq.ParquetWriter.write_table
pq.ParquetWriter.write_table = lambda *part: (write(*part), signal.raise_signal(signal.SIGKILL))
runpy.run_module("tvnn_cli", run_name="__main__")
"""


def test_a_run_that_is_killed_leaves_no_output(files, tmp_path):
    arguments = ["forecast", "in", "--horizon", "3", "-o", "out.parquet"]
    run = subprocess.run([sys.executable, "-c", KILLED_AFTER_A_PART, *arguments], cwd=tmp_path)
    assert (run.returncode, list(tmp_path.glob("*.parquet"))) == (-signal.SIGKILL, [])
    assert list(tmp_path.glob(".*")), "It had begun to write."


def test_a_dask_frame_is_forecast_lazily_where_ids_span_partitions(expected):
    forecasts = []
    with Callback(pretask=lambda key, *_: forecasts.append("dask_partition" in str(key))):
        lazy = tvnn.forecast(dd.from_pandas(BY_WEEK, npartitions=50), 3, id_column="unique_id")
        assert isinstance(lazy, dd.DataFrame) and not any(forecasts)
        found = lazy.compute()
        assert any(forecasts)
    assert found.dtypes.equals(lazy.dtypes)
    assert_whole_output(found, expected)
    with pytest.raises(InputError, match="need times"):
        tvnn.forecast(dd.from_pandas(TABLE.drop(columns="ds"), 2), 3, id_column="unique_id")


def die_once(rows, marker):
    """Kills the first worker that finishes a partition."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return rows
    return os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.slow
def test_two_workers_give_the_same_rows_even_if_one_is_killed(
    files, expected, tmp_path, trained_store, panel
):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster):
        lazy = tvnn.forecast(dd.read_parquet(files), 3)
        killing = lazy.map_partitions(die_once, tmp_path / "killed", meta=lazy._meta)
        assert_whole_output(killing.compute(), expected)
        assert (tmp_path / "killed").exists()

        command(files, "-o", tmp_path / "out.parquet", "--scheduler", cluster.scheduler_address)
        assert_whole_output(pq.read_table(tmp_path / "out.parquet").to_pandas(), expected)

        model = tvnn.load("wave", store=trained_store)  # The workers know of no store.
        found = tvnn.forecast(dd.from_pandas(panel, 3), 3, model=model).compute()
        assert_same_rows(
            found.dropna(subset="time"), tvnn.forecast(panel, 3, model=model).to_frame()
        )
