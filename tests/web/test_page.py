"""The page in real Chromium. `visit` also fails a test on any console error or outside request."""

import csv
import io
import json
import re
import shlex
import subprocess

import matplotlib.image
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.processes import TVNN, environment, wait_until
from tests.web.files import copy_stored_job, panel_csv, series_csv
from tests.web.services import without_torch
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn.tables.read import read_table
from tvnn_forecast.evaluation.split import training_part

BLUE, ORANGE, SKY = (0, 114, 178), (230, 159, 0), (86, 180, 233)
LEVELS = [0.025, 0.1, 0.9, 0.975]
DROPPED = """() => {
    const dropped = new DataTransfer();
    dropped.items.add(new File([Uint8Array.from(Array(256).keys())], "noise.bin"));
    return dropped;
}"""


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode())))


@pytest.fixture
def publish(store, tmp_path):
    """Trains on a file's older rows in this process, which is quicker than a job."""
    from tvnn_forecast.training.train import train

    def on(content, name):
        (tmp_path / name).write_bytes(content)
        frames = training_part(read_table(tmp_path / name).frames, 4)
        train(frames, TrainSettings(horizon=4, steps=0)).publish(Store(store), name)
        return content

    return on


def test_example_to_forecast_to_regimes(visit, service):
    at = visit(service)
    at.button("Gene expression").click()
    plots = at.page.locator("#forecast canvas")
    expect(plots).to_have_count(3)
    assert at.pixels(plots.first, BLUE) > 20
    plots.first.hover(position={"x": 300, "y": 80}, force=True)
    expect(at.page.locator("#forecast output").first).to_have_text(re.compile(r"^2\d{3}: "))

    readout, box = at.page.locator("#forecast output").nth(1), plots.nth(1).bounding_box()
    at.button("All rows").click()
    at.page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 60)
    at.page.mouse.down()
    at.page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 60, steps=3)
    at.page.mouse.up()
    at.page.mouse.move(box["x"] + box["width"] * 0.9, box["y"] + 60)
    expect(readout).to_have_text(re.compile(r"^1[0-3]\d\d: "))

    panel = at.tab("Performance")
    expect(panel.locator("#verdict")).to_contain_text("held-out forecasts of 16 rows")
    expect(panel.get_by_role("cell", name="Repeat the last value")).to_be_visible()

    panel = at.tab("Dynamics")
    expect(panel.get_by_role("list", name="Legend")).to_have_text(re.compile("Chaos.*Stable"))
    timeline = panel.locator(".plot canvas")
    assert min(at.pixels(timeline, ORANGE), at.pixels(timeline, SKY)) > 500
    before = panel.locator(".square canvas").evaluate("canvas => canvas.toDataURL()")
    timeline.click(position={"x": 150, "y": 80}, force=True)
    expect(panel.locator("label[for=segment]")).to_contain_text("Stable")
    assert panel.locator(".square canvas").evaluate("canvas => canvas.toDataURL()") != before


def test_upload_to_training_to_downloads_with_the_apis_numbers(
    visit, service, store, wave_series, tmp_path
):
    series = {**wave_series, "columns": ["adults", "children"]}
    file = tmp_path / "Ward's visits.csv"
    file.write_bytes(series_csv(series))
    at = visit(service)
    at.upload(file.name, file.read_bytes())
    expect(at.page.locator("#summary")).to_contain_text("2 variables in 300 rows, 1 week apart")
    at.page.get_by_label("Horizon").fill("6")
    at.train()
    expect(at.page.get_by_role("progressbar")).to_be_visible()
    expect(at.page.locator("#forecast h2")).to_have_text("Forecast, 6 weeks ahead")

    request = {"model": "Ward-s-visits", "series": series, "horizon": 6, "quantiles": LEVELS}
    answer = service.client.post("/forecast", json=request).json()
    at.tab("Download")
    assert json.loads(at.download("JSON")) == answer
    table = at.download("CSV")
    header, *rows = rows_of(table)
    assert header[:4] == ["time", "adults", "children", "adults_q0.025"]
    assert [row[0] for row in rows] == answer["forecast"]["time"]
    expected = np.hstack([answer["forecast"]["values"], *answer["quantiles"].values()])
    assert [[float(cell) for cell in row[1:]] for row in rows] == expected.tolist()
    picture = matplotlib.image.imread(io.BytesIO(at.download("PNG")))
    assert (np.rint(picture[64:, :, :3] * 255) == BLUE).all(axis=2).sum() > 20

    settings = json.loads(at.download("Settings"))
    assert settings["model"]["version"] == answer["model"]["version"]
    assert settings["model"]["settings"]["seed"] == 0
    command = [*TVNN, *shlex.split(settings["command"])[1:]]
    subprocess.run(command, cwd=tmp_path, env=environment(TVNN_STORE=store), check=True)
    assert rows_of((tmp_path / "forecast.csv").read_bytes()) == rows_of(table)

    panel = at.tab("Performance")
    expect(panel).to_contain_text("trained on the older rows only")
    assert at.pixels(panel.locator("canvas").first, BLUE) > 20
    wait_until(lambda: not list(store.glob("jobs/*/data")), 30, "the scores to be deleted")


def test_a_bad_file_gets_its_message_beside_the_upload_and_is_corrected_in_place(visit, service):
    at = visit(service, refusals=[422])
    at.page.get_by_label("Horizon").fill("5")
    at.page.get_by_label("Name for the new model").fill("mine")
    dropped = at.page.evaluate_handle(DROPPED)
    at.page.locator("#drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(at.page.locator("#file-error")).not_to_be_empty()
    expect(at.page.locator("#start")).to_be_disabled()

    days = "".join(f"{day:02}-04-2025,{day % 5},{day % 3}\n" for day in range(1, 11))
    at.upload("days.csv", f"date,a,b\n{days}".encode())
    expect(at.page.locator("#file-error")).to_contain_text("“Date order”")
    at.page.get_by_label("Date order").select_option("day-first")
    expect(at.page.locator("#summary")).to_contain_text("from 2025-04-01 to 2025-04-10")
    expect(at.page.locator("#file-error")).to_be_empty()
    at.page.locator("#value-columns").get_by_label("a", exact=True).uncheck()
    at.button("Use these columns").click()
    expect(at.page.locator("#summary")).to_contain_text("1 variable in 10 rows, 1 day apart")
    expect(at.page.get_by_label("Horizon")).to_have_value("5")
    expect(at.page.get_by_label("Name for the new model")).to_have_value("mine")


def test_a_cancelled_job_leaves_nothing_and_keeps_the_choices(visit, service, store, wave_series):
    at = visit(service)
    at.upload("other.csv", series_csv(wave_series, ["p", "q"]))
    name = at.page.get_by_label("Name for the new model")
    name.fill("wave")
    expect(at.page.get_by_label("A model has this name")).to_be_visible()
    name.fill("unwanted")
    at.train("paper")
    expect(at.page.locator(".job")).to_contain_text("%")
    at.button("Cancel").click()
    expect(at.page.locator("#train-error")).to_contain_text("was cancelled")
    expect(name).to_be_visible()
    expect(name).to_have_value("unwanted")
    assert service.client.get("/jobs").json()["jobs"][0]["state"] == "cancelled"
    assert Store(store).refs("forecaster", "unwanted") == list(store.glob("jobs/*/data")) == []


def test_hostile_names_stay_text_in_every_view_and_download(visit, service, publish, wave_series):
    names = ["<img src=x onerror=alert(1)>", "=1+1", "__proto__"]
    values = [[*row, sum(row)] for row in wave_series["values"]]
    at = visit(service)
    at.upload("<b>$(id).csv", publish(series_csv({**wave_series, "values": values}, names), "odd"))
    expect(at.tab("Forecast").locator("h3")).to_have_text(names)
    for tab in ("Data", "Performance", "Dynamics", "Download"):
        expect(at.tab(tab)).to_contain_text(names[0])
        expect(at.page.locator("main img, main b")).to_have_count(0)
    expect(at.page.locator("#command")).to_contain_text("tvnn forecast '<b>$(id).csv' ")
    assert rows_of(at.download("CSV"))[0][1:4] == [names[0], "'=1+1", names[2]]


def test_a_panel_gives_a_flusight_file(visit, service, publish, wave_series):
    at = visit(service, refusals=[422])
    at.upload("admissions.csv", publish(panel_csv(wave_series), "panel"))
    expect(at.page.locator("#data")).to_contain_text("The stored model “panel”")
    at.button("See the forecast").click()
    at.page.get_by_label("Subject", exact=True).select_option("US")
    expect(at.page.locator("#forecast h2")).to_contain_text("US")
    panel = at.tab("Download")
    at.page.locator("#horizon").fill("6")
    at.page.locator("#horizon").blur()
    panel.get_by_label("Target").select_option("wk inc flu prop ed visits")
    at.button("FluSight CSV").click()
    expect(panel).to_contain_text("proportions from 0 to 1")
    panel.get_by_label("Target").select_option("wk inc flu hosp")
    header, *rows = rows_of(at.download("FluSight CSV"))
    assert (header[0], len(rows)) == ("reference_date", 2 * 4 * 23)
    assert {row[header.index("location")] for row in rows} == {"01", "US"}
    expect(panel).to_contain_text("Left out 72")
    expect(panel).to_contain_text("later weeks are left out")


def test_a_variable_that_ends_early_is_drawn_from_its_own_last_value(visit, service, wave_series):
    values = wave_series["values"]
    values = [*values[:-2], *([None, rsv] for _, rsv in values[-2:])]
    at = visit(service)
    at.upload("ragged.csv", series_csv({**wave_series, "values": values}))
    at.button("See the forecast").click()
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
    tab_to(at.page.locator("#forecast .plot").first)
    readout = at.page.locator("#forecast output").first
    keyboard.press("End")
    expect(readout).to_contain_text("2515: forecast")
    keyboard.press("Home")
    keyboard.press("ArrowRight")
    expect(readout).to_have_text(re.compile("^1: "))
    at.page.get_by_role("tab", name="Forecast").focus()
    for name in ("Performance", "Dynamics", "Download", "Data"):
        keyboard.press("ArrowRight")
        expect(at.page.get_by_role("tabpanel", name=name)).to_have_attribute("aria-busy", "false")
        assert at.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_with_a_key_and_no_train_extra_stored_models_still_forecast(visit, store, wave_csv):
    with without_torch(store, env={"TVNN_API_KEYS": "s3cret"}) as service:
        at = visit(service, refusals=[401])
        for key in ("wrong", "s3cret"):
            expect(at.page.locator("#key-error")).to_be_visible(visible=key == "s3cret")
            at.page.get_by_label("Access key").fill(key)
            at.button("Continue").click()
        expect(at.page.locator("#cannot-train")).to_contain_text("'train' extra")
        at.upload("wave.csv", wave_csv)
        expect(at.tab("Forecast").locator("canvas")).to_have_count(2)
        expect(at.tab("Performance")).to_contain_text("No fair test")
        expect(at.tab("Dynamics")).to_contain_text("needs the pattern service")


def test_a_job_cut_off_by_a_restart_is_offered_again(visit, service, store):
    job = copy_stored_job(store / "jobs", "a" * 16, "again").name
    at = visit(service)
    expect(at.page.locator(".job")).to_contain_text("Training “again” failed")
    at.button("Run again").click()
    expect(at.page.locator(".job")).to_contain_text("%")
    at.button("Cancel").click()
    expect(at.page.locator(".job")).to_have_count(0)
    assert service.client.get(f"/jobs/{job}").json()["state"] == "cancelled"
