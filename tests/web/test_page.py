"""The page in real Chromium. `visit` also fails a test on any console error or outside request."""

import io
import json
import re
import shlex
import subprocess

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.processes import TVNN, environment
from tests.web.files import cells_of, panel_csv, rows_of, series_csv, weekly_csv
from tvnn.tables.write import csv_text

BLUE = (0, 114, 178)
LEVELS = [0.025, 0.1, 0.9, 0.975]
DROPPED = """(files) => {
    const dropped = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dropped.items.add(new File([text], name));
    return dropped;
}"""


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 800)])
def test_an_example_shows_its_forecast_above_the_fold(visit, service, width, height):
    at = visit(service, width=width, height=height)
    at.button("Weekly cases").click()
    panel = at.page.locator("#forecast[aria-busy=false]")
    expect(panel.locator("h2")).to_have_text("Forecast, 12 weeks ahead")
    plot = panel.locator("canvas").first
    expect(plot).to_be_in_viewport(ratio=1)
    assert at.pixels(plot, BLUE) > 20
    assert "tvnn/base" not in at.page.locator("main").inner_text()


def test_a_dropped_file_gets_the_commands_forecast_and_scores_with_no_job(
    visit, service, store, wave_series, written_by, tmp_path
):
    series = {**wave_series, "columns": ["adults", "children"]}
    series["values"] = (np.array(series["values"]) + 1).tolist()
    content, jobs = series_csv(series), service.client.get("/jobs").json()
    at = visit(service)
    dropped = at.page.evaluate_handle(DROPPED, {"Ward's visits.csv": content.decode()})
    at.page.locator("#drop").dispatch_event("drop", {"dataTransfer": dropped})
    at.fill("Horizon", 6)
    expect(at.tab("Forecast").locator("h2")).to_have_text("Forecast, 6 weeks ahead")

    request = {"model": "tvnn/base", "series": series, "horizon": 6, "quantiles": LEVELS}
    answer = service.client.post("/forecast", json=request).json()
    at.page.get_by_text("The forecast as a table").click()
    header, first, *_ = at.table("The forecast")
    assert header[:4] == ["Time", "adults", "80% interval", "95% interval"]
    widest = [answer["quantiles"][level][0][0] for level in ("0.025", "0.975")]
    assert [float(end) for end in first[3].split(" to ")] == pytest.approx(widest, rel=1e-3)
    at.page.get_by_text("About this model").click()
    expect(at.page.locator("#forecast")).to_contain_text("has never seen your data")
    table = at.download()

    at.tab("Download")
    assert json.loads(at.download("JSON")) == answer
    picture = matplotlib.image.imread(io.BytesIO(at.download("PNG")))
    assert (np.rint(picture[64:, :, :3] * 255) == BLUE).all(axis=2).sum() > 20
    (tmp_path / "Ward's visits.csv").write_bytes(content)
    command = [*TVNN, *shlex.split(json.loads(at.download("Settings"))["command"])[1:]]
    subprocess.run(command, cwd=tmp_path, env=environment(TVNN_STORE=store), check=True)
    assert (tmp_path / "forecast.csv").read_bytes() == table

    panel = at.tab("Performance")
    assert at.pixels(panel.locator("canvas").first, BLUE) > 20
    expect(panel).to_contain_text(re.compile("Root mean squared error.*Weighted interval score"))
    scores = cells_of(written_by("backtest", content, "--horizon", 6))
    assert cells_of(at.download()) == scores
    shown = at.table("Scores")[1]
    assert float(shown[1].rstrip("%")) == pytest.approx(100 * scores[1][3], rel=5e-3)
    assert service.client.get("/jobs").json() == jobs


def test_dragging_across_a_plot_zooms_all_of_them(visit, service):
    at = visit(service)
    at.button("Gene expression").click()
    at.until_read()
    plots = at.tab("Forecast").locator("canvas")
    expect(plots).to_have_count(3)
    at.button("All rows").click()
    box, other = plots.first.bounding_box(), plots.nth(1).bounding_box()
    at.page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 60)
    at.page.mouse.down()
    at.page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 60, steps=3)
    at.page.mouse.up()
    at.page.mouse.move(other["x"] + other["width"] * 0.9, other["y"] + 60)
    expect(at.page.locator("#forecast output").nth(1)).to_have_text(re.compile(r"^1[0-3]\d\d: "))


def test_hostile_names_stay_text_in_every_view_and_download(visit, service, wave_series):
    names = ["<img src=x onerror=alert(1)>", "=1+1", "__proto__"]
    values = [[*row, sum(row)] for row in wave_series["values"]]
    at = visit(service)
    at.upload("<b>$(id).csv", series_csv({**wave_series, "values": values}, names))
    expect(at.tab("Forecast").locator("h3")).to_have_text(names)
    for tab in ("Data", "Performance", "Anomalies", "Growth", "Regimes", "Dynamics", "Rhythms"):
        expect(at.tab(tab)).to_contain_text(names[0])
        expect(at.page.locator("main img, main b")).to_have_count(0)
    assert [row[1] for row in rows_of(at.download())[1:]] == [names[0], "'=1+1", names[2]]
    at.tab("Download")
    expect(at.page.locator("#command")).to_contain_text("tvnn forecast '<b>$(id).csv' ")
    assert rows_of(at.download("CSV"))[0][1:4] == [names[0], "'=1+1", names[2]]


def test_a_panel_gives_a_flusight_file_and_keeps_the_download_choices(visit, service, wave_series):
    at = visit(service, refusals=[422])
    at.upload("admissions.csv", panel_csv(wave_series))
    panel, outcome = at.tab("Download"), at.page.locator("#outcome")
    panel.get_by_label("Target").select_option("wk inc flu prop ed visits")
    panel.get_by_label("Subjects to include").select_option("Only location 01")
    at.page.get_by_label("Subject", exact=True).select_option("US")
    at.page.get_by_label("Horizon").fill("6")
    _, *rows = rows_of(at.download("CSV"))  # The click is what ends the typing.
    assert [row[0] for row in rows] == ["US"] * 6

    at.button("FluSight CSV").click()
    expect(outcome).to_contain_text("proportions from 0 to 1")
    panel.get_by_label("Target").select_option("wk inc flu hosp")
    header, *rows = rows_of(at.download("FluSight CSV"))
    assert (header[0], len(rows)) == ("reference_date", 2 * 4 * 23)
    assert {row[header.index("location")] for row in rows} == {"01", "US"}
    expect(outcome).to_contain_text("Left out 72")
    expect(outcome).to_contain_text("later weeks are left out")


def test_a_panel_that_is_too_costly_for_one_request_is_still_downloaded(visit, service):
    ids = [f"S{number:02}" for number in range(16)]
    rows = [[id, row, 100 + row % 7 + n] for n, id in enumerate(ids) for row in range(40)]
    at = visit(service, refusals=[413])
    at.upload("panel.csv", csv_text([["subject", "step", "glucose"], *rows]).encode())
    at.fill("Horizon", 288)
    at.fill("Threshold", 110)
    with at.page.expect_response(lambda response: response.status == 413):
        _, *rows = rows_of(at.download())
    assert [row[0] for row in rows] == [id for id in ids for _ in range(288)]


def test_a_click_that_ends_the_typing_is_not_swallowed_by_the_redrawing(visit, service):
    at = visit(service)
    at.button("Weekly cases").click()
    at.until_read()
    at.tab("Forecast")
    at.page.get_by_label("Horizon").fill("3")
    with at.page.expect_download() as download:
        at.button("Download CSV").click(delay=200)
    assert len(rows_of(download.value.path().read_bytes())) == 1 + 3


def test_subjects_are_sorted_searched_and_counted_one_by_one(visit, service):
    sizes = {f"P{number}": 20 + number for number in (10, 2, 33, 1, 9, 4, 21, 3, 12)}
    rows = [[id, day, day % 7] for id, size in sizes.items() for day in range(size)]
    at = visit(service)
    at.upload("ward.csv", csv_text([["patient", "day", "crp"], *rows]).encode())
    subject = at.page.get_by_label("Subject", exact=True)
    expect(subject.locator("option")).to_have_text(
        [f"P{n}" for n in (1, 2, 3, 4, 9, 10, 12, 21, 33)]
    )
    at.page.get_by_label("Find a subject").fill("p3")
    expect(subject.locator("option")).to_have_text(["P3", "P33"])
    expect(at.tab("Data")).to_contain_text("P3, one of 9 subjects, has 1 variable in 23 rows")


def test_each_subject_has_its_own_interval_and_all_its_missing_values(visit, service):
    start = np.datetime64("2025-03-01T00:00")
    steps = {"P1": 5 * np.r_[:100, 102:200, 300:400], "P2": 15 * np.arange(100)}
    rows = [[id, str(start + each), 100 + each % 11] for id in steps for each in steps[id]]
    at = visit(service)
    at.upload("devices.csv", csv_text([["patient", "time", "glucose"], *rows]).encode())
    summary = at.tab("Data").locator("#summary")
    expect(summary).to_contain_text(re.compile(r"5 minutes apart.* 102 values missing \(100 of"))
    at.page.get_by_label("Subject", exact=True).select_option("P2")
    expect(summary).to_have_text(re.compile(r"15 minutes apart, from .* to 2025-03-02 00:45\.$"))
    expect(at.tab("Forecast").locator("h2")).to_have_text("Forecast, 3 hours ahead: P2")
    expect(at.page.locator("#horizon-hint")).to_have_text("= 3 hours")
    at.fill("Threshold", 105)
    expect(at.page.locator("#chance")).to_contain_text("in the next 3 hours is")


def test_a_time_course_at_uneven_times_has_a_curve_for_each_gene(visit, service):
    hours, genes = [0, 1, 2, 4, 8, 12, 24, 48], ["Fos", "Jun", "Egr1", "Myc"]
    rows = [[gene, *np.log1p(hours) + n] for n, gene in enumerate(genes)]
    at = visit(service, refusals=[422])
    at.upload("course.csv", csv_text([["gene", *(f"{h}h" for h in hours)], *rows]).encode())
    panel = at.tab("Forecast")
    expect(panel.locator(".error")).to_contain_text("“Step between rows: ")
    expect(panel.locator("h3")).to_have_text(genes)
    drawn = at.page.evaluate(
        "async () => (await import('./static/charts/history.js')).historyPlot('Myc')"
    )
    assert (drawn["x"], drawn["lines"][0]["values"]) == (hours, pytest.approx(rows[-1][1:]))
    summary = "4 variables in 8 rows, at uneven times, from 0h to 48h."
    expect(at.tab("Data").locator("#summary")).to_have_text(summary)
    expect(at.page.get_by_label("Step between rows")).to_be_visible()


def test_a_new_plate_shows_its_own_wells_and_a_second_file_is_named(visit, service):
    def plate(grown):
        wells = {f"A{n}": 0.1 + np.arange(20) * (n in grown) / 20 for n in range(1, 15)}
        return pd.DataFrame(wells).rename_axis("time_h").to_csv()

    at = visit(service)
    titles, others = at.page.locator("#forecast h3"), at.page.locator("#other-files")
    dropped = at.page.evaluate_handle(DROPPED, {"one.csv": plate([2, 3, 4]), "map.csv": "well"})
    at.page.locator("#drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(titles).to_have_text(["A2", "A3", "A4"])
    expect(others).to_contain_text("Not read: map.csv.")
    at.upload("other.csv", plate([9, 10, 11]).encode())
    expect(titles).to_have_text(["A9", "A10", "A11"])
    expect(others).to_be_hidden()


def test_two_recordings_a_year_apart_open_on_the_newer(visit, service):
    starts = np.array(["2024-03-01T00:00", "2025-03-01T00:00"], "datetime64[m]")
    times = (starts[:, None] + 5 * np.arange(300)).astype(str).ravel().tolist()
    rows = [[time, 100 + at % 17] for at, time in enumerate(times)]
    at = visit(service)
    at.upload("person.csv", csv_text([["time", "glucose"], *rows]).encode())

    def middle_of(panel):
        panel.locator("canvas").first.hover(force=True)
        return expect(panel.locator("output").first)

    for tab in ("Forecast", "Dynamics", "Data"):
        middle_of(panel := at.tab(tab)).to_contain_text(re.compile(r"^2025-03-01 [12]\d:"))
    at.button("Recording 1").click()
    middle_of(panel).to_contain_text(re.compile(r"^2024-03-01 1\d:"))


def test_tables_of_numbers_neither_overlap_nor_widen_the_page(visit, service, wave_series):
    at = visit(service)
    at.upload("wide.csv", weekly_csv(np.tile(wave_series["values"], 4), list("abcdefgh")))
    panel = at.tab("Dynamics")
    expect(panel.locator(".heatmap")).to_have_text(re.compile("To: .*1234567.*From: "))
    for summary in panel.get_by_text("as numbers").all():
        summary.click()
    tables = [at.page.get_by_role("group", name=name) for name in ("The matrix", "Eigenvalues")]
    left, right = (table.bounding_box() for table in tables)
    assert left["x"] + left["width"] <= right["x"]
    at.page.set_viewport_size({"width": 360, "height": 800})
    at.page.wait_for_function("() => document.documentElement.scrollWidth <= 360", timeout=5000)


def test_a_variable_that_ends_early_is_drawn_from_its_own_last_value(visit, service, wave_series):
    values = wave_series["values"]
    values = [*values[:-2], *([None, rsv] for _, rsv in values[-2:])]
    at = visit(service)
    at.upload("ragged.csv", series_csv({**wave_series, "values": values}))
    expect(at.page.locator("#forecast")).to_contain_text("from its own last value")
    flu, rsv = at.page.evaluate(
        """async () => {
            const { forecastPlot } = await import("./static/charts/forecast.js");
            const answer = await (await import("./static/core/answers.js")).forecast();
            return ["flu", "rsv"].map((name) => forecastPlot(answer, name)).map(
                ({ x, lines }) => ({ x, start: lines[1].values.findIndex((y) => y != null) }));
        }"""
    )
    assert set(np.diff(flu["x"])) == {7 * 86400}
    assert (flu["start"], rsv["start"]) == (297, 299)

    at.fill("Threshold", 0)
    said = at.page.locator("#chance")
    expect(said).to_contain_text("next 8 weeks, or in the 2 weeks since its last value, is")
    at.page.get_by_label("Variable", exact=True).select_option("rsv")
    expect(said).to_contain_text("rsv is above 0 at some time in the next 8 weeks is")
    at.page.get_by_text("The forecast as a table").click()
    chances = [row[1] for row in at.table("The forecast")[1:]]
    assert chances == ["measured"] * 2 + ["over 99%"] * 8


def test_every_form_of_time_has_its_place_on_the_axis(visit, service):
    steps = [
        (["2024-01", "2024-02", "2024-03"], [31 * 86400, 29 * 86400]),
        (["2020-W52", "2020-W53", "2021-W01"], [7 * 86400] * 2),
        (["2025-11-02T01:00-04:00", "2025-11-02T01:00-05:00"], [3600]),
        (["2025-03-09T01:30", "2025-03-09T02:30", "2025-03-09T03:30"], [3600] * 2),
        (["2025-01-01T00:00:00.000250", "2025-01-01T00:00:00.001000"], [0.00075]),
        (["-0:30:00", "0:15:00", "24:15:00"], [0.75, 24]),
        (["CT18", "CT19.5"], [1.5]),
        (["day -2", "day 1"], [3]),
    ]
    place = """async (times) => {
        const { timeAxis } = await import("./static/core/time.js");
        return times.map(timeAxis(times.at(-1), { unit: "minute" }, "").position);
    }"""
    page = visit(service).page
    for times, expected in steps:
        assert np.diff(page.evaluate(place, times)) == pytest.approx(expected, abs=1e-6), times


def test_the_keyboard_alone_reaches_a_forecasts_values_on_a_phone(visit, service):
    at = visit(service, width=360)
    keyboard = at.page.keyboard

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        raise AssertionError(f"Tab never reached {target}")

    tab_to(at.button("Gene expression"))
    keyboard.press("Enter")
    tab_to(at.page.locator("#forecast[aria-busy=false] .plot").first)
    readout = at.page.locator("#forecast output").first
    keyboard.press("End")
    expect(readout).to_contain_text("2515: forecast")
    keyboard.press("Home")
    keyboard.press("ArrowRight")
    expect(readout).to_have_text(re.compile("^1: "))
    at.page.get_by_role("tab", name="Forecast").focus()
    for name in at.page.get_by_role("tab").all_inner_texts()[1:]:
        keyboard.press("ArrowRight")
        expect(at.page.get_by_role("tabpanel", name=name)).to_have_attribute("aria-busy", "false")
        assert at.page.evaluate("document.documentElement.scrollWidth") <= 360
