"""Builds the command from `commands/`, and turns expected failures into one line on stderr."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand

from tvnn.errors import TvnnError
from tvnn.extras import naming_the_extra
from tvnn_cli import commands

COMMANDS = (
    *("forecast", "backtest", "train", "inspect", "dynamics", "growth", "rhythms", "regimes"),
    *(
        "anomalies",
        "classify",
        "finetune",
        "models",
        "serve",
        "vllm",
        "demo",
        "simulate",
        "pretrain",
    ),
)
"""In the order of the help. Each is a function, or a group, in the module of the same name."""
STARTING_OBJECTS, YOUNG_OBJECTS = 300_000, 20_000
"""How many new objects bring on the first collection of garbage, and each later one."""


class CommandWithPanels(TyperCommand):
    """Plain help, in which each `rich_help_panel` is a section after the other options."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        from tvnn_cli.options import PAPER_PANEL

        panels: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                panel = getattr(parameter, "rich_help_panel", None) or usual
                panels.setdefault(panel, []).append(record)
        for title in sorted(filter(panels.get, panels), key=lambda title: title == PAPER_PANEL):
            with formatter.section(title):
                formatter.write_dl(panels[title])


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        help="Forecast biological time series and name the dynamic regime that they are in.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)  # Or a lone command would become the program itself.
    for name in names:
        command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=CommandWithPanels)(command)
    return app


def _collect_as_usual(*_: object) -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    gc.callbacks.remove(_collect_as_usual)


def main() -> None:
    # The libraries' objects never die. Collecting among them, as they load and again at exit,
    # would take much of a short command's time.
    gc.set_threshold(STARTING_OBJECTS)
    gc.callbacks.append(_collect_as_usual)
    atexit.register(gc.freeze)
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Or it searches every package for one.
    from tvnn_cli import output

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that lacks a letter.
    named = [name for name in sys.argv[1:2] if name in COMMANDS]  # Only that one is imported.
    try:
        with naming_the_extra():
            build_app(named or COMMANDS)()
    except TvnnError as error:
        message: str = error.message
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    finally:
        output.print_routine_notices()
    print("error:", message, file=sys.stderr)
    sys.exit(2)
