"""`tvnn backtest`: how well a file's own past could have been forecast."""

from typing import Annotated

import typer

from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, output, training
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption


def register(app: typer.Typer) -> None:
    app.command("backtest")(backtest)


@with_read_options
def backtest(
    file: FileArgument,
    reading: ReadOptions,
    horizon: training.HorizonOption,
    model: choosing.ModelOption = None,
    origins: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="Forecasts for each series.")
    ] = 30,
    season: Annotated[
        int | None,
        typer.Option(
            min=2, max=10**7, metavar="ROWS", help="The seasonal baseline's period. Default: found."
        ),
    ] = None,
    out: output.ResultOption = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    train: Annotated[
        bool, typer.Option("--train", help="Score a model trained on the oldest 80%, and not kept.")
    ] = False,
    recipe: training.RecipeOption = None,
    seed: training.SeedOption = None,
    steps: training.StepsOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Score forecasts from rolling origins, beside simple baselines."""
    from tvnn.results.backtest import SCORE_COLUMNS
    from tvnn.tables.write import csv_text
    from tvnn_cli.reports.backtest import print_backtest
    from tvnn_library import backtesting

    output.check_output(out, output.RESULT_SUFFIXES, file)
    table = read_file(file, reading)
    output.print_notices(table.notices)
    result = backtesting.backtest(
        table,
        horizon,
        model=model,
        origins=origins,
        season=season,
        id=ids,
        show=show,
        train=train,
        recipe=recipe,
        seed=seed,
        steps=steps,
        store=store,
    )
    output.print_notices(result.notices, table.notices)
    output.save_result(
        out,
        result,
        lambda: csv_text([SCORE_COLUMNS, *result.score_rows()]),
        lambda: result.plot(show),
    )
    if as_json:
        output.print_json(result)
    else:
        print_backtest(result, show)
