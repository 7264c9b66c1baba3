"""`tvnn inspect`: how a file was read, and every repair."""

from typing import TYPE_CHECKING

import typer

from tvnn.errors import quote, quote_some
from tvnn.messages import count
from tvnn.tables.options import ReadOptions
from tvnn_cli.choosing import KnownOption
from tvnn_cli.output import JsonOption, print_json, printable
from tvnn_cli.reading import FileArgument, read_file, with_read_options

if TYPE_CHECKING:
    from tvnn.series.frame import Frame
    from tvnn.tables.table import Table

SERIES_SHOWN = 20


def register(app: typer.Typer) -> None:
    app.command("inspect")(inspect)


@with_read_options
def inspect(
    file: FileArgument, reading: ReadOptions, known: KnownOption = None, as_json: JsonOption = False
) -> None:
    """Show how a file is read, and every repair."""
    table = read_file(file, reading)
    if as_json:
        series = [dict(frame.to_series()) for frame in table.frames]
        print_json({"series": series, "notices": table.notices, "layout": table.layout})
    else:
        print("\n".join(map(printable, _summary(table))))


def _summary(table: "Table") -> list[str]:
    layout, frames = table.layout, table.frames
    lines = [f"Time       {quote_some(layout.time_columns) or 'none; rows are numbered'}"]
    if layout.id_columns:
        lines.append(f"Series id  {quote_some(layout.id_columns)}")
    lines.append(f"Variables  {quote_some(frames[0].columns, 20)}")
    if layout.known_columns:
        lines.append(f"Drivers    {quote_some(layout.known_columns, 20)}")
    lines += ["", *(_describe(frame) for frame in frames[:SERIES_SHOWN])]
    if len(frames) > SERIES_SHOWN:
        lines.append(f"and {len(frames) - SERIES_SHOWN:,} more series")
    return [*lines, "", *([f"- {notice.message}" for notice in table.notices] or ["No repairs."])]


def _describe(frame: "Frame") -> str:
    name = "" if frame.id is None else f"{quote(frame.id)}: "
    size = f"{count(len(frame), 'row')} of {count(len(frame.columns), 'variable')}"
    if frame.axis.step.kind == "rows":
        return f"{name}{size}"
    first, last = (quote(frame.axis.time(row)).strip("'") for row in (0, len(frame) - 1))
    return f"{name}{size}, {first} to {last}, step {frame.axis.step.describe()}"
