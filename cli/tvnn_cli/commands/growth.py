"""`tvnn growth`: each column's growth rate, and a curve's fastest rate, lag and plateau."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions, for_each_column
from tvnn_cli import choosing, output
from tvnn_cli.reading import FileArgument, read_file, with_read_options


def register(app: typer.Typer) -> None:
    app.command("growth")(growth)


@with_read_options
def growth(
    file: FileArgument,
    reading: ReadOptions,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", min=3, help="Behind the newest rate. Default: chosen."),
    ] = None,
    out: output.ResultOption = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Measure each column's growth: its newest rate, and a curve's fastest, lag and plateau."""
    from tvnn.results.choosing import choose_names
    from tvnn.schemas.growth import ColumnGrowth
    from tvnn.tables.write import records_csv
    from tvnn_cli.reports.columns import print_growth
    from tvnn_library import describing

    output.check_output(out, output.RESULT_SUFFIXES, file)
    table = read_file(file, for_each_column(reading))
    choose_names("--show", table.frames[0].columns, show)
    result = describing.growth(table, window=window, id=ids)
    output.print_notices(result.notices)
    output.save_result(
        out, result, lambda: records_csv(ColumnGrowth, result.growth), lambda: result.plot(show)
    )
    if as_json:
        output.print_json(result)
    elif out is None:
        print_growth(result, show)
