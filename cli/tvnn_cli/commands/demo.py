"""`tvnn demo`: serves the page, and trains the simulated examples once."""

from typing import Annotated

import typer

from tvnn.store import Store
from tvnn_cli.options import (
    StoreOption,
)


def demo(
    check: Annotated[
        bool, typer.Option("--check", help="Call each endpoint once and stop, training nothing.")
    ] = False,
    only_prepare: Annotated[
        bool, typer.Option("--prepare", help="Train the models that are missing; start nothing.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="For the page and forecasts.")
    ] = 8000,
    pattern_port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="For the pattern service.")
    ] = 8001,
    store: StoreOption = None,
) -> None:
    """Run the page and both services on this machine, and train the examples once."""
    from tvnn_cli.demo import check_names, prepare, run

    models = Store(store)
    if only_prepare or not check:
        check_names(models)
    if only_prepare:
        prepare(models)
        print(f"The demo's models are in {models.root}")
    else:
        run(models, port, pattern_port, check)
