"""`tvnn dynamics`: a series' Koopman matrices, modes and change points."""

from pathlib import Path
from typing import Annotated

import typer

from tvnn.errors import quote
from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, output
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption


def register(app: typer.Typer) -> None:
    app.command("dynamics")(dynamics)


@with_read_options
def dynamics(
    file: FileArgument,
    reading: ReadOptions,
    model: choosing.ModelOption = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .json or .png file.")
    ] = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Show a series' modes, change points and Koopman matrices."""
    from tvnn.results.choosing import choose_names
    from tvnn_cli.reports.dynamics import print_dynamics
    from tvnn_library import describing

    output.check_output(out, [".json", ".png"], file)
    table = read_file(file, reading)
    choose_names("--show", table.frames[0].columns, show)
    output.print_notices(table.notices)
    result = describing.dynamics(table, model=model, id=ids, store=store)
    output.print_notices(result.notices, table.notices)
    if out is not None and out.suffix.lower() == ".png" and len(result.ids) > 1:
        output.say(f"note: The plot shows {quote(result.ids[0])}. Choose another with --id.")
    output.save_result(out, result.to_payload(), figure=lambda: result.plot(show))
    if as_json:
        output.print_json(result.to_payload())
    else:
        print_dynamics(result)
