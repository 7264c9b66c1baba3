"""`tvnn.Client`: one method for each thing that the services do."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, TypeAlias
from urllib.parse import quote as escape

import httpx
import orjson
from pydantic import BaseModel

from tvnn.client.connection import Connection, error_of
from tvnn.client.results import Forecast, regime_table
from tvnn.errors import ConflictError, InputError, NotFoundError, TvnnError, quote, quote_some
from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Series
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import (
    DEFAULT_QUANTILES,
    MAX_BATCH,
    BatchFailure,
    BatchResponse,
    ForecastResponse,
)
from tvnn.schemas.jobs import Job, JobTask
from tvnn.schemas.models import ForecasterVersion, ModelList
from tvnn.schemas.pattern import MAX_MATRICES, ClassifierInfo, ClassifierList, ClassifyResponse
from tvnn.tables.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Path | str"
AS_IT_IS = ReadOptions()
POLL_SECONDS = 0.25


class Client:
    """Calls the forecast service at `url` and the pattern service at `pattern_url`.

    `key` defaults to TVNN_API_KEY. Failures are raised as the classes of `tvnn.errors`.
    Data is a DataFrame, a file's path or a `Series`; `options` are the file reader's.
    """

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
        self._forecast = Connection(url, key, timeout, retries, transport)
        self._pattern = Connection(pattern_url, key, timeout, retries, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._forecast.close()
        self._pattern.close()

    def models(self) -> list[ForecasterVersion]:
        return self._forecast.call("GET", "models", ModelList).models

    def classifiers(self) -> list[ClassifierInfo]:
        return self._pattern.call("GET", "models", ClassifierList).models

    def forecast(
        self,
        data: "Table | Series",
        horizon: int,
        *,
        model: str | ModelRef | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        options: ReadOptions = AS_IT_IS,
    ) -> Forecast:
        series, notices = _one_series(data, options)
        body = _json(model=_name(model), series=series, horizon=horizon, quantiles=[*quantiles])
        response = self._forecast.call("POST", "forecast", ForecastResponse, body)
        return Forecast.of(response, data, notices)

    def forecast_many(
        self,
        data: "Table | list[Series]",
        horizon: int,
        *,
        model: str | ModelRef | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        options: ReadOptions = AS_IT_IS,
    ) -> dict[str | None, Forecast | TvnnError]:
        """For each subject's id, its forecast or the reason why it has none."""
        subjects, notices = (data, []) if isinstance(data, list) else _read(data, options)
        if len({series.id for series in subjects}) < len(subjects):
            raise InputError("Two of the series have the same id. Give each its own.")
        shared = {"model": _name(model), "horizon": horizon, "quantiles": [*quantiles]}
        answers: dict[str | None, Forecast | TvnnError] = {}
        for start in range(0, len(subjects), MAX_BATCH):
            batch = subjects[start : start + MAX_BATCH]
            body = _json(requests=[{**shared, "series": series} for series in batch])
            reply = self._forecast.call("POST", "forecast/batch", BatchResponse, body)
            for series, result in zip(batch, reply.results, strict=True):
                answers[series.id] = (
                    error_of(result.error)
                    if isinstance(result, BatchFailure)
                    else Forecast.of(result, data, notices)
                )
        return answers

    def dynamics(
        self,
        data: "Table | Series",
        *,
        model: str | ModelRef | None = None,
        options: ReadOptions = AS_IT_IS,
    ) -> DynamicsResponse:
        series, notices = _one_series(data, options)
        body = _json(model=_name(model), series=series)
        response = self._forecast.call("POST", "dynamics", DynamicsResponse, body)
        together = list(dict.fromkeys([*notices, *response.notices]))
        return response.model_copy(update={"notices": together})

    def classify(
        self, matrices: Sequence[KoopmanMatrix], *, model: str | ModelRef | None = None
    ) -> ClassifyResponse:
        """Labels matrices from `forecast` or `dynamics`, however many."""
        parts: list[ClassifyResponse] = []
        for start in range(0, max(len(matrices), 1), MAX_MATRICES):
            chosen = parts[0].model if parts else model
            body = _json(model=_name(chosen), matrices=[*matrices[start : start + MAX_MATRICES]])
            parts.append(self._pattern.call("POST", "classify-pattern", ClassifyResponse, body))
        patterns = [pattern for part in parts for pattern in part.patterns]
        return ClassifyResponse(model=parts[0].model, patterns=patterns)

    def regimes(
        self, data: "Table | Series", classifier: str, *, options: ReadOptions = AS_IT_IS
    ) -> "pd.DataFrame":
        """A label for each segment, through the forecaster version that the classifier reads."""
        served = self.classifiers()
        for each in served:
            if classifier in (each.name, name := f"{each.name}@{each.version}"):
                matrices = self.dynamics(data, model=each.forecaster, options=options).matrices
                return regime_table(self.classify(matrices, model=name).patterns, data)
        names = quote_some(dict.fromkeys(each.name for each in served)) or "none"
        raise NotFoundError(
            f"There is no classifier {quote(classifier)}. Served: {names}.", code="unknown_model"
        )

    def start_job(
        self,
        data: Table,
        name: str,
        horizon: int,
        *,
        task: JobTask = "train",
        recipe: Literal["default", "paper"] = "default",
        seed: int = 0,
        steps: int | None = None,
        new_version: bool = False,
        options: ReadOptions = AS_IT_IS,
    ) -> Job:
        """Uploads the data and returns at once. `wait` gives the outcome."""
        fields = {"name": name, "horizon": horizon, "task": task, "recipe": recipe, "seed": seed}
        with _file(data, options) as (path, completed):
            fields |= {"steps": steps, "new_version": new_version, **completed.model_dump()}
            given = {field: value for field, value in fields.items() if value is not None}
            return self._forecast.upload("jobs", Job, path, given)

    def job(self, job: Job | str) -> Job:
        return self._forecast.call("GET", _path(job), Job)

    def cancel(self, job: Job | str) -> Job:
        return self._forecast.call("DELETE", _path(job), Job)

    def wait(self, job: Job | str) -> Job:
        """The job once it has succeeded. Raises its error if it fails or is cancelled."""
        while not (job := self.job(job)).finished:
            time.sleep(POLL_SECONDS)
        if job.error is not None:
            raise error_of(job.error)
        if job.state == "cancelled":
            raise ConflictError(f"Job {quote(job.id)} was cancelled.", code="cancelled")
        return job

    def scores(self, job: Job | str) -> BacktestResponse:
        """Waits for a job started with `task="backtest"`, and gives its scores."""
        return self._forecast.call("GET", f"{_path(self.wait(job))}/scores", BacktestResponse)


def _name(model: str | ModelRef | None) -> str | None:
    return None if model is None else str(model)


def _path(job: Job | str) -> str:
    return f"jobs/{escape(job if isinstance(job, str) else job.id, safe='')}"


def _json(**fields: object) -> bytes:
    """Unchecked: the service's messages say best what is wrong."""
    return orjson.dumps(fields, BaseModel.model_dump, orjson.OPT_SERIALIZE_NUMPY)


def _read(data: Table, options: ReadOptions) -> tuple[list[Series], list[Notice]]:
    from tvnn.client.frames import read  # The forecast service uses this client without pandas.

    return read(Path(data) if isinstance(data, str) else data, options)


def _one_series(data: "Table | Series", options: ReadOptions) -> tuple[Series, list[Notice]]:
    subjects, notices = ([data], []) if isinstance(data, Series) else _read(data, options)
    if len(subjects) > 1:
        ids = quote_some(series.id for series in subjects)
        raise InputError(f"The data holds several subjects: {ids}. Pick one, or use forecast_many.")
    return subjects[0], notices


@contextmanager
def _file(data: Table, options: ReadOptions) -> Iterator[tuple[Path, ReadOptions]]:
    if isinstance(data, str | Path):
        yield Path(data), options
    else:
        from tvnn.client.frames import as_file

        with as_file(data, options) as written:
            yield written
