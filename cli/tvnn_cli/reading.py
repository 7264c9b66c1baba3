"""The options of every command that reads a file, declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tvnn.tables.options import ReadOptions

if TYPE_CHECKING:
    from tvnn.tables.table import Table

DECLARED = ("label_column", "known")

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx, Parquet or EDF file.")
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


def read_file(path: Path, reading: ReadOptions) -> "Table":
    from tvnn.tables.read import read_table

    return read_table(path, reading)


def _option(name: str) -> inspect.Parameter:
    field = ReadOptions.model_fields[name]
    # `--columns` may be repeated. The reader splits at commas, since it knows the header.
    kind: Any = list[str] | None if name == "columns" else field.annotation
    least = next((rule.ge for rule in field.metadata), None)
    option = typer.Option(f"--{name.replace('_', '-')}", help=field.description, min=least)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default,
        annotation=Annotated[kind, option],
    )
