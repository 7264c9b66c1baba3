"""The page offers the way out that a refusal names."""

from playwright.sync_api import expect


def test_rows_are_skipped_and_combined_from_the_page(visit, service):
    at = visit(service, refusals=[422, 422])
    at.upload(
        "band.csv", "\n".join(["1700000000", "4", *(f"{60 + n % 7}.5" for n in range(30))]).encode()
    )
    expect(at.page.locator("#file-error")).to_contain_text("set “Rows to skip at the top” to 2")
    at.page.get_by_label("Rows to skip at the top").fill("2")
    at.page.keyboard.press("Tab")
    expect(at.page.locator("#summary")).to_contain_text("1 variable in 30 rows")

    rows = "".join(f"{day},{day % 5}\n" for day in [*range(20), 7]) + "7,9\n"
    at.upload("twice.csv", f"day,ili\n{rows}".encode())
    expect(at.page.locator("#file-error")).to_contain_text("set “Rows with one time” to mean")
    at.page.get_by_label("Rows with one time").select_option("mean")
    expect(at.page.locator("#summary")).to_contain_text("1 variable in 20 rows")
