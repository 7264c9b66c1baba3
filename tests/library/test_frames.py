"""Panels in bulk, and the frames of other libraries."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from utilsforecast import losses

import tvnn
from tests.library.panels import COLUMNS, assert_same_rows, counts, with_short_series
from tvnn.errors import InputError
from tvnn.tables import read
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.prediction import Prediction


def untidy() -> pd.DataFrame:
    """Pairs of series with each thing that the reader repairs, and some with nothing wrong."""
    table = counts(20, 40)
    table["y"] += 100
    pair, row = (table["unique_id"] - 100) // 2, table.groupby("unique_id").cumcount()
    table.loc[(pair == 1) & (row == 7), "y"] = np.nan
    table.loc[(pair == 2) & row.between(2, 6), "y"] = 0
    table.loc[pair == 3, "ds"] += pd.Timedelta(days=1)
    table.loc[(table["unique_id"] == 109) & (row == 9), "ds"] += pd.Timedelta(days=1)
    skipped = ((pair == 5) & (row == 20)) | ((pair == 6) & row.between(10, 25))
    parts = [table[~skipped & (pair != 7)], table[pair == 7][::-1], table[(pair == 8) & (row == 3)]]
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize("options", [{}, {"zeros": "missing"}, {"step": "2w"}, {"repeats": "sum"}])
def test_series_are_read_in_bulk_as_they_are_one_by_one(monkeypatch, options):
    together = tvnn.read(untidy(), **options)
    monkeypatch.setattr(read, "arrange_alike", lambda *_: ())
    apart = tvnn.read(untidy(), **options)
    assert set(together.notices) == set(apart.notices)
    pd.testing.assert_frame_equal(together.to_frame(), apart.to_frame())
    assert [f.axis.key for f in together.frames] == [f.axis.key for f in apart.frames]


def test_a_panel_gets_the_numbers_that_each_series_gets_alone():
    table = untidy()
    alone = [tvnn.forecast(own, 3, id_column="unique_id") for _, own in table.groupby("unique_id")]
    together = tvnn.forecast(table, 3)
    assert_same_rows(together.to_frame(), pd.concat(each.to_frame() for each in alone))
    assert together.to_frame()["id"].unique().tolist() == table["unique_id"].unique().tolist()
    np.testing.assert_allclose(together.forecast.loc[111], alone[11].forecast, rtol=1e-4)
    assert together[111].koopman == alone[11].koopman


def test_a_clean_panel_is_arranged_and_cut_once_and_makes_no_response(monkeypatch):
    calls = Counter()
    for owner, name in ((read.Repairs, "arrange"), (pipeline, "_cut"), (Prediction, "payload")):
        original = getattr(owner, name)

        def counted(*given, name=name, function=original):
            calls[name] += 1
            return function(*given)

        monkeypatch.setattr(owner, name, counted)
    result = tvnn.forecast(counts(200), 70)
    assert (len(result.to_frame()), len(result.forecast)) == (14_000, 14_000)
    assert "200 series" in repr(result)
    assert calls == {"arrange": 1, "_cut": 1}
    assert [notice.code for notice in result.notices].count("horizon_extended") == 1


def test_batches_on_several_threads_keep_their_order(monkeypatch):
    whole = tvnn.forecast(untidy(), 3).to_frame()
    monkeypatch.setattr(pipeline, "CELLS_IN_BATCH", 4000)
    monkeypatch.setattr("tvnn_library.forecasting._threads", lambda: 3)
    pd.testing.assert_frame_equal(tvnn.forecast(untidy(), 3).to_frame(), whole, rtol=1e-4)


def test_pandas_polars_and_arrow_give_equal_numbers_in_their_own_frames():
    table = untidy()
    expected = tvnn.forecast(table, 3).to_frame()
    assert (list(expected), expected["id"].dtype) == (COLUMNS, np.int64)
    for given in (pl.from_pandas(table), pa.table(table)):
        result = tvnn.forecast(given, 3)
        assert type(result.to_frame()) is type(given)
        pd.testing.assert_frame_equal(result.to_frame().to_pandas(), expected, check_exact=True)
        assert "20 series" in repr(result)


@pytest.mark.parametrize("kind", [pl.Int16, pl.UInt64, pl.String, pl.Categorical])
def test_ids_and_dates_keep_their_types(kind):
    given = pl.from_pandas(counts(2)).with_columns(
        pl.col("unique_id").cast(pl.String).cast(kind), pl.col("ds").dt.date()
    )
    found = tvnn.forecast(given, 2).to_frame()
    assert (found["id"].dtype, found["time"].dtype) == (kind, pl.Date)
    assert found["id"].unique(maintain_order=True).to_list() == given["unique_id"][::30].to_list()


def test_numpy_arrays_are_rows_by_columns_with_any_series_first():
    values = counts(6)["y"].to_numpy().reshape(3, 2, 30).swapaxes(1, 2)
    panel = tvnn.forecast(values, 4).forecast
    assert panel.index.tolist() == [(id, time) for id in range(3) for time in range(30, 34)]
    np.testing.assert_allclose(tvnn.forecast(values[1], 4).forecast, panel.loc[1], rtol=1e-4)
    rising = tvnn.forecast(np.arange(30.0), 2).forecast  # A first column is not taken for time.
    np.testing.assert_allclose(rising["value"], [30, 31], atol=1)
    with pytest.raises(InputError, match="4 dimensions"):
        tvnn.forecast(values[None], 4)
    with pytest.raises(InputError, match="Collect"):
        tvnn.forecast(pl.LazyFrame({"y": [1, 2, 3]}), 4)


def test_utilsforecast_scores_the_output_with_only_a_rename():
    table = counts(5, 34)
    past = table.groupby("unique_id").head(30)
    made = tvnn.forecast(past, 4).to_frame().rename(columns={"id": "unique_id", "time": "ds"})
    scored = table.merge(made, on=["unique_id", "ds"])
    errors = losses.mae(scored, ["forecast"])
    assert errors["unique_id"].tolist() == [100, 101, 102, 103, 104]
    assert (errors["forecast"] < 20).all()
    assert (losses.quantile_loss(scored, {"tvnn": "0.9"}, q=0.9)["tvnn"] > 0).all()


def test_numbered_times_called_ds_are_times():
    assert tvnn.read(counts(2).assign(ds=[*range(30)] * 2)).layout.time_columns == ("ds",)


def test_a_failed_series_is_in_the_output_with_its_reason():
    result = tvnn.forecast(with_short_series(counts(2)), 2)
    assert result.to_frame()["id"].tolist() == [100, 100, 101, 101]
    *answered, failed = result.to_arrow().to_pylist()
    assert [row["error"] for row in answered] == [None] * 4
    assert (failed["id"], failed["forecast"], failed["error"]) == (7, None, str(result.errors["7"]))
    assert result.to_csv().splitlines()[-1].startswith("7,,,,,\"Series '7' has 1 usable row")


def with_clashes(table: pd.DataFrame, *ids: int) -> pd.DataFrame:
    again = table[table["unique_id"].isin(ids)].groupby("unique_id").tail(1)
    return pd.concat([table, again.assign(y=0.0)], ignore_index=True)


def test_a_series_with_clashing_times_costs_the_others_nothing(tmp_path):
    table = with_clashes(counts(3), 101)
    table.to_parquet(tmp_path / "in.parquet")
    expected = tvnn.forecast(counts(3), 2, id=["100", "102"]).to_frame()
    for data in (table, tmp_path / "in.parquet"):
        result = tvnn.forecast(data, 2)
        assert_same_rows(result.to_frame(), expected)
        assert result.errors["101"].code == "duplicate_time"
        assert result.to_arrow()["id"].to_pylist() == [100, 100, 102, 102, 101]
        assert result.to_payload()["results"][-1].error.code == "duplicate_time"
    assert not tvnn.forecast(table, 2, id="100").errors
    assert list(tvnn.forecast(table, 2, id=["101", "102"]).errors) == ["101"]
    with pytest.raises(InputError, match="'101': Rows 61 and 92 have the same time"):
        tvnn.forecast(table, 2, id="101")


def test_clashes_in_most_series_are_refused_as_a_misread_layout():
    with pytest.raises(InputError, match=r"'100': Rows .* Different subjects"):
        tvnn.forecast(with_clashes(counts(3), 100, 102), 2)


def test_a_result_can_go_to_another_process():
    result = tvnn.forecast(counts(3), 2)
    copy = pickle.loads(pickle.dumps(result))
    assert copy[101].koopman == result[101].koopman
    assert copy.to_frame().equals(result.to_frame())


@pytest.mark.parametrize(
    "name",
    ["read", "backtest", "anomalies", "dynamics", "growth", "rhythms", "regimes", "classify"],
)
def test_every_result_gives_a_frame_of_the_library_that_came_in(name):
    table = counts(2, 64)
    table.loc[60, "y"] = 5000
    arguments = {"horizon": 2, "origins": 2} if name == "backtest" else {}
    result = getattr(tvnn, name)(pl.from_pandas(table), **arguments)
    assert isinstance(frame := result.to_frame(), pl.DataFrame)
    assert name == "backtest" or frame["id"].dtype == pl.Int64
    assert repr(result).startswith(result.summary())
