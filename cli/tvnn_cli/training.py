"""The options of every command that trains, declared once."""

from typing import Annotated

import typer

from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.schemas.training import Recipe

HorizonOption = Annotated[
    int, typer.Option(min=1, max=MAX_HORIZON, metavar="ROWS", help="How far to forecast.")
]
RecipeOption = Annotated[
    Recipe | None, typer.Option(help="Train on FILE by this recipe. `paper` reproduces the paper.")
]
SeedOption = Annotated[
    int | None,
    typer.Option(help="Train with this seed. The same seed and data give the same model."),
]
StepsOption = Annotated[
    int | None,
    typer.Option(help="Train with at most this many gradient steps. 0 fits in closed form."),
]
NoGlobalOption = Annotated[
    bool, typer.Option("--no-global", help="Switch off the global Koopman module.")
]
NoLocalOption = Annotated[bool, typer.Option("--no-local", help="Switch off the DMD module.")]
