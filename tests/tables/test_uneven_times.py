"""Only a forecast needs a grid, and no repair moves or drops more than a small share to get one."""

import numpy as np
import pandas as pd
import pytest

import tvnn
from tests.tables.series import codes, column, frame_of, notice_text, only_series
from tvnn.errors import InputError
from tvnn.series.frame import Frame


def lines(times, header="time,y"):
    return [header, *(f"{time},{100 + n * n % 17}.5" for n, time in enumerate(times))]


def workouts(seed, days=(1, 2, 2, 2, 3, 4, 9, 30), hours=10):
    random = np.random.default_rng(seed)
    seconds = random.choice(days, 25).cumsum() * 86_400 + random.integers(0, hours * 3600, 25)
    return [t.isoformat() for t in pd.Timestamp("2025-01-01 07:00") + pd.to_timedelta(seconds, "s")]


UNEVEN = [
    [0, 1, 2, 4, 8, 12, 24, 48],
    [0, 15, 30, 45, 60, 90, 120],
    [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 6, 8, 10, 12, 24, 36, 48, 60],
    [*range(0, 120, 10), *range(120, 600, 30)],
    [*range(0, 1200, 40), *range(1201, 1700)],
    [0, 4, 37, 43, 50, 58, 62, 93, 123, 129],
    ["0:00", "0:05", "0:15", "0:45", "2:00", "6:00", "24:00"],
    [f"2024-{month:02}-{day:02}" for month in range(1, 13) for day in (1, 15)],
    [f"{time}+02:00" for time in workouts(0)],
    *map(workouts, range(8)),
    *(workouts(seed, (2, 2, 2, 2, 2, 2, 21, 45), 3) for seed in range(4)),
    *(workouts(seed, (1, 1, 2, 3), 4) for seed in range(4)),
]


@pytest.mark.parametrize("times", UNEVEN)
def test_uneven_times_are_shown_as_they_are_and_resampled_on_request(
    read, read_error, inspect, times
):
    table = inspect(lines(times))
    series = only_series(table)
    assert (series.time, codes(table) - {"clock_unit"}) == (times, {"uneven_time"})
    assert column(table) == [100.5 + n * n % 17 for n in range(len(times))]
    assert Frame.from_series(series, "keep")[0].to_series() == series
    with pytest.raises(InputError, match="--step"):
        Frame.from_series(series)
    for advice in read_error(lines(times)).options[:-1]:
        (frame,) = read(lines(times), step=advice.value).frames
        assert len(frame) >= 3
        assert np.isfinite(frame.values).mean() > 0.3


def test_the_phases_of_a_time_course_are_one_series(inspect):
    hours = [0, 1, 2, 4, 8, 12, 24, 48]
    rows = [f"{hour},{'late' if hour > 2 else 'early'}" for hour in hours]
    assert only_series(inspect(lines(rows, "hour,phase,y"))).time == hours


def test_data_that_is_read_already_is_not_forecast_off_a_grid():
    hours = [0, 1, 2, 4, 8, 12, 24, 48]
    data = tvnn.read(pd.DataFrame({"hour": hours, "od": np.exp(0.1 * np.array(hours))}))
    assert "uneven times" in data.to_text()
    assert tvnn.growth(data).to_frame()["rate"][0] == pytest.approx(0.1, rel=0.02)
    with pytest.raises(InputError, match='step="4"'):
        tvnn.forecast(data, horizon=2)


def test_weekly_samples_may_be_a_day_late():
    days = pd.Timestamp("2025-01-06") + pd.to_timedelta(
        [7 * n + (n % 5 == 2) for n in range(30)], "D"
    )
    frame, notices = frame_of(range(1, 31), [str(day) for day in days.date])
    assert (frame.axis.step.describe(), notices) == ("1 week", ["times_snapped"])


def test_a_mistyped_year_is_named(read_error, inspect):
    days = [str(day) for day in pd.date_range("2025-01-01", periods=60).date]
    days[20] = "2052-01-21"
    assert "row 22, '2052-01-21'" in str(read_error(lines(days)))
    assert "row 22" in notice_text(inspect(lines(days)))


def test_rows_are_added_up_into_longer_steps(read):
    times = [f"2025-03-0{day} {hour}:1{day}" for day in (1, 2, 3) for hour in (10, 11, 17, 17)]
    table = read(["date,steps", *(f"{time},250" for time in times)], step="1d", repeats="sum")
    assert column(table) == [1000] * 3


@pytest.mark.parametrize(("days", "totals"), [(28, [70] * 4), (31, [70] * 4)])
def test_a_week_that_is_not_over_has_no_total(read, days, totals):
    rows = [f"{day},10" for day in pd.date_range("2025-03-02", periods=days).date]
    table = read(["date,cases", *rows], step="1w", repeats="sum")
    assert (column(table), "partial_total" in codes(table)) == (totals, days > 28)
