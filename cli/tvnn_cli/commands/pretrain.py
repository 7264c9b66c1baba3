"""`tvnn pretrain`: rebuilds the weights of `tvnn/base` from simulations."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tvnn.progress import showing
from tvnn.results.text import printable
from tvnn_cli.options import (
    NoGlobalOption,
    NoLocalOption,
)
from tvnn_forecast.pretraining.plan import Plan

USUAL = Plan()


def pretrain(
    folder: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="For the weights. A run resumes from it."
        ),
    ],
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps.")] = USUAL.steps,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = USUAL.seed,
    no_global: NoGlobalOption = False,
    no_local: NoLocalOption = False,
    device: Annotated[
        Literal["cpu", "cuda"] | None, typer.Option(help="Default: CUDA where there is one.")
    ] = None,
) -> None:
    """Pretrain a network like tvnn/base on simulations. It takes hours on a CPU."""
    from tvnn_forecast.pretraining.pretrain import pretrain as run

    plan = Plan(steps=steps, seed=seed, use_global=not no_global, use_local=not no_local)
    with showing("Pretraining") as report:
        run(folder, plan, device, report)
    print(printable(f"Wrote the weights to {folder}"))
