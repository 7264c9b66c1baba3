"""Thresholds, drivers, growth, rhythms, regimes, dynamics and labels on the page."""

import io
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.answers.test_experiments import two_genotypes, two_strains
from tests.web.files import cells_of, labelled_csv, rows_of, seasons, weekly_csv
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table

ORANGE, SKY = (230, 159, 0), (86, 180, 233)
RECORD_PROGRESS = """() => {
    window.progressSeen = new Set();
    const record = (bar) => bar && progressSeen.add(bar.value);
    setInterval(() => record(document.querySelector("#labels progress")), 50);
}"""


def test_a_threshold_and_a_driver_give_the_commands_answer(visit, service, written_by):
    holiday = np.random.default_rng(0).random(206) < 0.2
    holiday[200:] = [False, False, True, False, False, False]
    visits = seasons(206, 100, 0) + 150 * holiday
    visits[200:] = np.nan
    content = weekly_csv(np.column_stack([visits, holiday]), ["attendances", "holiday"])
    at = visit(service)
    at.upload("holidays.csv", content)
    at.page.get_by_text("Drivers", exact=True).click()
    at.page.locator("#known").get_by_label("holiday").check()
    expect(at.page.locator("#forecast h2")).to_have_text("Forecast, 6 weeks ahead")
    expect(at.tab("Forecast").locator("h3")).to_have_text(["attendances"])
    at.fill("Threshold", 205)
    expect(at.page.locator("#chance")).to_contain_text("attendances is above 205")

    options = ("--known", "holiday", "--above", 205, "--quantiles", "0.025,0.1,0.9,0.975")
    table = cells_of(at.download())
    assert table == cells_of(written_by("forecast", content, "--horizon", 6, *options))
    assert np.argmax([row[1] for row in table[1:]]) == 2
    shown = re.search(r"(\d+)%", at.page.locator("#chance").inner_text())
    assert int(shown[1]) == pytest.approx(100 * table[1][-1], abs=1)
    scores = written_by("backtest", content, "--horizon", 6, "--known", "holiday")
    at.tab("Performance")
    assert cells_of(at.download()) == cells_of(scores)


@pytest.mark.parametrize(
    ("example", "name", "tab", "words"),
    [
        ("Growth plate", "plate", "Growth", "12 growth curves"),
        ("Clock genes", "clock", "Rhythms", "found in 6 of 8 series"),
        ("Gene expression", "gene", "Regimes", "behaves in 2 ways"),
    ],
)
def test_each_answer_has_the_commands_table(visit, service, written_by, example, name, tab, words):
    at = visit(service)
    at.button(example).click()
    expect(at.page.locator("#forecast canvas").first).to_be_visible()
    expect(at.tab(tab).locator(".verdict")).to_contain_text(words)
    content = service.client.get(f"/examples/{name}").content
    assert cells_of(at.download()) == cells_of(written_by(tab.lower(), content))


def test_a_period_that_cannot_be_read_leaves_its_field_in_place(visit, service):
    at = visit(service, refusals=[422])
    at.upload("clock.csv", service.client.get("/examples/clock").content)
    panel = at.tab("Rhythms")
    at.fill("Period to test", "soon")
    expect(panel.locator(".error")).to_contain_text("soon")
    expect(at.button("Try again")).to_have_count(0)  # It would be refused again.
    at.fill("Period to test", "12h")
    expect(panel.locator(".verdict")).to_be_visible()
    header, *rows = cells_of(at.download())
    assert {row[header.index("period")] for row in rows} == {12}


def test_a_short_series_is_not_said_to_have_no_change_point(visit, service):
    at = visit(service)
    at.upload("short.csv", weekly_csv(seasons(40, 10, 0), ["short"]))
    for tab in ("Dynamics", "Regimes"):
        expect(at.tab(tab).locator(".verdict")).to_contain_text("were not looked for")
    at.button("Download CSV").click()
    expect(at.page.locator("#outcome")).to_contain_text("were not looked for")


def test_growth_and_rhythms_list_only_what_was_measured(visit, service):
    at = visit(service)
    at.upload("signed.csv", weekly_csv([-1, 2, -3, 1, -2], ["volts"]))
    for tab, words in (("Growth", "No growth rate"), ("Rhythms", "No series could be tested")):
        expect(at.tab(tab).locator(".verdict")).to_contain_text(words)
        expect(at.tab(tab).locator("table")).to_have_count(0)
        expect(at.tab(tab).locator(".notices")).to_contain_text("volts: ")

    weeks = np.arange(60)
    cells = 1 + 1e5 / (1 + 1e3 * np.exp(-np.log(2) / 3 * weeks))
    at.upload("mixed.csv", weekly_csv(np.c_[np.sin(weeks), cells], ["volts", "cells"]))
    at.tab("Growth")
    assert [row[0] for row in at.table("The newest growth")] == ["Variable", "cells"]
    curve = dict(zip(*at.table("Growth curves"), strict=True))
    assert float(curve["Doubles in (weeks)"].split()[0]) == pytest.approx(3, rel=0.1)


def choose_design(panel, table):
    file = {"name": "map.csv", "mimeType": "text/csv", "buffer": table.to_csv(index=False).encode()}
    panel.get_by_label("Plate map or sample sheet").set_input_files(file)


def test_a_plate_map_draws_the_plate_and_compares_its_groups(visit, service):
    table, design = two_strains()
    at = visit(service)
    at.upload("plate.csv", table.to_csv(index=False).encode())
    panel = at.tab("Growth")
    expect(panel.locator(".well")).to_have_count(15)
    choose_design(panel, design.replace("mutant", "<b>mutant"))
    panel.get_by_role("checkbox", name="strain").check()
    expect(panel.locator(".well text").first).to_have_text("<b>mutant")
    expect(panel.get_by_role("group", name="Differences")).to_contain_text("Fastest rate")
    header, faster, *_ = rows_of(at.download("Download the comparisons"))
    faster = dict(zip(header, faster, strict=True))
    assert (faster["first_group"], faster["time_unit"]) == ("WT", "hour")
    assert float(faster["difference"]) == pytest.approx(0.3, abs=0.03)
    at.fill("Blank", "none")
    expect(panel).not_to_contain_text("Subtracted a background")


def test_a_table_that_needs_its_sample_sheet_gets_its_rhythms_compared(visit, service):
    genes, sheet = two_genotypes()
    at = visit(service, refusals=[422])
    at.upload("genes.csv", genes.to_csv().encode())
    panel = at.tab("Rhythms")
    choose_design(panel, sheet)
    expect(panel.locator(".verdict")).to_contain_text("differs between groups in 4 of 6")
    rows = panel.get_by_role("group", name="Differences").locator("tr", has_text="gained")
    expect(rows.locator("strong")).to_have_text("gained")
    expect(panel.get_by_role("img", name="lost").locator("circle")).to_have_count(36)


def test_the_chosen_segment_outlasts_a_change_of_variables(visit, service):
    at = visit(service)
    at.upload("gene.csv", service.client.get("/examples/gene").content)
    panel = at.tab("Dynamics")
    label, matrix = panel.locator("label[for=segment]"), panel.locator(".heatmap canvas")
    newest = matrix.evaluate("canvas => canvas.toDataURL()")
    panel.locator(".plot canvas").click(position={"x": 150, "y": 80}, force=True)
    chosen = label.inner_text()
    assert matrix.evaluate("canvas => canvas.toDataURL()") != newest
    at.page.locator("#plotted").get_by_label("x0").uncheck()
    expect(panel.locator(".chart h3")).to_have_text("x1")
    assert label.inner_text() == chosen


def test_a_dropped_file_is_labelled_and_its_spans_are_named_with_no_tuning(
    visit, service, written_by
):
    weeks, noise = np.arange(200), np.random.default_rng(0).normal(size=(200, 2))
    values = noise + np.c_[50 + 20 * np.sin(weeks / 3), 20 + weeks / 2]
    content = weekly_csv(values, ["<i>tide", "weight"])
    at = visit(service, refusals=[422])
    at.upload("new.csv", content)
    panel = at.tab("Labels")
    expect(panel.locator("#tested")).to_contain_text("“tvnn/patterns”. Macro-F1")
    titles = [re.compile(r"^<i>tide: oscillating \(.*%\)"), re.compile("^weight: rising")]
    expect(panel.locator(".chart h3")).to_have_text(titles)
    at.page.locator("#plotted").get_by_label("<i>tide").uncheck()
    at.fill("Rows in a window", 100)
    panel.get_by_text("Each segment").click()
    expect(panel.locator("td:first-child")).to_have_text(["weight"] * 2)
    ours, theirs = rows_of(at.download()), rows_of(written_by("classify", content, "--window", 100))
    assert [row[:4] for row in ours] == [row[:4] for row in theirs]

    at.tab("Regimes")
    assert [row[1] for row in at.table("Regimes")] == ["Pattern", "oscillating"]
    assert rows_of(at.download()) == rows_of(written_by("regimes", content))

    at.upload("short.csv", weekly_csv(values[:12], ["a", "b"]))
    expect(at.tab("Labels").locator(".notices")).to_contain_text("16")


def test_tuning_on_several_subjects_shows_its_progress_and_both_scores(visit, service):
    header, *_ = labelled_csv().splitlines()
    rows = [b"p%d,%s" % (n, row) for n in range(4) for row in labelled_csv(n + 9).splitlines()[1:]]
    at = visit(service)
    at.upload("people.csv", b"\n".join([b"subject," + header.replace(b"pulse", b"bpm"), *rows]))
    panel = at.tab("Labels")
    panel.get_by_label("Label column").select_option("state")
    at.page.evaluate(RECORD_PROGRESS)
    at.button("Tune a classifier").click()
    tested = panel.locator("#tested")
    expect(tested).to_contain_text("“people-state”. Macro-F1", timeout=600_000)
    assert len(re.findall(r"\d on (later rows|new subjects)", tested.inner_text())) == 2
    seen = at.page.evaluate("[...progressSeen]")
    assert seen == sorted(seen) and sum(0.25 < each < 0.95 for each in seen) >= 2


def test_a_label_column_tunes_a_classifier_whose_labels_stand_beside_the_users(visit, service):
    labels = ("<b>rest", "=run")
    at = visit(service)
    at.upload("pulse.csv", labelled_csv(2, labels=labels))
    panel = at.tab("Labels")
    panel.get_by_label("Label column").select_option("state")
    at.button("Tune a classifier").click()
    expect(panel.get_by_role("progressbar")).to_be_visible()
    expect(panel.locator("#tested")).to_contain_text("“pulse-state”. Macro-F1", timeout=600_000)
    expect(panel.locator(".chart h3")).to_have_text([re.compile("^Your"), re.compile("^Predicted")])
    for plot in panel.locator("canvas").all():
        assert min(at.pixels(plot, ORANGE), at.pixels(plot, SKY)) > 500
    header, *rows = rows_of(at.download())
    assert header[:4] == ["start", "end", "your_label", "label"]
    middles = [(int(row[0]) + int(row[1])) // 2 for row in rows]
    assert [row[2] for row in rows] == [("<b>rest", "'=run")[at // 100 % 2] for at in middles]
    assert np.mean([row[2] == row[3] for row in rows]) > 0.8
    expect(panel.locator(".legend")).to_contain_text("<b>rest")
    expect(at.tab("Forecast")).to_contain_text("From the pretrained model.")

    at.upload("next day.csv", labelled_csv(5))
    expect(at.page.locator("#model")).not_to_contain_text("pulse-state")
    expect(at.tab("Labels").locator("#tested")).to_contain_text("“tvnn/patterns”")
    panel.locator("#classifier").select_option("pulse-state")
    expect(panel.locator(".chart h3")).to_have_text([re.compile("^Predicted")])


def test_either_classifier_of_a_model_can_be_chosen_and_an_untested_one_shows_no_probability(
    visit, service, store, publish
):
    from tvnn_forecast.inference.loading import load_forecaster
    from tvnn_library.tuning import tune
    from tvnn_pattern.tuning.settings import TuneSettings

    content = labelled_csv(3).replace(b"pulse", b"beats")
    forecaster = load_forecaster(publish(content, "beats"))
    [frame] = read_table(io.BytesIO(content), ReadOptions(label_column="state")).frames
    settings = TuneSettings(base="compact", steps=2, refit=False)
    tune(Store(store), forecaster, [frame], "effort", settings)
    frame.labels[:] = "calm"
    frame.labels[100 : 100 + forecaster.spec.segment] = "fit"  # Too rare to hold any out.
    assert tune(Store(store), forecaster, [frame], "fits", settings).card.report.f1 is None

    at = visit(service)
    at.upload("beats.csv", content)
    panel = at.tab("Labels")
    expect(panel.locator("#tested")).to_contain_text("“effort”. Macro-F1")
    panel.get_by_text("Each segment").click()
    assert any("%" in row[-1] for row in at.table("Segments"))
    panel.get_by_label("Classifier").select_option("fits")
    expect(panel.locator("#tested.error")).to_contain_text("“fits”. Untested")
    assert not any("%" in row[-1] for row in at.table("Segments"))
