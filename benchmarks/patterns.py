"""The compact classifier's F1 on later rows, which it has not seen.

python -m benchmarks.patterns DATA_FOLDER
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

import tvnn
from benchmarks.report import command_line, print_table
from tvnn.results import Classification
from tvnn.series.frame import Frame
from tvnn.store import Store
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table
from tvnn_forecast.examples.simulate import SystemName, simulate
from tvnn_library.tuning import Classifier, tune
from tvnn_pattern.tuning.examples import majority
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


def truth_of(result: Classification, frames: Sequence[Frame]) -> list[str | None]:
    """The commonest label in the rows of each pattern."""
    rows = {
        f.id: ({time: row for row, time in enumerate(f.axis.times())}, f.labels) for f in frames
    }
    return [
        majority(rows[id][1][rows[id][0][each.start] : rows[id][0][each.end] + 1].tolist())
        for id, each in zip(result.ids, result.patterns, strict=True)
    ]


def classify(frames: Sequence[Frame], tuned: Classifier) -> Classification:
    return tvnn.classify([frame.to_series() for frame in frames], tuned, progress=False)


def noise_like(frames: Sequence[Frame], seed: int) -> list[Frame]:
    """Uniform over each column's whole range; and white, with each column's mean and spread."""
    random, values = np.random.default_rng(seed), np.vstack([frame.values for frame in frames])
    shape = (1600, values.shape[1])
    full = random.uniform(np.nanmin(values, axis=0), np.nanmax(values, axis=0), shape)
    white = random.normal(np.nanmean(values, axis=0), np.nanstd(values, axis=0), shape)
    return [Frame.from_values(frames[0].columns, each) for each in (full, white)]


def run(earlier: Sequence[Frame], later: Sequence[Frame], seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        tuned = tune(Store(Path(folder)), None, earlier, "c", TuneSettings(base=COMPACT, seed=seed))
        seconds = time.process_time() - started
        result = classify(later, tuned)
        full, white = (classify([noise], tuned).patterns for noise in noise_like(earlier, seed))
    truth, patterns = truth_of(result, later), result.patterns
    return {
        "Macro-F1": f1_score(truth, [each.label for each in patterns], average="macro"),
        "As it says": result.f1,
        "Accuracy": np.mean(
            [each.label == label for each, label in zip(patterns, truth, strict=True)]
        ),
        "Confidence": np.mean([each.probabilities[each.label] for each in patterns]),
        "Window": tuned.card.window,
        "Unfamiliar: real": np.mean([each.unfamiliar for each in patterns]),
        "Full-scale noise": np.mean([each.unfamiliar for each in full]),
        "White noise": np.mean([each.unfamiliar for each in white]),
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
    actigraphy = read_table(wrist, ReadOptions(label_column="label")).frames

    def simulated(name: SystemName, rows: int) -> Callable:
        return lambda seed: cut([simulate(name, rows, seed, labels=True)])

    sets = {
        "Proteomics, 3,600 rows": simulated("proteomics", 3600),
        "Gene, 3,600 rows": simulated("gene", 3600),
        "Gene, 2,000 rows": simulated("gene", 2000),
        "Period 12 or 15": lambda seed: cut([two_periods(seed)]),
        "Forearm gestures": lambda seed: cut(gestures),
        "Actigraphy": lambda seed: cut(actigraphy),
    }
    seeds, rows = range(0, 100 * options.seeds, 100), []
    for name, split in ((name, split) for name, split in sets.items() if options.only in name):
        runs = [run(*split(seed), seed) for seed in seeds]
        each = ", ".join(f"{scores['Macro-F1']:.3f}" for scores in runs)
        print(f"Finished {name}: {each}", file=sys.stderr)
        rows.append([name, each, *(f"{np.mean([r[k] for r in runs]):.3f}" for k in runs[0])])
    header = ["Set", "F1 by seed", *runs[0]]
    print_table("The compact base on the last 30% of each series", header, rows)


if __name__ == "__main__":
    main()
