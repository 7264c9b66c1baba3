"""Nowcasts, as-of backtests and anomalies, on the page and through the client."""

import pandas as pd
from playwright.sync_api import expect

import tvnn
from benchmarks.reporting import Reporting
from tests.web.files import cells_of, rows_of

GREEN, VERMILION = (0, 158, 115), (213, 94, 0)


def admissions():
    """Two states, of which 06 has an outbreak."""
    process = Reporting(300, mean_delay=1, days=7)
    table = pd.concat(process.versions(70, n).assign(location=f"0{n}") for n in (6, 8))
    table.loc[
        table["date"].between("2023-12-02", "2023-12-23") & (table["location"] == "06"), "cases"
    ] *= 4
    return table.reset_index(drop=True)


def test_the_page_nowcasts_and_finds_anomalies_as_the_commands_do(visit, service, written_by):
    content = admissions().to_csv(index=False).encode()
    at = visit(service)
    at.upload("admissions.csv", content)
    at.fill("Horizon", 4)
    panel, options = at.tab("Forecast"), ("--horizon", 4, "--quantiles", "0.025,0.1,0.9,0.975")
    expect(panel.get_by_label("Legend")).to_contain_text("Expected (nowcast)")
    assert at.pixels(panel.locator("canvas").first, GREEN) > 10
    assert cells_of(at.download()) == cells_of(written_by("forecast", content, *options))
    expect(at.tab("Performance")).to_contain_text("only the versions that existed then")

    panel = at.tab("Anomalies")
    assert ["06", "cases", "2023-12-09"] in [row[:3] for row in at.table("Anomalies, newest first")]
    assert at.pixels(panel.locator("canvas").first, VERMILION) > 10
    assert cells_of(at.download()) == cells_of(written_by("anomalies", content))

    expect(at.tab("Growth")).to_contain_text("Nowcast the newest")
    at.page.get_by_label("Correct for late reports").uncheck()
    expect(at.tab("Growth")).not_to_contain_text("Nowcast the newest")

    at.tab("Download")
    at.page.get_by_label("Add 100 sample trajectories").check()
    kinds = [row[5] for row in rows_of(at.download("FluSight CSV"))]
    assert kinds.count("sample") == 2 * 4 * 100

    expect(at.page.locator("#command")).to_contain_text("--no-nowcast")
    expect(at.tab("Forecast").get_by_label("Legend")).not_to_contain_text("nowcast")
    as_reported = written_by("forecast", content, *options, "--no-nowcast")
    assert cells_of(at.download()) == cells_of(as_reported)


def test_the_client_sends_the_versions_and_gets_the_librarys_answers(service):
    data = tvnn.read(admissions())
    with tvnn.Client(service.url) as client:
        here, there = (each.forecast(data, 4) for each in (tvnn, client))
        pd.testing.assert_frame_equal(here.nowcast, there.nowcast)
        pd.testing.assert_frame_equal(here.to_frame(), there.to_frame())
        assert client.forecast(data, 4, nowcast=False).nowcast is None
        for name, arguments in (("backtest", [4]), ("anomalies", []), ("growth", [])):
            here, there = (getattr(each, name)(data, *arguments) for each in (tvnn, client))
            pd.testing.assert_frame_equal(here.to_frame(), there.to_frame())
