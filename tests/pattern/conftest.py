import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.pattern.made_up import publish_classifier
from tvnn.store import Store
from tvnn_cli.main import build_app


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Two versions of `regimes`, and `other`. Copy it before changing it."""
    store = Store(tmp_path_factory.mktemp("classifiers"))
    publish_classifier(store, seed=1)
    publish_classifier(store, seed=2)
    publish_classifier(store, "other", ("no", "yes"))
    return store


@pytest.fixture(scope="session")
def regimes(store):
    return store.open("classifier", "regimes")


@pytest.fixture(scope="session")
def wave_labels():
    """Whether the first column of `wave_series` is rising, before its noise."""
    return np.where(np.cos(2 * np.pi * np.arange(300) / 26) > 0, "Rising", "Falling").tolist()


@pytest.fixture(scope="session")
def wave_file(tmp_path_factory, wave_series, wave_labels):
    rows = zip(wave_series["time"], wave_series["values"], wave_labels, strict=True)
    path = tmp_path_factory.mktemp("files") / "wave.csv"
    lines = [f"{time},{flu},{rsv},{label}\n" for time, (flu, rsv), label in rows]
    path.write_text("week,flu,rsv,trend\n" + "".join(lines))
    return path


@pytest.fixture(scope="session")
def tuned(tmp_path_factory, trained_store, wave_file):
    """A store with the forecaster `wave` and the classifier `trend`, and what finetune printed."""
    root = shutil.copytree(trained_store, tmp_path_factory.mktemp("tuned") / "store")
    options = ["--forecaster", "wave", "--label-column", "trend", "--name", "trend", "--json"]
    options += ["--base", "compact", "--steps", "150", "--store", str(root)]
    done = CliRunner().invoke(
        build_app(), ["finetune", str(wave_file), *options], catch_exceptions=False
    )
    return Store(root), json.loads(done.stdout)
