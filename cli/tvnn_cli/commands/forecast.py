"""`tvnn forecast`: continues each series of a file past its end."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import typer

from tvnn.errors import InputError, quote
from tvnn.schemas.events import EVENT_PATHS
from tvnn.tables.hubverse import HUBVERSE_LEVELS, HUBVERSE_TARGET, check_hubverse, needs_paths
from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, output, training
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

Format = Literal["table", "csv", "json", "hubverse"]
SUFFIX_OF_FORMAT = {"csv": ".csv", "hubverse": ".csv", "json": ".json"}


def _limit_option(side: str) -> Any:
    words = f"The chance of a value {side} X, at each row and at any. May be repeated."
    return typer.Option(metavar="[COLUMN=]X", help=words)


def register(app: typer.Typer) -> None:
    app.command("forecast")(forecast)


@with_read_options
def forecast(
    file: FileArgument,
    reading: ReadOptions,
    horizon: training.HorizonOption,
    model: choosing.ModelOption = None,
    quantiles: Annotated[
        str | None, typer.Option(metavar="LEVELS", help="Between 0 and 1. Default: 0.1,0.9.")
    ] = None,
    known: choosing.KnownOption = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Whole paths, which --seed fixes.")
    ] = None,
    above: Annotated[list[str] | None, _limit_option("above")] = None,
    below: Annotated[list[str] | None, _limit_option("below")] = None,
    peaks: Annotated[
        bool, typer.Option("--peaks", help="When each column will be highest, and how high.")
    ] = False,
    out: output.ResultOption = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="hubverse is a FluSight submission. Default: table."),
    ] = None,
    target: Annotated[
        str, typer.Option(help="The hubverse target, or several with commas.")
    ] = HUBVERSE_TARGET,
    peak_weeks: Annotated[
        str | None,
        typer.Option(metavar="FIRST,LAST", help="For a peak target: the season's Saturdays."),
    ] = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    recipe: training.RecipeOption = None,
    seed: training.SeedOption = None,
    steps: training.StepsOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Forecast past the end of a file. It trains only if given a training option."""
    from tvnn.results.choosing import choose_names
    from tvnn.tables.write import forecast_csv, hubverse_file
    from tvnn_cli.reports.forecast import print_forecast
    from tvnn_library import forecasting
    from tvnn_library.reading import chosen_frames

    suffix = SUFFIX_OF_FORMAT.get(form or "")
    output.check_output(out, [suffix] if suffix else output.RESULT_SUFFIXES, file)
    if as_json and out is None and form not in (None, "json"):
        raise InputError(f"--json and --format {form} both need stdout. Drop one, or add -o FILE.")
    levels = _levels(quantiles, hubverse=form == "hubverse")
    thresholds = [*_thresholds("above", above), *_thresholds("below", below)]
    table = read_file(file, reading)
    targets = table.without_drivers()
    column = next(iter(choose_names("--show", targets.frames[0].columns, show)), None)
    if form == "hubverse":
        check_hubverse(chosen_frames(targets, ids), column, target, peak_weeks)
        samples = samples or (EVENT_PATHS if needs_paths(target) else None)
    output.print_notices(table.notices)
    result = forecasting.forecast(
        table,
        horizon,
        model=model,
        quantiles=levels,
        samples=samples,
        thresholds=thresholds,
        peaks=peaks,
        id=ids,
        recipe=recipe,
        seed=seed,
        steps=steps,
        store=store,
    )
    choose_names("--show", result.columns, show)
    output.print_notices(result.notices, table.notices)

    def csv_text() -> str:
        if form != "hubverse":
            return forecast_csv(result.responses)
        text, notices = hubverse_file(result.responses, result.frames, target, column, peak_weeks)
        output.print_notices(notices)
        return text

    output.save_result(out, result.to_payload(), csv_text, lambda: result.plot(show))
    if as_json or (out is None and form == "json"):
        output.print_json(result.to_payload())
    elif out is None and form in ("csv", "hubverse"):
        output.print_csv(csv_text())
    elif out is None or form == "table":
        print_forecast(result, show)


def _thresholds(side: str, texts: list[str] | None) -> Iterator[dict[str, object]]:
    for text in texts or ():
        column, _, number = text.rpartition("=")
        try:
            yield {"column": column or None, side: float(number)}
        except ValueError:
            raise InputError(
                f"--{side} is {quote(text)}. Give a number, or a column and one: glucose=70."
            ) from None


def _levels(text: str | None, hubverse: bool) -> list[float] | None:
    if hubverse and text is not None:
        raise InputError("The hubverse format has its own 23 levels. Leave out --quantiles.")
    if text is None:
        return list(HUBVERSE_LEVELS) if hubverse else None
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError:
        raise InputError(f"--quantiles is {quote(text)}. Give numbers, such as 0.1,0.9.") from None
