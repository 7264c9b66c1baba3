"""Exports whose ids, times, headers or tables are easy to take for something else."""

from itertools import takewhile

import pandas as pd
import pytest

from tests.tables.series import codes, column, notice_text, only_series, saturdays

VALUES = [50 + n * n % 23 for n in range(60)]
WEEKS = saturdays(12)


def lines(header, rows):
    return [header, *(f"{row},{value}" for row, value in zip(rows, VALUES, strict=False))]


def stamped(spelling, step="15min", rows=60, start="2025-03-14 20:00"):
    return list(pd.date_range(start, periods=rows, freq=step).strftime(spelling))


def ids(table):
    return [frame.id for frame in table.frames]


def advised(error):
    """The options in a message's first advice."""
    offered = takewhile(lambda each: each.value is not None, error.options)
    return {each.option: each.value for each in reversed(list(offered))}


@pytest.mark.parametrize(
    ("header", "spelling", "step"),
    [
        *((f"Date,{name}", "%F,%H:%M", "15min") for name in ("Uhrzeit", "Hora", "Collected at")),
        ("Tag der Messung,um", "%d.%m.%Y,%I:%M %p", "15min"),
        ("date,time", "%F,%H.%M", "15min"),
        ("pvm,klo", "%F,%H.%M", "30min"),
        ("date,hod", "%F,%H", "h"),
        ("Datum,Uhrzeit", "%F,%H", "2h"),
        ("ds", "%F %-H", "h"),
        ("ds", "%d/%m/%Y %-I %p", "h"),
        ("ds", "%d.%m.%Y %H.%M.%S", "15min"),
        ("ds", "%d/%m/%Y %Hh%M", "15min"),
        *(("ds", f"%d-%m-%Y %H:%M {zone}", "h") for zone in ("DST", "CEST", "EST")),
        ("No.,Date,Time", "7,%d %b %y,%T", "h"),
    ],
)
def test_a_time_of_day_in_any_spelling_or_column(read, header, spelling, step):
    (frame,) = read(lines(f"{header},y", stamped(spelling, step)), columns=("y",)).frames
    assert [time[:16] for time in frame.axis.times()] == stamped("%FT%H:%M", step)
    assert frame.values.ravel().tolist() == VALUES


def test_an_offset_after_the_zones_name(read):
    assert (
        only_series(read(lines("t,y", stamped("%F %H:%M GMT+2")))).time[0]
        == "2025-03-14T20:00+02:00"
    )


def test_an_unreadable_time_is_reported_whatever_its_columns_name(read, read_error):
    content = lines("ds,y", stamped("%F %H:%M (local)"))
    assert "row 2, column 'ds'" in str(read_error(content))
    assert only_series(read(content, strip="(local)")).time[0] == "2025-03-14T20:00"


def test_a_duration_beside_a_date_is_no_time_of_day(read):
    rows = [f"{w},{who},{6 + n % 3}:{7 * n % 60:02}" for who in "AB" for n, w in enumerate(WEEKS)]
    table = read(lines("date,who,slept,y", rows))
    assert (ids(table), table.frames[0].axis.times()) == (["A", "B"], WEEKS)


@pytest.mark.parametrize(("name", "step"), [("time", "15min"), ("klo", "30min"), ("Zeit", "10min")])
def test_a_dotted_clock(read, name, step):
    series = only_series(read(lines(f"{name},y", stamped("%H.%M", step, 30))))
    assert (series.time[0], series.values) == ("20:00", [[value] for value in VALUES[:30]])


@pytest.mark.parametrize("apart", [0.25, 0.5, 0.1, 0.05])
def test_decimal_hours_are_no_dotted_clock(read, apart):
    times = [round(8 + n * apart, 2) for n in range(11)]
    assert only_series(read(lines("time,y", [f"{time:.2f}" for time in times]))).time == times


@pytest.mark.parametrize("start", ["2025-01-30 18:00", "2025-02-27 18:00", "2025-04-29 18:00"])
@pytest.mark.parametrize("spelling", ["%d,%H", "%d,%H:%M"])
def test_days_and_hours_pass_the_end_of_a_month(read, start, spelling):
    assert column(read(lines("day,hour,y", stamped(spelling, "h", start=start)))) == VALUES


@pytest.mark.parametrize("week", ["2024-KW{}", "KW {} 2024", "2024-CW{}", "W{}/2024", "2024 wk {}"])
def test_weeks_in_other_spellings(read, week):
    header = ",".join(["disease", *(week.format(n) for n in range(33, 39))])
    table = read([header, "A,1,,2,,,1", "B,5,6,7,5,6,9"])
    assert (only_series(table).time[0], only_series(table).columns) == ("2024-08-18", ["A", "B"])
    assert "--replace empty=0" in notice_text(table)


@pytest.mark.parametrize(
    "times",
    [
        stamped("%y/%m/%d", "MS", 30, "2021-01-01"),
        stamped("%y-%m-%d", "MS", 12, "2021-01-01"),
        [f"01/{month:02}/2024 {9 + month % 3}:00" for month in range(1, 13)],
        [f"01/{month:02}/2024 {hour}:00" for month in range(1, 5) for hour in (8, 12, 16)],
    ],
)
def test_a_date_order_that_the_file_leaves_open_is_asked_for(read_error, times):
    assert read_error(lines("date,y", times)).code == "ambiguous_date"


@pytest.mark.parametrize("name", ["timestamps", "TimesH", "lsl", "Timepoints"])
def test_a_clock_under_an_unknown_name(read, name):
    times = [f"{1_700_000_000 + n + n * n % 3 / 20:.2f}" for n in range(30)]
    assert only_series(read(lines(f"{name},y", times))).columns == ["y"]


@pytest.mark.parametrize("header", ["Line,when,y", "Lfd,when,y", None])
@pytest.mark.parametrize("way", [1, -1])
def test_a_first_column_that_counts_rows_is_no_variable(read, header, way):
    top, *rows = lines(header, [f"{500 + n},{t}" for n, t in enumerate(stamped("%F %T"))])
    table = read([*filter(None, [top]), *rows[::way]])
    assert only_series(table).values == [[value] for value in VALUES]


@pytest.mark.parametrize(("first", "top", "rows"), [(236, 256, 40), (0, 256, 700), (180, 201, 500)])
@pytest.mark.parametrize("header", [[], ["Sample Index,a"]])
def test_a_counter_that_wraps_is_neither_time_nor_variable(read, first, top, rows, header):
    table = read([*header, *(f"{(first + n) % top},{n * n}.5" for n in range(rows))])
    assert only_series(table).values == [[n * n + 0.5] for n in range(rows)]


@pytest.mark.parametrize(
    "suffixes",
    [(".1", ".2", ".3"), ("", ".1", ".2"), ("_rep1", "_rep2", "_rep3"), "abc", ("_A", "_B", "_C")],
)
@pytest.mark.parametrize("label", ["ZT{}", "{}h"])
def test_replicates_of_a_time_are_averaged(read, suffixes, label):
    header = [label.format(hour) + suffix for hour in (0, 4, 8, 12) for suffix in suffixes]
    rows = [
        f"{gene}," + ",".join(map(str, range(first, first + 12)))
        for gene, first in (("Per1", 0), ("Cry1", 9))
    ]
    table = read([",".join(["gene", *header]), *rows])
    assert only_series(table).time == [label.format(hour) for hour in (0, 4, 8, 12)]
    assert column(table) == [1, 4, 7, 10]


def test_tenths_are_no_replicates(read):
    times = [f"{n / 10:g}" for n in range(34)]
    rows = [",".join([gene, *map(str, VALUES[:34])]) for gene in ("Per1", "Cry1")]
    assert len(only_series(read([",".join(["gene", *times]), *rows])).time) == 34


@pytest.mark.parametrize(("name", "pause"), [("item_id", 0), ("TankID", 2), ("culture", 2)])
def test_series_that_follow_one_another(read, name, pause):
    days = stamped("%F", "D", 30)
    rows = [f"{'AB'[n >= 12]},{days[n + pause * (n >= 12)]}" for n in range(24)]
    assert [len(frame) for frame in read(lines(f"{name},date,y", rows)).frames] == [12, 12]


@pytest.mark.parametrize(("name", "pause"), [("phase", 0), ("Transmitter ID", 2)])
def test_phases_and_devices_are_one_series(read, name, pause):
    days = stamped("%F", "D", 30)
    rows = [f"{'AB'[n >= 12]},{days[n + pause * (n >= 12)]}" for n in range(24)]
    assert ids(read(lines(f"{name},date,y", rows))) == [None]


def test_keys_that_cross_are_found_together(read):
    rows = [f"{w},{a},{b},{c}" for w in WEEKS[:3] for a in "PQ" for b in "RS" for c in "TUVW"]
    table = read(lines("date,land,sex,band,y", rows))
    assert (len(table.frames), ids(table)[0], len(table.frames[0])) == (16, "P / R / T", 3)


def test_logged_events_are_no_ids_and_no_rows(read):
    times = stamped("%F %T", rows=20)
    before = [f"{times[0]},{event}," for event in ("Reset", "Wake", "Docked", "Start")]
    after = [f"2025-03-15 01:07:{second},Unplugged," for second in (34, 43, 53)]
    header, *rows = lines("time,event,y", [f"{time}," for time in times])
    assert column(read([header, *before, *rows, *after])) == VALUES[:20]


@pytest.mark.parametrize(("usual", "stray"), [("US", "US."), ("US", "ＵＳ"), ("01", "1")])
def test_an_id_with_a_slip_joins_its_series(read, usual, stray):
    rows = [f"{place},{week}" for place in ("CA", usual) for week in WEEKS]
    table = read(lines("location,date,y", [*rows[:-1], f"{stray},{WEEKS[-1]}"]))
    assert (ids(table), len(table.frames[1])) == (["CA", usual], 12)
    assert "ids_joined" in codes(table)


def test_any_other_id_of_one_row_is_pointed_out(read):
    rows = [f"{place},{week}" for place in ("CA", "US") for week in WEEKS]
    assert "the id 'USA'" in notice_text(
        read(lines("location,date,y", [*rows[:-1], f"USA,{WEEKS[-1]}"]))
    )


def versions(name):
    rows = [
        f"{WEEKS[version]},{place},{week},{100 * version + n}"
        for version in (9, 7, 8)
        for place in ("01", "02")
        for n, week in enumerate(WEEKS[:version])
    ]
    return [f"{name},location,date,value", *rows]


@pytest.mark.parametrize("name", ["as_of", "issue", "Vintage"])
def test_the_newest_version_of_each_row_is_read(read, name):
    for options in ({}, {"id_column": "location"}):
        table = read(versions(name), **options)
        assert ids(table) == ["01", "02"]
        assert table.frames[1].values.ravel().tolist() == list(range(900, 909))


def test_a_second_date_of_another_name_is_asked_about(read, read_error):
    assert "--as-of" in str(read_error(versions("gemeldet")))
    assert read(versions("gemeldet"), as_of="gemeldet").frames[0].values[0, 0] == 900


def test_an_unlabelled_sum_is_no_row(read):
    rows = [f"{a},{a % 7 + 0.5}" for a in VALUES[:20]]
    sums = f"{sum(VALUES[:20])},{sum(a % 7 + 0.5 for a in VALUES[:20])}"
    for content in ([*rows, sums], [sums, *rows], [*rows, sums, "61.5,3.25"]):
        assert column(read(["a,b", *content])) == VALUES[:20]


def test_an_unlabelled_mean_is_no_row(read):
    a, b = pd.Series(VALUES[:21]), pd.Series(VALUES[21:42]) / 4
    rows = [f"{x},{y}" for x, y in zip(a, b, strict=True)]
    means, spreads = f"{a.mean():.2f},{b.mean():.2f}", f"{a.std():.2f},{b.std():.2f}"
    for footer in ([means], ["", means, spreads], [f"{a.sum()},{b.mean():.1f}"]):
        assert column(read(["a,b", *rows, *footer])) == VALUES[:21]
    assert column(read(["a", *map(str, a), f"{a.mean():.4f}"])) == VALUES[:21]


@pytest.mark.parametrize(
    "values", [[3, 9, 5, 7, 4, 8, 6], [500.125, 1500.125, 500.125, -499.875] * 3 + [500.125]]
)
def test_a_last_value_may_equal_the_mean(read, values):
    assert column(read(["y", *map(str, values)])) == values


def test_subtotals_amid_the_rows(read):
    header, *rows = lines("date,y", WEEKS)
    assert column(read([header, *rows[:4], "Subtotal,214", *rows[4:]])) == VALUES[:12]


@pytest.mark.parametrize("values", [[1, 1, 2, 4, 8, 16, 32], [1, 0, 1, 1, 0, 1, 4], [0] * 7])
def test_a_last_value_may_equal_the_sum_by_chance(read, values):
    assert column(read(["cases", *map(str, values)])) == values


def test_a_last_line_that_is_cut_short_is_dropped(read):
    table = read([*lines("t,a,b", [f"{n},4.5" for n in range(9)]), "9,4"])
    assert (len(only_series(table).values), "cut short" in notice_text(table)) == (9, True)


@pytest.mark.parametrize(
    "content",
    [
        ["1600000000.0", "4.0", *(f"{value}.25" for value in VALUES)],
        ["1600000000,1600000000", "32,32", *(f"{value}.25,-3" for value in VALUES)],
        ["2024-01-02 09:30:00", "4.0", *(f"{value}.25" for value in VALUES)],
        ["ann", "02-Jan-2024", "09:30", "2", "V1234", *(f"{value}.25" for value in VALUES)],
        ["bo", "09:30", "F", *(f"{v}.25{' M' * (n == 9)}" for n, v in enumerate(VALUES))],
        ["day,weight", *(f"{n},{value}.25{'*' * (n % 9 == 3)}" for n, value in enumerate(VALUES))],
    ],
)
def test_the_advice_about_settings_and_markers_works(read, read_error, content):
    assert column(read(content, **advised(read_error(content)))) == [v + 0.25 for v in VALUES]


def test_rows_can_be_skipped_and_the_header_named(read, read_error):
    rows = [f"{10 * n},{value},7.5" for n, value in enumerate(VALUES[:8])]
    content = ["1,2,3", "0,600,700", *rows, "9,9,9", ""]
    series = only_series(read(content, header_row=2, skip_footer=1))
    assert (series.columns, series.time[-1]) == (["600", "700"], 70)
    assert column(read(content, skip_rows=2, skip_footer=1)) == VALUES[:8]
    assert only_series(read(["a,b,c", *rows], header_row=0)).columns == ["column 2", "column 3"]
    for options in ({"skip_rows": 10**20}, {"skip_footer": 99}, {"header_row": 10**20}):
        assert read_error(content, **options).code == "no_table"


def test_a_variable_can_be_renamed(read, read_error):
    content = ['date,"ILI, %",rsv', *(f"{week},4,5" for week in WEEKS)]
    assert only_series(read(content, rename="ili, %=flu")).columns == ["flu", "rsv"]
    assert only_series(read(content, rename={"rsv": "x", "ILI, %": "rsv"})).columns == ["rsv", "x"]
    assert read_error(content, rename="ILI, %=rsv").code == "duplicate_column"
    assert read_error(content, rename="covid=flu").code == "unknown_column"


def test_a_mostly_suppressed_column_is_still_a_variable(read, read_error):
    rows = [f"{week},{40 + n if n % 4 == 3 else 'suppressed'}" for n, week in enumerate(WEEKS)]
    assert "'suppressed'" in str(read_error(lines("date,flu,rsv", rows)))
    assert column(read(lines("date,flu,rsv", rows), missing="suppressed"))[2:4] == [None, 43]


def test_names_that_span_replicates(read):
    rows = [f"{n},1,2,{n * n},4,5" for n in range(6)]
    names = ["WT 1", "WT 2", "WT 3", "KO 1", "KO 2"]
    assert only_series(read(["Hours,WT,,,KO,", *rows])).columns == names
    assert only_series(read(["Time,WT,,,,", *rows])).columns[-1] == "WT 5"


def test_the_time_among_several_header_rows(read):
    top = [",Cycle,1,2,3,4,5", ",Plate,0,0,0,0,0", "Well,Time(s),0,90,180,270,360"]
    series = only_series(read([*top, "A1,,0.1,0.2,0.4,0.7,0.9", "A2,,0.1,0.1,0.3,0.4,0.8"]))
    assert (series.columns, series.time) == (["A1", "A2"], [0, 90, 180, 270, 360])


def test_plate_grids_are_named(read_error):
    columns, wells = ",".join(map(str, range(1, 13))), ",".join(["0.25"] * 12)
    timed = [f"{time * (row == 0)},{wells}" for time in ("0:00", "0:05") for row in range(8)]
    lettered = [f"<>,{columns}", *(f"{row},{wells}" for row in "ABCDEFGH"), ""]
    for content in ([f"Time,{columns}", *timed], ["Read 1", *lettered, "Read 2", *lettered]):
        assert read_error(content).code == "plate_grids"


@pytest.mark.parametrize(
    "header", ["date,flu,,week,rsv", "date,flu,date,rsv", "date_flu,flu,date_rsv,rsv"]
)
def test_tables_side_by_side(read, read_error, header):
    later, gap = saturdays(30)[20:], ",," if ",," in header else ","
    rows = [
        f"{week},{n}{gap}" + (f"{later[n]},{50 + n}" if n < 10 else ",")
        for n, week in enumerate(WEEKS)
    ]
    assert read_error([header, *rows]).code == "several_tables"
    series = only_series(read([header, *rows], table="2"))
    assert (series.columns, series.time) == (["rsv"], later)
    same = [f"{week},{n}{gap}{week},{50 + n}" for n, week in enumerate(WEEKS)]
    assert only_series(read([header, *same])).columns == ["flu", "rsv"]


def test_tables_that_repeat_their_header_and_their_times(read, read_error):
    first, second = ([f"{week},{n + base}" for n, week in enumerate(WEEKS)] for base in (0, 50))
    for between in ([""], []):
        content = ["date,cases", *first, *between, "date,cases", *second]
        assert read_error(content).code == "several_tables"
        assert column(read(content, table="2"))[0] == 50
    sites = [
        ["site,date,cases", *(f"{s},{row}" for row in rows)]
        for s, rows in ((1, first), (2, second))
    ]
    assert ids(read([*sites[0], *sites[1]])) == ["1", "2"]


@pytest.mark.parametrize("spelling", ["%b %d", "%d.%m.", "%d.%m"])
def test_days_with_no_year_are_not_sorted_as_something_else(read, read_error, spelling):
    content = lines("date,y", stamped(spelling, "D"))
    assert "has no year" in str(read_error(content))
    assert column(read(content, time_column="none")) == VALUES


def test_times_in_digits(read):
    weeks = [f"{2024 + n // 52}.{n % 52 + 1:02}" for n in range(40, 70)]
    assert only_series(read(lines("week,y", weeks))).time[11:13] == ["2024-12-28", "2025-01-04"]
    assert only_series(read(lines("month,y", stamped("%Y.%m", "MS")))).time[-1] == "2030-03"
    assert only_series(read(lines("month,y", stamped("%b-%y", "MS")))).time[-1] == "2030-03"
    assert only_series(read(lines("at,y", stamped("%Y%m%dT%H%M%S")))).time[1] == "2025-03-14T20:15"
    rows = [f"{value},{1_700_000_000 + n}" for n, value in enumerate(VALUES)]
    assert only_series(read(["eeg,lsl", *rows])).columns == ["eeg"]


def test_a_loggers_rows_of_units_under_its_header(read):
    rows = [f"{time},{n}" for n, time in enumerate(stamped("%F %T"))]
    assert only_series(
        read(["TIMESTAMP,RECORD,AirT", *lines("TS,RN,Deg C\n,,Avg", rows)])
    ).columns == ["AirT"]


@pytest.mark.parametrize(
    "top",
    [
        ["LOG,17", "TIMESTAMP,a,b", "TS,Volts,Deg C", ",Min,Avg"],
        ["TIME,a,b", ",STPD,STPD", "min,L/min,", "-------"],
        ["Interval=,1 s", "Title=,a,b", "Range=,10.000 V,2.000 V"],
    ],
)
def test_names_above_several_rows_of_units(read, top):
    series = only_series(read([*top, *(f"{n},{value},4.5" for n, value in enumerate(VALUES))]))
    assert (series.columns, len(series.values)) == (["a", "b"], 60)


def test_numbered_time_columns_side_by_side(read, read_error):
    content = ["time1,a,time2,b", *(f"{n},{v},{100 + 2 * n},{v}.5" for n, v in enumerate(VALUES))]
    assert read_error(content).code == "several_tables"
    assert only_series(read(content, table="2")).time[:2] == [100, 102]


def test_figures_beside_a_table_are_no_replicates(read):
    header, first, *rows = lines("date,flu,,,", WEEKS)
    series = only_series(read([header, f"{first},,Mean,61.5", *(f"{row},,," for row in rows)]))
    assert series.columns == ["flu"]


def test_flagged_readings_under_the_newest_times_are_not_lost(read, read_error):
    cells = ",".join(f"{value} p" if n > 8 else str(value) for n, value in enumerate(VALUES[:12]))
    content = [",".join(["land", *WEEKS]), f"AT,{cells}", f"BE,{cells}"]
    assert column(read(content, **advised(read_error(content)))) == VALUES[:12]


def test_a_counter_that_wraps_in_twos(read):
    rows = [f"{(200 + 2 * n) % 256},{value}.5" for n, value in enumerate(VALUES)]
    assert only_series(read(rows)).values == [[value + 0.5] for value in VALUES]


def test_the_issue_and_lag_of_a_report_are_no_variables(read):
    rows = [f"{week},202520,{20 - n}" for n, week in enumerate(WEEKS)]
    assert only_series(read(lines("date,issue,lag,ili", rows))).columns == ["ili"]


@pytest.mark.parametrize("later", ["2024-04-01", "2025-03-11"])
def test_short_recordings_months_apart_keep_their_step(read, later):
    times = [f"{day}T00:{5 * n:02}" for day in ("2024-03-01", later) for n in range(12)]
    [frame] = read(["time,glucose", *(f"{time},{90 + n}" for n, time in enumerate(times))]).frames
    assert (len(frame), frame.axis.step.describe()) == (24, "5 minutes")
