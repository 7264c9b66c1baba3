"""`tvnn backtest`: how well a file's own past could have been forecast."""

from itertools import chain
from typing import Annotated, Literal

import typer

from tvnn.errors import InputError
from tvnn.schemas.backtest import DEFAULT_ORIGINS, HoldOut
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
    ] = DEFAULT_ORIGINS,
    season: Annotated[
        int | None,
        typer.Option(
            min=2, max=10**7, metavar="ROWS", help="The seasonal baseline's period. Default: found."
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The first time to score. --train uses the rows before."),
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="The last time to score.")] = None,
    hold_out: Annotated[
        HoldOut,
        typer.Option(
            help="subjects: score runs from early on. --train then trains on other subjects than "
            "those of --id, or than every third."
        ),
    ] = "rows",
    known: choosing.KnownOption = None,
    out: output.ResultOption = None,
    form: Annotated[
        Literal["scores", "series", "forecasts"] | None,
        typer.Option(
            "--format",
            help="A CSV, in -o or on stdout: the scores, those of each series and step, or every "
            "forecast beside the truth.",
        ),
    ] = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    train: Annotated[
        bool, typer.Option("--train", help="Score a model trained on the rest, and not kept.")
    ] = False,
    recipe: training.RecipeOption = None,
    seed: training.SeedOption = None,
    steps: training.StepsOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Score forecasts from rolling origins, beside simple baselines."""
    from tvnn.results.backtest import FORECAST_COLUMNS, SCORE_COLUMNS, SERIES_COLUMNS
    from tvnn.tables.write import csv_text
    from tvnn_cli.reports.backtest import print_backtest
    from tvnn_library import backtesting

    output.check_output(out, (".csv",) if form else output.RESULT_SUFFIXES, file)
    if form and as_json and out is None:
        raise InputError("--format and --json both print on stdout. Give -o, or leave one out.")
    table = read_file(file, reading)
    output.print_notices(table.notices)
    result = backtesting.backtest(
        table,
        horizon,
        model=model,
        origins=origins,
        season=season,
        start=start,
        end=end,
        hold_out=hold_out,
        complete=form in ("series", "forecasts"),
        id=ids,
        show=show,
        train=train,
        recipe=recipe,
        seed=seed,
        steps=steps,
        store=store,
    )
    output.print_notices(result.notices, table.notices)

    def csv() -> str:
        header, rows = {
            "scores": (SCORE_COLUMNS, result.score_rows),
            "series": (SERIES_COLUMNS, result.series_rows),
            "forecasts": (FORECAST_COLUMNS, result.forecast_rows),
        }[form or "scores"]
        return csv_text(chain([header], rows()))

    output.save_result(out, result, csv, lambda: result.plot(show))
    if as_json:
        output.print_json(result)
    elif form and out is None:
        output.say(result.verdict)
        output.print_csv(csv())
    else:
        print_backtest(result, show)
