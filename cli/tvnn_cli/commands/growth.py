"""`tvnn growth`: each column's growth rate, and a curve's fastest rate, lag and plateau."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    ByOption,
    ControlOption,
    DesignOption,
    FileArgument,
    IdOption,
    JsonOption,
    NoNowcastOption,
    OutputOption,
    ShowOption,
    with_read_options,
)


@with_read_options
def growth(
    file: FileArgument,
    reading: ReadOptions,
    blank: Annotated[
        str | None,
        typer.Option(
            metavar="WELLS|NUMBER|none",
            help="The background, as in A1,H1:H12 or 0.09. Default: from blank wells, or fitted.",
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", min=3, help="Behind the newest rate. Default: chosen."),
    ] = None,
    design: DesignOption = None,
    by: ByOption = None,
    control: ControlOption = None,
    no_nowcast: NoNowcastOption = False,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure each column's growth rate, doubling time, lag and plateau, and compare groups."""
    from tvnn.tables.design import experiment_options
    from tvnn_library.local import local

    output.check_output(out, output.SUFFIXES, design)
    data = output.read_file(file, experiment_options(reading, design, by), out, show)
    result = local.growth(
        data, blank=blank, window=window, control=control, nowcast=not no_nowcast, id=ids
    )
    output.report(result, data, out, show, as_json)
