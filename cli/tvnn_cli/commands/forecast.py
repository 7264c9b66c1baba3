"""`tvnn forecast`: continues each series of a file past its end."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from tvnn.errors import InputError, quote
from tvnn.messages import option
from tvnn.progress import showing
from tvnn.results.result import choose_names
from tvnn.schemas.forecast import EVENT_PATHS, ForecastOptions, Kind
from tvnn.tables.hubverse import HUBVERSE_LEVELS, HUBVERSE_TARGET, check_hubverse, needs_paths
from tvnn.tables.options import ReadOptions
from tvnn.tables.table import FORECAST_TOLERANCE
from tvnn.tables.write import hubverse_file
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    HorizonOption,
    IdOption,
    JsonOption,
    KnownOption,
    ModelOption,
    NoNowcastOption,
    RecipeOption,
    SeedOption,
    ShowOption,
    StepsOption,
    StoreOption,
    with_read_options,
)

Format = Literal["table", "csv", "json", "hubverse"]
SUFFIX_OF_FORMAT = {"csv": ".csv", "hubverse": ".csv", "json": ".json"}


def _limit_option(side: str) -> Any:
    words = f"The chance of a value {side} X, at each row and at any. May be repeated."
    return typer.Option(metavar="[COLUMN=]X", help=words)


@with_read_options
def forecast(
    file: FileArgument,
    reading: ReadOptions,
    horizon: HorizonOption,
    model: ModelOption = None,
    quantiles: Annotated[
        str | None, typer.Option(metavar="LEVELS", help="Between 0 and 1. Default: 0.1,0.9.")
    ] = None,
    known: KnownOption = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            "--kinds",
            metavar="NAME=KIND",
            help=f"A column's kind of quantity: {', '.join(get_args(Kind))}. May be repeated.",
        ),
    ] = None,
    no_nowcast: NoNowcastOption = False,
    samples: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Whole paths, which --seed fixes. A hubverse file takes 100."
        ),
    ] = None,
    above: Annotated[list[str] | None, _limit_option("above")] = None,
    below: Annotated[list[str] | None, _limit_option("below")] = None,
    peaks: Annotated[
        bool, typer.Option("--peaks", help="When each column will be highest, and how high.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv, .parquet, .json or .png file.")
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers forecast a folder."),
    ] = None,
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
    ids: IdOption = None,
    show: ShowOption = None,
    recipe: RecipeOption = None,
    seed: SeedOption = None,
    steps: StepsOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Forecast past the end of a file. It trains only if given a training option."""
    from tvnn.arguments import chosen_frames
    from tvnn_library.local import local
    from tvnn_library.models import drivers_of

    if as_json and out is None and form not in (None, "json"):
        raise InputError(f"--json and --format {form} both need stdout. Drop one, or add -o FILE.")
    levels = _levels(quantiles, hubverse=form == "hubverse")
    thresholds = [*_thresholds("above", above), *_thresholds("below", below)]
    suffix = SUFFIX_OF_FORMAT.get(form or "")
    suffixes = [suffix] if suffix else [*output.SUFFIXES, ".parquet"]
    parquet = out is not None and out.suffix.lower() == ".parquet"
    if parquet and (samples or thresholds or peaks):
        raise InputError("Parquet holds no paths, chances or peaks. Save those as .csv or .json.")
    needs_all = as_json or form or ids or recipe or seed is not None or steps is not None
    if out and parquet and file.is_dir() and not needs_all:
        output.check_output(out, suffixes, file)
        asked = {"quantiles": levels, "kinds": _kinds(kinds), "nowcast": not no_nowcast}
        return _stream(file, reading, out, scheduler, model, store, horizon=horizon, **asked)
    if scheduler:
        raise InputError(
            "--scheduler forecasts a folder of Parquet files to -o FILE.parquet. It does not go "
            "with --json, --format, --id or a training option."
        )
    drivers = drivers_of(model, store)
    data = output.read_file(file, reading, out, show, suffixes, FORECAST_TOLERANCE, drivers)
    targets = data.without_drivers()
    column = next(iter(choose_names(option("show"), targets.columns, show)), None)
    trajectories = samples is not None
    if form == "hubverse":
        check_hubverse(chosen_frames(targets, ids), column, target, peak_weeks)
        samples = max(samples or 0, EVENT_PATHS) if needs_paths(target) else samples
    result = local.forecast(
        data,
        horizon,
        model=model,
        quantiles=levels,
        kinds=_kinds(kinds),
        koopman=as_json or ".json" in (suffix, out and out.suffix.lower()),  # Only JSON holds it.
        samples=samples,
        thresholds=thresholds,
        peaks=peaks,
        nowcast=not no_nowcast,
        id=ids,
        recipe=recipe,
        seed=seed,
        steps=steps,
        store=store,
    )
    choose_names(option("show"), result.columns, show)

    def csv_text() -> str:
        if form != "hubverse":
            return result.to_csv()
        text, notices = hubverse_file(
            result.responses, result.frames, target, column, peak_weeks, trajectories
        )
        output.print_notices(notices)
        return text

    output.save(result, data, out, show, csv_text)
    if as_json or (out is None and form == "json"):
        output.print_json(result.to_payload())
    elif out is None and form in ("csv", "hubverse"):
        output.print_csv(csv_text())
    elif out is None or form == "table":
        output.print_text(result, show)


def _stream(
    folder: Path,
    reading: ReadOptions,
    out: Path,
    scheduler: str | None,
    model: str | None,
    store: Path | None,
    **asked: object,
) -> None:
    from tvnn.arguments import settings_from
    from tvnn_library.models import forecaster_of
    from tvnn_library.partitions import PartForecaster, Partitioned, write_parquet

    options = settings_from(ForecastOptions, **asked)
    data = Partitioned.sampled(folder, reading)
    output.print_notices(data.notices)
    work = PartForecaster.of(data, forecaster_of(model, store), options)
    with output.replacing(out) as file, showing("Forecasting") as report:
        notices = write_parquet(data, work, file, scheduler, report)
    output.print_notices(notices)


def _thresholds(side: str, texts: list[str] | None) -> Iterator[dict[str, object]]:
    for text in texts or ():
        column, _, number = text.rpartition("=")
        try:
            yield {"column": column or None, side: float(number)}
        except ValueError:
            raise InputError(
                f"--{side} is {quote(text)}. Give a number, or a column and one: glucose=70."
            ) from None


def _kinds(texts: list[str] | None) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in texts or ()]
    if not all(name for name, _, _ in pairs):
        raise InputError("--kind takes a column and its kind, such as spo2=percent.")
    return {name: kind.strip().lower() for name, _, kind in pairs}


def _levels(text: str | None, hubverse: bool) -> list[float] | None:
    if hubverse and text is not None:
        raise InputError("The hubverse format has its own 23 levels. Leave out --quantiles.")
    if text is None:
        return list(HUBVERSE_LEVELS) if hubverse else None
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError:
        raise InputError(f"--quantiles is {quote(text)}. Give numbers, such as 0.1,0.9.") from None
