"""`/growth`, `/rhythms` and `/regimes/find`, which need no model. SciPy is loaded on first use."""

from dataclasses import replace

from fastapi import Request, Response

from tvnn.cancellation import check_cancelled
from tvnn.schemas.columns import SeriesRequest
from tvnn.schemas.common import Notice
from tvnn.schemas.growth import GrowthRequest, GrowthResponse
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsRequest, RhythmsResponse
from tvnn.series.frame import Frame
from tvnn.server import Service, json_response, parse_json
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.app import costs


def install(service: Service) -> None:
    def admit(asked: SeriesRequest, rates: costs.Rates) -> tuple[list[Frame], list[Notice]]:
        read = [Frame.from_series(series, "mean") for series in asked.series]
        frames = [_in_unit(frame, asked.time_unit) for frame, _ in read]
        service.workers.charge(rates.cost(frames), costs.LESS_ANALYSIS)
        return frames, list(dict.fromkeys(notice for _, own in read for notice in own))

    def measure(body: bytes) -> Response:
        from tvnn_forecast.analysis.growth.analyse import measure_growth

        asked = parse_json(body, GrowthRequest)
        frames, notices = admit(asked, costs.GROWTH)
        return json_response(measure_growth(frames, asked.window, notices, _still_wanted))

    @service.post_json(
        "/growth",
        GrowthRequest,
        GrowthResponse,
        tags=["describe"],
        summary="Each column's newest growth rate, and a curve's fastest rate, lag and plateau",
    )
    async def growth(request: Request) -> Response:
        return await service.workers.run(measure, await request.body())

    def test(body: bytes) -> Response:
        from tvnn_forecast.analysis.rhythms.analyse import find_rhythms

        asked = parse_json(body, RhythmsRequest)
        frames, notices = admit(asked, costs.RHYTHMS)
        return json_response(find_rhythms(frames, asked.period, notices))

    @service.post_json(
        "/rhythms",
        RhythmsRequest,
        RhythmsResponse,
        tags=["describe"],
        summary="Each column's period, amplitude and peak, with p- and q-values",
    )
    async def rhythms(request: Request) -> Response:
        return await service.workers.run(test, await request.body())

    def search(body: bytes) -> Response:
        frames, notices = admit(parse_json(body, SeriesRequest), costs.REGIMES)
        return json_response(describe_regimes(frames, notices, _still_wanted))

    @service.post_json(
        "/regimes/find",
        SeriesRequest,
        RegimesResponse,
        tags=["describe"],
        summary="Find and describe regimes, with no labels",
    )
    async def find_regimes(request: Request) -> Response:
        return await service.workers.run(search, await request.body())


def _still_wanted(done: float, stage: str) -> None:
    check_cancelled()


def _in_unit(frame: Frame, unit: str | None) -> Frame:
    if unit is None or frame.axis.step.unit:
        return frame
    step = frame.axis.step.model_copy(update={"unit": unit})
    return replace(frame, axis=replace(frame.axis, step=step))
