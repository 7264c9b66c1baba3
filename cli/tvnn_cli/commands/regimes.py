"""`tvnn regimes`: a timeline of regimes, found with no labels."""

import typer

from tvnn.tables.options import ReadOptions, with_replicates
from tvnn_cli import choosing, output
from tvnn_cli.reading import FileArgument, read_file, with_read_options


def register(app: typer.Typer) -> None:
    app.command("regimes")(regimes)


@with_read_options
def regimes(
    file: FileArgument,
    reading: ReadOptions,
    out: output.ResultOption = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Find a series' regimes with no labels, and describe each one."""
    from tvnn.results.choosing import choose_names
    from tvnn.schemas.regimes import RegimeSpan
    from tvnn.tables.write import records_csv
    from tvnn_cli.reports.dynamics import print_regimes
    from tvnn_library import describing

    output.check_output(out, output.RESULT_SUFFIXES, file)
    table = read_file(file, with_replicates(reading))
    choose_names("--show", table.frames[0].columns, show)
    result = describing.regimes(table, id=ids)
    output.print_notices(result.notices)
    output.save_result(
        out, result, lambda: records_csv(RegimeSpan, result.spans), lambda: result.plot(show)
    )
    if as_json:
        output.print_json(result)
    elif out is None:
        print_regimes(result)
