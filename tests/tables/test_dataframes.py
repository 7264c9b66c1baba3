"""A DataFrame gives the series that its CSV would."""

import io

import numpy as np
import pandas as pd
import pytest

from tvnn.errors import InputError
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table

DAYS = pd.date_range("2025-01-04", periods=6, freq="7D", name="date")
HOURS = pd.date_range("2025-11-01 22:00", periods=6, freq="h", name="time")
VALUES = {"flu": [0.1 + 0.2, 1e-9, None, 7, 2, 1 / 3], "rsv": [4, 9, 2, 6, 5, 3]}
WIDE = pd.DataFrame(VALUES, index=DAYS)
PANEL = pd.concat({"01": WIDE, "NA": WIDE * 2}, names=["site"])
SHAPES = {
    "time in the index": WIDE,
    "time in a column": WIDE.reset_index(),
    "nanoseconds": WIDE.set_axis(HOURS.as_unit("ns")),
    "a clock change": WIDE.set_axis(HOURS.tz_localize("UTC").tz_convert("America/New_York")),
    "dates as text": WIDE.set_axis(DAYS.strftime("%d %b %Y")),
    "date objects": WIDE.reset_index().assign(date=DAYS.date),
    "numbers as time": WIDE.set_axis(pd.Index(np.arange(6) / 4, name="time_h")),
    "no time": WIDE.reset_index(drop=True),
    "nullable": WIDE.convert_dtypes(),
    "numbers as text": WIDE.astype(object).assign(rsv=["4", 9, "NA", 6.5, None, 3]),
    "two index levels": PANEL,
    "categories": PANEL.reset_index().astype({"site": "category"}).sample(frac=1, random_state=0),
    "numbered ids": PANEL.reset_index().assign(site=[3] * 6 + [4] * 6),
    "numbered ids in the index": PANEL.reset_index("date").set_axis(
        pd.Index([3] * 6 + [4] * 6, name="ward")
    ),
    "long": PANEL.reset_index().melt(["site", "date"]),
    "variables in rows": WIDE.T.rename_axis("gene"),
}


def series(table):
    """Without the name of any time zone, which a CSV cannot hold."""
    return [frame.to_series().model_dump(exclude={"time_zone"}) for frame in table.frames]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_dataframe_reads_as_its_csv(shape):
    data = SHAPES[shape]
    text = data.to_csv(index=any(data.index.names))
    assert series(read_table(data)) == series(read_table(io.BytesIO(text.encode())))


def test_numbers_arrive_bit_for_bit():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32))
    (frame,) = read_table(data).frames
    assert frame.columns == ("0", "1", "2")
    assert np.array_equal(frame.values, data.to_numpy())


def test_an_unnamed_index_is_the_time_unless_it_only_labels_rows():
    assert read_table(WIDE.rename_axis(None)).frames[0].axis.time(6) == "2025-02-15"
    months = WIDE.set_axis(pd.period_range("2025-01", periods=6, freq="M"))
    assert read_table(months).frames[0].axis.time(6) == "2025-07-01"
    filtered = WIDE.reset_index(drop=True).iloc[[0, 1, 5]]
    assert read_table(filtered).frames[0].values[:, 1].tolist() == [4, 9, 3]


def test_columns_of_other_types_are_not_variables():
    data = WIDE.assign(tags=[[1]] * 6, band=pd.cut(range(6), 2), none=None)
    assert read_table(data).frames[0].columns == ("flu", "rsv")


def test_bad_dataframes_are_refused():
    with pytest.raises(InputError, match=r"'inf' in row \d, column 'flu'"):
        read_table(WIDE.replace(7, np.inf))
    with pytest.raises(InputError, match="repeated: 'flu'"):
        read_table(WIDE.set_axis(["flu", "flu"], axis=1))
    with pytest.raises(InputError, match="no column 'when'"):
        read_table(WIDE, ReadOptions(time_column="when"))
    for empty in (pd.DataFrame(), WIDE[:0], WIDE[[]]):
        with pytest.raises(InputError, match="no rows of numbers"):
            read_table(empty)
