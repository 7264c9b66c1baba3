import pytest

from tests.tables.series import codes, column, notice_text, only_series


def with_values(header, times):
    return [f"{header},flu", *(f"{time},{3 + n * n}" for n, time in enumerate(times))]


@pytest.mark.parametrize(
    "spelling",
    [
        ["06/01/2024", "13/01/2024", "20/01/2024"],
        ["1/6/2024", "1/13/2024", "1/20/2024"],
        ["1/6/24", "1/13/24", "1/20/24"],
        ["06.01.2024", "13.01.2024", "20.01.2024"],
        ["2024/1/6", "2024/1/13", "2024/1/20"],
        ["6 Jan 2024", "13 Jan 2024", "20 JAN 2024"],
        ["06-Jan-24", "13-Jan-24", "20-Jan-24"],
        ["06JAN2024", "13JAN2024", "20JAN2024"],
        ['"January 6, 2024"', '"January 13, 2024"', '"Saturday, January 20th, 2024"'],
        ["20240106", "20240113", "20240120"],
        ["45297", "45304", "45311"],
        ["2024-01-06 00:00:00", "2024-01-13 00:00:00", "2024-01-20 00:00:00"],
        ["1/6/2024 12:00:00 AM", "1/13/2024 12:00:00 AM", "1/20/2024 12:00:00 AM"],
        ["2024-01-06", "13 Jan 2024", "1/20/2024"],
    ],
)
def test_date_spellings(read, spelling):
    series = only_series(read(with_values("Date", spelling)))
    assert (series.time, series.columns) == (["2024-01-06", "2024-01-13", "2024-01-20"], ["flu"])


def test_an_unsettled_date_order_names_the_option(read, read_error):
    lines = with_values("date", ["01-04-2025", "02-04-2025", "03-04-2025"])
    offered = [(each.option, each.value) for each in read_error(lines).options]
    assert offered == [("date_order", "day-first"), ("date_order", "month-first")]
    assert only_series(read(lines, date_order="day-first")).time[1] == "2025-04-02"
    assert only_series(read(lines, date_order="month-first")).time[1] == "2025-02-04"
    assert only_series(read([*lines, "13-04-2025,1"])).time[1] == "2025-04-02"
    assert "year-first" in str(
        read_error(with_values("date", ["24-01-06", "24-01-13", "24-01-20"]))
    )


def test_readings_that_pass_midnight_settle_the_date_order(read):
    times = ["01/04/2025 22:00", "01/04/2025 23:00", "02/04/2025 00:00"]
    assert only_series(read(with_values("time", times))).time[2] == "2025-04-02T00:00"


def test_year_and_week_are_cdc_weeks_unless_told_otherwise(read, read_error):
    lines = with_values("YEAR,WEEK", ["2025,52", "2025,53", "2026,1"])
    table = read(lines)
    assert only_series(table).time == ["2025-12-27", "2026-01-03", "2026-01-10"]
    assert only_series(table).columns == ["flu"]
    assert "CDC" in notice_text(table)
    assert "row 3" in str(read_error(lines, week_system="iso"))
    iso = read(with_values("year,week", ["2025,52", "2026,1"]), week_system="iso")
    assert only_series(iso).time == ["2025-12-28", "2026-01-04"]


@pytest.mark.parametrize(
    ("header", "times", "following"),
    [
        ("epiweek", ["202552", "202553", "202601"], "2026-01-17"),
        ("year_week", ["2025-W51", "2025-W52", "2026-W01"], "2026-01-11"),
        ("SEASON,MMWR-YEAR,MMWR-WEEK", ["2024-25,2025,1", "2024-25,2025,2"], "2025-01-18"),
        ("Jahr,KW", ["2025,1", "2025,2"], "2025-01-19"),
        ("year,month", ["2024,11", "2024,12", "2025,1"], "2025-02"),
        ("Year,Month", ["2024,Nov", "2024,Dec", "2025,Jan"], "2025-02"),
        ("year,month,day", ["2024,2,27", "2024,2,28"], "2024-02-29"),
        ("month", ["Nov 2024", "Dec 2024"], "2025-01"),
        ("quarter", ["2024-Q3", "2024-Q4"], "2025-01-01"),
        ("Date,Time", ["2024-01-01,11:00 PM", "2024-01-01,11:30 PM"], "2024-01-02T00:00"),
        ("date,hour", ["2024-01-01,22", "2024-01-01,23"], "2024-01-02T00:00"),
        ("week_start,week_end", ["2024-01-07,2024-01-13", "2024-01-14,2024-01-20"], "2024-01-27"),
        ("as_of,date", ["2024-06-01,2024-01-13", "2024-06-01,2024-01-20"], "2024-01-27"),
        ("t", ["2025-11-02 01:00-04:00", "2025-11-02 01:00-05:00"], "2025-11-02T02:00-05:00"),
        ("stamp", ["2025-01-01T00:00:00Z", "2025-01-01T06:00:00Z"], "2025-01-01T12:00:00Z"),
        ("Time", ["23:59:16", "24:14:16"], "24:29:16"),
        ("Time", ["23:00:00", "1.00:00:00"], "25:00:00"),
        ("sample", ["CT18", "CT19"], "CT20"),
        ("time_s", ["0.001", "0.002"], 0.003),
        ("Year", ["2003", "2001", "2002"], 2004),
        ("x0", ["10", "20", "30"], 40),
        (",date", ["0,2024-01-01", "1,2024-01-02"], "2024-01-03"),
        ("Index,date,week,year", ["1,2024-01-06,1,2024", "2,2024-01-13,2,2024"], "2024-01-20"),
    ],
)
def test_time_columns_are_found_and_never_forecast(read, header, times, following):
    (frame,) = read(with_values(header, times)).frames
    assert frame.columns == ("flu",)
    assert frame.axis.time(len(times)) == following


def test_variables_with_timely_names_stay_variables(read):
    names = ["T", "sleep time", "steps", "NO", "hours", "cases per day", "heat index", "t_max"]
    rows = [f"2024-01-0{n + 1}," + ",".join([str(v)] * 8) for n, v in enumerate([7, 9, 6, 8, 7])]
    assert only_series(read(["date," + ",".join(names), *rows])).columns == names


def test_without_a_time_column_rows_are_numbered(read):
    table = read(["a,b", "5,1", "3,2", "9,3", "4,4"])
    assert (only_series(table).columns, only_series(table).time) == (["a", "b"], None)
    assert "rows_numbered" in codes(table)
    assert column(read(["cases", "1", "2", "3", "4"])) == [1, 2, 3, 4]
    assert only_series(read(["a,b", "1,5", "2,3", "3,9"], time_column="none")).columns == ["a", "b"]


def test_repeated_times_name_the_files_rows(read_error):
    lines = ["Title", "", *with_values("date", ["2024-01-01", "2024-01-02", "2024-01-01"])]
    assert "Rows 4 and 6" in str(read_error(lines))


@pytest.mark.parametrize("bad", ["2024-02-30", "2024-O1-02", "soon", ""])
def test_a_bad_time_amid_the_data_names_its_row(read_error, bad):
    times = ["2024-01-01", bad, "2024-01-03", "2024-01-04"]
    assert "row 3, column 'date'" in str(read_error(with_values("date", times)))


def test_step_averages_uneven_readings(read):
    lines = ["time,pulse", "2024-01-01 08:01,60", "2024-01-01 08:40,70", "2024-01-01 09:59,80"]
    series = only_series(read(lines, step="1h"))
    assert (series.time, series.values) == (["2024-01-01T08:00", "2024-01-01T09:00"], [[65], [80]])
    assert column(read(["time_h,od", "0,1", "0,3", "0.5,4", "0.5,6"], step="30min")) == [2, 5]
