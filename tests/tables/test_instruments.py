"""Ids, counters, replicates and headers, in files shaped as instruments and studies write them."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.series import codes, column, minutes, notice_text, only_series

WELLS = [f"{row}{number:02}" for row in "AB" for number in range(1, 7)]


def ids(table):
    return [frame.id for frame in table.frames]


def first(table):
    return table.frames[0].values[:, 0].tolist()


def microreactor(filters):
    """Each filter reads a reference and then the wells, one at a time."""
    rows = ["PROTOCOL;run", "DATE START;2025-03-15;08:00:00", ""]
    rows += ["READING;WELLNUM;CONTENT;DESCRIPTION;FILTERSET;TIME [h];AMPLITUDE;PHASE;COMMENTS"]
    rows += ["K;;;;;0.00100;;;Cover closed"]
    for cycle in range(12):
        for kind in range(1, filters + 1):
            start = 0.25 * cycle + 0.03 * kind + cycle**2 % 5 / 1e5
            rows.append(f"R;;;;{kind};{start:.5f};50.25;0.0;reference")
            rows += [
                f"C{cycle + 1};{well};X{n // 3};;{kind};{start + 0.003 + n / 1200:.5f};"
                f"{100 * kind + 10 * n + cycle**2}.5;{cycle % 3}.5;"
                for n, well in enumerate(WELLS)
            ]
    return rows


@pytest.mark.parametrize("options", [{}, {"id_column": "WELLNUM"}])
def test_wells_that_are_read_in_turn(read, options):
    table = read(microreactor(1), **options)
    assert (ids(table), table.frames[0].columns) == (WELLS, ("AMPLITUDE", "PHASE"))
    assert first(table) == [100.5 + cycle**2 for cycle in range(12)]
    assert "with no id" in notice_text(table)


def test_wells_that_are_read_in_turn_through_several_filters(read):
    table = read(microreactor(3))
    assert sorted(ids(table)) == [f"{well} / {kind}" for well in WELLS for kind in (1, 2, 3)]
    assert first(table) == [100.5 + cycle**2 for cycle in range(12)]
    assert {frame.axis.step.describe() for frame in table.frames} == {"0.25 hours"}


@pytest.mark.parametrize(
    ("name", "names", "pause"),
    [("vial", "PQRS", 0), ("vial", "PQRS", 50), ("vial", "1234", 50), ("well", "1234", 0)],
)
def test_any_column_that_comes_in_turn_is_the_id(read, name, names, pause):
    rows = [f"{n * 5 + n // 4 * pause},{names[n % 4]},{n % 4 + n // 4 / 8}" for n in range(32)]
    table = read([f"time,{name},y", *rows])
    assert (ids(table), first(table)) == (list(names), [n / 8 for n in range(8)])


@pytest.mark.parametrize("spelling", ["%a", "%u"])
@pytest.mark.parametrize("days", ["D", "B"])
def test_weekdays_and_cyclic_values_are_no_ids(read, spelling, days):
    dates = pd.date_range("2025-01-06", periods=60, freq=days)
    rows = [f"{d:%F},{d:{spelling}},{(0, 1, 0, -1)[n % 4]},{n % 7}.5" for n, d in enumerate(dates)]
    assert ids(read(["date,wd,wave,y", *rows])) == [None]


@pytest.mark.parametrize("seed", range(10))
def test_the_kinds_and_scores_of_a_diary_are_no_ids(inspect, seed):
    random = np.random.default_rng(seed)
    times = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(9, 99, 60).cumsum(), "h")
    rows = [
        f"{random.choice(['Run', 'Ride', 'Swim'])},{time},{random.integers(3)},00:4{n % 9}:10,{n}.5"
        for n, time in enumerate(times)
    ]
    table = inspect(["Activity Type,Date,Laps,Time,Distance", *rows[::-1]])
    assert only_series(table).time == [time.isoformat() for time in times]
    assert only_series(table).columns == ["Laps", "Distance"]


def test_a_clock_for_each_reading_of_a_well(read):
    rows = [
        f"1\t{h + 1}\t{well}\tM\t0{h}:00:{10 + n}.32\t0.{h + 1}\t0{h}:01:{10 + n}.5\t{60 * h}"
        for h in range(9)
        for n, well in enumerate(WELLS)
    ]
    table = read(["Plate\tRepeat\tWell\tType\tTime\tOD (A)\tTime\tGFP (Counts)", *rows])
    assert (ids(table), table.frames[0].columns) == (WELLS, ("OD (A)", "GFP (Counts)"))
    assert table.frames[0].values[:2].tolist() == [[0.1, 0], [0.2, 60]]


@pytest.mark.parametrize("melt", [20, 600])
def test_the_cycles_of_a_run_are_apart_from_its_melt(read, read_error, melt):
    cycles = [f"2,2,{n + 1},{40_000 * n + n % 3 * 50},60.{n % 2},{n}.5" for n in range(40)]
    melted = [f"3,3,1,{1_600_000 + 400 * n + n % 2 * 17},{60 + n / 20},0.5" for n in range(melt)]
    rows = [f"{well},Sample {well},{row}" for well in WELLS[:3] for row in cycles + melted]
    content = ["SamplePos,SampleName,Prog#,Seg#,Cycle#,Time,Temp,483-533", *rows]
    table = read(content)
    assert (ids(table)[:2], table.frames[0].columns) == (
        ["A01 / 2", "A01 / 3"],
        ("Temp", "483-533"),
    )
    assert table.frames[0].values[:, 1].tolist() == [n + 0.5 for n in range(40)]
    assert read_error(content, id_column="SamplePos").options[0].value == "SamplePos,Prog#"


def infants(name, by_day, twice=0):
    random, rows = np.random.default_rng(0), []
    for who in range(1, 21):
        days = np.unique(np.append(0, 30 * np.arange(1, 13) + random.integers(-6, 7, 12)))
        for day in [*days, *days[:twice]]:
            cells = f"{day}\t{'ab'[who % 2]}\t{round(day / 30)}\t{'FM'[who > 9]}\t{who}"
            rows.append((day * by_day, f"s{len(rows)}\t{cells}\t{100 * who + len(rows) % 7}.5"))
    header = f"#SampleID\tday_of_life\tdiet\tmonth\tsex\t{name}\tshannon"
    return [header, *(row for _, row in sorted(rows, key=lambda row: row[0]))]


@pytest.mark.parametrize(
    ("name", "by_day"), [("studyid", True), ("host_subject_id", True), ("infant", False)]
)
@pytest.mark.parametrize("twice", [0, 2])
def test_subjects_with_visits_on_their_own_days(inspect, name, by_day, twice):
    table = inspect(infants(name, by_day, twice), repeats="mean")
    assert (ids(table), table.frames[0].columns) == (list(map(str, range(1, 21))), ("shannon",))
    assert [len(frame) for frame in table.frames] == [13] * 20
    assert table.frames[4].values.min() > 500


def test_an_id_that_is_in_doubt_is_advised_before_pooling(read_error, inspect):
    content = [
        "\t".join(row.split("\t")[n] for n in (1, 5, 6)) for row in infants("infant", by_day=True)
    ]
    advice = read_error(content).options[0]
    assert (advice.option, advice.value) == ("id_column", "infant")
    assert len(inspect(content, id_column=advice.value).frames) == 20


@pytest.mark.parametrize("by_date", [False, True])
def test_sensors_that_overlap_lose_no_rows(inspect, by_date):
    passes = {"Old": ("2019-01-01", "SMS", 40), "A": ("2019-07-03", "8D", 98)}
    passes["B"] = ("2020-08-14", "16D", 30)
    rows = [
        f"{day:%F},{name},0.{10 + n % 80}"
        for name, (start, step, size) in passes.items()
        for n, day in enumerate(pd.date_range(start, periods=size, freq=step))
    ]
    table = inspect(["date,sensor,ndvi", *(sorted(rows) if by_date else rows)])
    assert {f.id: len(f) for f in table.frames} == {"Old": 40, "A": 98, "B": 30}


def test_many_rows_between_readings_are_no_calibrations(inspect):
    rows = [f"{time},usual,{n}.5" for n, time in enumerate(minutes(60, 10))]
    rows += [f"{minutes(1, 0, n * n + 3)[0][:-2]}30,extra,7.5" for n in range(20)]
    table = inspect(["time,kind,y", *sorted(rows)])
    assert sum(np.isfinite(frame.values).sum() for frame in table.frames) == 80


@pytest.mark.parametrize("ticks", [1, 3])
def test_counters_before_the_time_are_no_variables(inspect, ticks):
    rows = [
        f"{n // ticks + 1},{n},{well},G{at % 2},{n * 8.55:.2f},{50 + n},{9 + n % 3}"
        for n in range(12)
        for at, well in enumerate(WELLS[:3])
    ]
    table = inspect(["Measurement,Tick,Well,Group,Time,OCR,ECAR", *rows])
    assert (ids(table), table.frames[0].columns) == (WELLS[:3], ("OCR", "ECAR"))


def test_a_log_of_changes(read):
    rows = [
        f"{time};{(n + 1) / 1440:.9f};{'' if n % 3 else 7 + n / 100};{30 + n % 4};"
        + ("" if n % 8 or n > 56 else str(37 + n % 5))
        for n, time in enumerate(minutes(80, 1))
    ]
    content = ["Timestamp;Duration;pH;DO;T", *rows]
    table = read(content)
    assert (only_series(table).columns, column(table)[:2]) == (["pH", "DO", "T"], [7, None])
    assert "--replace empty=last" in notice_text(table)
    held = read(content, replace="empty=last")
    assert column(held, 2) == [37 + min(n, 56) // 8 * 8 % 5 for n in range(80)]
    assert "missing_values" not in codes(held)


def chart(names, timed=True, start=10):
    width = len(names)
    settings = {
        "Interval": ["0.01 s"],
        "ExcelDateTime": ["4.57313e+04", "03/15/25 08:00:00.000000"],
        "TimeFormat": ["StartOfBlock"],
        "DateFormat": [""],
        "ChannelTitle": names,
        "Range": ["10.000 V", "1.1000 ", "1.1000 "][:width],
        "UnitName": ["cmH2O", "*", "*"][:width],
        "TopValue": ["3000.5", "*", "*"][:width],
    }
    rows = [[f"{n / 100:g}"] * timed + [f"{start + n * n % 7}.5"] * width for n in range(40)]
    rows[5].append("#* a comment")
    return ["\t".join(row) for row in [*([f"{k}=", *v] for k, v in settings.items()), *rows]]


@pytest.mark.parametrize("names", [["ECG"], ["Flow", "EMG", "Gate"]])
def test_names_among_keyed_settings(read, read_error, names):
    series = only_series(read(chart(names)))
    assert (series.columns, series.time[-1], series.values[0][0]) == (names, 0.39, 10.5)
    assert only_series(read(chart(names, timed=False))).columns == names
    blocks = [*chart(names), *chart(names, start=20)]
    assert column(read(blocks, table=read_error(blocks).options[0].value))[0] == 10.5
    assert column(read(blocks, table="2"))[0] == 20.5


@pytest.mark.parametrize("names", [["WT"] * 3, ["WT", "WT", "KO", "KO"]])
@pytest.mark.parametrize("times", [[1, 3, 5, 7, 9, 11, 13, 15], ["0h", "4h", "8h", "12h"]])
def test_repeated_names_are_replicates_in_rows_or_columns(read, names, times):
    cells = [["id", *times]]
    cells += [[name, *(at + n * n / 4 for n in range(len(times)))] for at, name in enumerate(names)]
    cells = [[*map(str, row)] for row in cells]
    series = only_series(read([",".join(row) for row in cells]))
    assert (series.columns[:2], series.time) == (["WT 1", "WT 2"], times)
    assert series.values[0] == list(range(len(names)))
    cells[0][0] = "time"
    assert only_series(read([",".join(row) for row in zip(*cells, strict=True)])) == series


def test_the_largest_table_is_the_one_advised(read_error):
    small, large = (["date,y", *(f"{t},{n}.5" for t in minutes(n, 5))] for n in (4, 30))
    assert read_error(["Events", *small, "", "Data", *large]).options[0].value == "2"


def test_a_short_block_of_a_chart_is_not_skipped(read_error):
    assert len(read_error([*chart(["ECG"])[:15], *chart(["ECG"])]).titles) == 2


def test_a_chart_with_a_date_beside_each_time(read):
    rows = [row.replace("\t", "\t3/15/2025\t", row[0].isdigit()) for row in chart(["Flow", "EMG"])]
    assert only_series(read(rows)) == only_series(read(chart(["Flow", "EMG"])))


def test_a_log_of_changes_may_open_with_an_empty_row(read):
    rows = [
        f"{time};{'' if n % 3 else 7 + n / 100};{'' if n % 4 else 30 + n % 7};;{n % 5}.5"
        for n, time in enumerate(minutes(60, 1), -1)
    ]
    assert "--replace empty=last" in notice_text(read(["Timestamp;pH;DO;Offline;T", *rows]))


def test_words_that_explain_a_few_repeats_are_advised_before_pooling(read_error):
    random = np.random.default_rng(0)
    rows = [
        f"{day:%F},{name},0.{random.integers(10, 99)}"
        for name, step in (("L8", "16D"), ("S2", "5D"))
        for day in pd.date_range("2019-01-01", "2022-01-01", freq=step)
        if random.random() < 0.6
    ]
    advice = read_error(["date,source,ndvi", *sorted(rows)]).options[0]
    assert (advice.option, advice.value) == ("id_column", "source")


@pytest.mark.parametrize(
    ("name", "words", "gaps"),
    [
        ("type", "baabbababab", "11111111111"),
        ("note", "bcbabababba", "71111311111"),
        ("mood", "abbbb", "48443"),
        ("group", "acbaaccaabbbbabbcbcc", "12112211111122112121"),
        ("batch", "bbcabcaaac", "1111131313"),
    ],
)
def test_a_chance_pattern_in_a_short_diary_is_no_id(inspect, name, words, gaps):
    days = pd.Timestamp("2025-01-06") + pd.to_timedelta(np.cumsum([*map(int, gaps)]), "D")
    rows = [f"{day:%F},{word},{day.day}.5" for day, word in zip(days, words, strict=True)]
    assert ids(inspect([f"date,{name},y", *rows])) == [None]


@pytest.mark.parametrize("times", [minutes(9, 5), range(9)])
def test_a_unit_beside_every_number_is_named(read, read_error, times):
    content = ["time,glucose", *(f"{time},{100 + n} mg/dL" for n, time in enumerate(times))]
    advice = read_error(content).options[-1]
    assert (advice.option, advice.value) == ("strip", "mg/dL")
    assert column(read(content, strip=advice.value)) == list(range(100, 109))


def test_a_driver_that_is_not_named_does_not_cost_the_target(read):
    rows = [f"{n},{n % 9 + 20 if n < 60 else ''},{n % 13}.5,{n % 5}.5" for n in range(100)]
    content = ["day,cases,heat,rain", *rows]
    assert "--known" in notice_text(read(content))
    assert read(content, known=("heat",)).frames[0].columns == ("cases", "rain", "heat")


def test_row_numbers_in_any_order_are_no_variable(read):
    rows = [f"{7 * n % 12},{time},{n}.5" for n, time in enumerate(minutes(12, 5))]
    assert only_series(read(["n,time,y", *rows])).columns == ["y"]


def test_two_times_of_two_sites_are_two_series(read):
    rows = [f"{time},{site},{ord(site)}.5" for time in minutes(2, 5) for site in "PQ"]
    assert ids(read(["time,site,y", *rows])) == ["P", "Q"]


def test_calibrations_that_are_listed_last_are_no_series(read):
    rows = [f"{time},usual,{n}.5" for n, time in enumerate(minutes(60, 10))]
    rows += [f"{time},check,7.5" for time in minutes(3, 170, 14)]
    assert column(read(["time,kind,y", *rows])) == [n + 0.5 for n in range(60)]
