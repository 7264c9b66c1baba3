"""Public exports, from the raw file to a forecast, a plot and a submission."""

import csv
import io
from collections import defaultdict

import numpy as np
import orjson
import pytest
from typer.testing import CliRunner

from tests.tables.series import codes, notice_text
from tvnn.errors import InputError
from tvnn.schemas.common import Notice, Series
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table
from tvnn_cli.main import build_app


@pytest.fixture
def real(shared_data):
    return lambda name, **options: read_table(shared_data / name, ReadOptions(**options))


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_inspect_prints_series_that_can_be_posted_as_they_are(tmp_path):
    path = tmp_path / "ward.csv"
    path.write_text("Ward 3\ndate;bed;pulse\n15.01.2024;01;61,5\n14.01.2024;01;X\n13.01.2024;01;60")
    document = orjson.loads(run("inspect", path, "--json", "--id-column", "bed"))
    (series,) = document["series"]
    assert series == {
        "columns": ["pulse"],
        "values": [[60], [None], [61.5]],
        "time": ["2024-01-13", "2024-01-14", "2024-01-15"],
        "id": "01",
    }
    assert Frame.from_series(Series(**series))[1] == []
    notices = [Notice(**notice) for notice in document["notices"]]
    assert {"rows_sorted", "decimal_comma", "missing_values"} <= {notice.code for notice in notices}
    text = run("inspect", path, "--id-column", "bed")
    assert "'01': 3 rows of 1 variable, 2024-01-13 to 2024-01-15, step 1 day" in text
    assert all(notice.message in text for notice in notices)


def test_ilinet(real):
    table = real("exports/cdc_ILINet_national.csv")
    (frame,) = table.frames
    assert (len(frame), frame.axis.time(1362)) == (1363, "2023-11-11")
    assert np.isnan(frame.values).all(axis=1).sum() == 95
    assert not {"YEAR", "WEEK", "AGE 25-64"} & set(frame.columns)
    assert {"week_system", "placeholder_zeros", "stopped_column"} <= codes(table)


def test_dexcom(real):
    table = real("exports/dexcom_clarity.txt")
    (frame,) = table.frames
    assert (frame.columns, frame.axis.step.describe()) == (("Glucose Value (mg/dL)",), "5 minutes")
    assert np.isfinite(frame.values).sum() == 1411
    shown = notice_text(table) + table.layout.model_dump_json()
    assert not any(detail in shown for detail in ("Testerson", "1234567", "1/1/00", "11AAAA"))


@pytest.mark.parametrize(
    ("name", "options", "series", "shape", "step"),
    [
        ("exports/biotek_epoch2.csv", {}, 1, (97, 97), "15 minutes"),
        ("exports/biotek_synergy_gen5.xlsx", {"table": "GFP"}, 1, (97, 97), "20 minutes"),
        ("exports/tecan_spark.csv", {"table": "OD600"}, 1, (48, 22), "1200 seconds"),
        ("exports/geo_GSE3431_series_matrix.txt", {"transpose": True}, 1, (36, 426), "1 row"),
        ("exports/rki_wastewater_long.tsv", {}, 8, (144, 7), "1 week"),
        ("exports/eeg_fp1.edf", {}, 1, (76_800, 1), "0.0078125 seconds"),
        ("series/cgm_hall2018.csv", {}, 19, (1852, 1), "5 minutes"),
        ("series/emg_myo_gestures.csv", {}, 3, (11_936, 8), "0.005 seconds"),
        ("series/flusight_hospital_admissions.csv", {}, 53, (230, 2), "1 week"),
        ("series/circadian_mouse_liver_genes_in_rows.csv", {}, 1, (48, 10), "1 hour"),
        ("series/yeast_metabolic_cycle_genes_in_rows.csv", {}, 1, (36, 500), "1"),
        ("benchmark/solar.csv", {}, 1, (12_960, 6), "10 minutes"),
    ],
)
def test_shapes_and_steps(real, name, options, series, shape, step):
    table = real(name, **options)
    assert (len(table.frames), table.frames[0].values.shape) == (series, shape)
    assert {frame.axis.step.describe() for frame in table.frames} == {step}
    assert "placeholder_zeros" not in codes(table)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("exports/biotek_synergy_gen5.xlsx", "2 tables.*'GFP:485,528'.*--table"),
        ("exports/tecan_spark.csv", "4 tables.*'mCherry'.*--table"),
        ("exports/geo_GSE3431_series_matrix.txt", "--transpose"),
    ],
)
def test_files_that_need_an_option_name_it(real, name, message):
    with pytest.raises(InputError, match=message):
        real(name)


@pytest.mark.parametrize(
    ("name", "series", "first_time"),
    [
        ("exports/cdc_ILINet_national.csv", 1, "2023-11-18"),
        ("exports/dexcom_clarity.txt", 1, "2018-11-06T01:36:50"),
        ("series/cgm_hall2018.csv", 19, "2015-04-02T20:13:06"),
        ("series/growth_curves_od600.csv", 1, 24.4878),
        ("series/yeast_metabolic_cycle_genes_in_rows.csv", 1, "T37"),
    ],
)
def test_from_the_raw_file_to_a_forecast_and_a_plot(
    shared_data, tmp_path, name, series, first_time
):
    plot = tmp_path / "forecast.png"
    options = ["--horizon", 4, "--steps", 0, "--store", tmp_path, "--json", "-o", plot]
    document = orjson.loads(run("forecast", shared_data / name, *options))
    forecasts = [result["forecast"] for result in document.get("results", [document])]
    assert (len(forecasts), forecasts[0]["time"][0]) == (series, first_time)
    assert np.isfinite(np.array([forecast["values"] for forecast in forecasts], float)).all()
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_flusight_to_a_submission(shared_data, real, tmp_path):
    name = "series/flusight_hospital_admissions.csv"
    assert sum(np.isnan(frame.values[:, 0]).sum() for frame in real(name).frames) == 36
    options = ["--horizon", 4, "--steps", 0, "--store", tmp_path, "--format", "hubverse"]
    rows = list(csv.DictReader(io.StringIO(run("forecast", shared_data / name, *options))))
    assert {row["reference_date"] for row in rows} == {"2026-07-04"}
    assert {"01", "US"} <= {row["location"] for row in rows}
    assert {(row["horizon"], row["target_end_date"]) for row in rows} == {
        (str(week), f"2026-07-{4 + 7 * week:02}") for week in range(4)
    }
    quantiles = defaultdict(list)
    for row in rows:
        quantiles[row["location"], row["horizon"]].append(int(row["value"]))
    values = np.array(list(quantiles.values()))
    assert values.shape == (53 * 4, 23)
    assert values.min() >= 0
    assert (np.diff(values) >= 0).all()


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("circadian_mouse_liver_genes_in_rows.csv", 24),
        ("yeast_metabolic_cycle_genes_in_rows.csv", 12),
    ],
)
def test_the_leading_oscillation_of_a_gene_matrix(shared_data, tmp_path, name, period):
    path, store = shared_data / "series" / name, ["--store", tmp_path]
    run("train", path, "--name", "genes", "--horizon", 4, "--steps", 0, *store)
    modes = orjson.loads(run("dynamics", path, "--model", "genes", "--json", *store))["modes"]
    leading = next(mode["period"] for mode in modes if mode["period"])
    assert leading == pytest.approx(period, rel=0.1)
