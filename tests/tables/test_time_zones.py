"""Clock changes. The expected times come from pandas, which shares no code with the grids."""

import io

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.tables.series import codes, only_series
from tvnn.errors import InputError
from tvnn.schemas.common import Series
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table

BERLIN = "Europe/Berlin"
CHANGES = [
    (BERLIN, "2025-03-30"),
    (BERLIN, "2025-10-26"),
    ("America/New_York", "2041-11-03"),
    ("Australia/Lord_Howe", "2025-10-05"),  # By half an hour.
]


def around(day, zone, step, rows=48):
    """Times with the clock change of that day a few rows after their middle."""
    before = pd.date_range(end=day, periods=rows + 1, freq=step, tz=zone)
    return pd.date_range(before[0], periods=2 * rows, freq=step)


def wave(index):
    return pd.DataFrame({"y": 5 + np.sin(np.arange(len(index)))}, index)


def written(index):
    return [time.isoformat() for time in index]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@pytest.mark.parametrize("step", ["15min", "h", "6h", "D", "B", "W-SAT", "MS"])
@pytest.mark.parametrize("rows", [40, 80], ids=["change ahead", "change behind"])
def test_times_follow_the_zone(zone, day, step, rows):
    times = around(day, zone, step)
    table = read_table(wave(times[:rows]))
    sent, notices = Frame.from_series(
        Series.model_validate_json(only_series(table).model_dump_json())
    )
    assert (table.notices, notices) == ([], [])
    for axis in (table.frames[0].axis, sent.axis):
        assert axis.times(0, len(times)) == written(times)
        assert axis.slice(0, 30).times(30, len(times)) == written(times[30:])


@pytest.mark.parametrize(("zone", "day"), CHANGES[:2])
@pytest.mark.parametrize("step", ["h", "D"])
def test_rows_that_are_missing_at_the_change_get_their_times(zone, day, step):
    times = around(day, zone, step)
    (frame,) = read_table(wave(times.delete(slice(48, 53)))).frames
    assert frame.axis.times() == written(times)
    assert np.flatnonzero(np.isnan(frame.values)).tolist() == [48, 49, 50, 51, 52]


@pytest.mark.parametrize(("zone", "day"), CHANGES[:2])
def test_the_daily_cycle_of_hourly_rows_keeps_to_the_wall_clock(zone, day):
    times = around(day, zone, "h")
    (frame,) = read_table(wave(times[:40])).frames
    assert (frame.axis.positions(0, len(times)) % 24).tolist() == times.hour.tolist()


@pytest.mark.parametrize(("zone", "day"), CHANGES[:2])
@pytest.mark.parametrize(("hours", "rows"), [([8, 12, 18], 30), (range(7, 18), 110), ([8, 20], 40)])
def test_readings_at_set_hours_keep_them(zone, day, hours, rows):
    days = pd.date_range(pd.Timestamp(day) - pd.Timedelta(days=14), periods=24)
    times = pd.DatetimeIndex([d + pd.Timedelta(hours=h) for d in days for h in hours], tz=zone)
    (frame,) = read_table(wave(times[:rows])).frames
    assert frame.axis.times(0, len(times)) == written(times)


@pytest.mark.parametrize(("zone", "day"), CHANGES[:2])
def test_hours_are_averaged_into_local_days(zone, day):
    data = wave(around(day, zone, "h"))
    (frame,) = read_table(data, ReadOptions(step="1d")).frames
    daily = data.resample("D").mean()
    assert frame.axis.times() == written(daily.index)
    assert frame.values == pytest.approx(daily.to_numpy())


def test_a_parquet_file_keeps_its_zone(read):
    times = around("2025-10-26", BERLIN, "D")
    wave(times[:48]).to_parquet(file := io.BytesIO())
    table = read(file.getvalue())
    assert (table.frames[0].axis.times(48, 52), codes(table)) == (written(times[48:52]), set())


@pytest.mark.parametrize(("zone", "suffix"), [("UTC", "Z"), ("+05:30", "+05:30")])
def test_a_fixed_offset_names_no_zone(zone, suffix):
    series = only_series(read_table(wave(pd.date_range("2025-10-20", periods=9, tz=zone))))
    assert (series.time[-1], series.time_zone) == (f"2025-10-28T00:00:00{suffix}", None)


@pytest.mark.parametrize(
    ("time", "zone", "problem"),
    [
        ("2025-10-25T00:00+02:00", "Europe/Bielefeld", "is not known"),
        ("2025-10-25T00:00+02:00", "Europe", "is not known"),
        ("2025-10-25", BERLIN, "needs times with a UTC offset"),
    ],
)
def test_a_zone_that_cannot_apply_is_refused(time, zone, problem):
    with pytest.raises(InputError, match=problem):
        Frame.from_series(Series(columns=["y"], values=[[1]], time=[time], time_zone=zone))


def test_each_local_midnight_is_forecast_once():
    data = wave(pd.date_range(end="2025-10-25", periods=60, tz=BERLIN))
    assert written(tvnn.forecast(data, horizon=3).forecast.index) == [
        "2025-10-26T00:00:00+02:00",
        "2025-10-27T00:00:00+01:00",
        "2025-10-28T00:00:00+01:00",
    ]
