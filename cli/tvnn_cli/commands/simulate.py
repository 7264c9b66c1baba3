"""`tvnn simulate`: writes one of the paper's simulated sets."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tvnn_cli import output
from tvnn_cli.options import (
    JsonOption,
)


def simulate(
    name: Annotated[
        Literal["proteomics", "gene"],
        typer.Argument(
            help="proteomics: a noisy pendulum in 32 columns. gene: the Lorenz system in 3."
        ),
    ],
    out: Annotated[Path, typer.Option("-o", "--output", help="The .csv file to write.")],
    labels: Annotated[
        bool,
        typer.Option(
            "--labels",
            help="Add a column `label`. proteomics: Increase or Reduce, as the angle moves. "
            "gene: Stable or Chaos, in a run whose ρ changes between 15 and 28 every 400 rows.",
        ),
    ] = False,
    rows: Annotated[
        int | None, typer.Option(help="How many rows; if unset 2,000, or 3,600 with --labels.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same file.")] = 0,
    theta: Annotated[
        float | None, typer.Option(help="The pendulum's starting angle in radians; 2.4 if unset.")
    ] = None,
    noise: Annotated[
        float | None,
        typer.Option(help="The noise's standard deviation; if unset 0.1, or 0 for plain gene."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write one of the paper's simulated series as a CSV file."""
    from tvnn.tables.write import frame_csv
    from tvnn_forecast.examples import simulate as systems

    output.check_output(out, [".csv"])
    frame = systems.simulate(name, rows, seed, labels, theta, noise)
    output.write_output(out, frame_csv(frame))
    if as_json:
        output.print_json({"output": str(out), "rows": len(frame.values), "columns": frame.columns})
