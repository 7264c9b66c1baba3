"""`/growth`, `/rhythms` and `/regimes/find`, which need no model. SciPy is loaded on first use."""

from dataclasses import replace

from fastapi import Request, Response

from tvnn.schemas.columns import SeriesRequest
from tvnn.schemas.common import Notice
from tvnn.schemas.growth import GrowthRequest, GrowthResponse
from tvnn.schemas.regimes import RegimesResponse
from tvnn.schemas.rhythms import RhythmsRequest, RhythmsResponse
from tvnn.series.frame import Frame
from tvnn.series.limits import MAX_COLUMNS, check_limit
from tvnn.server import Service, json_response, parse_json
from tvnn_forecast.dynamics.regimes import describe_regimes

MAX_GROWTH_COLUMNS = 2_000
MAX_RHYTHM_COLUMNS = 60_000
MAX_REGIME_SERIES, MAX_REGIME_ROWS = 100, 500_000


def install(service: Service) -> None:
    max_cells = service.settings.max_cells

    def measure(body: bytes) -> Response:
        from tvnn_forecast.growth.analyse import measure_growth

        asked = parse_json(body, GrowthRequest, max_cells)
        frames, notices = _frames(asked, MAX_GROWTH_COLUMNS, max_cells)
        return json_response(measure_growth(frames, asked.window, notices))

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
        from tvnn_forecast.rhythms.analyse import find_rhythms

        asked = parse_json(body, RhythmsRequest, max_cells)
        frames, notices = _frames(asked, MAX_RHYTHM_COLUMNS, max_cells)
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
        asked = parse_json(body, SeriesRequest, max_cells)
        check_limit(len(asked.series), MAX_REGIME_SERIES, "series")
        frames, notices = _frames(asked, MAX_COLUMNS, max_cells)
        check_limit(sum(map(len, frames)), MAX_REGIME_ROWS, "rows")
        return json_response(describe_regimes(frames, notices))

    @service.post_json(
        "/regimes/find",
        SeriesRequest,
        RegimesResponse,
        tags=["describe"],
        summary="Find and describe regimes, with no labels",
    )
    async def find_regimes(request: Request) -> Response:
        return await service.workers.run(search, await request.body())


def _frames(
    asked: SeriesRequest, max_columns: int, max_cells: int
) -> tuple[list[Frame], list[Notice]]:
    check_limit(sum(len(series.columns) for series in asked.series), max_columns, "columns")
    read = [Frame.from_series(series, "mean") for series in asked.series]
    check_limit(sum(frame.values.size for frame, _ in read), max_cells, "cells, with its gaps")
    notices = dict.fromkeys(notice for _, own in read for notice in own)
    return [_in_unit(frame, asked.time_unit) for frame, _ in read], list(notices)


def _in_unit(frame: Frame, unit: str | None) -> Frame:
    if unit is None or frame.axis.step.unit:
        return frame
    step = frame.axis.step.model_copy(update={"unit": unit})
    return replace(frame, axis=replace(frame.axis, step=step))
