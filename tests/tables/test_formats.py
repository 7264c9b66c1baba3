import csv
import gzip
import io
import random
import zipfile
from datetime import date, datetime, time, timedelta
from itertools import product

import edfio
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.series import column, notice_text, only_series
from tvnn.errors import TooLargeError, TvnnError
from tvnn.series import limits
from tvnn.tables.formats import delimited
from tvnn.tables.read import read_table

NAMES = ["flu", "Größe (µm)", "T °C", "deaths, all", "a;b", "=1+1", "<b>x</b>", "% ILI", 'say "ah"']
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]


@pytest.mark.parametrize("seed", range(200))
def test_random_tables_in_random_dialects_read_back_equal(read, seed):
    pick = random.Random(seed)
    names = pick.sample(NAMES, pick.randint(1, 5))
    first, apart = date(2020, 1, 1) + timedelta(pick.randrange(999)), pick.choice([1, 7])
    days = [first + timedelta(apart * n) for n in range(pick.randint(15, 40))]
    scales = [pick.choice([1, 100, 1e5]) for _ in names]
    values = [[round(pick.gauss(0, scale), 2) or 1.0 for scale in scales] for _ in days]
    values[pick.randrange(1, 9)][0] = None
    point, thousands = pick.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")])
    marks, missing = str.maketrans({".": point, ",": thousands}), pick.choice(["", "NA", "X", "-"])
    form, place = pick.choice(DATE_FORMS), pick.randint(0, len(names))
    rows = [[missing if v is None else f"{v:,.2f}".translate(marks) for v in row] for row in values]
    for row, day in zip(rows, days, strict=True):
        row.insert(place, day.strftime(form))
    pick.choice([pick.shuffle, list.reverse, len])(rows)
    if pick.random() < 0.3:
        rows.insert(pick.randrange(len(rows)), pick.choice([[], [""] * (len(names) + 1)]))
    header = [*names[:place], pick.choice(["date", "DATE", "Week ending"]), *names[place:]]
    title = pick.choice([[], [["Weekly report, ward 3"], []], [["Exported", "2024-06-01"], []]])
    footer = pick.choice([[], [[], ["Source: the lab; 2024"]]])
    out = io.StringIO()
    csv.writer(
        out,
        delimiter=pick.choice(",;\t"),
        lineterminator=pick.choice(["\n", "\r\n", "\r"]),
        quoting=pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows([*title, header, *rows, *footer])
    encoding = pick.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    series = only_series(read(out.getvalue().encode(encoding)))
    assert (series.columns, series.time, series.values) == (names, list(map(str, days)), values)


def test_a_mark_that_could_be_either_is_not_guessed_silently(read, read_error):
    lines = ["day;n", "0;1.234", "1;2.500"]
    assert "--decimal" in str(read_error(lines))
    assert column(read(lines, decimal="comma")) == [1234, 2500]
    assert column(read(lines, decimal="point")) == [1.234, 2.5]
    table = read(["day,n", '0,"1,234"', '1,"2,500"'])
    assert column(table) == [1234, 2500]
    assert "--decimal" in notice_text(table)
    assert "mixes" in str(read_error(["day;a;b", "0;1,5;2.5", "1;1,25;2.75", "2;0,5;3.5"]))
    assert column(read(["dose", "1,5", "2,25", "3"])) == [1.5, 2.25, 3]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def parquet(frame):
    return frame.to_parquet()


def edf(*rates):
    signals = [
        edfio.EdfSignal(np.sin(np.arange(4 * rate)), rate, label=f"C{n}")
        for n, rate in enumerate(rates)
    ]
    patient = edfio.Patient(name="Zebedee")
    return edfio.Edf(signals, patient=patient, annotations=[]).to_bytes()


DAILY = [["date", "a"], *([datetime(2024, 1, n), n + 0.125] for n in (1, 2, 3))]


def test_workbooks(read, read_error):
    reads = [
        ["Time", "A1"],
        [time(23, 45), 1],
        [timedelta(hours=24), 2.5],
        [timedelta(hours=24.25), 4],
    ]
    series = only_series(read(workbook(notes=[["Read me"]], data=[["Title"], [], *DAILY])))
    assert (series.time[0], series.values[0]) == ("2024-01-01", [1.125])
    pasted = [["day", "a"], [0, "1,5"], [1, "1.200,25"], [2, "0,5"], [3, 1.125]]
    assert column(read(workbook(data=pasted))) == [1.5, 1200.25, 0.5, 1.125]
    both = workbook(daily=DAILY, plate=reads)
    assert "1: 'daily'" in str(read_error(both))
    assert only_series(read(both, table="plate")).time == ["23:45:00", "24:00:00", "24:15:00"]


def test_a_workbooks_clock_runs_past_24_hours(read):
    book = openpyxl.Workbook()
    book.active.append(["Time", "A1"])
    for row, hours in enumerate([12, 18, 24, 30, 36, 42, 48], 2):
        book.active.append([hours / 24, row * row])
        book.active.cell(row, 1).number_format = "h:mm:ss"
    book.save(out := io.BytesIO())
    assert only_series(read(out.getvalue())).time == [
        f"{hours}:00:00" for hours in range(12, 49, 6)
    ]
    weeks = [["week", "a"], *([date(1900, 1, 6) + timedelta(7 * n), n * n] for n in range(12))]
    assert only_series(read(workbook(data=weeks))).time[-1] == "1900-03-24"


def test_parquet(read):
    times = pd.date_range("2025-11-02 00:00", periods=3, freq="h", tz="America/New_York")
    data = {"site": ["01"] * 3 + ["NA"] * 3, "600": [1e-9, None, 0.1 + 0.2, 4, 5, 6]}
    first, second = read(parquet(pd.DataFrame(data, index=times.append(times)))).frames
    assert (first.id, second.id, first.columns) == ("01", "NA", ("600",))
    assert first.to_series().values == [[1e-9], [None], [0.1 + 0.2]]
    assert first.axis.times(1, 3) == ["2025-11-02T01:00:00-04:00", "2025-11-02T01:00:00-05:00"]


def test_gzip(read):
    assert column(read(gzip.compress(b"day,a\n0,4\n1,6\n"))) == [4, 6]


def test_edf(read, read_error):
    assert "1: 8 Hz ('C0', 'C1'); 2: 1 Hz ('C2')" in str(read_error(edf(8, 8, 1)))
    table = read(edf(8, 8, 1), table="1")
    (frame,) = table.frames
    assert (frame.columns, len(frame), frame.axis.time(32)) == (("C0", "C1"), 32, 4.0)
    np.testing.assert_allclose(frame.values[:, 0], np.sin(np.arange(32)), atol=1e-4)
    assert read(edf(8, 8, 1), table="1 Hz").frames[0].columns == ("C2",)
    assert "Zebedee" not in notice_text(table) + table.layout.model_dump_json() + str(frame.id)
    assert len(read(edf(8, 8, 1), columns=("C2",)).frames[0]) == 4
    assert len(read(edf(8), step="0.5s").frames[0]) == 8
    contiguous = edf(8).replace(b"EDF+C", b"EDF+D")
    assert only_series(read(contiguous)) == only_series(read(edf(8)))
    assert "discontinuous" in str(read_error(contiguous.replace(b"+3\x14", b"+7\x14")))
    assert "cut-off" in str(read_error(edf(8)[:-5]))


@pytest.mark.parametrize("seed", range(12))
def test_random_and_damaged_bytes_never_give_a_traceback(read, seed):
    pick = random.Random(seed)
    text = b"Title\ndate;site;a;b\n" + b"".join(
        b'%d.01.2024 08:00;"%s";%d,5;NA\n' % (day, site, day)
        for day in (13, 14, 15)
        for site in (b"A", b"B")
    )
    samples = [
        text,
        workbook(data=DAILY),
        parquet(pd.DataFrame({"a": [1.5, 2]})),
        edf(4),
        gzip.compress(text),
    ]
    pieces = [
        "0",
        "1",
        "2.5",
        "-3",
        "1e99",
        "x",
        "NA",
        "date",
        "year",
        "week",
        "id",
        "variable",
        "T1",
        "t",
    ]
    pieces += ["2024-01-01", "2024-01-02", "1/2/03", "0:15", "2024", '"', "", "", "é", "Low", "1,5"]
    files = [pick.randbytes(pick.randrange(1, 600)) for _ in range(5)]
    for sample in samples * 4:
        damaged = bytearray(sample[: pick.choice([len(sample), pick.randrange(1, len(sample))])])
        for _ in range(pick.randint(1, 4)):
            damaged[pick.randrange(len(damaged))] = pick.randrange(256)
        files.append(bytes(damaged))
    for _ in range(40):
        pools = [pick.sample(pieces, pick.randint(1, 4)) for _ in range(pick.randint(1, 6))]
        rows = [
            pick.choices(pieces, k=len(pools)),
            *(map(pick.choice, pools) for _ in range(pick.randint(0, 9))),
        ]
        files.append("\n".join(",".join(row) for row in rows).encode())
    for content in files:
        try:
            table = read(content, transpose=pick.random() < 0.2)
        except TvnnError as error:
            assert 0 < len(str(error)) < 1500
            continue
        for frame in table.frames:
            assert frame.columns
            assert not np.isinf(frame.values).any()
            assert len(frame.axis.times(0, len(frame) + 2)) == len(frame) + 2


def test_a_file_past_the_byte_limit_is_refused_unread(tmp_path):
    path = tmp_path / "big.csv"
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(TooLargeError, match="bytes"):
        read_table(path)


def repeated_text():
    out = io.BytesIO()
    pq.write_table(pa.table({"a": pa.DictionaryArray.from_arrays([0] * 2000, ["x" * 10**6])}), out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (lambda: "1\n" * (limits.MAX_ROWS + 1), "rows"),
        (lambda: "1," * limits.MAX_COLUMNS + "1", "columns"),
        (lambda: "1," * 50_000 + "\n1,2" * 2000, "cells"),
        (repeated_text, "unpacked"),
    ],
)
def test_tables_past_a_limit_are_refused(read, content, what):
    with pytest.raises(TooLargeError, match=what):
        read(content())


def test_workbooks_past_a_limit_are_refused_before_they_are_loaded(read):
    far = openpyxl.Workbook()
    far.active["A1"] = far.active["XFD1048576"] = 1
    out = io.BytesIO()
    far.save(out)
    with pytest.raises(TooLargeError, match="cells"):
        read(out.getvalue())
    out = io.BytesIO(workbook(data=DAILY))
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr("padding", "")
        archive.getinfo("padding").file_size = limits.MAX_UNPACKED_BYTES
    with pytest.raises(TooLargeError, match="unpacked"):
        read(out.getvalue())


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *product(
            ["TNF-α", "IFN-γ", "β", "Δ", "µg", "°C", "流感"], ["utf-8", "utf-8-sig", "utf-16"]
        ),
        *product(["µg", "°C", "Größe", "décès", "€"], ["cp1252"]),
    ],
)
@pytest.mark.parametrize("rows", [3, 12, 40])
def test_names_survive_their_encoding(read, name, encoding, rows):
    lines = [f"day,{name},IL-6", *(f"{n},{n * 7 % 11}.5,{n * 3 % 7}.25" for n in range(rows))]
    assert only_series(read("\n".join(lines).encode(encoding))).columns == [name, "IL-6"]


def test_bytes_in_no_known_encoding_are_refused_not_guessed(read_error):
    japanese = "日付,患者数、合計\n" + "".join(f"{n},{n % 7}\n" for n in range(40))
    assert read_error(japanese.encode("shift_jis")).code == "unreadable_file"
    assert read_error(bytes(range(256)) * 8).code == "unreadable_file"
    assert read_error(b"").code == "no_table"


@pytest.mark.parametrize("separator", ",;\t|")
def test_text_splits_alike_with_and_without_a_quoted_cell(separator):
    rng = np.random.default_rng(0)
    words = ["", " ", "1.5", "-2", "a b", "µg", "2024-01-05"]
    rows = [rng.choice(words, rng.integers(1, 6)).tolist() for _ in range(300)]
    plain = "".join(separator.join(row) + "\n" for row in [["x"], *rows])
    expected = [cell for row in [["x"], *rows] for cell in [*row, None]]
    for text in (plain, plain.replace("x", '"x"')):
        assert delimited._tokenise(text, separator).to_pylist() == expected
