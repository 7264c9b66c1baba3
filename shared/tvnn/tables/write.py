"""Frames and forecasts as CSV text that a spreadsheet opens without running anything."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType

import orjson

from tvnn.errors import TvnnError
from tvnn.schemas.common import Notice, Payload
from tvnn.schemas.forecast import ForecastResponse
from tvnn.series.frame import Frame
from tvnn.tables.hubverse import HUBVERSE_TARGET, hubverse_rows

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def columns_csv(columns: Mapping[str, Sequence[object]]) -> str:
    """The same from columns, and three times as fast, since numbers are written in bulk."""
    out = io.StringIO()
    cells = (
        orjson.dumps(column)[1:-1].decode().replace("null", "").split(",")
        if {*map(type, column)} in ({float}, {float, NoneType})
        else map(_inert, column)
        for column in columns.values()
    )
    csv.writer(out, lineterminator="\n").writerows(zip(*cells, strict=True))
    return csv_text([list(columns)]) + out.getvalue()


def records_csv(kind: type[Payload], records: Sequence[Payload]) -> str:
    """A row for each, under their fields' names."""
    return csv_text([list(kind.model_fields), *(list(dict(each).values()) for each in records)])


def frame_csv(frame: Frame, time_name: str | None = None, label_name: str = "label") -> str:
    """A wide table that `read_table` reads back equal."""
    time_name = time_name or ("step" if frame.axis.step.kind == "rows" else "time")
    header = [_unused(time_name, frame.columns), *frame.columns]
    pairs = zip(frame.axis.times(), frame.to_series().values, strict=True)
    rows: list[list[object]] = [[time, *values] for time, values in pairs]
    if frame.labels is not None:
        header.append(label_name)
        for row, label in zip(rows, frame.labels, strict=True):
            row.append(label)
    return csv_text([header, *rows])


def forecast_csv(
    responses: Sequence[ForecastResponse], errors: Mapping[str | None, TvnnError] | None = None
) -> str:
    """One row for each series and time: id (if any), time, the variables, then their quantiles.

    Chances and samples follow. Cells are empty where a series has no forecast for a variable.
    If some series failed, each has a last row, with its id and its reason in a column `error`.
    """
    columns = list(dict.fromkeys(name for each in responses for name in each.forecast.columns))
    levels = list(dict.fromkeys(level for each in responses for level in each.quantiles))
    with_id = any(response.forecast.id is not None for response in responses)
    keys = [_unused(name, columns) for name in (["id", "time"] if with_id else ["time"])]
    bands = [f"{column}_q{level}" for level in levels for column in columns]
    events = [_event_columns(response) for response in responses]
    extras = list(dict.fromkeys(name for each in events for name in each))
    rows: list[Sequence[object]] = [[*keys, *columns, *bands, *extras]]
    for response, asked in zip(responses, events, strict=True):
        series = response.forecast
        own = {name: place for place, name in enumerate(series.columns)}
        tables = [series.values, *map(response.quantiles.get, levels)]
        for row, time in enumerate(series.time or range(len(series.values))):
            cells = [
                table[row][own[name]] if table and name in own else None
                for table in tables
                for name in columns
            ]
            cells += [asked[name][row] if name in asked else None for name in extras]
            rows.append([series.id, time, *cells] if with_id else [time, *cells])
    if errors:
        blank = [None] * (len(rows[0]) - with_id)
        rows = [
            [*row, _unused("error", columns) if at == 0 else None] for at, row in enumerate(rows)
        ]
        rows += [[*[id] * with_id, *blank, str(error)] for id, error in errors.items()]
    return csv_text(rows)


def _event_columns(response: ForecastResponse) -> dict[str, Sequence[float | None]]:
    """What holds for the whole forecast, such as a peak's height, is repeated in each row."""
    rows = len(response.forecast.values)
    found: dict[str, Sequence[float | None]] = {
        f"{column}_{event.replace(' ', '_')}": chances
        for column, event, chances in response.by_step()
    }
    for each in response.thresholds or ():
        found[f"{each.column}_{str(each).replace(' ', '_')}_any"] = [each.any] * rows
    for peak in response.peaks or ():
        found |= {f"{peak.column}_peak_q{q}": [size] * rows for q, size in peak.quantiles.items()}
    for number, path in enumerate(response.samples or ()):
        pairs = zip(response.forecast.columns, zip(*path, strict=True), strict=True)
        found |= {f"{column}_sample{number}": values for column, values in pairs}
    return found


def hubverse_file(
    responses: Sequence[ForecastResponse],
    frames: Sequence[Frame],
    target: str = HUBVERSE_TARGET,
    column: str | None = None,
    peak_weeks: str | None = None,
    trajectories: bool | None = None,
) -> tuple[str, list[Notice]]:
    """A FluSight submission and its notices, from forecasts of `frames` at `HUBVERSE_LEVELS`."""
    rows, notices = hubverse_rows(responses, frames, target, column, peak_weeks, trajectories)
    return csv_text(rows), notices


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or PLAIN_NUMBER.fullmatch(cell):
        return cell
    risky = cell.startswith(FORMULA_STARTS) or cell.lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if risky else cell


def _unused(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name
