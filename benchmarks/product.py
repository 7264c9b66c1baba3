"""TVNN as users run it: `tvnn/base` as it comes, or a trained model, in process or over HTTP."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np

import tvnn_forecast
from benchmarks.cache import Method
from benchmarks.tasks import LEVELS, Array, Forecasts, Task
from tests.processes import serving
from tvnn.schemas.common import ModelRef, Series
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn_forecast.inference.card import ModelCard
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import forecaster_from, load_base
from tvnn_forecast.inference.pipeline import Query, forecast_one

PACKAGE = Path(tvnn_forecast.__file__).parent
SOURCES = tuple(
    file
    for folder in ("inference", "model", "paper", "training")
    for file in sorted((PACKAGE / folder).rglob("*.py"))
)
LIBRARIES = ("numpy", "onnxruntime", "torch")
REQUEST_ROWS = 1024
SERVED_NAME = "benchmark"


@contextmanager
def served(frames: Sequence[Frame], **options: Any) -> Iterator[tuple[httpx.Client, Forecasts]]:
    """A client of a server with the new model as `SERVED_NAME`, and facts about its training."""
    from tvnn_forecast.training.train import train

    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        model = train(frames, TrainSettings(**options))
        model.publish(Store(Path(folder)), SERVED_NAME)
        facts = {"training_seconds": time.process_time() - start, "summary": model.card.summary}
        with serving("forecast", folder) as server:
            yield server.client, facts


def frame_of(series: dict[str, Any]) -> Frame:
    return Frame.from_series(Series(**series))[0]


def over_http(task: Task, **options: Any) -> Forecasts:
    training = frame_of(task.data.series(0, task.training_rows))
    with served([training], horizon=task.horizon, **options) as (client, facts):
        answers = []
        for origin in task.origins:
            series = task.data.series(origin - REQUEST_ROWS, origin)
            request = {"series": series, "horizon": task.horizon, "quantiles": LEVELS}
            request["model"] = SERVED_NAME
            answers.append(client.post("/forecast", json=request).raise_for_status().json())
    return {
        "values": np.array([answer["forecast"]["values"] for answer in answers]),
        "quantiles": np.moveaxis([[*answer["quantiles"].values()] for answer in answers], 1, -1),
        **facts,
    }


product = Method(over_http, LIBRARIES, SOURCES)


def _training(task: Task, **options: Any) -> Forecasts:
    from tvnn_forecast.training.train import train

    frame, start = frame_of(task.data.series(0, task.training_rows)), time.process_time()
    model = train([frame], TrainSettings(horizon=task.horizon, **options))
    files = {name: np.frombuffer(data, np.uint8) for name, data in model.files.items()}
    return {"seconds": time.process_time() - start, "card": model.card.model_dump_json(), **files}


def trained_on(task: Task, **options: Any) -> tuple[Forecaster, float]:
    """The default recipe on the task's training rows, and the CPU seconds that it took."""
    kept = Method(_training, LIBRARIES, SOURCES)(task, **options)
    card, seconds = ModelCard.model_validate_json(str(kept.pop("card"))), float(kept.pop("seconds"))
    files = {name: data.tobytes() for name, data in kept.items()}
    return forecaster_from(ModelRef(name=task.data.name, version="0"), card, files), seconds


def in_process(
    task: Task, forecaster: Forecaster | None = None, spoil: Callable[[Array], object] | None = None
) -> Forecasts:
    """`tvnn/base` is the default. `spoil` may change each request's values in place."""
    made = []
    for origin in task.origins:
        frame = frame_of(task.data.series(origin - REQUEST_ROWS, origin))
        if spoil is not None:
            spoil(frame.values)
        made.append(forecast_one(forecaster or load_base(), Query(frame, task.horizon, LEVELS)))
    return {
        "values": np.array([each.values for each in made]),
        "quantiles": np.moveaxis([each.quantiles for each in made], 1, -1),
    }
