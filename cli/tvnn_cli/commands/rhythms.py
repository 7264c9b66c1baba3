"""`tvnn rhythms`: each column's period, amplitude and peak, with p- and q-values."""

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
def rhythms(
    file: FileArgument,
    reading: ReadOptions,
    period: Annotated[
        str | None,
        typer.Option(
            metavar="P", help="In the answer's time_unit, or as in 24h. Default: searched for."
        ),
    ] = None,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test each column for a rhythm, and give its period, amplitude and peak time."""
    from tvnn_library.local import local

    data = output.read_file(file, for_each_column(reading), out, show)
    output.report(local.rhythms(data, period=period, id=ids), data, out, show, as_json)
