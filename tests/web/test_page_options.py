"""The reader's options on the page: each refusal names a control, and each control is there."""

import io
import re

import pandas as pd
from playwright.sync_api import expect

from tests.web.files import seasons, weekly_csv
from tvnn.tables.options import ReadOptions


def error_of(at):
    return expect(at.page.locator("#file-error"))


def summary_of(at):
    at.until_read()
    return expect(at.tab("Data").locator("#summary"))


def test_rows_are_skipped_and_combined_from_the_page(visit, service):
    at = visit(service, refusals=[422])
    at.upload(
        "band.csv", "\n".join(["1700000000", "4", *(f"{60 + n % 7}.5" for n in range(30))]).encode()
    )
    error_of(at).to_contain_text("use “Rows to skip at the top: 2”")
    at.fill("Rows to skip at the top", 2)
    summary_of(at).to_contain_text("1 variable in 30 rows")

    rows = "".join(f"{day},{day % 5}\n" for day in [*range(20), 7]) + "7,9\n"
    at.upload("twice.csv", f"day,ili\n{rows}".encode())
    error_of(at).to_contain_text("use “Rows with one time: mean”")
    at.page.get_by_label("Rows with one time").select_option("mean")
    summary_of(at).to_contain_text("1 variable in 20 rows")


def test_the_controls_stay_where_no_layout_is_found_and_typing_is_left_alone(visit, service):
    rows = "".join(f"2025-03-{day:02},{100 + day} mg/dL\n" for day in range(1, 31))
    at = visit(service, refusals=[422])
    keyboard, rename = at.page.keyboard, at.page.get_by_label("Rename")
    at.upload("units.csv", f"time,glucose\n{rows}".encode())
    error_of(at).to_contain_text("“Text to ignore")

    held = []
    at.page.route("**/inspect", lambda route: held.append(route), times=1)
    at.fill("Text to ignore", "mg/dL")
    keyboard.type("glucose=su")
    while not held:
        at.page.wait_for_timeout(20)
    held[0].continue_()  # The answer arrives in the middle of a word.
    expect(at.page.locator("#summary")).to_contain_text("1 variable in 30 rows")
    expect(rename).to_be_focused()
    expect(at.page.locator("#options-set li")).to_have_text(["Text to ignore: mg/dL"])
    keyboard.type("gar")
    keyboard.press("Tab")
    expect(at.page.locator("#data h3").filter(has_text="sugar")).to_be_visible()

    skipped = at.page.get_by_label("Rows to skip at the top")
    expect(skipped).to_be_focused()
    keyboard.type("100\n")
    error_of(at).to_be_visible()
    expect(skipped).to_be_focused()
    at.fill("Rows to skip at the top", "")
    summary_of(at).to_contain_text("1 variable in 30 rows")


def test_options_belong_to_a_files_content_are_shown_and_can_be_reset(visit, service):
    april = "date,a\n" + "".join(f"{day:02}-04-2025,{day % 5}\n" for day in range(1, 11))
    may = "date,a\n" + "".join(f"05-{day:02}-2025,{day % 5}\n" for day in range(1, 11))
    at = visit(service, refusals=[422])
    shown = at.page.locator("#options-set")
    at.upload("days.csv", april.encode())
    error_of(at).to_contain_text("“Date order: day-first”")
    at.page.get_by_label("Date order").select_option("day-first")
    summary_of(at).to_contain_text("from 2025-04-01 to 2025-04-10")
    expect(shown).to_contain_text("Date order: day-first")

    at.upload("days.csv", may.encode())
    error_of(at).to_contain_text("“Date order: day-first”")
    expect(shown).to_be_hidden()

    at.page.reload()
    at.upload("other name.csv", april.encode())
    summary_of(at).to_contain_text("from 2025-04-01")
    at.button("Reset").click()
    error_of(at).to_contain_text("“Date order: day-first”")


def test_a_table_that_was_picked_in_one_file_is_not_sought_in_the_next(visit, service):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        for name in ("od", "gfp"):
            table = pd.DataFrame({"time_h": range(20), name: seasons(20, 1, 0)})
            table.to_excel(writer, sheet_name=name, index=False)
    at = visit(service, refusals=[422])
    at.upload("plate.xlsx", book.getvalue())
    error_of(at).to_contain_text("such as “Table: 1”.")
    at.page.get_by_label("Table", exact=True).select_option("2")
    expect(at.page.locator("#forecast h3")).to_have_text("gfp")
    at.upload("plate.xlsx", weekly_csv(seasons(20, 1, 0), ["rfp"]))
    expect(at.page.locator("#forecast h3")).to_have_text("rfp")


def test_a_time_in_two_columns_and_year_first_dates_have_controls(visit, service):
    rows = [f"25/01/{day:02},{hour:02}:00,{hour}\n" for day in (1, 2) for hour in range(24)]
    at = visit(service, refusals=[422])
    at.upload("logger.csv", "".join(["on,at,heat\n", *rows]).encode())
    at.tab("Data")
    for label, value in (("Time column", "on"), ("Part 2 of the time column", "at")):
        at.page.get_by_label(label, exact=True).select_option(value)
        at.until_read()
        at.tab("Data")
    at.page.get_by_label("Date order").select_option("year-first")
    summary_of(at).to_contain_text("48 rows, 1 hour apart, from 2025-01-01 00:00")


def test_every_option_has_a_control(visit, service, wave_csv):
    at = visit(service)
    at.upload("wave.csv", wave_csv)
    at.tab("Data").get_by_text("Dates, decimals").click()
    pickers = {"columns": "#value-columns", "known": "#known"}
    for option in ReadOptions.model_fields.keys() - {"table"}:  # Offered where there are several.
        expect(at.page.locator(pickers.get(option, f"#option-{option}"))).to_have_count(1)


def test_messages_name_the_pages_controls_and_leave_a_users_text_alone(visit, service, wave_csv):
    at = visit(service, refusals=[422])
    at.upload("marks.csv", "\n".join(["day\tx", *(f"{n}\t1,23{n}" for n in range(9))]).encode())
    error_of(at).to_contain_text("Use “Decimal mark: point” or “Decimal mark: comma”.")

    at.upload("wave.csv", wave_csv)
    at.tab("Data").get_by_text("Dates, decimals").click()
    at.fill("Rows to skip at the top", "two")
    error_of(at).to_have_text(re.compile("^“Rows to skip at the top” is the text 'two': it should"))
    at.button("Reset").click()
    at.until_read()

    rhythms = at.tab("Rhythms")
    at.fill("Period to test", "--step 1")
    expect(rhythms).to_contain_text("“Period to test” is '--step 1'")

    worded = at.page.evaluate(
        "async (parts) => (await import('./static/core/words.js')).textOf({ parts })",
        ["None. ", {"command": "rhythms"}, " tests each; or try ", {"option": "base"}, "."],
    )
    assert worded == "None. The Rhythms tab tests each; or try the command line’s option “base”."


def test_ticks_that_are_not_yet_applied_outlast_other_changes(visit, service, wave_series):
    at = visit(service)
    at.upload("three.csv", weekly_csv([[*row, 1] for row in wave_series["values"]], list("abc")))
    panel = at.tab("Data")
    panel.locator("#value-columns").get_by_label("a", exact=True).uncheck()
    at.page.locator("#plotted").get_by_label("b", exact=True).uncheck()
    panel.get_by_text("Dates, decimals").click()
    at.fill("Step between rows", "2w")
    summary_of(at).to_contain_text("3 variables in 15")
    at.button("Use these columns").click()
    summary_of(at).to_contain_text("2 variables in 15")


def test_an_upload_or_a_pattern_call_that_fails_can_be_tried_again(visit, service):
    at = visit(service, refusals=[502])
    for path in ("inspect", "regimes"):
        at.page.route(f"**/{path}", lambda route: route.fulfill(status=502), times=1)
    at.button("Gene expression").click()
    error_of(at).to_contain_text("502")
    at.button("Try again").click()
    expect(at.page.locator("#forecast canvas")).to_have_count(3)
    expect(at.tab("Labels")).to_contain_text("502")
    at.button("Try again").click()
    expect(at.page.locator("#tested")).to_contain_text("“stability”")
