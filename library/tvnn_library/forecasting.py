"""Forecasts the series of a table on every core, and keeps the answers as arrays."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from tvnn.cpus import cpu_limit
from tvnn.errors import TvnnError
from tvnn.progress import Progress
from tvnn.results.frames import Block
from tvnn.results.result import Lazy, Outline
from tvnn.schemas.common import Notice
from tvnn.schemas.forecast import ForecastOptions, ForecastResponse, level_key
from tvnn.series.frame import Frame
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.prediction import Prediction

Found = list[tuple[list[int], pipeline.Outcome]]


class Answers(NamedTuple):
    outline: Outline
    blocks: list[Block]
    outcomes: Sequence[ForecastResponse | TvnnError]
    """Each is made when it is first asked for."""


def forecast_frames(
    forecaster: Forecaster,
    frames: Sequence[Frame],
    options: ForecastOptions,
    notices: Sequence[Notice] = (),
    progress: Progress | None = None,
    threads: int | None = None,
) -> Answers:
    """`notices` are those that every series' response begins with."""
    first = pipeline.Query.of(frames[0], options)
    # The series of a table have the same columns, and so the same cost in a batch.
    size = len(next(pipeline.batches(forecaster, repeat(first, len(frames)))))
    batches = [frames[at : at + size] for at in range(0, len(frames), size)]

    def work(batch: Sequence[Frame]) -> Found:
        asked = first[1:]
        return pipeline.forecast_batch(forecaster, [pipeline.Query(f, *asked) for f in batch])

    outline: list[Any] = [None] * len(frames)
    made: list[Any] = [None] * len(frames)
    blocks, done = [], 0
    for batch, found in zip(batches, _run(work, batches, threads), strict=True):
        for own, outcome in found:
            places = [done + at for at in own]
            ids = [frames[place].id for place in places]
            said: Sequence[list[Notice] | TvnnError]
            if isinstance(outcome, TvnnError):
                said = [outcome] * len(ids)
            else:
                said = outcome.notices_by_series()
                blocks.append(_block(places, ids, outcome))
            for at, place in enumerate(places):
                outline[place], made[place] = (ids[at], said[at]), (outcome, at)
        done += len(batch)
        if progress:
            progress(done / len(frames), f"of {len(frames):,} series")

    def response(place: int) -> ForecastResponse | TvnnError:
        outcome, at = made[place]
        if isinstance(outcome, Prediction):
            return outcome.series(at).response(notices, options.koopman)
        return outcome  # type: ignore[no-any-return]

    return Answers(outline, blocks, Lazy(len(frames), response))


def _run(
    work: Callable[[Sequence[Frame]], Found], batches: list[Sequence[Frame]], threads: int | None
) -> Iterator[Found]:
    """On threads, since ONNX Runtime releases the GIL. If the caller stops, so do they."""
    if len(batches) == 1:
        yield work(batches[0])
        return
    with ThreadPoolExecutor(threads or _threads()) as pool:
        yield from pool.map(work, batches)


def _block(places: list[int], ids: list[str | None], made: Prediction) -> Block:
    rows = len(made.frame)
    times = made.frame.axis.times(rows, rows + len(made.values))
    quantiles = dict(zip(map(level_key, made.levels), made.quantiles, strict=True))
    measures: dict[str, Any] = {"mean": made.mean, "forecast": made.values, **quantiles}
    return Block(np.array(places), ids, times, made.columns, measures)


def _threads() -> int:
    """joblib and job schedulers set OMP_NUM_THREADS to a process's share of the cores."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_limit(), int(share)) if share.isdecimal() and int(share) else cpu_limit()
