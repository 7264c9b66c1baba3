"""`tvnn rhythms`: each column's period, amplitude and peak, with p- and q-values."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions, for_each_column
from tvnn_cli import choosing, output
from tvnn_cli.reading import FileArgument, read_file, with_read_options


def register(app: typer.Typer) -> None:
    app.command("rhythms")(rhythms)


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
    out: output.ResultOption = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Test each column for a rhythm, and give its period, amplitude and peak time."""
    from tvnn.results.choosing import choose_names
    from tvnn.schemas.rhythms import Rhythm
    from tvnn.tables.write import records_csv
    from tvnn_cli.reports.columns import print_rhythms
    from tvnn_library import describing

    output.check_output(out, output.RESULT_SUFFIXES, file)
    table = read_file(file, for_each_column(reading))
    choose_names("--show", table.frames[0].columns, show)
    result = describing.rhythms(table, period=period, id=ids)
    output.print_notices(result.notices)
    output.save_result(
        out, result, lambda: records_csv(Rhythm, result.rhythms), lambda: result.plot(show)
    )
    if as_json:
        output.print_json(result)
    elif out is None:
        print_rhythms(result, show)
