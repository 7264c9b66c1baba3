"""Publishers for the fault tests. As a script: `publishing.py MODE STORE`."""

import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

from tvnn.store import Store


def publish_copy(store, name="wave", spoil=lambda folder: None, source=None):
    """The first version of `wave` again, which takes no training."""
    first = (source or store).versions("forecaster", "wave")[0]

    def write(folder):
        skip = shutil.ignore_patterns("manifest.json")
        shutil.copytree(first.path, folder, ignore=skip, dirs_exist_ok=True)
        spoil(folder)

    return store.publish("forecaster", name, write, first.meta)


def kill_at(should_die):
    """Dies by SIGKILL just before the first file operation that `should_die` picks."""

    def hook(event, arguments):
        if (event == "open" or event.startswith("os.")) and should_die(event, str(arguments)):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def trained():
    from tvnn.schemas.training import TrainSettings
    from tvnn.series.frame import Frame
    from tvnn_forecast.training.train import train

    angle = 2 * np.pi * np.arange(300) / 26
    frame = Frame.from_values(["flu", "rsv"], np.column_stack([np.sin(angle), np.cos(angle)]))
    return train([frame], TrainSettings(horizon=8, steps=0))


def train_and_wait(store):
    """Publishes when its input is closed, so that a test can release two at once."""
    model = trained()
    print("trained", flush=True)
    sys.stdin.read()
    print(model.publish(store, "wave").ref)


def train_and_die(store):
    model = trained()
    kill_at(lambda event, arguments: "manifest.json" in arguments and ".staging" in arguments)
    model.publish(store, "wave")


def die_at_every_step(store):
    """Kills a publisher at its first file operation, another at its second, and so on. After each
    it prints how many versions the store has, all of them checked."""
    for step in itertools.count():
        if (child := os.fork()) == 0:
            counter = itertools.count()
            kill_at(lambda _, paths: str(store.root) in paths and next(counter) == step)  # noqa: B023
            publish_copy(store)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(len([store.read("forecaster", ref) for ref in store.refs("forecaster")]), flush=True)
        if status != -signal.SIGKILL:
            sys.exit(status)
        # The next publisher starts from the same store, so its steps are the same.
        for ref in store.refs("forecaster")[1:] or [None]:
            store.remove("forecaster", str(ref or publish_copy(store).ref))


if __name__ == "__main__":
    globals()[sys.argv[1]](Store(Path(sys.argv[2])))
