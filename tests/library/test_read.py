"""DataFrames to series and back."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from tvnn.errors import InputError

VALUES = {"flu": [0.1 + 0.2, 9.0, np.nan, 4.0, 7.5], "rsv": [5, 3, 8, 1, 2]}
ROWS = [[0.1 + 0.2, 5], [9, 3], [None, 8], [4, 1], [7.5, 2]]
WEEKS = pd.date_range("2025-01-04", periods=5, freq="7D")


def one(data, **options):
    (frame,) = tvnn.read(data, **options).frames
    return frame.to_series()


def times(data):
    return pd.Index(tvnn.read(data).to_frame().query("column == 'flu'")["time"])


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(VALUES, index=WEEKS),
        pd.DataFrame(VALUES, index=WEEKS.rename("week")).iloc[::-1],
        pd.DataFrame({"date": WEEKS, **VALUES}),
        pd.DataFrame({"date": WEEKS, **VALUES}).set_index("date", drop=False),
        pd.DataFrame({"date": WEEKS.strftime("%Y-%m-%d"), **VALUES}, index=[3, 9, 10, 40, 41]),
    ],
)
def test_dates_in_the_index_or_a_column_give_one_series(data):
    series = one(data)
    assert (series.columns, series.values) == (["flu", "rsv"], ROWS)
    assert times(data).equals(WEEKS)


def test_pandas_own_row_labels_are_neither_time_nor_a_variable():
    series = one(pd.DataFrame(VALUES, index=[3, 9, 10, 40, 41]))
    assert (series.columns, series.values, series.time) == (["flu", "rsv"], ROWS, None)


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2025-11-02", periods=5, freq="h", tz="America/New_York", name="at"),
        pd.period_range("2024-11", periods=5, freq="M"),
        pd.period_range("2025-01-04", periods=5, freq="W-SAT"),
        pd.to_timedelta([0, 90, 180, 270, 360], unit="s"),
        pd.Index([0.25, 0.5, 0.75, 1.0, 1.25], name="time_h"),
    ],
)
def test_times_come_back_as_they_went_in(index):
    data = pd.DataFrame(VALUES, index=index)
    back = times(data)
    assert list(back) == list(index)
    assert str(getattr(back, "tz", None)) == str(getattr(index, "tz", None))


def test_a_panel_keeps_its_ids_as_text():
    index = pd.MultiIndex.from_product([["01", "NA"], WEEKS], names=["site", "date"])
    data = pd.concat([pd.DataFrame(VALUES)] * 2).set_axis(index)
    subjects = [frame.to_series() for frame in tvnn.read(data, id_column="site").frames]
    assert [(series.id, series.values) for series in subjects] == [("01", ROWS), ("NA", ROWS)]


def test_numbered_columns_become_names():
    assert one(pd.DataFrame(ROWS, index=WEEKS)).columns == ["0", "1"]


def test_a_stray_word_is_named():
    data = pd.DataFrame({"flu": [1.5, 2.5, "oops", 4.5, 1.0]}, index=WEEKS)
    with pytest.raises(InputError, match="oops"):
        one(data)


def test_a_repeated_column_is_refused():
    with pytest.raises(InputError, match="repeated"):
        one(pd.DataFrame(ROWS, columns=["flu", "flu"]))
