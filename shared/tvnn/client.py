"""`tvnn.Client`: one method for each thing that the services do."""

import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    Any,
    BinaryIO,
    Self,
    TypeAlias,
)
from urllib.parse import quote as escape

import httpx

from tvnn.api import Api, Call
from tvnn.arguments import Data, ModelChoice, name_of
from tvnn.connection import Connection, Reply, error_of
from tvnn.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    TooLargeError,
    TvnnError,
    quote,
    quote_some,
)
from tvnn.messages import command, option
from tvnn.progress import showing
from tvnn.results import (
    Backtest,
    Classification,
    Forecast,
)
from tvnn.results.result import Response, outline_of
from tvnn.schemas.anomalies import AnomaliesResponse, AnomalySettings
from tvnn.schemas.backtest import BacktestOutcome, BacktestPlan, BacktestResponse
from tvnn.schemas.common import KoopmanMatrix, Notice
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import (
    BatchFailure,
    BatchResponse,
    ForecastOptions,
    ForecastResponse,
)
from tvnn.schemas.growth import GrowthResponse, GrowthSettings
from tvnn.schemas.pattern import (
    BUILT_IN,
    MAX_MATRICES,
    ClassifierInfo,
    ClassifierList,
    ClassifyResponse,
)
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsResponse, RhythmsSettings
from tvnn.schemas.training import ForecasterVersion, Job, JobTask, ModelList, Recipe
from tvnn.series.frame import Frame
from tvnn.tables.options import ReadOptions
from tvnn.wording import FUNCTIONS, Arguments, Returned, for_python, left_out

if TYPE_CHECKING:
    import pandas as pd

Upload: TypeAlias = "pd.DataFrame | Path | str"

AS_IT_IS = ReadOptions()
POLL_SECONDS = 0.25
SERIES_AT_ONCE = 256
SEED_UNUSED = Notice(
    code="option_unused",
    message="No paths were asked for and a service trains only in a job, so seed has no effect.",
)
METHODS = {name: each.replace("tvnn.", "Client.") for name, each in FUNCTIONS.items()} | {
    "inspect": "tvnn.read",
    "finetune": "tvnn.finetune",
    "train": "Client.start_job",
}
"""What a user of the client calls in place of each command."""


def _worded(method: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    return for_python(method, METHODS)


class Client(Api):
    """Calls the forecast service at `url` and the pattern service at `pattern_url`.

    `key` defaults to TVNN_API_KEY. Failures are raised as the classes of `tvnn.errors`.
    `forecast` and the like take the arguments of the library's functions, and give their results.
    """

    forecast = _worded(Api.forecast)
    backtest = _worded(Api.backtest)
    anomalies = _worded(Api.anomalies)
    dynamics = _worded(Api.dynamics)
    growth = _worded(Api.growth)
    rhythms = _worded(Api.rhythms)
    regimes = _worded(Api.regimes)
    classify = _worded(Api.classify)

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        pattern_url: str = "http://127.0.0.1:8001",
        *,
        key: str | None = None,
        timeout: float = 120,
        retries: int = 3,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        key = (os.environ.get("TVNN_API_KEY", "") if key is None else key).strip()
        self._service = Connection(url, key, timeout, retries, transport)
        self._pattern = Connection(pattern_url, key, timeout, retries, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._service.close()
        self._pattern.close()

    def models(self) -> list[ForecasterVersion]:
        return self._service.call("GET", "models", ModelList).models

    def classifiers(self) -> list[ClassifierInfo]:
        return self._pattern.call("GET", "models", ClassifierList).models

    def forecast_many(
        self, data: Data, horizon: int, **arguments: Any
    ) -> dict[str | None, Forecast | TvnnError]:
        """`forecast` as a dict: for each series' id, its forecast or the reason why it has none."""
        try:
            return self.forecast(data, horizon, **arguments).by_series()
        except TvnnError as error:
            if not error.by_series:
                raise
            return dict(error.by_series)

    def _forecast(self, call: Call, options: ForecastOptions) -> Forecast:
        if call.training and call.training.model_fields_set == {"horizon", "seed"}:
            dataset = replace(call.dataset, notices=[*call.dataset.notices, SEED_UNUSED])
            call = replace(call, dataset=dataset, training=None)
        dataset, frames = call.dataset, call.frames
        fields = {"model": _model_of(call), **dict(options)}
        outcomes: list[ForecastResponse | TvnnError] = []
        with showing("Forecasting", call.progress) as report:
            for start in range(0, len(frames), SERIES_AT_ONCE):
                part = frames[start : start + SERIES_AT_ONCE]
                outcomes += self._batch([{**fields, "series": each.to_series()} for each in part])
                report(len(outcomes) / len(frames), f"of {len(frames):,} series")
        outcomes = [_with_notices(each, dataset.notices) for each in outcomes]
        outline = [*outline_of(frames, outcomes), *call.unread]
        return Forecast(frames, outcomes, dataset.notices, dataset.like, outline)

    def _batch(self, requests: list[dict[str, Any]]) -> list[ForecastResponse | TvnnError]:
        """A batch that is past the service's limits is sent in halves."""
        if len(requests) == 1:
            return [self._outcome("forecast", ForecastResponse, **requests[0])]
        try:
            reply = self._service.post("forecast/batch", BatchResponse, requests=requests)
        except TooLargeError:
            half = len(requests) // 2
            return self._batch(requests[:half]) + self._batch(requests[half:])
        return [error_of(r.error) if isinstance(r, BatchFailure) else r for r in reply.results]

    def _outcome(self, path: str, reply: type[Reply], **fields: object) -> Reply | TvnnError:
        """The answer for one series, or the error that concerns it alone."""
        try:
            return self._service.post(path, reply, **fields)
        except (InputError, TooLargeError) as error:
            return error

    def _backtest(
        self, call: Call, horizon: int, plan: BacktestPlan, shown: list[str], complete: bool
    ) -> Backtest:
        fields = {"model": _model_of(call), "horizon": horizon, "complete": complete, **dict(plan)}
        series = [frame.to_series() for frame in call.frames]
        reply = self._service.post(
            "backtest", BacktestOutcome, series=series, shown_columns=shown, **fields
        )
        if reply.scores is None:
            raise InputError(
                "The model was trained on too many of these rows to be scored on them. Score a "
                "copy with " + command("train") + " and " + option("task", "backtest") + "."
            )
        return Backtest.of(reply.scores, call.frames, call.dataset.notices, call.dataset.like)

    def _anomalies(self, call: Call, settings: AnomalySettings) -> AnomaliesResponse:
        return self._analysis("anomalies", AnomaliesResponse, call, **dict(settings))

    def _dynamics(self, call: Call) -> list[DynamicsResponse | TvnnError]:
        model = _model_of(call)
        outcomes: list[DynamicsResponse | TvnnError] = []
        with showing("Describing", call.progress) as report:
            for frame in call.frames:
                fields = {"model": model, "series": frame.to_series(), **_time_unit(frame)}
                outcome = self._outcome("dynamics", DynamicsResponse, **fields)
                outcomes.append(_with_notices(outcome, call.dataset.notices))
                report(len(outcomes) / len(call.frames), f"of {len(call.frames):,} series")
        return outcomes

    def _growth(self, call: Call, settings: GrowthSettings) -> GrowthResponse:
        return self._analysis("growth", GrowthResponse, call, **dict(settings))

    def _rhythms(self, call: Call, settings: RhythmsSettings) -> RhythmsResponse:
        return self._analysis("rhythms", RhythmsResponse, call, **dict(settings))

    def _regimes(self, call: Call) -> RegimesResponse:
        return self._analysis("regimes/find", RegimesResponse, call)

    def _analysis(self, path: str, reply: type[Reply], call: Call, **settings: object) -> Reply:
        series = [frame.to_series() for frame in call.frames]
        fields = settings | _time_unit(call.frames[0])
        return self._service.post(path, reply, series=series, **fields)

    def _choose_classifier(self, call: Call) -> tuple[Call, ClassifierInfo]:
        chosen = _served(self.classifiers(), _model_of(call))
        return replace(call, model=f"{chosen.name}@{chosen.version}"), chosen

    def _classify_series(self, call: Call, window: int | None) -> Classification:
        responses: list[ClassifyResponse] = []
        ids: list[str | None] = []
        failures: list[tuple[Frame, TvnnError]] = []
        with showing("Classifying", call.progress) as report:
            for done, frame in enumerate(call.frames, 1):
                fields = {
                    "model": name_of(call.model),
                    "series": frame.to_series(),
                    "window": window,
                }
                try:
                    responses.append(
                        self._pattern.post("classify-pattern", ClassifyResponse, **fields)
                    )
                    ids += [frame.id] * len(responses[-1].patterns)
                except (InputError, TooLargeError) as error:
                    failures.append((frame, error))
                report(done / len(call.frames), f"of {len(call.frames):,} series")
        if not responses:
            raise failures[0][1]
        labelled = Classification.of(responses, ids)
        return replace(
            labelled, notices=labelled.notices + [left_out(f.id, e) for f, e in failures]
        )

    def _classify_matrices(
        self, matrices: Sequence[KoopmanMatrix], model: ModelChoice, store: str | Path | None
    ) -> Classification:
        _refuse_store(store)
        parts: list[ClassifyResponse] = []
        for start in range(0, max(len(matrices), 1), MAX_MATRICES):
            fields = {
                "model": name_of(parts[0].model if parts else model),
                "matrices": [*matrices[start : start + MAX_MATRICES]],
            }
            parts.append(self._pattern.post("classify-pattern", ClassifyResponse, **fields))
        return Classification.of(parts)

    @_worded
    def start_job(
        self,
        data: Upload,
        name: str,
        horizon: int,
        *,
        task: JobTask = "train",
        recipe: Recipe = "default",
        seed: int = 0,
        steps: int | None = None,
        new_version: bool = False,
        options: ReadOptions = AS_IT_IS,
    ) -> Job:
        """Uploads the data and returns at once. `wait` gives the outcome."""
        fields = {"name": name, "horizon": horizon, "task": task, "recipe": recipe, "seed": seed}
        with _opened(data, options) as (file_name, file, completed):
            fields |= {"steps": steps, "new_version": new_version, **completed.model_dump()}
            given = {field: value for field, value in fields.items() if value is not None}
            return self._service.upload("jobs", Job, file_name, file, given)

    @_worded
    def job(self, job: Job | str) -> Job:
        return self._service.call("GET", _path(job), Job)

    @_worded
    def cancel(self, job: Job | str) -> Job:
        return self._service.call("DELETE", _path(job), Job)

    @_worded
    def wait(self, job: Job | str) -> Job:
        """The job once it has succeeded. Raises its error if it fails or is cancelled."""
        while not (job := self.job(job)).finished:
            time.sleep(POLL_SECONDS)
        if job.error is not None:
            raise error_of(job.error)
        if job.state == "cancelled":
            raise ConflictError(f"Job {quote(job.id)} was cancelled.", code="cancelled")
        return job

    @_worded
    def scores(self, job: Job | str) -> Backtest:
        """Waits for a job started with `task="backtest"`, and gives its scores."""
        path = f"{_path(self.wait(job))}/scores"
        return Backtest.of(self._service.call("GET", path, BacktestResponse), ())


def _model_of(call: Call) -> str | None:
    _refuse_store(call.store)
    if call.training:
        raise InputError(
            "A service trains only in a job. Start one with " + command("train") + ", and give "
            "its model as " + option("model") + "."
        )
    return name_of(call.model)


def _refuse_store(store: str | Path | None) -> None:
    if store is not None:
        raise InputError("A service reads its own store. Leave out " + option("store") + ".")


def _time_unit(frame: Frame) -> dict[str, object]:
    """From the header, which a `Series` does not carry."""
    step = frame.axis.step
    return {"time_unit": step.unit} if step.kind == "number" and step.seconds else {}


def _with_notices(outcome: Response | TvnnError, notices: list[Notice]) -> Response | TvnnError:
    """The reader's notices come first, as they would if the service had read the data."""
    if isinstance(outcome, TvnnError) or not notices:
        return outcome
    return outcome.model_copy(update={"notices": list(dict.fromkeys(notices + outcome.notices))})


def _served(classifiers: list[ClassifierInfo], choice: str | None) -> ClassifierInfo:
    for each in classifiers:
        if (choice or BUILT_IN) in (each.name, f"{each.name}@{each.version}"):
            return each
    names = dict.fromkeys(each.name for each in classifiers)
    if choice is None and len(names) == 1:
        return classifiers[0]
    found = f"There is no classifier {quote(choice)}." if choice else "Name a classifier."
    raise NotFoundError(f"{found} Served: {quote_some(names) or 'none'}.", code="unknown_model")


def _path(job: Job | str) -> str:
    return f"jobs/{escape(job if isinstance(job, str) else job.id, safe='')}"


@contextmanager
def _opened(data: Upload, options: ReadOptions) -> Iterator[tuple[str, BinaryIO, ReadOptions]]:
    """A name and bytes to upload, and the options that read them."""
    if isinstance(data, str | Path):
        with Path(data).open("rb") as file:
            yield Path(data).name, file, options
        return
    import pyarrow.parquet

    from tvnn.tables.formats.columnar import to_arrow

    table, options = to_arrow(data, options)
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    yield "DataFrame.parquet", buffer, options
