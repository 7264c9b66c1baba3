"""The routes that describe whole series, such as `/growth`. SciPy is loaded on first use."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from fastapi import Request, Response

from tvnn.cancellation import check_cancelled
from tvnn.errors import UnavailableError
from tvnn.schemas.anomalies import AnomaliesRequest, AnomaliesResponse
from tvnn.schemas.common import Notice, SeriesRequest
from tvnn.schemas.dynamics import DynamicsRequest, DynamicsResponse
from tvnn.schemas.growth import GrowthRequest, GrowthResponse
from tvnn.schemas.pattern import BUILT_IN, ClassifyResponse, Pattern
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsRequest, RhythmsResponse
from tvnn.series.frame import Frame
from tvnn.series.nowcast import corrected
from tvnn.server import Service, Task, json_response, parse_json, problems
from tvnn.server.metrics import Stopwatch
from tvnn_forecast.analysis.anomalies import find_anomalies
from tvnn_forecast.analysis.dynamics.analyse import analyse
from tvnn_forecast.analysis.dynamics.naming import FoundRegimes
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.app import costs
from tvnn_forecast.app.forecasters import Forecasters
from tvnn_forecast.app.pattern_service import NO_PATTERN_SERVICE, PatternService

if TYPE_CHECKING:
    from tvnn.connection import Connection

FIND_REGIMES = "/regimes/find"
NAMING_SECONDS = 15
"""For each call to the pattern service. After that the regimes are given without names."""


def install(service: Service, models: Forecasters, patterns: PatternService | None) -> None:
    @service.post_task(
        "/anomalies",
        AnomaliesRequest,
        AnomaliesResponse,
        tags=["forecast"],
        summary="The rows outside the band that earlier rows gave for them",
    )
    def anomalies(request: AnomaliesRequest) -> Task[AnomaliesResponse]:
        frames, notices = _read_frames(request)
        settings = request.model_copy(update={"series": []})
        run = partial(find_anomalies, frames, settings, notices, _check_cancelled)
        return Task(costs.anomalies(frames, request.start), run)

    @service.post_task(
        "/dynamics",
        DynamicsRequest,
        DynamicsResponse,
        tags=["forecast"],
        summary="Koopman matrices, modes and change points of a whole series",
        responses=problems(404),
    )
    def dynamics(request: DynamicsRequest) -> Task[DynamicsResponse]:
        forecaster = models.get(request.model)
        frame, notices = Frame.from_series(request.series)
        run = partial(analyse, forecaster, _in_unit(frame, request.time_unit), notices)
        return Task(costs.dynamics(forecaster, frame), run, forecaster.ref.name)

    @service.post_task(
        "/growth",
        GrowthRequest,
        GrowthResponse,
        tags=["describe"],
        summary="Each column's newest growth rate, and a curve's fastest rate, lag and plateau",
    )
    def growth(request: GrowthRequest) -> Task[GrowthResponse]:
        from tvnn_forecast.analysis.growth.analyse import measure_growth

        frames, notices = _read_frames(request, "keep")
        settings = request.model_copy(update={"series": []})

        def run() -> GrowthResponse:
            rows, nowcast = corrected(frames, settings.nowcast)
            return measure_growth(rows, settings, notices + nowcast, _check_cancelled)

        return Task(costs.growth(frames, request), run)

    @service.post_task(
        "/rhythms",
        RhythmsRequest,
        RhythmsResponse,
        tags=["describe"],
        summary="Each column's period, amplitude and peak, with p- and q-values",
    )
    def rhythms(request: RhythmsRequest) -> Task[RhythmsResponse]:
        from tvnn_forecast.analysis.rhythms.analyse import find_rhythms

        frames, notices = _read_frames(request, "keep")
        run = partial(find_rhythms, frames, request.model_copy(update={"series": []}), notices)
        return Task(costs.rhythms(frames, request), run)

    @service.post_json(
        FIND_REGIMES,
        SeriesRequest,
        RegimesResponse,
        tags=["describe"],
        summary="Find, describe and name regimes, with no labels",
    )
    async def find_regimes(request: Request) -> Response:
        """Without a pattern service that serves `tvnn/patterns`, the spans have no `pattern`."""
        watch = Stopwatch()

        def plan(body: bytes) -> Task[FoundRegimes]:
            given = watch.time("parse", parse_json, body, SeriesRequest)
            frames, notices = watch.time("prepare", _read_frames, given)
            run = partial(watch.time, "model", describe_regimes, frames, notices, _check_cancelled)
            return Task(costs.REGIMES.cost(frames), run)

        found = await service.workers.execute(plan, await request.body())
        # No worker is held while the other service answers.
        response = watch.time("write", json_response, await _named(found, patterns, request))
        service.metrics.stages(FIND_REGIMES, "", **watch.seconds)
        return response


async def _named(
    found: FoundRegimes, patterns: PatternService | None, request: Request
) -> RegimesResponse:
    if patterns is None:
        return found.unnamed(NO_PATTERN_SERVICE)

    def name(connection: "Connection") -> RegimesResponse:
        def classify(frame: Frame) -> list[Pattern]:
            fields = {"model": BUILT_IN, "series": frame.to_series(), "window": len(frame)}
            return connection.post("classify-pattern", ClassifyResponse, **fields).patterns

        return found.named(classify)

    try:
        return await patterns.ask(request, name, NAMING_SECONDS)
    except UnavailableError as error:
        return found.unnamed(error.message)


def _read_frames(
    request: SeriesRequest, repeats: Literal["mean", "keep"] = "mean"
) -> tuple[list[Frame], list[Notice]]:
    read = [Frame.from_series(series, repeats) for series in request.series]
    frames = [_in_unit(frame, request.time_unit) for frame, _ in read]
    return frames, list(dict.fromkeys(notice for _, own in read for notice in own))


def _check_cancelled(done: float, stage: str) -> None:
    """A progress callback."""
    check_cancelled()


def _in_unit(frame: Frame, unit: str | None) -> Frame:
    if unit is None or frame.axis.step.unit:
        return frame
    step = frame.axis.step.model_copy(update={"unit": unit})
    return replace(frame, axis=replace(frame.axis, step=step))
