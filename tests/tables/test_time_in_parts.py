"""Times that take several columns, start again, or are packed into one number."""

import pandas as pd
import pytest


def lines(header, times):
    return [f"{header},v", *(f"{time},{row * row}" for row, time in enumerate(times))]


def stamped(start, rows, step, spelling):
    return list(pd.date_range(start, periods=rows, freq=step).strftime(spelling))


@pytest.mark.parametrize(
    ("header", "times", "following"),
    [
        ("Year,Quarter", ["2024,Q3", "2024,Q4", "2025,Q1", "2025,Q2"], "2025-07-01"),
        ("year,week", ["2025,W52", "2025,W53", "2026,W01"], "2026-01-17"),
        ("year,week", ["2025,Week 52", "2025,Week 53", "2026,Week 1"], "2026-01-17"),
        ("year,doy", stamped("2024-12-28", 8, "D", "%Y,%j"), "2025-01-05"),
        ("year,day of year", stamped("2024-12-28", 8, "D", "%Y,%j"), "2025-01-05"),
        ("year,day", ["2024,5", "2024,6", "2025,7", "2025,8"], 9),
        ("day,hour", [f"{day},{hour}" for day in range(3) for hour in (0, 8, 16)], "72:00"),
        ("Day,Time", [f"{day},{hour}:00" for day in range(3) for hour in (0, 8, 16)], "72:00"),
        ("day,hour", [f"{hour // 24},{hour}" for hour in range(0, 72, 8)], 72),
        ("date,hour,minute", stamped("2025-01-01", 9, "20min", "%F,%H,%M"), "2025-01-01T03:00"),
        ("date,time", stamped("2025-01-01", 60, "h", "%F,%H%M"), "2025-01-03T12:00"),
        ("time", stamped("2025-01-01 08:00", 12, "15min", "%H%M"), "11:00"),
        ("time", range(0, 1200, 100), 1200),
        ("time", stamped("2025-01-28", 6, "D", "%Y%m%d"), "2025-02-03"),
        ("week_ending", stamped("2024-12-14", 4, "7D", "%Y%m%d"), "2025-01-11"),
        ("date", stamped("2025-01-01 20:00", 8, "h", "%Y%m%d%H"), "2025-01-02T04:00"),
        ("period", stamped("2024-03-01", 14, "MS", "%Y%m"), "2025-05"),
        ("date", [202451, 202452, 202501], "2025-01-11"),
        ("date", range(1_900_000_000, 1_900_018_000, 3600), 1_900_018_000),
        ("week", [50, 51, 52, 1, 2], 55),
        ("month", [*range(7, 13), *range(1, 7)], 19),
        ("hour", [18, 20, 22, 0, 2], 28),
        ("sample", ["ZT16", "ZT20", "ZT0", "ZT4"], "ZT32"),
        ("month,day", stamped("2025-01-28", 8, "D", "%m,%d"), 36),
    ],
)
def test_the_rows_stay_one_series_in_their_order(read, header, times, following):
    (frame,) = read(lines(header, times)).frames
    rows = len(times)
    assert frame.values.tolist() == [[row * row] for row in range(rows)]
    assert frame.axis.times(rows, rows + 1) == [following]


@pytest.mark.parametrize(
    ("header", "times"),
    [("week", [5, 6, 7, 8, 1, 2, 3, 4]), ("day", [*range(16, 31), *range(1, 16)])],
)
def test_two_parts_joined_in_the_wrong_order_are_still_sorted(read, header, times):
    (frame,) = read(lines(header, times)).frames
    assert frame.axis.times(0, len(times)) == sorted(times)


def test_months_and_days_with_no_year_are_not_a_panel(read_error):
    error = read_error(lines("month,day", stamped("2025-01-01", 90, "D", "%m,%d")))
    assert "a year, a month and a day" in str(error)


def test_an_unnamed_index_of_durations_in_parquet_is_the_time(read):
    table = pd.DataFrame({"v": [3, 1, 4, 1]}, index=pd.to_timedelta(range(4), "min"))
    (frame,) = read(table.to_parquet()).frames
    assert (frame.columns, frame.axis.times(4, 5)) == (("v",), [240])


def test_periods_in_parquet_are_not_read_as_counts(read_error):
    table = pd.DataFrame({"month": pd.period_range("2025-01", periods=3, freq="M"), "v": [3, 1, 4]})
    assert "to_timestamp" in str(read_error(table.to_parquet()))


def test_weeks_that_pass_a_new_year_may_be_newest_first(read):
    (frame,) = read(lines("week", [3, 2, 1, 52, 51])).frames
    assert frame.values[:, 0].tolist() == [16, 9, 4, 1, 0]


def test_the_clock_time_of_a_daily_reading_is_not_the_time(read):
    (frame,) = read(
        lines("day,time", [f"{n},{8 + n % 3}:{7 * n % 60:02}" for n in range(20)])
    ).frames
    assert frame.axis.times(0, 21) == list(range(21))


@pytest.mark.parametrize("header", ["week,day", "hour,minute", "min,sec"])
def test_a_part_of_the_time_is_an_id_only_when_named(read, read_error, header):
    content = lines(header, [f"{n // 7},{n % 7}" for n in range(35)])
    assert read_error(content).code == "ambiguous_time"
    assert len(read(content, id_column=header.split(",")[0]).frames) == 5
