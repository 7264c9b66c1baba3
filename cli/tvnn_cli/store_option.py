"""The `--store` option, declared once. Use it as `store: StoreOption = None`."""

from pathlib import Path
from typing import Annotated

import typer

StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store",
        envvar="TVNN_STORE",
        metavar="DIR",
        help="The folder of models. Default: your data folder.",
        show_default=False,
    ),
]
