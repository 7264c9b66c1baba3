"""`tvnn growth`: each column's growth rate, and a curve's fastest rate, lag and plateau."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions, for_each_column
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    IdOption,
    JsonOption,
    OutputOption,
    ShowOption,
    with_read_options,
)


@with_read_options
def growth(
    file: FileArgument,
    reading: ReadOptions,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", min=3, help="Behind the newest rate. Default: chosen."),
    ] = None,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure each column's growth: its newest rate, and a curve's fastest, lag and plateau."""
    from tvnn_library.local import local

    data = output.read_file(file, for_each_column(reading), out, show)
    output.report(local.growth(data, window=window, id=ids), data, out, show, as_json)
