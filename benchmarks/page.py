"""The page: from a drop to a forecast, a long and a wide file, and /forecast while a job trains.

It needs `chromium`.
"""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import httpx
import numpy as np
from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.report import command_line, print_table
from tests.processes import serving
from tests.web.visit import Visit
from tvnn.tables.write import csv_text

DROPS = 9
SHAPES = ((100_000, 3), (1000, 500))
WATCH_PAUSES = """() => {
    window.longest = 0;
    new PerformanceObserver((tasks) => {
        for (const task of tasks.getEntries()) longest = Math.max(longest, task.duration);
    }).observe({ type: "longtask" });
}"""
# The history alone is plotted while the forecast is on its way.
TIME_A_DROP = """async (text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.csv"));
    const started = performance.now();
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    const until = async (selector) => {
        while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
        return performance.now() - started;
    };
    return [await until("#forecast canvas"), await until("#forecast[aria-busy=false] canvas")];
}"""


def drops(browser: Browser, url: str, file: Path) -> list[list[object]]:
    """Milliseconds to the first plot and to the forecast, each time in a new browser context."""
    times = []
    for _ in range(1 + DROPS):
        with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
            at = Visit(context, url, ())
            expect(at.button("Weekly cases")).to_be_visible()
            plot, forecast = at.page.evaluate(TIME_A_DROP, file.read_text())
            expect(at.page.get_by_role("list", name="Legend")).to_contain_text("Forecast")
            times.append([plot, forecast, forecast / plot])
    first, *later = times
    slowest = max(later, key=lambda each: each[-1])
    return [
        ["the service's first", *first],
        [f"median of {DROPS} more", *np.median(later, axis=0).tolist()],
        ["highest ratio of those", *slowest],
    ]


def waves(rows: int, columns: int) -> bytes:
    random = np.random.default_rng(0)
    angles = 2 * np.pi * np.arange(rows)[:, None] / 48 + random.uniform(0, 6, columns)
    values = (100 + 20 * np.sin(angles) + random.normal(size=angles.shape)).round(2).tolist()
    times = (np.datetime64("2024-01-01T00:00") + 30 * np.arange(rows)).astype(str).tolist()
    header = ["time", *(f"s{columns}_{index}" for index in range(columns))]
    return csv_text([header, *([at, *row] for at, row in zip(times, values, strict=True))]).encode()


def walk(browser: Browser, url: str, rows: int, columns: int) -> list[object]:
    """Seconds for each step, and the longest time for which the page could not react."""
    content = waves(rows, columns)
    at = Visit(browser.new_context(viewport={"width": 1280, "height": 900}), url, ())
    at.page.evaluate(WATCH_PAUSES)

    def until_drawn(panel: str, act: Callable[[], object]) -> float:
        started = time.perf_counter()
        act()
        expect(at.page.locator(f"#{panel}[aria-busy=false] .plot canvas").first).to_be_visible()
        at.page.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - started

    seconds = [
        until_drawn("forecast", lambda: at.upload(f"waves-{columns}.csv", content)),
        until_drawn("forecast", at.button("All rows").click),
        until_drawn("performance", lambda: at.tab("Performance")),
        until_drawn("dynamics", lambda: at.tab("Dynamics")),
    ]
    if at.faults:
        raise RuntimeError(at.faults)
    return [f"{rows:,} × {columns}", *seconds, at.page.evaluate("longest") / 1000]


def latencies(client: httpx.Client, request: dict[str, object]) -> list[float]:
    found = []
    for _ in range(300):
        started = time.perf_counter()
        client.post("/forecast", json=request).raise_for_status()
        found.append(1000 * (time.perf_counter() - started))
        time.sleep(0.005)
    return [median(found), max(found)]


def beside_a_job(client: httpx.Client) -> list[list[object]]:
    file = {"file": ("waves.csv", waves(256, 3))}
    series = client.post("/inspect", files=file).json()["series"][0]
    request = {"model": "tvnn/base", "series": series, "horizon": 12}
    idle = latencies(client, request)
    file = {"file": ("waves.csv", waves(20_000, 3))}
    fields = {"name": "long", "horizon": 12, "steps": 100_000}
    path = f"/jobs/{client.post('/jobs', files=file, data=fields).json()['id']}"
    while (job := client.get(path).json())["progress"] < 0.05 and not job["error"]:
        time.sleep(0.1)
    busy = latencies(client, request)
    if client.delete(path).json()["state"] != "cancelled":
        raise RuntimeError("The job did not outlast the measurement.")
    return [["idle", *idle], ["a job trains", *busy]]


def main() -> None:
    measles = command_line(__doc__).parse_args().data / "benchmark" / "measles.csv"
    expect.set_options(timeout=600_000)
    with tempfile.TemporaryDirectory() as store, serving("forecast", store) as service:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            dropped = drops(browser, service.url, measles)
            rows = [walk(browser, service.url, *shape) for shape in SHAPES]
        header = ["drop", "first plot", "forecast", "ratio"]
        print_table("A drop of measles.csv, ms", header, dropped)
        steps = ["forecast", "zoom out", "performance", "dynamics", "longest pause"]
        print_table("Seconds on the page", ["rows × columns", *steps], rows)
        print_table("/forecast, ms", ["service", "median", "slowest"], beside_a_job(service.client))


if __name__ == "__main__":
    main()
