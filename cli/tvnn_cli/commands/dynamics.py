"""`tvnn dynamics`: a series' Koopman matrices, modes and change points."""

from pathlib import Path
from typing import Annotated

import typer

from tvnn.errors import quote
from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    IdOption,
    JsonOption,
    ModelOption,
    ShowOption,
    StoreOption,
    with_read_options,
)


@with_read_options
def dynamics(
    file: FileArgument,
    reading: ReadOptions,
    model: ModelOption = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .json or .png file.")
    ] = None,
    ids: IdOption = None,
    show: ShowOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a series' modes, change points and Koopman matrices."""
    from tvnn_library.local import local

    data = output.read_file(file, reading, out, show, suffixes=(".json", ".png"))
    result = local.dynamics(data, model=model, id=ids, store=store)
    output.save(result, data, out, show)
    if out is not None and out.suffix.lower() == ".png" and len(result.ids) > 1:
        output.say(f"note: The plot shows {quote(result.ids[0])}. Choose another with --id.")
    if as_json:
        output.print_json(result.to_payload())
    else:
        output.print_text(result, show)
