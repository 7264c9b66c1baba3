"""The routes that describe whole series, such as `/growth`. SciPy is loaded on first use."""

from dataclasses import replace
from functools import partial
from typing import Literal

from tvnn.cancellation import check_cancelled
from tvnn.schemas.anomalies import AnomaliesRequest, AnomaliesResponse
from tvnn.schemas.common import Notice, SeriesRequest
from tvnn.schemas.dynamics import DynamicsRequest, DynamicsResponse
from tvnn.schemas.growth import GrowthRequest, GrowthResponse
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsRequest, RhythmsResponse
from tvnn.series.frame import Frame
from tvnn.series.nowcast import corrected
from tvnn.server import Service, Task, problems
from tvnn_forecast.analysis.anomalies import find_anomalies
from tvnn_forecast.analysis.dynamics.analyse import analyse
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.app import costs
from tvnn_forecast.app.forecasters import Forecasters


def install(service: Service, models: Forecasters) -> None:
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

    @service.post_task(
        "/regimes/find",
        SeriesRequest,
        RegimesResponse,
        tags=["describe"],
        summary="Find and describe regimes, with no labels",
    )
    def find_regimes(request: SeriesRequest) -> Task[RegimesResponse]:
        frames, notices = _read_frames(request)
        run = partial(describe_regimes, frames, notices, _check_cancelled)
        return Task(costs.REGIMES.cost(frames), run)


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
