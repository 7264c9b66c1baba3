"""`tvnn train`: fits a forecaster to a file and publishes it."""

from typing import Annotated

import typer

from tvnn.results.text import printable
from tvnn.schemas.training import Mask, TrainSettings
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn_cli import output
from tvnn_cli.options import (
    FileArgument,
    HorizonOption,
    JsonOption,
    KnownOption,
    NoGlobalOption,
    NoLocalOption,
    RecipeOption,
    SeedOption,
    StepsOption,
    StoreOption,
    paper_option,
    with_read_options,
)

FIELDS = TrainSettings.model_fields
DEFAULTS = TrainSettings(horizon=1)


@with_read_options
def train(
    file: FileArgument,
    reading: ReadOptions,
    name: Annotated[str, typer.Option(help="The model's name. A used name gets a new version.")],
    horizon: HorizonOption,
    known: KnownOption = None,
    recipe: RecipeOption = "default",
    seed: SeedOption = 0,
    steps: StepsOption = None,
    segment: Annotated[int | None, paper_option(FIELDS["segment"].description)] = None,
    no_global: NoGlobalOption = False,
    no_local: NoLocalOption = False,
    alpha: Annotated[float, paper_option(FIELDS["alpha"].description)] = DEFAULTS.alpha,
    mask: Annotated[Mask, paper_option(FIELDS["mask"].description)] = DEFAULTS.mask,
    epochs: Annotated[int, paper_option(FIELDS["epochs"].description)] = DEFAULTS.epochs,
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
    table = output.read_file(file, reading)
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
    output.print_notices(model.notices, table.notices)
    ref = model.publish(folder, name, source=file.name).ref
    if as_json:
        output.print_json({"model": ref, **dict(model.card or {}), "notices": model.notices})
        return
    print(printable(f"Published {ref} in {folder.root}"))
    print(printable(model.summary()))
