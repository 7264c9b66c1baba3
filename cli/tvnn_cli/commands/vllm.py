"""`tvnn vllm`: becomes a vLLM server for one classifier."""

import os
import shlex
import shutil
import sysconfig
from typing import Annotated

import typer

from tvnn.errors import MissingExtraError, quote
from tvnn.store import Store
from tvnn_cli import output
from tvnn_cli.options import (
    StoreOption,
)


def vllm(
    flags: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- FLAGS]", help="More flags for `vllm serve`. They win."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            envvar="TVNN_MODEL",
            metavar="NAME[@VERSION]",
            help="Default: the store's only classifier, or tvnn/patterns if it has none.",
        ),
    ] = None,
    store: StoreOption = None,
    host: Annotated[
        str, typer.Option("--host", metavar="HOST", help="Keep it private: only the gateway calls.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port for --vllm-url.")] = 8002,
    program: Annotated[
        str, typer.Option(envvar="TVNN_VLLM_PROGRAM", metavar="PATH", help="The vLLM to run.")
    ] = "vllm",
    only_print: Annotated[
        bool, typer.Option("--print", help="Print the command instead of running it.")
    ] = False,
) -> None:
    """Start vLLM on a classifier, for `tvnn serve pattern --vllm-url`."""
    from tvnn_pattern.classifier import find
    from tvnn_pattern.engines.launch import VARIABLES, vllm_arguments

    stored = find(Store(store), model)
    command = [program, *vllm_arguments(stored, host, port), *(flags or ())]
    if only_print:
        print(*(f"{name}={value}" for name, value in VARIABLES.items()), shlex.join(command))
        return
    # An environment that is called by its path, and not activated, is not on PATH.
    folders = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    if (found := shutil.which(program, path=folders)) is None:
        raise MissingExtraError(
            f"There is no program {quote(program, 200)}. Run this in vLLM's image, or name one "
            "with --program. With a GPU, you can install it in an environment of its own, apart "
            'from the services: pip install ".[vllm]"'
        )
    output.say(f"Starting vLLM on {stored.ref}, at port {port}.")
    # vLLM takes this process's place, so signals and the exit status are its own.
    os.execve(found, command, VARIABLES | dict(os.environ))
