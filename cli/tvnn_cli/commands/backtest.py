"""`tvnn backtest`: how well a file's own past could have been forecast."""

from typing import Annotated

import typer

from tvnn.errors import InputError
from tvnn.schemas.backtest import BacktestResponse, Scores
from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, output, training
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

SCORE_NAMES = ("RMSE", "MAE", "MASE", "WIS", "in 80%", "in 95%")
METHOD_NAMES = {"tvnn": "model", "last_value": "last value", "seasonal": "last season"}
MOST_LINES = 12


def register(app: typer.Typer) -> None:
    app.command("backtest")(backtest)


@with_read_options
def backtest(
    file: FileArgument,
    reading: ReadOptions,
    horizon: training.HorizonOption,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[@VERSION]",
            help="A stored model. Without it, one is trained on the oldest 80% and not kept.",
        ),
    ] = None,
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
    recipe: training.RecipeOption = "default",
    seed: training.SeedOption = 0,
    steps: training.StepsOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Score forecasts from rolling origins, beside simple baselines."""
    from tvnn_forecast.evaluation.backtest import backtest as score
    from tvnn_forecast.evaluation.split import training_part

    output.check_output(out, output.RESULT_SUFFIXES, file)
    settings = training.train_settings(horizon=horizon, recipe=recipe, seed=seed, steps=steps)
    forecaster = None if model is None else choosing.load_forecaster(store, model)
    table = read_file(file, reading)
    frames = choosing.choose_frames(table.frames, ids)
    choosing.choose_names("--show", frames[0].columns, show)
    output.print_notices(table.notices)
    notices = list(table.notices)
    if forecaster is None:
        part = training_part(table.frames, horizon)
        split = (
            f"A backtest keeps the newest rows for scoring, and trains on the other "
            f"{sum(map(len, part)):,} of {sum(map(len, table.frames)):,}."
        )
        if not part:
            raise InputError(f"{split} Use a shorter horizon.", code="too_few_rows")
        try:
            trained, notices = training.run_training(part, settings, notices)
        except InputError as error:
            raise InputError(f"{split} {error}", code=error.code) from error
        forecaster = trained.forecaster()
    shown = choosing.choose_names("--show", forecaster.card.columns, show)
    report = score(forecaster, frames, horizon, origins=origins, season=season, shown_columns=shown)
    output.print_notices(report.notices)
    report = report.model_copy(update={"notices": [*notices, *report.notices]})

    if out is not None and out.suffix.lower() == ".png":
        from tvnn_forecast.plots.backtest import backtest_png

        output.write_output(out, backtest_png(frames, report))
    elif out is not None:
        is_json = out.suffix.lower() == ".json"
        output.write_output(out, output.json_bytes(report) if is_json else _csv(report))
    if as_json:
        output.print_json(report)
    else:
        _print_report(report)


def _csv(report: BacktestResponse) -> str:
    """One row for each method overall, then at each horizon, then for each column."""
    from tvnn.tables.write import csv_text

    rows: list[list[object]] = [["method", "horizon", "column", *Scores.model_fields]]
    for each in report.methods:
        groups = [
            (None, None, each.overall),
            *((ahead, None, scores) for ahead, scores in enumerate(each.by_horizon, 1)),
            *((None, column, scores) for column, scores in each.by_column.items()),
        ]
        rows += [
            [each.method, ahead, column, *dict(scores).values()]
            for ahead, column, scores in groups
            if scores
        ]
    return csv_text(rows)


def _print_report(report: BacktestResponse) -> None:
    model, *baselines = report.methods
    print(f"{report.verdict}\n\nErrors as fractions of each column's range")
    overall = ([METHOD_NAMES[each.method], *_cells(each.overall)] for each in report.methods)
    output.print_table(["method", *SCORE_NAMES], overall)
    if report.season:
        print(f"A season is {report.season:,} rows.")

    header = [*SCORE_NAMES, *(f"{METHOD_NAMES[each.method]} RMSE" for each in baselines)]

    def line(key: object, scores: list[Scores | None]) -> list[object]:
        return [key, *_cells(scores[0]), *(each and each.rmse for each in scores[1:])]

    stride = -(-report.horizon // MOST_LINES)
    aheads = sorted({1, *range(stride, report.horizon, stride), report.horizon})
    print("\nThe model, by horizon")
    lines = (line(h, [each.by_horizon[h - 1] for each in report.methods]) for h in aheads)
    output.print_table(["rows ahead", *header], lines)

    names = report.forecast_columns[:12]
    cut = f" ({len(names)} of {len(model.by_column):,})" * (len(names) < len(model.by_column))
    print(f"\nThe model, by column{cut}, in the columns' own units")
    lines = (line(name, [each.by_column[name] for each in report.methods]) for name in names)
    output.print_table(["column", *header], lines)


def _cells(scores: Scores | None) -> list[float | None]:
    return list(dict(scores).values()) if scores else [None] * len(SCORE_NAMES)
