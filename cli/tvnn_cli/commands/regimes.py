"""`tvnn regimes`: a timeline of regimes, found with no labels."""

from typing import cast

from tvnn.results import Regimes
from tvnn.tables.options import ReadOptions, with_replicates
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
def regimes(
    file: FileArgument,
    reading: ReadOptions,
    out: OutputOption = None,
    ids: IdOption = None,
    show: ShowOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a series' regimes with no labels, describe each one, and name its spans."""
    from tvnn_library.local import local

    data = output.read_file(file, with_replicates(reading), out, show)
    output.report(cast(Regimes, local.regimes(data, id=ids)), data, out, show, as_json)
