"""Simulates a corpus, tunes the compact base on it, and writes the classifier to a folder."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tvnn import descriptor
from tvnn.progress import Progress, between
from tvnn.store import Store
from tvnn_pattern.card import ClassifierCard
from tvnn_pattern.pretraining.attractors import Run, families
from tvnn_pattern.pretraining.regimes import LABELS, simulate
from tvnn_pattern.prompt import WindowFormat
from tvnn_pattern.tuning import calibration, tune
from tvnn_pattern.tuning.classical import TrainingSet
from tvnn_pattern.tuning.compact import Size
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings

SIZE = Size(width=128, hidden=256, rank=64, batch=384)
HELD_OUT = 10  # One in so many systems and windows.
FAMILIAR_SHARE = 0.998


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    systems: int = 800  # Tried in each family of attractors.
    lengths: int = 140  # Of windows.
    each: int = 100  # Windows of a typical process, at each length.
    steps: int = 9000


def build(folder: Path, plan: Plan, progress: Progress) -> ClassifierCard:
    rng = np.random.default_rng(plan.seed)
    progress(0, "integrating nonlinear systems")
    runs = families(rng, plan.systems)
    kept = [[run for at, run in enumerate(family) if at % HELD_OUT] for family in runs]
    training = corpus(rng, plan.lengths, plan.each, kept, between(progress, 0.15, 0.45))
    unseen = [family[::HELD_OUT] for family in runs]
    test = corpus(rng, plan.lengths, plan.each // HELD_OUT, unseen, between(progress, 0.45, 0.5))
    tuned = tune_on(training, test, plan, between(progress, 0.5, 1))
    with tempfile.TemporaryDirectory() as scratch:
        stored = tuned.publish(Store(Path(scratch)), "patterns")
        shutil.copytree(stored.path, folder, dirs_exist_ok=True)
    return tuned.card


def corpus(
    rng: np.random.Generator,
    lengths: int,
    each: int,
    runs: Sequence[Sequence[Run]],
    progress: Progress,
) -> TrainingSet:
    """Windows are of up to the default length, which is the commonest. A few are longer."""
    rows = np.geomspace(descriptor.MIN_ROWS, 420, lengths).round().clip(max=descriptor.DEFAULT_ROWS)
    longer = np.geomspace(300, 1200, lengths // 20).round()
    numbers, targets = [], []
    for done, length in enumerate(every := np.append(rows, longer)):
        progress(done / len(every), "simulating")
        windows, labels = simulate(rng, int(length), each, runs)
        numbers.append(descriptor.describe(windows))
        targets.append(labels)
    return TrainingSet(list(LABELS), np.concatenate(numbers), np.concatenate(targets))


def tune_on(training: TrainingSet, test: TrainingSet, plan: Plan, progress: Progress) -> tune.Tuned:
    settings, format = TuneSettings(base=COMPACT, steps=plan.steps, seed=plan.seed), WindowFormat()
    model = tune.fit(format, training, settings, progress, SIZE)
    logits = tune.held_out_logits(model, test)
    temperature = calibration.temperature(logits, test.targets)
    report = tune.report_on(model, "simulations", training, test, logits / temperature)
    seen, unseen = (format.of_descriptors(each.numbers).traits for each in (training, test))
    familiar = calibration.novelty_detector(seen, unseen, seen, FAMILIAR_SHARE)
    protocol = tune.protocol_for(model, training)
    return tune.Tuned(
        tune.card_for(model, settings, report, training.labels, refitted=False),
        protocol.model_copy(update={"temperature": temperature, "familiar": familiar}),
        model,
    )
