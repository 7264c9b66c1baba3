"""`tvnn rhythms`: each column's period, amplitude and peak, with p- and q-values."""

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
    OutputOption,
    ShowOption,
    with_read_options,
)


@with_read_options
def rhythms(
    file: FileArgument,
    reading: ReadOptions,
    period: Annotated[
        str | None,
        typer.Option(
            metavar="P", help="In the answer's time_unit, or as in 24h. Default: searched for."
        ),
    ] = None,
    design: DesignOption = None,
    by: ByOption = None,
    control: ControlOption = None,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test each column for a rhythm, give its period, amplitude and peak, and compare groups."""
    from tvnn.tables.design import experiment_options
    from tvnn_library.local import local

    output.check_output(out, output.SUFFIXES, design)
    data = output.read_file(file, experiment_options(reading, design, by), out, show)
    result = local.rhythms(data, period=period, control=control, id=ids)
    output.report(result, data, out, show, as_json)
