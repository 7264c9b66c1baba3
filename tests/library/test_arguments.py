"""A wrong argument is named, in Python's terms."""

import inspect

import pandas as pd
import pytest

import tvnn
from tvnn.errors import TvnnError
from tvnn.tables.options import ReadOptions


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        ("forecast", {}, "'horizon'"),
        ("forecast", {"horizon": 0}, "`horizon` is 0"),
        ("forecast", {"horizon": 2.5}, "`horizon` is 2.5"),
        ("forecast", {"horizon": 2, "quantiles": [10, 90]}, "`quantiles` is [10, 90]"),
        ("forecast", {"horizon": 2, "quantiles": 0.9}, "`quantiles` is 0.9"),
        ("forecast", {"horizon": 2, "model": 3}, "`model` is 3"),
        ("forecast", {"horizon": 2, "model": "flu"}, "`tvnn.train`"),
        ("forecast", {"horizon": 2, "id": "US"}, "Leave out `id`, or give `id_column`"),
        ("forecast", {"horizon": 2, "id_colum": "site"}, "Did you mean `id_column`?"),
        ("forecast", {"horizon": 2, "time_column": "day"}, "`time_column`"),
        ("forecast", {"horizon": 2, "columns": ["covid"]}, "`columns`"),
        ("forecast", {"horizon": 2, "steps": -1}, "`steps` is -1"),
        ("forecast", {"horizon": 2, "progress": "bar"}, "`progress` is 'bar'"),
        ("read", {"date_order": "dmy"}, "`date_order` is 'dmy'"),
        ("read", {"skip_rows": -1}, "`skip_rows` is -1"),
        ("read", {"transpose": "maybe"}, "`transpose` is 'maybe'"),
        ("read", {"step": "often"}, '`step="often"`'),
        ("read", {"data": [1, 2, 3]}, "`data` is of type list"),
        ("backtest", {"horizon": 2, "origins": 0}, "`origins` is 0"),
        ("backtest", {"horizon": 2, "start": pd.NaT}, "`start` is 'NaT'"),
        ("backtest", {"horizon": 2, "train": True, "model": "flu"}, "`train`"),
        ("dynamics", {"store": 1}, "`store` is 1"),
        ("train", {"horizon": 2, "alpha": 1}, "`alpha` is 1"),
        ("train", {"horizon": 2, "recipe": "best"}, "`recipe` is 'best'"),
        ("finetune", {"label_column": "x", "name": "c", "forecaster": "f", "steps": 0}, "`steps`"),
        ("classify", {"model": "absent"}, "`tvnn.finetune`"),
        ("classify", {"window": 8}, "`window` is 8"),
    ],
)
def test_a_wrong_argument_is_named(wave, function, arguments, words):
    with pytest.raises(TvnnError) as caught:
        getattr(tvnn, function)(**{"data": wave} | arguments)
    assert words in str(caught.value)
    assert "--" not in str(caught.value)


def test_the_readers_advice_can_be_followed_as_it_is_written():
    data = pd.DataFrame({"date": [f"01/0{day}/2025" for day in range(1, 9)], "x": range(3, 11)})
    with pytest.raises(TvnnError, match='`date_order="day-first"`'):
        tvnn.read(data)
    assert "1 month" in tvnn.read(data, date_order="day-first").summary()
    with pytest.raises(TvnnError, match="read already"):
        tvnn.forecast(tvnn.read(data, date_order="day-first"), 2, date_order="month-first")


def test_notices_name_keywords_too(panel):
    messages = " ".join(notice.message for notice in tvnn.forecast(panel, 2).notices)
    assert ("`id_column`" in messages, "--" in messages) == (True, False)


def test_options_take_lists_numbers_and_mappings(wave):
    wave.iloc[5, 0] = -999
    data = tvnn.read(wave, columns=wave.columns[:1], missing=[-999], rename={"flu": "ili"})
    table = data.to_frame()
    assert (data.columns, table["value"].isna().sum()) == (("ili",), 1)


def test_a_users_own_text_is_not_reworded(wave):
    with pytest.raises(TvnnError, match="`id` names '--step 1'") as caught:
        tvnn.forecast(wave.assign(site="A"), 2, id_column="site", id="--step 1")
    assert [each.option for each in caught.value.options] == ["id"]


@pytest.mark.parametrize("function", [tvnn.read, tvnn.forecast, tvnn.growth, tvnn.train])
def test_help_lists_every_reader_option(function):
    assert {*ReadOptions.model_fields} <= {*inspect.signature(function).parameters}


def test_a_label_column_can_be_named_to_any_function(wave):
    assert tvnn.forecast(wave, 2, label_column="rsv").columns == ["flu"]
