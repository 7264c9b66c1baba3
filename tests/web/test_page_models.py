"""Which model the page chooses and scores, and the jobs that make and test one."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.processes import wait_until
from tests.web.files import cells_of, copy_stored_job, plate_csv, rows_of, seasons, weekly_csv
from tests.web.services import without_torch
from tvnn.store import Store


@pytest.fixture(autouse=True)
def no_jobs_left(service):
    """The page shows every job whose outcome nobody has collected."""

    def delete_all():
        for job in service.client.get("/jobs").json()["jobs"]:
            service.client.delete(f"/jobs/{job['id']}")

    delete_all()
    yield
    delete_all()


def jobs_on(service, file):
    return [job for job in service.client.get("/jobs").json()["jobs"] if job["file"] == file]


def test_another_file_with_the_same_header_is_not_given_the_first_ones_model(
    visit, service, publish, written_by
):
    city, village = (weekly_csv(seasons(200, size, size), ["cases"]) for size in (200, 4))
    publish(city, "city")
    at = visit(service)
    at.upload("renamed.csv", city)
    expect(at.tab("Forecast")).to_contain_text("From the model “city”, trained on city.csv.")

    at.upload("village.csv", village)
    expect(at.tab("Forecast")).to_contain_text("From the pretrained model.")
    assert max(row[1] for row in cells_of(at.download())[1:]) < 10
    at.page.locator("#model").select_option("city, from city.csv")
    at.tab("Performance")
    assert [at.table("Scores")[row][0] for row in (1, -1)] == ["“city”", "Pretrained model"]
    scores = written_by("backtest", village, "--horizon", 4, "--model", "city")
    assert cells_of(at.download()) == cells_of(scores)


def test_yesterdays_plate_can_be_chosen_for_wells_with_other_names(visit, service):
    at = visit(service)
    at.upload("yesterday.csv", plate_csv("A", 0, 60))
    at.train()
    expect(at.page.locator("#jobs progress")).to_be_visible()
    at.upload("today.csv", plate_csv("B", 1, 20))  # Before the training ends.
    expect(at.page.locator("#model-hint")).to_contain_text("that “yesterday” learned from")
    expect(at.page.locator(".job")).to_contain_text("It is in the list of models.")
    expect(at.tab("Forecast")).to_contain_text("From the pretrained model.")
    at.page.locator("#model").select_option("yesterday, from yesterday.csv")
    expect(at.tab("Forecast")).to_contain_text("From the model “yesterday”")
    assert rows_of(at.download())[0][:3] == ["time", "B0", "B1"]
    expect(at.tab("Forecast")).to_contain_text(re.compile(r"whole columns.* [1-9]\d*% better"))
    expect(at.tab("Dynamics").locator(".verdict")).to_be_visible()
    expect(at.tab("Performance").locator(".verdict")).to_contain_text("Too few forecasts")
    expect(at.button("Test a copy")).to_have_count(0)  # It would never see yesterday's wells.


def test_what_is_said_of_a_trainings_gain_is_true_to_its_card(visit, service, publish):
    noise = weekly_csv(np.random.default_rng(0).normal(size=80), ["noise"])
    card = publish(noise, "noise").meta
    at = visit(service)
    at.upload("noise.csv", noise)
    expect(at.tab("Forecast")).to_contain_text("Training found nothing to improve")

    def said(**scores):
        changed = {"unchanged": False, "validation": card["validation"] | scores}
        return at.page.evaluate(
            "async (card) => (await import('./static/views/about.js')).describeGain(card)",
            card | changed,
        )

    assert "changed the model, but the later rows held back could not show" in said(gain=0)
    assert re.search("later rows.* 4% worse than the pretrained", said(gain=-0.04))
    assert re.search("subjects.* 30% better than", said(gain=0.3, held_out="whole runs"))
    assert "20% better than repeating the last value" in said(gain=None, skill=0.2)


def test_one_more_horizon_of_rows_gives_no_verdict(visit, service, publish, written_by):
    values = seasons(204, 50, 1)
    publish(weekly_csv(values[:200], ["visits"]), "clinic")
    at = visit(service)
    at.upload("clinic.csv", content := weekly_csv(values, ["visits"]))
    panel = at.tab("Performance")
    expect(panel.locator("#verdict")).to_contain_text("Too few forecasts for a verdict")
    expect(panel).to_contain_text("No horizon would give that many")
    expect(panel).not_to_contain_text("origins")
    expect(at.button("Test a copy")).to_be_visible()
    scores = written_by("backtest", content, "--horizon", 4, "--model", "clinic")
    assert cells_of(at.download()) == cells_of(scores)

    at.upload("later.csv", weekly_csv(seasons(220, 50, 1), ["visits"]))
    expect(at.tab("Performance")).to_contain_text("A horizon of 3 rows would give that many.")
    at.fill("Horizon", 24)
    expect(panel).to_contain_text("The newest ones could, with a horizon of 3 rows.")
    at.fill("Horizon", 3)
    expect(panel.locator("#verdict")).to_contain_text("its error (RMSE) is")


def test_drivers_are_ticked_one_by_one_and_next_weeks_file_keeps_them_and_its_model(visit, service):
    random = np.random.default_rng(0)
    weeks = pd.date_range("2019-01-05", periods=240, freq="7D", name="date")
    table = pd.DataFrame(random.normal(size=(240, 2)).round(2), weeks, ["heat", "rain"])
    table["closed"] = np.where(random.random(240) < 0.2, "yes", "no")
    table["calls"] = (seasons(240, 100, 4) + 20 * table.heat).round()

    def saved(rows, ahead):
        own = table.head(rows + ahead)
        return own.assign(calls=own.calls.head(rows)).to_csv().encode()

    at = visit(service, refusals=[422])
    forecast, boxes = at.page.locator("#forecast"), at.page.locator("#known")
    at.upload("calls.csv", saved(196, 6))
    at.page.get_by_text("Drivers", exact=True).click()
    boxes.get_by_label("heat").check()
    expect(forecast.locator(".error")).to_contain_text("so do the values of 'rain'")
    expect(boxes.get_by_label("heat")).to_be_focused()
    for name in ("rain", "closed"):
        boxes.get_by_label(name).check()
        at.until_read()
    at.train()
    expect(forecast).to_contain_text("From the model “calls”")

    for ahead in (6, 40):  # Far enough ahead, the target looks as if it had stopped.
        at.upload("next week.csv", saved(197, ahead))
        expect(forecast).to_contain_text(re.compile("“calls”.* values of heat, rain, closed\\."))
        expect(forecast.locator("h2")).to_have_text(f"Forecast, {ahead} weeks ahead")
        calls = [row[1] for row in cells_of(at.download())[1:]]
        assert np.corrcoef(calls[:6], table.calls[197:203])[0, 1] > 0.9

    at.upload("next week.csv", saved(197, 6))
    at.button("Reset").click()
    expect(forecast).to_contain_text("makes no use of 'heat', 'rain', 'closed'")


def test_training_and_its_test_outlast_a_reload(visit, service, store, written_by):
    content = weekly_csv(seasons(260, 30, 2), ["admissions"])
    at = visit(service)

    def reload_and_drop():
        expect(at.page.locator("#jobs progress")).to_be_visible()
        at.page.reload()
        at.upload("ward.csv", content)

    at.upload("ward.csv", content)
    at.fill("Horizon", 4)
    at.train()
    reload_and_drop()
    expect(at.button("Improve on my data")).to_be_hidden(timeout=1000)
    at.fill("Horizon", 5)
    forecast = at.page.locator("#forecast")
    expect(forecast).to_contain_text("From the model “ward”, trained on ward.csv.")
    expect(forecast).to_contain_text(re.compile("held back in training|Training (found|changed)"))
    expect(forecast.locator("h2")).to_have_text("Forecast, 5 weeks ahead")
    expect(at.page.get_by_label("Horizon")).to_have_value("5")

    expect(at.tab("Performance")).to_contain_text("“ward” was trained on these rows")
    at.button("Test a copy").click()
    reload_and_drop()
    at.page.get_by_role("tab", name="Performance").click()
    assert at.table("Scores")[1][0] == "A copy of “ward”"
    expect(at.page.locator("#verdict")).to_contain_text("of 5 rows")
    scores = written_by("backtest", content, "--horizon", 5, "--train", "--steps", 0)
    assert cells_of(at.download()) == cells_of(scores)
    second_tab = visit(service)
    second_tab.upload("ward.csv", content)
    second_tab.tab("Performance")
    assert second_tab.table("Scores") == at.table("Scores")
    at.button("Discard").click()
    expect(at.page.locator("#performance")).to_contain_text("“ward” was trained on these rows")
    wait_until(lambda: not list(store.glob("jobs/*/data")), 30, "the scores to be deleted")
    assert [job["task"] for job in jobs_on(service, "ward.csv")] == ["train"]


def test_a_job_that_failed_while_the_page_was_closed_is_shown_until_it_is_dismissed(visit, service):
    file = {"file": ("tiny.csv", b"t,x\n1,2\n2,4\n3,1\n")}
    service.client.post("/jobs", data={"name": "tiny", "horizon": 4}, files=file)
    wait_until(lambda: jobs_on(service, "tiny.csv")[0]["error"], 300, "the job to fail")
    at = visit(service)
    expect(at.page.locator(".job")).to_contain_text(re.compile("“tiny” failed.*tiny.csv: .*rows"))
    expect(at.page.locator(".job")).not_to_contain_text("tvnn")
    at.button("Dismiss").click()
    expect(at.page.locator(".job")).to_have_count(0)
    assert jobs_on(service, "tiny.csv") == []


def test_a_taken_name_is_met_in_the_pages_words_and_a_cancelled_job_leaves_nothing(
    visit, service, store, publish
):
    at = visit(service, refusals=[409])
    at.upload("late.csv", content := weekly_csv(seasons(200, 9, 3), ["p"]))
    publish(content, "late")
    at.button("Improve on my data").click()
    expect(at.page.locator("#outcome")).to_contain_text("use “Make this its newest version”")
    expect(at.page.get_by_label("A model has this name")).to_be_visible()
    name = at.page.get_by_label("Name for the new model")
    name.fill("unwanted")
    at.train("paper")
    expect(at.page.locator(".job")).to_contain_text("%")
    at.button("Cancel").click()
    expect(at.page.locator(".job")).to_contain_text("“unwanted” was cancelled")
    expect(name).to_be_visible()
    expect(name).to_have_value("unwanted")
    assert Store(store).refs("forecaster", "unwanted") == list(store.glob("jobs/*/data")) == []


def test_a_job_cut_off_by_a_restart_is_offered_again_until_it_is_replaced(visit, service, store):
    job = copy_stored_job(store / "jobs", "a" * 16, "again").name
    at = visit(service, refusals=[409])
    expect(at.page.locator(".job")).to_contain_text("Training “again” failed")
    at.button("Run again").click()
    expect(at.page.locator(".job")).to_contain_text("%")
    at.button("Cancel").click()
    expect(at.page.locator(".job")).to_contain_text("was cancelled")
    assert service.client.get(f"/jobs/{job}").json()["state"] == "cancelled"
    at.button("Dismiss").click()

    upload = copy_stored_job(store / "jobs", "b1" * 8, "redone") / "data" / "upload" / "small.csv"
    at.page.reload()
    at.upload("redone.csv", upload.read_bytes())
    expect(at.page.locator(".job")).to_contain_text("Training “redone” failed")
    at.train("paper")
    expect(at.page.locator(".job")).to_have_text([re.compile("^Training “redone”.*Cancel")])
    assert not upload.exists()

    copy_stored_job(store / "jobs", "c1" * 8, "redone")
    at.page.reload()
    at.button("Run again").click()
    expect(at.page.locator("#outcome")).to_contain_text("cannot run again: discard it")


def test_with_a_key_and_no_train_extra_the_page_still_answers(visit, store, wave_csv):
    with without_torch(store, env={"TVNN_API_KEYS": "s3cret"}) as service:
        at = visit(service, refusals=[401])
        key = at.page.get_by_label("Access key")
        key.press("Escape")
        expect(at.page.locator("#page-error")).to_contain_text("needs a key")
        file = {"name": "wave.csv", "mimeType": "text/csv", "buffer": wave_csv}
        at.page.locator("#file").set_input_files(file)
        expect(key).to_be_visible()
        key.press("Escape")
        at.until_read()
        at.button("Try again").click()
        for given in ("wrong", "s3cret"):
            expect(at.page.locator("#key-error")).to_be_visible(visible=given == "s3cret")
            key.fill(given)
            at.button("Continue").click()
        expect(at.page.locator("#cannot-train")).to_contain_text("'train' extra")
        expect(at.tab("Forecast")).to_contain_text("From the model")
        assert rows_of(at.download())[0][:3] == ["time", "flu", "rsv"]
        expect(at.tab("Performance")).to_contain_text("A file with later rows")
        expect(at.tab("Labels")).to_contain_text("needs the pattern service")
