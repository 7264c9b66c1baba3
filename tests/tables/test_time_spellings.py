"""Times whose spelling could pass for another time, or for no time at all."""

import random

import pytest

from tests.tables.series import codes, column, only_series
from tests.tables.test_misreads import VALUES, lines, stamped

SECONDS = range(0, 4500, 75)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("Time (mm:ss)", lambda m, s: f"{m:02}:{s:02}"),
        ("t [min]", lambda m, s: f"{m}:{s:02}"),
        ("Time", lambda m, s: f"{m:02}:{s:02}.0"),
        ("Time", lambda m, s: f"{m % 60:02}:{s:02}.0"),
        ("Time", lambda m, s: f"{m}:{s:02}" if m < 60 else f"1:{m - 60:02}:{s:02}"),
    ],
)
def test_minutes_and_seconds(read, name, spell):
    table = read(lines(f"{name},y", [spell(*divmod(second, 60)) for second in SECONDS]))
    assert (table.frames[0].axis.step.seconds, only_series(table).time[-1]) == (75, "1:13:45")
    assert column(table) == VALUES


@pytest.mark.parametrize(
    ("name", "start", "doubtful"),
    [("Time", 0, True), ("Time", 8, False), ("Time (hr:min)", 0, False), ("t (15 min)", 8, False)],
)
def test_hours_and_minutes_are_pointed_out_where_they_may_be_neither(read, name, start, doubtful):
    table = read(lines(f"{name},y", stamped("%H:%M", rows=30, start=f"2025-03-14 {start}:00")))
    assert (table.frames[0].axis.step.seconds, "clock_unit" in codes(table)) == (900, doubtful)


@pytest.mark.parametrize(
    ("header", "spelling", "step", "expected"),
    [
        ("when", "%d%b%Y:%T", "h", "%FT%T"),
        ("when", "%F %T:000", "s", "%FT%T"),
        ("日期", "%Y年%m月%d日", "D", "%F"),
        ("月", "%Y年%m月", "MS", "%Y-%m"),
        ("date", "%d%m%Y", "D", "%F"),
        ("month", "%m.%Y", "MS", "%Y-%m"),
        ("time", "%H%M%S", "10s", "%T"),
        ("date,time,half", "%F,%I:%M,%p", "h", "%FT%H:%M"),
    ],
)
def test_newest_first_in_any_spelling(read, header, spelling, step, expected):
    table = read(lines(f"{header},y", stamped(spelling, step)[::-1]))
    assert (only_series(table).time, column(table)) == (stamped(expected, step), VALUES[::-1])


def test_six_digits_of_a_date_are_asked_about(read, read_error):
    content = lines("date,y", stamped("%y%m%d", "D", 40))
    assert read_error(content).code == "ambiguous_date"
    assert only_series(read(content, date_order="year-first")).time == stamped("%F", "D", 40)


def test_durations_in_days(read):
    times = [f"{n // 24} days {n % 24:02}:00:00" for n in range(0, 60, 2)]
    assert only_series(read(lines("t,y", times))).time[-1] == "58:00:00"


def test_year_and_week_under_any_name(read):
    weeks = [f"{2023 + n // 52}{n % 52 + 1:02}" for n in range(40, 70)]
    assert only_series(read(lines("SE,y", weeks))).time[11:13] == ["2023-12-30", "2024-01-06"]


def test_seasons_are_not_months(read):
    seasons = [f"{year}/{year - 1999:02}" for year in range(2001, 2011)]
    assert only_series(read(lines("winter,y", seasons))).time == list(range(2001, 2011))


@pytest.mark.parametrize(("part", "first", "each"), [("week", 39, 52), ("month", 3, 12)])
def test_the_year_of_a_season_is_no_calendar_year(read, read_error, part, first, each):
    rows = [f"{2021 + n // each},{(first + n) % each + 1}" for n in range(60)]
    assert "as if years were seasons" in str(read_error(lines(f"year,{part},y", rows)))
    assert column(read(lines(f"year,{part},y", rows), time_column="none")) == VALUES


def test_months_that_start_again_in_a_panel_or_by_chance(read):
    rows = [f"{site},2021,{month}" for site in "AB" for month in range(1, 13)]
    assert len(read(lines("site,year,month,y", rows)).frames) == 2
    months = [12, 1, *random.Random(0).sample(range(2, 12), 10)]
    assert len(column(read(lines("year,month,y", [f"2021,{month}" for month in months])))) == 12


def test_dates_in_unknown_words_are_reported(read, read_error):
    months = [f"{month} de 2024" for month in ("junio", "mayo", "abril", "marzo", "febrero")]
    assert "--time-column none" in str(read_error(lines("periodo,y", months)))
    assert column(read(lines("source,y", ["Census 2021"] * 9))) == VALUES[:9]
