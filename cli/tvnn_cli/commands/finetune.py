"""`tvnn finetune`: from a labelled series to a published classifier."""

from typing import Annotated, Literal

import typer

from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    PAPER_PANEL,
    FileArgument,
    JsonOption,
    StoreOption,
    paper_option,
    with_read_options,
)
from tvnn_pattern.tuning.settings import DEFAULT_BASE, DEFAULT_STEPS


@with_read_options
def finetune(
    file: FileArgument,
    reading: ReadOptions,
    label_column: Annotated[
        str, typer.Option(metavar="COLUMN", help="Each row's regime. Cells may be empty.")
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The classifier's name.")],
    forecaster: Annotated[
        str | None,
        typer.Option(
            metavar="NAME[@VERSION]",
            help="Read this forecaster's matrices, as the paper does. Default: none is needed.",
            rich_help_panel=PAPER_PANEL,
        ),
    ] = None,
    base: Annotated[
        str,
        typer.Option(
            metavar="ID|DIR|compact",
            help="A hub id, a folder, or `compact`: a small Qwen2 trained from scratch in seconds.",
        ),
    ] = DEFAULT_BASE,
    prompt: Annotated[
        Literal["default", "paper"] | None,
        paper_option("A matrix's prompt. `paper` trains a forecaster if none is named."),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="ROWS", help="The rows that get one label. Default: the best length."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps.")] = DEFAULT_STEPS,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = 0,
    refit: Annotated[
        bool | None,
        typer.Option(
            "--refit/--no-refit",
            help="After scoring, tune again on every row. Default: only the compact base does.",
            show_default=False,
        ),
    ] = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Tune a language model to name regimes, score it beside simpler ones, and publish it."""
    from tvnn_library import tuning

    table = output.read_file(file, reading)
    tuned = tuning.finetune(
        table,
        name=name,
        forecaster=forecaster,
        base=base,
        prompt=prompt,
        window=window,
        steps=steps,
        seed=seed,
        refit=refit,
        store=store,
    )
    output.print_notices(tuned.notices, table.notices)
    if json:
        refs = {"model": tuned.ref, "forecaster": tuned.forecaster}
        output.print_json(refs | dict(tuned.card) | {"notices": tuned.notices})
    else:
        print(f"Published {tuned.ref}, {tuned.reads}.\n")
        print(tuned.to_text())
