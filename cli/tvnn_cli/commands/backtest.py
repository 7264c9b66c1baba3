"""`tvnn backtest`: how well a file's own past could have been forecast."""

from typing import Annotated

import typer

from tvnn.errors import InputError
from tvnn.results.backtest import CsvForm
from tvnn.schemas.backtest import DEFAULT_ORIGINS, HoldOut
from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    HorizonOption,
    IdOption,
    JsonOption,
    KnownOption,
    ModelOption,
    NoNowcastOption,
    OutputOption,
    RecipeOption,
    SeedOption,
    ShowOption,
    StepsOption,
    StoreOption,
    with_read_options,
)


@with_read_options
def backtest(
    file: FileArgument,
    reading: ReadOptions,
    horizon: HorizonOption,
    model: ModelOption = None,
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
    known: KnownOption = None,
    no_nowcast: NoNowcastOption = False,
    out: OutputOption = None,
    form: Annotated[
        CsvForm | None,
        typer.Option(
            "--format",
            help="A CSV, in -o or on stdout: the scores, those of each series and step, or every "
            "forecast beside the truth.",
        ),
    ] = None,
    ids: IdOption = None,
    show: ShowOption = None,
    train: Annotated[
        bool, typer.Option("--train", help="Score a model trained on the rest, and not kept.")
    ] = False,
    recipe: RecipeOption = None,
    seed: SeedOption = None,
    steps: StepsOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score forecasts from rolling origins, beside simple baselines."""
    from tvnn_library.local import local
    from tvnn_library.models import drivers_of

    if form and as_json and out is None:
        raise InputError("--format and --json both print on stdout. Give -o, or leave one out.")
    suffixes = (".csv",) if form else output.SUFFIXES
    data = output.read_file(file, reading, out, show, suffixes, drivers=drivers_of(model, store))
    result = local.backtest(
        data,
        horizon,
        model=model,
        origins=origins,
        season=season,
        start=start,
        end=end,
        hold_out=hold_out,
        complete=form in ("series", "forecasts"),
        nowcast=not no_nowcast,
        id=ids,
        show=show,
        train=train,
        recipe=recipe,
        seed=seed,
        steps=steps,
        store=store,
    )
    output.save(result, data, out, show, lambda: result.to_csv(form or "scores"))
    if as_json:
        output.print_json(result)
    elif form and out is None:
        output.say(result.verdict)
        output.print_csv(result.to_csv(form))
    else:
        output.print_text(result, show)
