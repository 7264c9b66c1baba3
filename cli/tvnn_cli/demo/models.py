"""Trains whichever of the examples' forecasters and classifiers a store lacks."""

from tvnn.errors import ConflictError, quote
from tvnn.store import Store
from tvnn.tables.table import Layout, Table
from tvnn_cli.output import say
from tvnn_forecast.examples.catalogue import PAPER_SETS, TRAINING_ROWS, example
from tvnn_library import models, tuning

HORIZON = 24
STEPS = 300  # Under the usual budget, so that the first run is short.


def check_names(store: Store) -> None:
    """Refuses a store in which a model of the user's has an example's name."""
    for name in PAPER_SETS:
        if name not in store.names("forecaster"):
            store.check_can_publish("forecaster", name)
        elif not set(store.open("forecaster", name).meta["columns"]) <= set(example(name).columns):
            raise _taken(store, "forecaster", name)
        if name in store.names("classifier"):
            needs = store.open("classifier", name).needs
            if needs is None or needs.name != name:
                raise _taken(store, "classifier", name)


def prepare(store: Store) -> None:
    """Each model is named after its example. The example's newest rows are left unseen."""
    for name in PAPER_SETS:
        frame = example(name).head(TRAINING_ROWS)
        data = Table([frame], [], Layout(header=frame.columns, label_column="label"))
        if name not in store.names("forecaster"):
            say(f"Training the forecaster {name}")
            model = models.train(data, HORIZON, steps=STEPS)
            say(model.summary())
            model.publish(store, name)
        if name not in store.names("classifier"):
            classifier = tuning.finetune(
                data,
                name=name,
                forecaster=name,
                base="compact",
                refit=False,
                store=store.root,
            )
            say(classifier.card.summary)


def _taken(store: Store, kind: str, name: str) -> ConflictError:
    return ConflictError(
        f"The {kind} {quote(name)} in {store.root} is not for the demo's data, and the demo will "
        "not replace it. Give the demo a folder of its own with --store DIR."
    )
