"""The library and `tvnn.Client` take the same arguments, and give the same results."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.processes import serving
from tvnn.errors import InputError
from tvnn.schemas.common import Series
from tvnn.tables.options import ReadOptions
from tvnn_cli.output import json_bytes

SHARED = [
    "anomalies",
    "backtest",
    "classify",
    "dynamics",
    "forecast",
    "growth",
    "regimes",
    "rhythms",
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    with (
        serving("pattern", store) as pattern,
        serving("forecast", store, "--pattern-url", pattern.url) as service,
        tvnn.Client(service.url, pattern.url) as client,
    ):
        yield client


@pytest.fixture
def plate():
    """Times that are plain numbers, with their unit in the header; one gap; one short series."""
    hours, random = np.arange(120) / 2, np.random.default_rng(0)
    wells = [
        pd.DataFrame(
            {
                "site": site,
                "time_h": hours,
                "glow": 20 + 5 * np.sin(hours * np.pi / 6 + shift) + random.normal(0, 0.3, 120),
                "od": 0.05 + 1 / (1 + np.exp(6 - hours / 5)) + random.normal(0, 0.005, 120),
            }
        )
        for site, shift in (("01", 0), ("NA", 2))
    ]
    wells[0].loc[50, "glow"] = np.nan
    return pd.concat([*wells, wells[1].tail(1).assign(site="B")], ignore_index=True)


def test_the_client_reports_a_series_that_cannot_be_read(client, plate):
    result = client.forecast(pd.concat([plate, plate.head(1).assign(glow=0.0)]), 2)
    assert (result.ids, result.errors["01"].code) == (["NA"], "duplicate_time")


def test_each_function_that_both_have_takes_the_same_arguments():
    with tvnn.Client() as client:
        assert [name for name in tvnn.__all__ if hasattr(client, name)] == SHARED
        for name in SHARED:
            signature = inspect.signature(getattr(tvnn, name))
            assert inspect.signature(getattr(client, name)) == signature
            assert {"data", "id", "progress", "id_column", "options"} <= {*signature.parameters}


@pytest.mark.parametrize("data", ["panel", "plate"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("forecast", {"horizon": 4, "quantiles": [0.025], "samples": 3, "above": 21, "seed": 2}),
        ("forecast", {"horizon": 2, "id": "NA", "peaks": True}),
        ("backtest", {"horizon": 2, "origins": 4, "complete": True}),
        ("dynamics", {}),
        ("growth", {"window": 10}),
        ("rhythms", {}),
        ("regimes", {}),
    ],
)
def test_both_give_the_same_answers_on_a_panel(client, request, data, name, arguments):
    table = request.getfixturevalue(data)
    remote, local = (
        getattr(each, name)(table, id_column="site", progress=False, **arguments)
        for each in (client, tvnn)
    )
    assert type(remote) is type(local)
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())
    assert remote.notices == local.notices
    assert json_bytes(remote.to_payload()) == json_bytes(local.to_payload())
    assert (remote.to_text(), remote.to_csv()) == (local.to_text(), local.to_csv())


def test_both_take_a_series_and_whole_read_options(client, panel, wave_series):
    for each in (client, tvnn):
        assert each.forecast(Series(**wave_series), 3).forecast.shape == (3, 2)
        result = each.forecast(panel, 3, options=ReadOptions(id_column="site"), columns="flu")
        assert (result.ids, result.columns, [*result.errors]) == (["01", "NA"], ["flu"], ["B"])


def test_the_client_refuses_what_only_this_process_can_do(client, wave):
    with pytest.raises(InputError, match=r"`Client\.start_job`"):
        client.backtest(wave, 2, train=True)
    with pytest.raises(InputError, match="Leave out `store`"):
        client.dynamics(wave, store="elsewhere")
    assert [each.code for each in client.forecast(wave, 2, seed=1).notices] == ["option_unused"]


def test_a_function_can_be_sent_to_another_process():
    assert b"forecast" in pickle.dumps(tvnn.forecast)  # Pickled by name, or it raises.


@pytest.mark.parametrize("change", ["2025-03-30", "2025-10-26"])
@pytest.mark.parametrize("step", ["h", "D", "W-SUN"])
@pytest.mark.parametrize("rows", [100, 110], ids=["change ahead", "change behind"])
def test_times_cross_a_clock_change_in_their_zone(client, tmp_path, change, step, rows):
    first = pd.date_range(end=change, periods=100, freq=step, tz="Europe/Berlin")[0]
    times = pd.date_range(first, periods=120, freq=step)
    data = pd.DataFrame({"y": 5 + np.sin(np.arange(rows))}, times[:rows])
    data.to_parquet(file := tmp_path / "zoned.parquet")
    here, there = tvnn.forecast(data, 6), client.forecast(data, 6)
    assert there.forecast.equals(here.forecast)
    for result in (here, there, tvnn.forecast(file, 6)):
        assert list(map(str, result.forecast.index)) == list(map(str, times[rows : rows + 6]))
    for caller in (tvnn, client):
        past = caller.backtest(data, 6, origins=3, complete=True).forecast_frame()
        rows_of_times = times.get_indexer(past["time"])
        assert list(map(str, past["time"])) == list(map(str, times[rows_of_times]))
        assert past["truth"].tolist() == data["y"].iloc[rows_of_times].tolist()
