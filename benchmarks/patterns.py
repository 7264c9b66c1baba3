"""The compact classifier's F1 on later rows, which neither it nor its forecaster has seen.

python -m benchmarks.patterns DATA_FOLDER
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

from benchmarks.report import command_line, print_table
from tvnn.schemas.training import TrainSettings
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table
from tvnn_forecast.examples.simulate import simulate
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_forecaster
from tvnn_forecast.training.train import train
from tvnn_library.segments import labelled_examples, labels_of
from tvnn_library.tuning import tune
from tvnn_pattern.classifier import log_softmax
from tvnn_pattern.engines.embedded import EmbeddedClassifier
from tvnn_pattern.tuning.examples import majority
from tvnn_pattern.tuning.lessons import Lessons
from tvnn_pattern.tuning.settings import COMPACT, TuneSettings


def cut(frames: Sequence[Frame]) -> tuple[list[Frame], list[Frame]]:
    """The first 70% of each series, and the rest."""
    rows = [int(0.7 * len(frame)) for frame in frames]
    pairs = list(zip(frames, rows, strict=True))
    return [f.head(n) for f, n in pairs], [f.slice(n, len(f)) for f, n in pairs]


def two_periods(seed: int) -> Frame:
    """One noisy wave whose size wanders, so that only the operator shows its period."""
    random = np.random.default_rng(seed)
    periods = np.repeat([12, 15] * 5, 200)
    size = np.exp(0.6 * np.sin(np.arange(len(periods)) / 43))
    wave = size * np.sin(np.cumsum(2 * np.pi / periods))
    frame = Frame.from_values(["x"], random.normal(wave, 0.05))
    return replace(frame, labels=periods.astype(str).astype(object))


def publish_forecaster(store: Store, frames: Sequence[Frame]) -> Forecaster:
    """In closed form: the default recipe's local operator does not depend on gradient steps."""
    return load_forecaster(train(frames, TrainSettings(horizon=16, steps=0)).publish(store, "f"))


def labelled_matrices(forecaster: Forecaster, frames: Sequence[Frame]) -> tuple[list, list]:
    matrices, truth = [], []
    for frame in frames:
        operators, labels = forecaster.operators(frame), labels_of(frame)
        matrices += operators.koopman()
        spans = zip(operators.first_rows, operators.last_rows, strict=True)
        truth += [majority(labels[first : last + 1]) for first, last in spans]
    return matrices, truth


def noise_like(frames: Sequence[Frame], seed: int) -> list[Frame]:
    """Uniform over each column's whole range; and white, with each column's mean and spread."""
    random, values = np.random.default_rng(seed), np.vstack([frame.values for frame in frames])
    shape = (1600, values.shape[1])
    full = random.uniform(np.nanmin(values, axis=0), np.nanmax(values, axis=0), shape)
    white = random.normal(np.nanmean(values, axis=0), np.nanstd(values, axis=0), shape)
    return [Frame.from_values(frames[0].columns, each) for each in (full, white)]


def run(frames: Sequence[Frame], seed: int) -> dict[str, float]:
    earlier, later = cut(frames)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        forecaster = publish_forecaster(store, earlier)
        started = time.process_time()
        tuned = tune(store, forecaster, earlier, "c", TuneSettings(base=COMPACT, seed=seed))
        seconds = time.process_time() - started
        classifier = EmbeddedClassifier.load(tuned.stored)
    matrices, truth = labelled_matrices(forecaster, later)
    patterns = classifier.classify(matrices).patterns
    protocol, labels = classifier.classifier.protocol, tuned.card.labels
    mirror = any(notice.code == "mirror_images" for notice in tuned.notices)
    lessons = Lessons.of(labelled_examples(forecaster, earlier)[0], protocol.format, labels, mirror)
    forest = RandomForestClassifier(random_state=seed)
    forest.fit(lessons.numbers, lessons.targets, sample_weight=lessons.weights)
    guesses = [labels[at] for at in forest.predict(protocol.format.numbers(matrices))]
    calibrated = np.log([list(each.probabilities.values()) for each in patterns])
    right = np.arange(len(truth)), [labels.index(label) for label in truth]
    full, white = (
        np.mean(protocol.familiar.unfamiliar(forecaster.operators(noise).koopman()))
        for noise in noise_like(earlier, seed)
    )
    return {
        "Macro-F1": f1_score(truth, [each.label for each in patterns], average="macro"),
        "Forest's": f1_score(truth, guesses, average="macro"),
        "Log loss": -calibrated[right].mean(),
        "Uncalibrated": -log_softmax(calibrated * protocol.temperature)[right].mean(),
        "Unfamiliar: real": np.mean([each.unfamiliar for each in patterns]),
        "Full-scale noise": full,
        "White noise": white,
        "Tuning, CPU seconds": seconds,
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--only", default="", help="the sets whose names hold this")
    options = parser.parse_args()
    reading = ReadOptions(id_column="recording", label_column="label")
    gestures = read_table(options.data / "series" / "emg_myo_gestures.csv", reading).frames
    wrist = options.data / "series" / "actigraphy_rest_sleep.csv"
    sets = {
        "Proteomics, 3,600 rows": lambda seed: [simulate("proteomics", 3600, seed, labels=True)],
        "Gene, 3,600 rows": lambda seed: [simulate("gene", 3600, seed, labels=True)],
        "Gene, 2,000 rows": lambda seed: [simulate("gene", 2000, seed, labels=True)],
        "Period 12 or 15": lambda seed: [two_periods(seed)],
        "Forearm gestures": lambda seed: gestures,
        "Actigraphy": lambda seed: read_table(wrist, ReadOptions(label_column="label")).frames,
    }
    # The compact base was designed on seeds 0 to 7. `tvnn simulate` uses 0.
    seeds, rows = range(0, 100 * options.seeds, 100), []
    for name, frames in ((name, frames) for name, frames in sets.items() if options.only in name):
        runs = [run(frames(seed), seed) for seed in seeds]
        each = ", ".join(f"{scores['Macro-F1']:.3f}" for scores in runs)
        print(f"Finished {name}: {each}", file=sys.stderr)
        rows.append([name, each, *(f"{np.mean([r[k] for r in runs]):.3f}" for k in runs[0])])
    header = ["Set", "F1 by seed", *runs[0]]
    print_table("The compact base on the last 30% of each series", header, rows)


if __name__ == "__main__":
    main()
