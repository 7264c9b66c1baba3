"""No repair invents a value: real zeros, closed hours, changes of step, and readings off scale."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.series import (
    codes,
    column,
    frame_of,
    minutes,
    notice_text,
    only_series,
    saturdays,
)
from tvnn.series.frame import Frame


def lines(times, values=None, header="time,n"):
    values = [100 + n * n % 17 for n in range(len(times))] if values is None else values
    return [header, *(f"{time},{value}" for time, value in zip(times, values, strict=True))]


def following(table, rows=1):
    (frame,) = table.frames
    return frame.axis.times(len(frame), len(frame) + rows)


DAYS = pd.date_range("2025-02-03", periods=42)  # From a Monday to a Sunday.


@pytest.mark.parametrize("open_days", [(0, 1, 2, 3, 4), (2,), (0, 1, 2, 3, 4, 5)])
@pytest.mark.parametrize("rows", [42, 39])
def test_zeros_that_keep_coming_back_are_data(read, open_days, rows):
    days = DAYS[:rows]
    visits = [(200 + n % 5) * (day.weekday() in open_days) for n, day in enumerate(days)]
    table = read(lines(days.date, [f"{v},{12 * bool(v)}" for v in visits], "date,visits,staff"))
    assert (column(table), table.notices) == (visits, [])


def reports(summers):
    rows = [f"{week},{n % 4},{900 + 7 * (n % 5)}" for n, week in enumerate(saturdays(60))]
    for n in summers:
        rows[n] = f"{rows[n][:10]},0,0"
    return ["date,cases,reporters", *rows]


def test_placeholders_are_judged_on_the_whole_file_and_can_be_overruled(read):
    summers = [5, 6, 7, 15, 16, 17]
    for options in ({}, {"columns": ("cases",)}):
        values = column(read(reports(summers), **options))
        assert [n for n, value in enumerate(values) if value is None] == summers
    assert None not in column(read(reports(summers), zeros="keep"))
    recurring = [n for n in range(58) if n % 10 in (5, 6)]
    assert None not in column(read(reports(recurring)))
    assert column(read(reports(recurring), zeros="missing"))[5:8] == [None, None, 3]


def test_zeros_in_a_lone_column_are_kept_and_questioned(read):
    pulse = [0 if n in (4, 5) else 70 + n % 3 for n in range(30)]
    table = read(lines(range(30), pulse))
    assert (column(table), "--zeros missing" in notice_text(table)) == (pulse, True)


@pytest.mark.parametrize(("closed", "options"), [("", {}), ("NA", {}), ("0", {"zeros": "missing"})])
@pytest.mark.parametrize(
    ("open_days", "next_days"),
    [((0, 1, 2, 3, 4), ["2025-03-17", "2025-03-18"]), ((2,), ["2025-03-19", "2025-03-26"])],
)
def test_days_that_never_have_a_value_are_not_rows(read, closed, options, open_days, next_days):
    cells = [200 + n if day.weekday() in open_days else closed for n, day in enumerate(DAYS)]
    table = read(lines(DAYS.date, cells), **options)
    assert column(table) == [cell for cell in cells if cell != closed]
    assert following(table, 2) == next_days


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        ("D", "7D", "1 week"),
        ("7D", "D", "1 day"),
        ("7D", "MS", "1 month"),
        ("5min", "15min", "15 minutes"),
    ],
)
def test_a_change_of_step_is_asked_about(read, read_error, old, new, step):
    before = pd.date_range(end="2025-03-01", periods=30, freq=old)
    after = pd.date_range("2025-03-01", periods=13, freq=new)[1:]
    content = lines([*before, *after], range(42))
    error = read_error(content)
    assert "after 30 rows" in str(error)
    table = read(content, step=error.options[0].value)
    assert column(table) == list(range(30, 42))
    assert (table.frames[0].axis.step.describe(), codes(table)) == (step, {"step_changed"})


def test_a_few_rows_at_an_earlier_step_are_left_out(read):
    table = read(lines([*range(10), *range(16, 1000, 7)]))
    assert (len(table.frames[0]), codes(table)) == (141, {"step_changed"})


def test_a_few_gaps_at_the_end_are_no_change_of_step():
    frame, notices = frame_of(range(1, 55), [*range(50), 51, 53, 55, 57])
    assert (len(frame), notices) == (58, ["rows_missing"])


@pytest.mark.parametrize(
    ("days", "is_open", "next_time", "rows"),
    [
        (3, lambda t: 7 <= t.hour < 18, "2025-02-06T07:00:00", (22, 154)),
        (12, lambda t: 7 <= t.hour < 18 and t.weekday() < 5, "2025-02-17T07:00:00", (22, 110)),
        (
            20,
            lambda t: 9 <= t.hour < (17, 12, 0)[max(0, t.weekday() - 4)],
            "2025-02-24T09:00:00",
            (16, 86),
        ),
        (19, lambda t: t.weekday() < 5, "2025-02-24T00:00:00", (48, 240)),
        (9, lambda t: not 6 <= t.hour < 22, "2025-02-12T00:00:00", (16, 112)),
    ],
)
def test_closed_hours_are_skipped(read, days, is_open, next_time, rows):
    times = list(filter(is_open, pd.date_range("2025-02-03", periods=48 * days, freq="30min")))
    table = read(lines(times))
    (frame,) = table.frames
    assert (len(frame), len(frame.axis.jumps()), following(table)) == (len(times), 0, [next_time])
    assert frame.axis.times() == [time.isoformat() for time in times]
    assert (frame.axis.step.describe(), frame.axis.step.periods()[:2]) == ("30 minutes", rows)
    assert Frame.from_series(frame.to_series())[0].axis.time(len(times)) == next_time


def test_opening_hours_hold_across_a_holiday_a_lost_reading_and_a_clock_change(read):
    hours = pd.date_range("2025-03-17", "2025-04-11 23:00", freq="h", tz="Europe/Berlin")
    times = [t for t in hours if 8 <= t.hour < 16 and t.weekday() < 5 and t.day != 26]
    del times[20]
    table = read(lines(times))
    assert (following(table), column(table).count(None)) == (["2025-04-14T08:00:00+02:00"], 1)


@pytest.mark.parametrize("seed", range(20))
def test_readings_lost_at_random_are_no_schedule(seed):
    random = np.random.default_rng(seed)
    times = [t for t in minutes(random.integers(48, 500), 60) if random.random() > 0.3]
    frame, notices = frame_of(range(1, len(times) + 1), times)
    assert not {"closed_hours", "step_changed"} & set(notices)
    assert np.isfinite(frame.values).sum() == len(times)


def test_rows_with_no_values_at_the_end_are_not_history(read):
    rows = [f"{week},{n + 5 if n < 8 else ''},{n % 2}" for n, week in enumerate(saturdays(12))]
    assert following(read(["date,cases,holiday", *rows], columns=("cases",))) == saturdays(9)[8:]
    assert frame_of([4, 5, 6, None])[0].axis.time(3) == 3


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("Glucose (mg/dL)", "90 70 55 Low", [90, 70, 55, 40]),
        ("sgv", "LO LO LO LO 50 LO 90", [40, 40, 40, 40, 50, 40, 90]),
        ("glucose", "300 High 450 HI", [300, 400, 450, 450]),
        ("Glukose", "5.5 3.1 Low 20.5 High", [5.5, 3.1, 2.2, 20.5, 22.2]),
    ],
)
def test_a_glucose_monitors_words_are_its_limits(read, name, cells, values):
    cells = cells.split()
    table = read(lines(minutes(len(cells), 5), cells, f"time,{name}"))
    assert (column(table), codes(table)) == (values, {"out_of_range"})
    if cells[0] != "LO":
        assert column(read([name, *cells])) == values


def test_other_words_take_their_number_from_the_user(read, read_error):
    content = lines(range(7), [5, "Low", "", "Low", 7, "High", 6], "day,lactate")
    assert "--replace" in str(read_error(content))
    assert column(read(content, replace="Low=0.5,HIGH=25,empty=0")) == [5, 0.5, 0, 0.5, 7, 25, 6]
    assert column(read(content, replace={"Low": 1, "High": 9})) == [5, 1, None, 1, 7, 9, 6]
    for wrong in ("Low", "Low=some"):
        assert "--replace" in str(read_error(content, replace=wrong))


def test_a_missing_mark_is_compared_as_a_number_and_only_among_values(read):
    content = lines(range(5), ["4.00", "-999.00", "0.00", "-9.99e2", "5.00"])
    assert "--missing -999" in notice_text(read(content))
    assert column(read(content, missing="-999")) == [4, None, 0, None, 5]
    assert column(read(content, missing="-999,0")) == [4, None, None, None, 5]
    assert column(read(["t;n", "0;0,00", "1;-999,00", "2;1,50"], missing="-999,00")) == [
        0,
        None,
        1.5,
    ]


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (saturdays(8), "1w"),
        (saturdays(8), "7d"),
        ([f"2024-{month:02}-15" for month in range(1, 9)], "1month"),
        ([str(day) for day in pd.date_range("2023-03-31", periods=8, freq="QE").date], "1q"),
        (minutes(8, 60, 30), "1h"),
        ([1, 3, 5, 7, 9, 11, 13, 15], "2"),
    ],
)
def test_one_time_twice_is_combined_on_the_datas_own_anchor(read, read_error, times, step):
    content = lines([*times, times[3]], [*range(8), 9])
    assert "--repeats mean" in str(read_error(content))
    ways = [
        ({"step": step}, 6),
        *(({"repeats": r}, v) for r, v in [("mean", 6), ("sum", 12), ("last", 9)]),
    ]
    for options, value in ways:
        table = read(content, **options)
        assert (only_series(table).time, column(table)) == (times, [0, 1, 2, value, 4, 5, 6, 7])


def test_repeats_in_a_long_table(read):
    rows = [f"{day},{name},{day + 1}" for day in range(4) for name in ("a", "b")]
    table = read(["day,variable,value", *rows, "2,b,4"], repeats="sum")
    assert only_series(table).values[2] == [3, 7]


def test_days_are_averaged_into_weeks_and_months(read):
    content = lines(DAYS.date, range(42))
    weeks, months = only_series(read(content, step="1w")), only_series(read(content, step="1month"))
    assert (weeks.time[:2], weeks.values[:2]) == (["2025-02-03", "2025-02-10"], [[3], [10]])
    assert (months.time, months.values) == (["2025-02-01", "2025-03-01"], [[12.5], [33.5]])


@pytest.mark.parametrize("rate", [11, 30, 52, 128, 256, 300, 512])
@pytest.mark.parametrize("start", [0, 1_700_000_000.123])
@pytest.mark.parametrize("rows", [600, 6000])
def test_a_rounded_clock_keeps_every_sample(read, rate, start, rows):
    times = [f"{start + n / rate:.3f}" for n in range(rows)]
    table = read(lines(times, header="clk,n"))
    (frame,) = table.frames
    assert (len(frame), frame.axis.step.size, table.notices) == (rows, 1 / rate, [])
    np.testing.assert_allclose(frame.axis.times(), np.array(times, float), rtol=0, atol=0.0011)


@pytest.mark.parametrize("rate", [11, 256])
def test_a_rounded_clock_with_lost_packets_and_jitter(read, rate):
    random = np.random.default_rng(rate)
    samples = np.flatnonzero(np.repeat(random.random(500) > 0.02, 12))
    times = (samples + random.normal(0, 0.02, len(samples))) / rate
    (frame,) = read(lines([f"{time:.3f}" for time in times], samples + 1)).frames
    assert frame.values[np.isfinite(frame.values)].tolist() == (samples + 1).tolist()
    assert frame.axis.step.size == pytest.approx(1 / rate, rel=1e-4)


@pytest.mark.parametrize("hours", [("08", "12", "18"), ("06", "18", "22"), ("08", "17")])
def test_rounds_at_set_hours_keep_their_times(read, hours):
    times = [f"{day}T{hour}:00" for day in DAYS.date[:10] for hour in hours]
    table = read(lines(times))
    assert (only_series(table).time, following(table)) == (times, [f"2025-02-13T{hours[0]}:00"])


def test_a_clock_rounded_to_over_half_its_step(read):
    assert column(read(["t,y", *(f"{n / 60:.2f},{n * n}" for n in range(90))])) == [
        n * n for n in range(90)
    ]


def test_an_arrays_replicates_can_be_combined():
    values = np.array([[1.0], [3.0], [5.0], [9.0]])
    frame, _ = Frame.from_array(["y"], values, [0, 0, 4, 4], repeats="mean")
    assert (frame.values.ravel().tolist(), frame.axis.times()) == ([2, 7], [0, 4])
