"""`tvnn forecast`: continues each series of a file past its end."""

import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from tvnn.errors import InputError, TvnnError, quote
from tvnn.problems import problem_of
from tvnn.schemas.forecast import (
    DEFAULT_QUANTILES,
    MAX_QUANTILES,
    BatchFailure,
    BatchResponse,
    ForecastResponse,
)
from tvnn.tables.hubverse import HUBVERSE_LEVELS, HUBVERSE_TARGET
from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, output, training
from tvnn_cli.panels import report_outcomes
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

Format = Literal["table", "csv", "json", "hubverse"]
SUFFIX_OF_FORMAT = {"csv": ".csv", "hubverse": ".csv", "json": ".json"}
TABLE_COLUMNS = 12


def register(app: typer.Typer) -> None:
    app.command("forecast")(forecast)


@with_read_options
def forecast(
    file: FileArgument,
    reading: ReadOptions,
    horizon: training.HorizonOption,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[@VERSION]",
            help="A stored model. Without it, one is trained on FILE and not kept.",
        ),
    ] = None,
    quantiles: Annotated[
        str | None, typer.Option(metavar="LEVELS", help="Between 0 and 1. Default: 0.1,0.9.")
    ] = None,
    out: output.ResultOption = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="hubverse is a FluSight submission. Default: table."),
    ] = None,
    target: Annotated[str, typer.Option(help="The hubverse target.")] = HUBVERSE_TARGET,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    recipe: training.RecipeOption = "default",
    seed: training.SeedOption = 0,
    steps: training.StepsOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Forecast past the end of a file."""
    from tvnn.tables.hubverse import check_hubverse
    from tvnn.tables.write import forecast_csv, hubverse_file
    from tvnn_forecast.inference.forecaster import Query

    suffix = SUFFIX_OF_FORMAT.get(form or "")
    output.check_output(out, [suffix] if suffix else output.RESULT_SUFFIXES, file)
    if as_json and out is None and form not in (None, "json"):
        raise InputError(f"--json and --format {form} both need stdout. Drop one, or add -o FILE.")
    levels = _levels(quantiles, hubverse=form == "hubverse")
    settings = training.train_settings(horizon=horizon, recipe=recipe, seed=seed, steps=steps)
    forecaster = None if model is None else choosing.load_forecaster(store, model)
    table = read_file(file, reading)
    frames = choosing.choose_frames(table.frames, ids)
    choosing.choose_names("--show", frames[0].columns, show)
    if form == "hubverse":
        check_hubverse(frames, show[0] if show else None, target)
    output.print_notices(table.notices)
    notices = list(table.notices)
    if forecaster is None:
        trained, notices = training.run_training(table.frames, settings, notices)
        output.say(training.skill_sentence(trained.card))
        forecaster = trained.forecaster()
    shown = choosing.choose_names("--show", forecaster.card.columns, show)

    outcomes = forecaster.predict_many([Query(frame, horizon, levels) for frame in frames])
    report_outcomes(frames, outcomes, notices)
    results = [
        BatchFailure(error=problem_of(each))
        if isinstance(each, TvnnError)
        else each.response(notices)
        for each in outcomes
    ]
    pairs = zip(frames, results, strict=True)
    done = [(frame, result) for frame, result in pairs if isinstance(result, ForecastResponse)]
    responses = [response for _, response in done]
    document = BatchResponse(results=results) if len(results) > 1 else results[0]

    def csv_text() -> str:
        if form == "hubverse":
            text, losses = hubverse_file(responses, frames, target, shown[0] if shown else None)
            output.print_notices(losses)
            return text
        return forecast_csv(responses)

    if out is not None and out.suffix.lower() == ".png":
        from tvnn_forecast.plots.forecast import forecast_png

        output.write_output(out, forecast_png(done, shown))
    elif out is not None:
        is_json = out.suffix.lower() == ".json"
        output.write_output(out, output.json_bytes(document) if is_json else csv_text())
    if as_json or (out is None and form == "json"):
        output.print_json(document)
    elif out is None and form in ("csv", "hubverse"):
        _print_csv(csv_text())
    elif out is None or form == "table":
        _print_table(responses, forecaster.card.columns, shown)


def _levels(text: str | None, hubverse: bool) -> tuple[float, ...]:
    if hubverse and text is not None:
        raise InputError("The hubverse format has its own 23 levels. Leave out --quantiles.")
    if text is None:
        return HUBVERSE_LEVELS if hubverse else DEFAULT_QUANTILES
    try:
        levels = sorted({float(part) for part in text.split(",") if part.strip()})
    except ValueError:
        levels = [0.0]
    if len(levels) > MAX_QUANTILES or not all(0 < level < 1 for level in levels):
        raise InputError(
            f"--quantiles is {quote(text)}. Give up to {MAX_QUANTILES} levels between 0 and 1, "
            "such as 0.1,0.9."
        )
    return tuple(levels)


def _print_csv(text: str) -> None:
    if sys.stdout.isatty():
        text = "\n".join(map(output.printable, text.split("\n")))
    typer.echo(text.encode(), nl=False)


def _print_table(
    responses: Sequence[ForecastResponse], columns: Sequence[str], shown: Sequence[str]
) -> None:
    names, levels = shown or columns[:TABLE_COLUMNS], list(responses[0].quantiles)
    rows: list[list[object]] = []
    for response in responses:
        series = response.forecast
        tables: list[Sequence[Sequence[float | None]]] = [
            series.values,
            *response.quantiles.values(),
        ]
        for place in (series.columns.index(name) for name in names if name in series.columns):
            rows += [
                [
                    series.id,
                    series.columns[place],
                    str(time),
                    *(each[row][place] for each in tables),
                ]
                for row, time in enumerate(series.time or ())
            ]
    header = ["id", "column", "time", "forecast", *(f"q{level}" for level in levels)]
    first = int(responses[0].forecast.id is None)
    output.print_table(header[first:], (row[first:] for row in rows))
    if len(names) < len(columns) and not shown:
        output.say(
            f"note: This shows {len(names)} of {len(columns):,} columns. "
            "Choose others with --show, or save all with -o FILE.csv."
        )
