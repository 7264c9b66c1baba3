"""`tvnn anomalies`: the rows that earlier rows did not lead one to expect."""

from typing import Annotated

import typer

from tvnn.schemas.anomalies import DEFAULT_LEVEL
from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    IdOption,
    JsonOption,
    NoNowcastOption,
    OutputOption,
    ShowOption,
    with_read_options,
)


@with_read_options
def anomalies(
    file: FileArgument,
    reading: ReadOptions,
    level: Annotated[
        float, typer.Option(metavar="SHARE", help="Of ordinary rows, which the band should hold.")
    ] = DEFAULT_LEVEL,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="The first time to judge.")
    ] = None,
    no_nowcast: NoNowcastOption = False,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the rows that lie outside what earlier rows led one to expect."""
    from tvnn_library.local import local

    data = output.read_file(file, reading, out, show)
    result = local.anomalies(data, level=level, start=start, nowcast=not no_nowcast, id=ids)
    output.report(result, data, out, show, as_json)
