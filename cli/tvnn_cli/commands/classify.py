"""`tvnn classify`: from a file to a labelled timeline."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    JsonOption,
    OutputOption,
    StoreOption,
    with_read_options,
)


@with_read_options
def classify(
    file: FileArgument,
    reading: ReadOptions,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME[@VERSION]", help="The classifier. Default: tvnn/patterns."),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            metavar="ROWS",
            help="The rows that get one label. Default for tvnn/patterns: all, up to 256.",
        ),
    ] = None,
    out: OutputOption = None,
    spans: Annotated[
        bool, typer.Option("--spans", help="In the table, join segments that share a label.")
    ] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Name the regime of each window of a series."""
    from tvnn_library.local import local

    data = output.read_file(file, reading, out)
    result = local.classify(data, model, window=window, store=store)
    output.save(result, data, out, None)
    output.say(result.summary())
    if as_json:
        output.print_json(result.to_payload())
    elif out is None:
        print(result.to_text(spans=spans))
