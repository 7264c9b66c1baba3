"""Options that several commands take, each declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.schemas.training import Recipe
from tvnn.tables.options import ReadOptions

DECLARED = ("label_column", "known")
READING_PANEL = "Reading the file"
PAPER_PANEL = "The paper's options"


def paper_option(help: str | None, *flags: str) -> Any:
    """An option that serves to reproduce the paper. The help lists these apart."""
    return typer.Option(*flags, help=help, rich_help_panel=PAPER_PANEL)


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
DesignOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A plate map or sample sheet: what each well or sample is."),
]
ByOption = Annotated[
    str | None,
    typer.Option(metavar="A,B", help="The columns, of the design or the file, that make groups."),
]
ControlOption = Annotated[
    str | None,
    typer.Option(metavar="LEVEL", help="Compare each group with this one. Default: every pair."),
]
KnownOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B",
        help="Drivers whose future is known, such as holidays. They are not forecast.",
    ),
]
NoNowcastOption = Annotated[
    bool,
    typer.Option(
        "--no-nowcast", help="Take the newest rows of a file with versions as they stand."
    ),
]


HorizonOption = Annotated[
    int, typer.Option(min=1, max=MAX_HORIZON, metavar="ROWS", help="How far to forecast.")
]
RecipeOption = Annotated[
    Recipe | None, paper_option("Train on FILE by this recipe. `paper` reproduces the paper.")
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
    bool, paper_option("Switch off the global Koopman module.", "--no-global")
]
NoLocalOption = Annotated[bool, paper_option("Switch off the DMD module.", "--no-local")]


OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv, .json or .png file.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]
FileArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A CSV, TSV, xlsx, Parquet or EDF file, or a Parquet folder."
    ),
]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading: ReadOptions` parameter by one option for each field.

    A command that wants labels or drivers declares `--label-column` or `--known` itself.
    """
    signature = inspect.signature(command, eval_str=True)
    own = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in signature.parameters.values()
        if parameter.name != "reading"
    ]
    shared = [_option(name) for name in ReadOptions.model_fields if name not in DECLARED]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        chosen = {option.name: arguments.pop(option.name) for option in shared}
        chosen["columns"] = chosen["columns"] or None
        reading = ReadOptions(**chosen, **{name: arguments.get(name) or None for name in DECLARED})
        command(**arguments, reading=reading)

    parameters = [*own, *shared]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(name: str) -> inspect.Parameter:
    field = ReadOptions.model_fields[name]
    # `--columns` may be repeated. The reader splits at commas, since it knows the header.
    kind: Any = list[str] | None if name == "columns" else field.annotation
    least = next((rule.ge for rule in field.metadata), None)
    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=field.description,
        min=least,
        rich_help_panel=READING_PANEL,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default,
        annotation=Annotated[kind, option],
    )
