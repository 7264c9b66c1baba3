"""`tvnn train`: fits a forecaster to a file and publishes it."""

from typing import Annotated

import typer

from tvnn.schemas.training import Mask, TrainSettings
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn_cli import choosing, training
from tvnn_cli.output import JsonOption, print_json, print_notices, printable
from tvnn_cli.reading import FileArgument, read_file, with_read_options
from tvnn_cli.store_option import StoreOption

FIELDS = TrainSettings.model_fields


def register(app: typer.Typer) -> None:
    app.command("train")(train)


@with_read_options
def train(
    file: FileArgument,
    reading: ReadOptions,
    name: Annotated[str, typer.Option(help="The model's name. A used name gets a new version.")],
    horizon: training.HorizonOption,
    known: choosing.KnownOption = None,
    recipe: training.RecipeOption = "default",
    seed: training.SeedOption = 0,
    steps: training.StepsOption = None,
    segment: Annotated[int | None, typer.Option(help=FIELDS["segment"].description)] = None,
    no_global: training.NoGlobalOption = False,
    no_local: training.NoLocalOption = False,
    alpha: Annotated[float, typer.Option(help=FIELDS["alpha"].description)] = FIELDS[
        "alpha"
    ].default,
    mask: Annotated[Mask, typer.Option(help=FIELDS["mask"].description)] = FIELDS["mask"].default,
    epochs: Annotated[int, typer.Option(help=FIELDS["epochs"].description)] = FIELDS[
        "epochs"
    ].default,
    label_column: Annotated[
        str | None,
        typer.Option(
            help="A column of numeric labels to leave out. Text ones are always left out."
        ),
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a forecaster on a file and publish it as a new version."""
    from tvnn_library import models

    folder = Store(store)
    folder.check_can_publish("forecaster", name)
    table = read_file(file, reading)
    print_notices(table.notices)
    model = models.train(
        table,
        horizon,
        recipe=recipe,
        seed=seed,
        steps=steps,
        segment=segment,
        use_global=not no_global,
        use_local=not no_local,
        alpha=alpha,
        mask=mask,
        epochs=epochs,
    )
    print_notices(model.notices, table.notices)
    ref = model.publish(folder, name, source=file.name).ref
    if as_json:
        print_json({"model": ref, **dict(model.card or {}), "notices": model.notices})
        return
    print(printable(f"Published {ref} in {folder.root}"))
    print(printable(model.summary()))
