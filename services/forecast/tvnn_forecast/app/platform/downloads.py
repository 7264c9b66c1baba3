"""The examples, forecasts and tables as files, from the same writers as the command line's."""

import json
from collections.abc import Sequence, Sized

from fastapi import Request, Response

from tvnn.errors import InputError
from tvnn.schemas.common import Notice
from tvnn.schemas.platform import Example, ExampleList, ExportRequest, TableRequest
from tvnn.series.frame import Frame
from tvnn.server import Cost, Service, Task, json_body, parse_json, problems
from tvnn.tables.write import csv_text, forecast_csv, hubverse_file
from tvnn_forecast.examples.catalogue import EXAMPLES, example_csv

NOTICES = "X-Notices"
NOTICES_HEADER = {
    "description": "A JSON list of notices, such as the locations that a submission leaves out.",
    "schema": {"type": "string"},
}


class CsvResponse(Response):
    media_type = "text/csv"


def install(app: Service) -> None:
    @app.get("/examples", summary="List the built-in data sets")
    async def list_examples() -> ExampleList:
        examples = [
            Example(name=name, title=each.title, description=each.description)
            for name, each in EXAMPLES.items()
        ]
        return ExampleList(examples=examples)

    @app.get(
        "/examples/{name}",
        response_class=CsvResponse,
        responses=problems(404),
        summary="A built-in data set, as CSV",
    )
    async def get_example(name: str) -> CsvResponse:
        return _attachment(await app.workers.run(example_csv, name), name)

    @app.post(
        "/export",
        response_class=CsvResponse,
        openapi_extra=json_body(ExportRequest),
        responses={200: {"headers": {NOTICES: NOTICES_HEADER}}},
        summary="Write forecasts as CSV or as a FluSight submission",
    )
    async def export(request: Request) -> CsvResponse:
        text, notices = await app.workers.execute(_plan_export, await request.body())
        response = _attachment(text, "forecast")
        response.headers[NOTICES] = json.dumps([notice.model_dump() for notice in notices])
        return response

    @app.post(
        "/export/table",
        response_class=CsvResponse,
        openapi_extra=json_body(TableRequest),
        summary="Write any rows as CSV",
    )
    async def export_table(request: Request) -> CsvResponse:
        body = await request.body()
        text = await app.workers.run(lambda: csv_text(parse_json(body, TableRequest).rows))
        return _attachment(text, "table")


def _attachment(text: str, name: str) -> CsvResponse:
    return CsvResponse(text, headers={"content-disposition": f'attachment; filename="{name}.csv"'})


def _plan_export(given: bytes) -> Task[tuple[str, list[Notice]]]:
    body = parse_json(given, ExportRequest)
    for index, response in enumerate(body.forecasts):
        series = response.forecast
        tables: list[Sequence[Sized]] = [
            series.values,
            *response.quantiles.values(),
            *(response.samples or ()),
        ]
        nowcast = response.nowcast
        if (
            not series.time
            or (nowcast and any(len(row) != len(nowcast.columns) for row in nowcast.values))
            or any(len(table) != len(series.time) for table in tables)
            or any(len(chances) != len(series.time) for *_, chances in response.by_step())
            or any(len(row) != len(series.columns) for table in tables for row in table)
        ):
            raise InputError(
                f"In forecasts[{index}], the times, columns, values and quantiles do not line up. "
                "Send the answers of /forecast unchanged."
            )
    # The file has every forecast's columns and levels in every row.
    rows = sum(len(each.forecast.values) for each in body.forecasts)
    columns = {name for each in body.forecasts for name in each.forecast.columns}
    levels = {level for each in body.forecasts for level in each.quantiles}
    samples = max(len(each.samples or ()) for each in body.forecasts)
    events = {event[:2] for each in body.forecasts for event in each.by_step()}
    peaks = (peak for each in body.forecasts for peak in each.peaks or ())
    heights = {(peak.column, level) for peak in peaks for level in peak.quantiles}
    width = len(columns) * (1 + len(levels) + samples) + 2 * len(events) + len(heights)
    return Task(Cost(rows * width, "Export fewer forecasts at a time."), lambda: _write(body))


def _write(body: ExportRequest) -> tuple[str, list[Notice]]:
    if body.format == "hubverse":
        frames = [Frame.from_series(series)[0] for series in body.series]
        return hubverse_file(
            body.forecasts, frames, body.target, body.column, body.peak_weeks, body.trajectories
        )
    return forecast_csv(body.forecasts), []
