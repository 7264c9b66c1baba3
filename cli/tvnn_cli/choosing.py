"""Options that pick a model, some of a file's series, or the columns to show."""

from typing import Annotated

import typer

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME[@VERSION]", help="A stored model. Default: the pretrained tvnn/base."
    ),
]
IdOption = Annotated[
    list[str] | None,
    typer.Option("--id", metavar="ID", help="Only this subject or location. May be repeated."),
]
ShowOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column for the table and the plot. May be repeated."),
]
KnownOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B",
        help="Drivers whose future is known, such as holidays. They are not forecast.",
    ),
]
