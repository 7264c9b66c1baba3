"""Builds the command from `commands/`, and turns expected failures into one line on stderr."""

import importlib
import io
import pkgutil
import sys

import typer

from tvnn.errors import TvnnError
from tvnn.extras import naming_the_extra
from tvnn_cli import commands


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Forecast biological time series and name the dynamic regime that they are in.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that lacks a letter.
    try:
        with naming_the_extra():
            build_app()()
    except TvnnError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
