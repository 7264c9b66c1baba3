"""Builds the command from `commands/`, and turns expected failures into one line on stderr."""

import importlib
import pkgutil
import sys

import typer

from tvnn.errors import TvnnError
from tvnn_cli import commands

EXTRA_OF_PACKAGE = {
    "fastapi": "forecast",
    "onnxruntime": "forecast",
    "prometheus_client": "forecast",
    "pydantic_settings": "forecast",
    "safetensors": "forecast",
    "starlette": "forecast",
    "structlog": "forecast",
    "threadpoolctl": "forecast",
    "uvicorn": "forecast",
    "jaxtyping": "train",
    "onnx": "train",
    "torch": "train",
    "peft": "finetune",
    "sklearn": "finetune",
    "transformers": "finetune",
}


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
    try:
        build_app()()
    except TvnnError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_PACKAGE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        message = (
            f"This command needs {error.name}, from the '{extra}' extra. "
            f'In the project\'s folder, run: pip install ".[{extra}]"'
        )
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
