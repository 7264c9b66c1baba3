"""Trains whichever of the examples' forecasters and classifiers a store lacks."""

from tvnn.errors import ConflictError, quote
from tvnn.schemas.training import TrainSettings
from tvnn.store import Store
from tvnn_cli.commands.finetune import tune
from tvnn_cli.output import progress, say
from tvnn_cli.training import run_training, skill_sentence
from tvnn_forecast.examples.catalogue import EXAMPLES, TRAINING_ROWS, example
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_pattern.tuning.settings import TuneSettings

HORIZON = 24
STEPS = 300  # Under the usual budget, so that the first run is short.


def prepare(store: Store) -> None:
    """Each model is named after its example. The example's newest rows are left unseen."""
    for name in (each.name for each in EXAMPLES):
        forecaster = _forecaster(store, name)
        if name not in store.names("classifier"):
            _tune(store, forecaster, name)
        elif (needs := store.open("classifier", name).needs) is None or needs.name != name:
            raise _taken(store, "classifier", name)


def _forecaster(store: Store, name: str) -> Forecaster:
    frame = example(name).head(TRAINING_ROWS)
    if name not in store.names("forecaster"):
        store.check_can_publish("forecaster", name)
        settings = TrainSettings(horizon=HORIZON, steps=STEPS)
        trained, _ = run_training([frame], settings, title=f"Forecaster {name}")
        say(skill_sentence(trained.card))
        trained.publish(store, name)
    forecaster = Forecaster.load(store.open("forecaster", name))
    if not set(forecaster.card.columns) <= set(frame.columns):
        raise _taken(store, "forecaster", name)
    return forecaster


def _tune(store: Store, forecaster: Forecaster, name: str) -> None:
    frames, settings = (
        [example(name).head(TRAINING_ROWS)],
        TuneSettings(base="compact", refit=False),
    )
    with progress(f"Classifier {name}") as report:
        tuned = tune(store, forecaster, frames, name, settings, report)
    say(tuned.card.summary)


def _taken(store: Store, kind: str, name: str) -> ConflictError:
    return ConflictError(
        f"The {kind} {quote(name)} in {store.root} is not for the demo's data, and the demo will "
        "not replace it. Give the demo a folder of its own with --store DIR."
    )
