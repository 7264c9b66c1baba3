"""`tvnn dynamics`: a series' Koopman matrices, modes and change points."""

from pathlib import Path
from typing import Annotated

import typer

from tvnn.errors import TvnnError, quote, quote_some
from tvnn.problems import problem_of
from tvnn.schemas.dynamics import DynamicsResponse
from tvnn.schemas.forecast import BatchFailure
from tvnn.tables.options import ReadOptions
from tvnn.wording import count
from tvnn_cli import choosing, output
from tvnn_cli.panels import report_outcomes
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

COLUMNS_NAMED = 3


def register(app: typer.Typer) -> None:
    app.command("dynamics")(dynamics)


@with_read_options
def dynamics(
    file: FileArgument,
    reading: ReadOptions,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME[@VERSION]", help="A stored model. Optional if there is one."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .json or .png file.")
    ] = None,
    ids: choosing.IdOption = None,
    show: choosing.ShowOption = None,
    store: StoreOption = None,
    as_json: output.JsonOption = False,
) -> None:
    """Show a series' modes, change points and Koopman matrices."""
    from tvnn_forecast.dynamics.analyse import analyse

    output.check_output(out, [".json", ".png"], file)
    forecaster = choosing.load_forecaster(store, model)
    shown = choosing.choose_names("--show", forecaster.card.columns, show)
    table = read_file(file, reading)
    frames = choosing.choose_frames(table.frames, ids)
    output.print_notices(table.notices)
    outcomes: list[DynamicsResponse | TvnnError] = []
    for frame in frames:
        try:
            outcomes.append(analyse(forecaster, frame, table.notices))
        except TvnnError as error:
            outcomes.append(error)
    report_outcomes(frames, outcomes, table.notices)
    results = [
        BatchFailure(error=problem_of(each)) if isinstance(each, TvnnError) else each
        for each in outcomes
    ]
    pairs = zip(frames, results, strict=True)
    done = [(frame, each) for frame, each in pairs if isinstance(each, DynamicsResponse)]
    document = {"results": results} if len(results) > 1 else results[0]

    if out is not None and out.suffix.lower() == ".png":
        from tvnn_forecast.plots.dynamics import dynamics_png

        if len(frames) > 1:
            output.say(f"note: The plot shows {quote(done[0][0].id)}. Choose another with --id.")
        output.write_output(out, dynamics_png(*done[0], shown or forecaster.card.columns))
    elif out is not None:
        output.write_output(out, output.json_bytes(document))
    if as_json:
        output.print_json(document)
        return
    for index, (_, report) in enumerate(done):
        print(end="\n" if index else "")
        _print_report(report)


def _print_report(report: DynamicsResponse) -> None:
    from tvnn_forecast.dynamics.analyse import count_changes

    subject = "" if report.id is None else f"{quote(report.id)}: "
    changes = ", ".join(map(str, report.change_points))
    print(
        output.printable(
            f"{subject}{count(len(report.matrices), 'segment')}, {count(len(report.modes), 'mode')}"
            f", {count_changes(report)}{changes and ': '}{changes}"
        )
    )
    if not report.modes:
        return
    unit = report.time_unit
    header = [f"period ({unit}s)" if unit else "period", f"growth rate{unit and ' per '}{unit}"]
    rows = (
        [
            mode.period or "trend",
            mode.growth_rate,
            round(mode.share, 3),
            quote_some(
                (each.column for each in mode.loadings if each.weight >= 0.5), COLUMNS_NAMED
            ),
        ]
        for mode in report.modes
    )
    output.print_table([*header, "share", "strongest columns"], rows)
