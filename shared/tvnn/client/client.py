"""`tvnn.Client`: one method for each thing that the services do."""

import io
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import (
    TYPE_CHECKING,
    BinaryIO,
    NamedTuple,
    Self,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)
from urllib.parse import quote as escape

import httpx
import orjson
from pydantic import BaseModel

from tvnn.client.connection import Connection, error_of
from tvnn.errors import ConflictError, InputError, NotFoundError, TvnnError, quote, quote_some
from tvnn.keywords import errors_in_python
from tvnn.results import (
    Backtest,
    Classification,
    Dataset,
    Dynamics,
    Forecast,
    Growth,
    Regimes,
    Rhythms,
)
from tvnn.results.choosing import Names
from tvnn.schemas.backtest import BacktestResponse
from tvnn.schemas.common import KoopmanMatrix, ModelRef, Notice, Series
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.events import Bound, Threshold, thresholds_of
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
from tvnn.schemas.training import Recipe
from tvnn.tables.options import ReadOptions, for_each_column, with_replicates

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pd.DataFrame | Path | str"
Data: TypeAlias = "Table | Dataset"
AS_IT_IS = ReadOptions()
POLL_SECONDS = 0.25


_Answer = TypeVar("_Answer", Growth, Rhythms, Regimes)
_Sent = TypeVar("_Sent", Series, list[Series])


class _Subjects(NamedTuple):
    series: list[Series]
    notices: list[Notice]
    like: "pd.Index | None"


class Paths(TypedDict, total=False):
    """What `tvnn.forecast` takes of the same names."""

    samples: int | None
    seed: int
    above: Bound
    below: Bound
    thresholds: Sequence[Threshold | Mapping[str, object]]
    peaks: bool


class Client:
    """Calls the forecast service at `url` and the pattern service at `pattern_url`.

    `key` defaults to TVNN_API_KEY. Failures are raised as the classes of `tvnn.errors`.
    Data is a DataFrame, a file's path, a `Dataset` or a `Series`; `options` are the file reader's.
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
        data: "Data | Series",
        horizon: int,
        *,
        model: str | ModelRef | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        known: Names = None,
        options: ReadOptions = AS_IT_IS,
        **paths: Unpack[Paths],
    ) -> Forecast:
        data, drivers = _with_drivers(data, options, known)
        [series], notices, like = _read_one(data, options)
        body = _json(series=series, **_question(model, horizon, quantiles, paths), **drivers)
        response = self._forecast.call("POST", "forecast", ForecastResponse, body)
        return Forecast([series], [response], notices, like)

    def forecast_many(
        self,
        data: "Data | list[Series]",
        horizon: int,
        *,
        model: str | ModelRef | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        known: Names = None,
        options: ReadOptions = AS_IT_IS,
        **paths: Unpack[Paths],
    ) -> dict[str | None, Forecast | TvnnError]:
        """For each subject's id, its forecast or the reason why it has none."""
        data, drivers = _with_drivers(data, options, known)
        subjects, notices, like = _read(data, options)
        if len({series.id for series in subjects}) < len(subjects):
            raise InputError("Two of the series have the same id. Give each its own.")
        shared = _question(model, horizon, quantiles, paths) | drivers
        answers: dict[str | None, Forecast | TvnnError] = {}
        for start in range(0, len(subjects), MAX_BATCH):
            batch = subjects[start : start + MAX_BATCH]
            body = _json(requests=[{**shared, "series": series} for series in batch])
            reply = self._forecast.call("POST", "forecast/batch", BatchResponse, body)
            for series, result in zip(batch, reply.results, strict=True):
                answers[series.id] = (
                    error_of(result.error)
                    if isinstance(result, BatchFailure)
                    else Forecast([series], [result], notices, like)
                )
        return answers

    def dynamics(
        self,
        data: "Data | Series",
        *,
        model: str | ModelRef | None = None,
        options: ReadOptions = AS_IT_IS,
    ) -> Dynamics:
        [series], notices, like = _read_one(data, options)
        body = _json(model=_name(model), series=series)
        response = self._forecast.call("POST", "dynamics", DynamicsResponse, body)
        return Dynamics([series], [response], notices, like)

    def growth(
        self,
        data: "Data | Series | list[Series]",
        *,
        window: int | None = None,
        options: ReadOptions = AS_IT_IS,
    ) -> Growth:
        return self._describe("growth", Growth, data, for_each_column(options), window=window)

    def rhythms(
        self,
        data: "Data | Series | list[Series]",
        *,
        period: float | str | None = None,
        options: ReadOptions = AS_IT_IS,
    ) -> Rhythms:
        return self._describe("rhythms", Rhythms, data, for_each_column(options), period=period)

    def _describe(
        self,
        path: str,
        kind: type[_Answer],
        data: "Data | Series | list[Series]",
        options: ReadOptions,
        **fields: object,
    ) -> _Answer:
        read = data if isinstance(data, Series | list | Dataset) else Dataset.read(data, options)
        series, notices, like = _read(read, options)
        frames = read.frames if isinstance(read, Dataset) else []
        if frames and (step := frames[0].axis.step).kind == "number" and step.seconds:
            fields["time_unit"] = step.unit  # From the header, which a Series does not carry.
        response = self._forecast.call("POST", path, kind, _json(series=series, **fields))
        return kind.of(response, frames or series, notices, like)

    def classify(
        self, matrices: Sequence[KoopmanMatrix], *, model: str | ModelRef | None = None
    ) -> Classification:
        """Labels matrices from `forecast` or `dynamics`, however many."""
        parts: list[ClassifyResponse] = []
        for start in range(0, max(len(matrices), 1), MAX_MATRICES):
            chosen = parts[0].model if parts else model
            body = _json(model=_name(chosen), matrices=[*matrices[start : start + MAX_MATRICES]])
            parts.append(self._pattern.call("POST", "classify-pattern", ClassifyResponse, body))
        patterns = [pattern for part in parts for pattern in part.patterns]
        return Classification(
            parts[0].model,
            patterns,
            [None] * len(patterns),
            f1=parts[0].f1,
            tested=parts[0].tested,
            by_subject=parts[0].subject is not None,
        )

    @overload
    def regimes(
        self, data: "Data | Series | list[Series]", *, options: ReadOptions = ...
    ) -> Regimes: ...

    @overload
    def regimes(
        self, data: "Data | Series", classifier: str, *, options: ReadOptions = ...
    ) -> "pd.DataFrame": ...

    def regimes(
        self,
        data: "Data | Series | list[Series]",
        classifier: str | None = None,
        *,
        options: ReadOptions = AS_IT_IS,
    ) -> "Regimes | pd.DataFrame":
        """Regimes found with no labels or, given a classifier, its label for each segment."""
        if classifier is None:
            return self._describe("regimes/find", Regimes, data, with_replicates(options))
        served = self.classifiers()
        for each in served:
            if classifier in (each.name, name := f"{each.name}@{each.version}"):
                [series], _, like = _read_one(data, options)
                matrices = self.dynamics(series, model=each.forecaster).matrices
                labelled = replace(self.classify(matrices, model=name), like=like)
                table = labelled.to_frame().drop(columns="id")
                table.attrs["tested"] = labelled.tested
                return table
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
            return self._forecast.upload("jobs", Job, file_name, file, given)

    def job(self, job: Job | str) -> Job:
        return self._forecast.call("GET", _path(job), Job)

    def cancel(self, job: Job | str) -> Job:
        return self._forecast.call("DELETE", _path(job), Job)

    @errors_in_python()
    def wait(self, job: Job | str) -> Job:
        """The job once it has succeeded. Raises its error if it fails or is cancelled."""
        while not (job := self.job(job)).finished:
            time.sleep(POLL_SECONDS)
        if job.error is not None:
            raise error_of(job.error)
        if job.state == "cancelled":
            raise ConflictError(f"Job {quote(job.id)} was cancelled.", code="cancelled")
        return job

    def scores(self, job: Job | str) -> Backtest:
        """Waits for a job started with `task="backtest"`, and gives its scores."""
        path = f"{_path(self.wait(job))}/scores"
        return Backtest.of(self._forecast.call("GET", path, BacktestResponse))


def _name(model: str | ModelRef | None) -> str | None:
    return None if model is None else str(model)


def _question(
    model: str | ModelRef | None, horizon: int, quantiles: Sequence[float], paths: Paths
) -> dict[str, object]:
    """A forecast request without its series."""
    if limits := list(thresholds_of(paths.pop("above", None), paths.pop("below", None))):
        paths["thresholds"] = [*paths.get("thresholds", ()), *limits]
    return {"model": _name(model), "horizon": horizon, "quantiles": [*quantiles], **paths}


def _path(job: Job | str) -> str:
    return f"jobs/{escape(job if isinstance(job, str) else job.id, safe='')}"


def _json(**fields: object) -> bytes:
    """Unchecked: the service's messages say best what is wrong."""
    try:
        return orjson.dumps(fields, BaseModel.model_dump, orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:
        name, value = fields.popitem()
        _json(**fields)  # Raises if the fault lies in an earlier one.
        raise InputError(
            f"`{name}` is of type {type(value).__name__}, and cannot be sent. "
            "Use plain numbers, text and lists."
        ) from None


def _with_drivers(
    data: "Data | _Sent", options: ReadOptions, known: Names
) -> "tuple[Dataset | _Sent, dict[str, object]]":
    """The data, read with its drivers, and the field of a request that names them."""
    names = [known] if isinstance(known, str) else [*(known or options.known or ())]
    if isinstance(data, Series | list):
        return data, {"known": names} if names else {}
    if not isinstance(data, Dataset):
        data = Dataset.read(data, options.model_copy(update={"known": tuple(names) or None}))
    else:
        data = data.with_drivers(names)
    return data, {"known": data.layout.known_columns} if data.layout.known_columns else {}


def _read(data: "Data | Series | list[Series]", options: ReadOptions) -> _Subjects:
    if isinstance(data, Series):
        return _Subjects([data], [], None)
    if isinstance(data, list):
        if not all(isinstance(each, Series) for each in data):
            raise InputError("`data` is a list, so each item must be a tvnn.schemas.common.Series.")
        return _Subjects(data, [], None)
    read = data if isinstance(data, Dataset) else Dataset.read(data, options)
    return _Subjects([frame.to_series() for frame in read.frames], read.notices, read.like)


def _read_one(data: "Data | Series | list[Series]", options: ReadOptions) -> _Subjects:
    read = _read(data, options)
    if len(read.series) != 1:
        ids = quote_some(series.id for series in read.series)
        raise InputError(
            f"The data holds {len(read.series):,} subjects: {ids}. Pick one, or use forecast_many."
        )
    return read


@contextmanager
def _opened(data: Table, options: ReadOptions) -> Iterator[tuple[str, BinaryIO, ReadOptions]]:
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
