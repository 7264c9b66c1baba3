"""`tvnn pretrain`: rebuilds the weights of `tvnn/base` from simulations."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tvnn_cli import training
from tvnn_cli.output import printable
from tvnn_forecast.pretraining.plan import Plan

USUAL = Plan()


def register(app: typer.Typer) -> None:
    app.command("pretrain")(pretrain)


def pretrain(
    folder: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FOLDER", help="For the weights. A run resumes from it."
        ),
    ],
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps.")] = USUAL.steps,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = USUAL.seed,
    no_global: training.NoGlobalOption = False,
    no_local: training.NoLocalOption = False,
    device: Annotated[
        Literal["cpu", "cuda"] | None, typer.Option(help="Default: CUDA where there is one.")
    ] = None,
) -> None:
    """Pretrain a network like tvnn/base on simulations. It takes hours on a CPU."""
    from tvnn_forecast.pretraining.pretrain import pretrain as run
    from tvnn_library.progress import showing

    plan = Plan(steps=steps, seed=seed, use_global=not no_global, use_local=not no_local)
    with showing("Pretraining") as report:
        run(folder, plan, device, report)
    print(printable(f"Wrote the weights to {folder}"))
