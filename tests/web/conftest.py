import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.processes import TVNN, environment, serving
from tests.web.files import series_csv
from tests.web.visit import Visit


@pytest.fixture(scope="package")
def wave_csv(wave_series):
    return series_csv(wave_series)


@pytest.fixture(scope="package")
def store(trained_store, tmp_path_factory):
    """`wave`, and the gene example's forecaster with a classifier bound to its older version."""
    from tvnn.schemas.training import TrainSettings
    from tvnn.store import Store
    from tvnn_forecast.examples.catalogue import TRAINING_ROWS, example
    from tvnn_forecast.inference.loading import load_forecaster
    from tvnn_forecast.training.train import train
    from tvnn_library.tuning import tune
    from tvnn_pattern.tuning.settings import TuneSettings

    root = shutil.copytree(trained_store, tmp_path_factory.mktemp("web") / "store")
    models, frames = Store(root), [example("gene").head(TRAINING_ROWS)]
    trained = train(frames, TrainSettings(horizon=16, steps=0))
    first = load_forecaster(trained.publish(models, "gene"))
    tune(models, first, frames, "stability", TuneSettings(base="compact", steps=80, refit=False))
    trained.publish(models, "gene")
    return root


@pytest.fixture(scope="package")
def pattern_service(store):
    with serving("pattern", store) as service:
        yield service


@pytest.fixture(scope="package")
def service(store, pattern_service):
    with serving("forecast", store, "--pattern-url", pattern_service.url) as service:
        yield service


@pytest.fixture
def publish(store, tmp_path):
    """Trains on a file in this process, which is quicker than a job."""
    from tvnn.schemas.training import TrainSettings
    from tvnn.store import Store
    from tvnn.tables.read import read_table
    from tvnn_forecast.training.train import train

    def on(content, name):
        (tmp_path / name).write_bytes(content)
        trained = train(read_table(tmp_path / name).frames, TrainSettings(horizon=4, steps=0))
        return trained.publish(Store(store), name, source=f"{name}.csv")

    return on


@pytest.fixture
def written_by(store, tmp_path):
    """The CSV file that a command writes, given a file's content."""

    def run(command, content, *options):
        (tmp_path / "in.csv").write_bytes(content)
        words = [*TVNN, command, "in.csv", *map(str, options), "-o", "out.csv"]
        subprocess.run(words, cwd=tmp_path, env=environment(TVNN_STORE=store), check=True)
        return (tmp_path / "out.csv").read_bytes()

    return run


@pytest.fixture(scope="module")
def browser():
    """One for each module: while Playwright runs, no other test can start an event loop."""
    chromium = shutil.which("chromium")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("the page's tests need `chromium` on PATH")
    expect.set_options(timeout=120_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@pytest.fixture
def visit(browser):
    """`visit(service)` opens the page. Afterwards it must have made no error or outside request."""
    visits = []
    with ExitStack() as stack:

        def open_page(service, refusals=(), width=1280, height=900):
            context = browser.new_context(
                viewport={"width": width, "height": height}, timezone_id="America/New_York"
            )
            visits.append(Visit(stack.enter_context(context), service.url, refusals))
            return visits[-1]

        yield open_page
        assert [fault for each in visits for fault in each.faults] == []
