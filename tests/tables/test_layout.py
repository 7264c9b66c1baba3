"""Finding the table, its series and its variables, in small files of the kinds that users bring."""

import numpy as np
import pytest

from tests.tables.series import codes, column, minutes, notice_text, only_series, saturdays
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_layout

WEEKS = saturdays(6)
HEADER = "date,flu,rsv"
ROWS = [f"{week},{10 + n * n},{2.5 + n % 2}" for n, week in enumerate(WEEKS)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Weekly report", "", HEADER, *ROWS],
        ["Exported,2024-06-01", "Version,3.11", "Site,North", HEADER, *ROWS],
        ["# made by a script, with care", HEADER, *ROWS, "", "Source: the ward, 2024", "Page 1"],
        [HEADER, *ROWS[:2], "", ",,", "  ", *ROWS[2:], ",,"],
        [HEADER, *ROWS, "Total,115,18"],
        [HEADER, *ROWS, "", "Mean,19.2,3", "Max,35,3.5"],
        [HEADER, ",cases,%", *ROWS],
        [HEADER, "(ISO),(n),(per 100k)", *ROWS],
        [",Virus,Virus", HEADER, *ROWS],
        [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
        [",,,", *(f",{line}," for line in [HEADER, *ROWS])],
        ["sep=;", *(line.replace(",", ";") for line in [HEADER, *ROWS])],
        [line.replace(",", "   ") for line in [HEADER, *ROWS]],
        [f"| {line.replace(',', ' | ')} |" for line in [HEADER, "---,---,---", *ROWS]],
        [f"{HEADER},note", *(f'{row},"fine, ""really""\nfine"' for row in ROWS)],
    ],
)
def test_what_surrounds_a_table_changes_nothing(read, lines):
    assert only_series(read(lines)) == only_series(read([HEADER, *ROWS]))


def test_a_clean_file_needs_no_repair(read):
    assert read([HEADER, *ROWS]).notices == []


def test_a_file_without_a_header_keeps_its_first_row(read):
    series = only_series(read(ROWS))
    assert (series.columns, series.time) == (["column 2", "column 3"], WEEKS)


def test_names_that_look_like_values(read):
    assert only_series(read(["t,x,y", "0,5,1", "1,3,2", "2,4,9"])).columns == ["x", "y"]
    assert column(read(["X", "4", "NA", "", "7"])) == [4, None, None, 7]
    assert only_series(read(["Plate 1", "time,1,2,3", "0,5,6,7", "1,6,7,9"])).columns == [
        "1",
        "2",
        "3",
    ]


@pytest.mark.parametrize("mark", ["", "NA", "X", "-", "n/a", "NaN", "#N/A"])
def test_missing_marks(read, mark):
    table = read(["step,a", "0,4", "1,5", f"2,{mark}", "3,7"])
    assert column(table) == [4, 5, None, 7]
    assert "missing_values" in codes(table)


@pytest.mark.parametrize("word", ["oops", "high", "inf", "1e999", "12 mg", "1.2.3", "<5"])
def test_one_stray_word_names_its_cell(read, read_error, word):
    lines = [HEADER, *ROWS[:2], f"{WEEKS[2]},{word},1", *ROWS[3:]]
    assert f"{word!r} in row 4, column 'flu'" in str(read_error(lines))
    assert column(read(lines, missing=word))[2] is None
    assert only_series(read(lines, columns=("rsv",))).columns == ["rsv"]


@pytest.mark.parametrize("form", ["({})", "{}-"])
def test_a_column_of_negatives_in_another_form_is_not_dropped(read_error, form):
    rows = [f"{row},{form.format(n + 0.5)}" for n, row in enumerate(ROWS)]
    assert "row 2, column 'Δψ'" in str(read_error([f"{HEADER},Δψ", *rows]))


def test_a_stray_word_in_a_lone_column_is_not_a_header(read_error):
    assert "row 4" in str(read_error(["a", "4", "5", "oops", "7", "8", "9"]))


def test_readings_out_of_range(read):
    table = read(["day,load", "0,<20", "1,50", "2,OVRFLW", "3,70", "4,90"])
    assert column(table) == [20, 50, None, 70, 90]
    assert "out_of_range" in codes(table)


def test_ragged_rows_and_repeated_names_are_refused(read_error):
    assert "Row 3 has 2 cells" in str(read_error([HEADER, ROWS[0], f"{WEEKS[1]},4", *ROWS[2:]]))
    assert "Row 3 has more values" in str(read_error([HEADER, ROWS[0], f"{WEEKS[1]},1,204,3"]))
    assert "repeated: 'flu'" in str(read_error(["date,flu,flu", *ROWS]))
    assert "never closed" in str(read_error([HEADER, ROWS[0], f'"{ROWS[1]}', *ROWS[2:]]))


@pytest.mark.parametrize("content", ["", "\n\n", HEADER, "just some words"])
def test_a_file_with_no_rows(read_error, content):
    assert read_error(content).code == "no_table"


def test_columns_are_chosen_by_name_even_with_commas(read, read_error):
    lines = ['date,"Deaths, all",Deaths,cases', *(f"{row},7" for row in ROWS)]
    assert only_series(read(lines, columns=("CASES,Deaths, all",))).columns == [
        "cases",
        "Deaths, all",
    ]
    assert only_series(read(lines, columns=("Deaths", "cases"))).columns == ["Deaths", "cases"]
    assert "no column 'dates'" in str(read_error(lines, columns=("cases,dates",)))


def test_empty_and_stopped_columns_are_left_out(read):
    rows = [f"{n},{n % 7 + 1},,{5 if n < 10 else 'X'}" for n in range(40)]
    table = read(["day,a,b,c", *rows])
    assert (only_series(table).columns, len(only_series(table).values)) == (["a"], 40)
    assert {"empty_column", "stopped_column"} <= codes(table)
    # A model that was trained while 'c' was reported still takes the file.
    assert table.frames[0].head(1).select(["c", "a"]).to_series().values == [[None, 1]]


def ids(table):
    return [frame.id for frame in table.frames]


def test_ids_stay_text_and_a_short_series_is_kept(read):
    rows = [f"{week},{site},{n}" for n, week in enumerate(WEEKS) for site in ("01", "NA")]
    table = read(["date,location,cases", *rows, f"{WEEKS[0]},B,1"])
    assert ids(table) == ["01", "NA", "B"]
    assert [len(frame) for frame in table.frames] == [6, 6, 1]
    assert table.frames[2].axis.step.describe() == "1 week"


def test_subjects_are_apart_without_times_or_without_shared_ones(read):
    rows = [(who, base + n) for who, base in (("A", 1), ("B", 100)) for n in range(3)]
    bare = read(["subject,value", *(f"{who},{value}" for who, value in rows)])
    timed = read(["Patient ID,day,y", *(f"{w},{n},{v}" for n, (w, v) in enumerate(rows))])
    for table in (bare, timed):
        assert [f.values.ravel().tolist() for f in table.frames] == [[1, 2, 3], [100, 101, 102]]


def test_an_id_of_any_name_is_found_where_the_times_need_it(read):
    rows = [f"{n},{tank},{n * tank % 7 + 0.5}" for tank in (3, 4) for n in range(6)]
    assert ids(read(["day,tank,ph", *rows])) == ["3", "4"]
    rows = [f"{t},{who},90" for who, start in (("ann", 0), ("bo", 1)) for t in minutes(9, 5, start)]
    assert ids(read(["time,who,glucose", *rows])) == ["ann", "bo"]


def test_an_id_is_the_code_in_its_usual_letter_case(read):
    places = (("Ohio", "39"), ("Nation", "US"))
    rows = [f"{name},{code},{week},5" for week in WEEKS for name, code in places]
    rows[5] = rows[5].replace("US", "us")
    table = read(["location_name,location,date,value", *rows])
    assert (ids(table), len(table.frames[1])) == (["39", "US"], 6)
    assert not np.isnan(table.frames[1].values).any()
    rows = [f"{week},{genotype},5" for week in WEEKS for genotype in ("AA", "Aa")]
    assert ids(read(["date,genotype,value", *rows])) == ["AA", "Aa"]


def test_two_columns_can_make_an_id(read):
    rows = [
        f"{w},{r},{age},{n}" for n, w in enumerate(WEEKS) for r in "NS" for age in ("0-4", "65+")
    ]
    assert ids(read(["date,region,age,cases", *rows])) == [
        "N / 0-4",
        "N / 65+",
        "S / 0-4",
        "S / 65+",
    ]


def test_labels_and_notes_do_not_split_a_series(read, read_error):
    states = ["home"] * 3 + ["away"] * 3
    lines = [f"{HEADER},state", *(f"{row},{s}" for row, s in zip(ROWS, states, strict=True))]
    assert ids(read(lines)) == [None]
    assert read(lines, label_column="state").frames[0].labels.tolist() == states
    assert read_error([*lines, f"{WEEKS[0]},99,1,corrected"]).code == "duplicate_time"


def test_regional_surveillance_export(read):
    rows = [
        f"HHS Regions,Region {region},2024,{week},{1.5 + region},X,{900 + week}"
        for week in range(1, 5)
        for region in (1, 10)
    ]
    table = read(["VISITS", "REGION TYPE,REGION,YEAR,WEEK,% ILI,AGE 25-64,TOTAL PATIENTS", *rows])
    assert ids(table) == ["Region 1", "Region 10"]
    assert table.frames[1].columns == ("% ILI", "TOTAL PATIENTS")
    assert table.frames[1].axis.times() == WEEKS[:4]


def test_variable_and_value_columns_become_variables(read):
    rows = [
        f"{week},{site},{name},{n + base}"
        for site in "AB"
        for name, base in (("flu", 1), ("rsv", 50))
        for n, week in enumerate(WEEKS)
    ]
    lines = ["date,site,variable,value", *rows]
    table = read(lines)
    assert (ids(table), table.frames[0].columns) == (["A", "B"], ("flu", "rsv"))
    assert table.frames[1].values[2].tolist() == [3, 52]
    assert read(lines, columns=("rsv",), id_column="site").frames[0].columns == ("rsv",)
    assert len(read(lines, id_column="site,variable").frames) == 4


def test_a_glucose_export_keeps_readings_only_and_echoes_no_one(read):
    times = minutes(30, 5)
    rows = [f"{t},EGV,,{100 + n},,{5000 + 300 * n}" for n, t in enumerate(times)]
    rows[20:22] = [f"{t},EGV,,Low,,{5000 + 300 * n}" for n, t in ((20, times[20]), (21, times[21]))]
    rows.insert(9, f"{minutes(1, 0, 42)[0]},Calibration,,250,,")
    rows.insert(4, f"{minutes(1, 0, 16)[0]},Carbs,,,45,")
    rows = [",FirstName,Zebedee,,,", ",DateOfBirth,1961-02-03,,,", ",Alert,,55,,", *rows]
    header = "Index,Timestamp,Event Type,Patient Info,Glucose,Carbs,Transmitter Time"
    table = read([header, *(f"{n + 1},{row}" for n, row in enumerate(rows))])
    assert (only_series(table).columns, only_series(table).time) == (["Glucose"], times)
    assert column(table) == [40 if n in (20, 21) else 100 + n for n in range(30)]
    shown = notice_text(table) + table.layout.model_dump_json()
    assert "Zebedee" not in shown
    assert "1961" not in shown


def test_a_flash_monitors_scans_are_not_its_readings(read):
    rows = [f"Reader,AB-12,{t},0,{100 + n},," for n, t in enumerate(minutes(20, 15))]
    rows += [f"Reader,AB-12,{t},1,,180," for t in minutes(6, 37, 4)]
    title = [
        "Glucose Data,Generated on,03-20-2024 10:00 UTC,Generated by,Zebedee",
        "Zebedee,1961-02-03",
    ]
    header = "Device,Serial Number,Device Timestamp,Record Type,Historic Glucose,Scan Glucose,Notes"
    table = read([*title, header, *rows])
    assert (only_series(table).columns, column(table)) == (
        ["Historic Glucose"],
        list(range(100, 120)),
    )
    assert "Zebedee" not in notice_text(table) + table.layout.model_dump_json()


def plate(title, first):
    reads = [f",0:{15 * n + 14}:16,30,{first + n},{first + 2 * n}" for n in range(4)]
    return [title, "", f",Time,T° {title},A1,A2", *reads, ""]


def test_a_stopped_plate_run_and_its_results_block(read):
    lines = ["Reader,Epoch", "Serial,2105", "", *plate("600", 1)[:-1], ",0:00:00,,,", ",0:00:00,,,"]
    series = only_series(read([*lines, "", "Results", ",Max V", "A1,0.5"]))
    assert (series.columns, series.time[0], len(series.time)) == (
        ["T° 600", "A1", "A2"],
        "0:14:16",
        4,
    )


def test_several_tables_are_listed_and_one_can_be_picked(read, read_error, tmp_path):
    lines = [*plate("OD", 1), *plate("GFP", 100)]
    message = str(read_error(lines))
    assert all(part in message for part in ("1: 'OD'", "2: 'GFP'", "--table"))
    assert len(read_layout(tmp_path / "upload").tables) == 2
    assert read_layout(tmp_path / "upload", ReadOptions(table="2")).header[0] == "Time"
    assert (
        column(read(lines, table="2"), 1)
        == column(read(lines, table="gfp"), 1)
        == [100, 101, 102, 103]
    )


GENES = ["Per1,5,9,4,1,5", "Per2,2.5,7.5,8.5,3.5,2.5", "Cry1,1,1,6,9,2"]


@pytest.mark.parametrize(
    ("header", "following"),
    [
        ("gene,CT18,CT20,CT22,CT24,CT26", "CT28"),
        (",0h,2h,4h,6h,8h", "10h"),
        ("gene,0,2,4,6,8", 10),
        ("Time [s],0,599.9,1200.1,1799.8,2400", 3000),
        ("gene," + ",".join(WEEKS[:5]), WEEKS[5]),
        ("Time,0 h,0 h 20 min,0 h 40 min,1 h,1 h 20 min", "1:40:00"),
    ],
)
def test_a_header_of_times_puts_variables_in_rows(read, header, following):
    for options in ({}, {"transpose": True}):
        (frame,) = read(["A title", "", header, *GENES], **options).frames
        assert (frame.columns, frame.values[1].tolist()) == (("Per1", "Per2", "Cry1"), [9, 7.5, 1])
        assert frame.axis.time(5) == following


@pytest.mark.parametrize("names", [["a_at", "b_at", "c_at"], ["7892501", "7892502", "7892503"]])
def test_a_matrix_of_samples_asks_for_transpose(read, read_error, names):
    rows = [f"{name},{gene.partition(',')[2]}" for name, gene in zip(names, GENES, strict=True)]
    lines = [
        "!Sample_count,9,9,9,9,9",
        "!table_begin",
        "ID_REF,GSM7,GSM8,GSM12,GSM10,GSM11",
        *rows,
        "!table_end",
    ]
    assert "--transpose" in str(read_error(lines))
    series = only_series(read(lines, transpose=True))
    assert (series.columns, series.time, series.values[0]) == (names, None, [5, 2.5, 1])


def test_names_may_follow_the_values_and_times_may_fall(read):
    lines = [",".join(line.split(",")[::-1]) for line in ["gene,T1,T2,T3,T4,T5", *GENES]]
    assert only_series(read(lines)) == only_series(read(["gene,T1,T2,T3,T4,T5", *GENES]))


def test_probes_named_like_times_do_not_turn_a_table(read):
    rows = [f"{n},5,6,7,{n * n},run {n}" for n in range(5)]
    assert only_series(read(["step,T1,T2,T3,T4,note", *rows])).columns == ["T1", "T2", "T3", "T4"]


def test_a_header_from_r_has_no_corner(read):
    full = only_series(read(["gene,T1,T2,T3,T4,T5", *GENES]))
    assert only_series(read(["T1,T2,T3,T4,T5", *GENES])) == full
    series = only_series(
        read(['"date" "a"', *(f'"{n + 1}" {week} 4' for n, week in enumerate(WEEKS))])
    )
    assert (series.columns, series.time) == (["a"], WEEKS)


def test_rows_may_be_named_by_two_columns(read):
    places = [",Peru", "Ontario,Canada", "Quebec,Canada"]
    rows = [f"{place},{gene[5:]}" for place, gene in zip(places, GENES, strict=True)]
    series = only_series(read(["Province,Country," + ",".join(WEEKS[:5]), *rows]))
    assert series.columns == ["Peru", "Ontario / Canada", "Quebec / Canada"]


def test_totals_and_footers_under_numeric_times(read):
    rows = ["5,0", "7,600", "4,1200"]
    for footer in (["Total,1800"], ["", "End time:,01.02.2020 10:00:00"]):
        assert column(read(["od,Time [s]", *rows, *footer])) == [5, 7, 4]


def test_a_row_of_words_never_costs_the_rows_above_it(read_error):
    assert (
        read_error(["a,b", *["1.5,2"] * 3, "sensor,fault", *["3,4.5"] * 30]).code
        == "several_tables"
    )


def test_annotation_columns_beside_a_matrix(read):
    rows = [gene.replace(",", f",clock gene,{40.5 + n},", 1) for n, gene in enumerate(GENES)]
    series = only_series(read(["gene,about,Lat," + ",".join(WEEKS[:5]), *rows]))
    assert (series.columns, series.time) == (["Per1", "Per2", "Cry1"], WEEKS[:5])


def test_blocks_of_rows_under_a_name_are_series_of_their_own(read):
    rows = [f"{name},{row * row}" for name in ("A", "B") for row in range(6)]
    assert [frame.id for frame in read(["Name,weight", *rows]).frames] == ["A", "B"]


@pytest.mark.parametrize("column", ["Name", "Patient Name"])
def test_the_name_of_the_only_subject_is_not_shown(read, column):
    table = read([f"{column},day,weight", *(f"Hidden,{day},{day * day}" for day in range(6))])
    assert table.frames[0].id is None
    assert "Hidden" not in f"{table.notices}{table.layout}"
