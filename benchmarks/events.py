"""How well the chances that tvnn/base states come true, and what its paths cost.

python -m benchmarks.events DATA_FOLDER
"""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table
from tvnn.schemas.forecast import Events, Threshold
from tvnn.series.frame import Frame
from tvnn_forecast.inference import pipeline
from tvnn_forecast.inference.loading import load_base
from tvnn_forecast.inference.pipeline import Query

RECENT = 100
Case = tuple[float, float, bool]  # The stated chance, that of independent steps, and the outcome.


def cases(frame: Frame, origin: int, horizon: int, thresholds: list[Threshold]) -> Iterator[Case]:
    events = Events(thresholds=thresholds, seed=origin)
    [made] = pipeline.forecast(load_base(), [Query(frame.head(origin), horizon, (), events)])
    for each in made.events["thresholds"]:
        truth = frame.select([each.column]).values[origin : origin + horizon]
        passed = truth > each.value if each.side == "above" else truth < each.value
        yield each.any, 1 - np.prod(1 - np.array(each.by_step)), passed.any()


def suite(folder: Path) -> Iterator[Case]:
    """From 30 origins in the newest fifth of each series."""
    for name, horizon in pd.read_csv(folder / "index.csv")[["name", "horizon"]].values:
        [frame] = tvnn.read(folder / f"{name}.csv").frames
        for origin in np.unique(
            np.linspace(int(0.8 * len(frame)), len(frame) - horizon, 30).round()
        ):
            recent = frame.values[: int(origin)][-RECENT:]
            highs = zip(frame.columns, np.nanquantile(recent, 0.85, axis=0), strict=True)
            thresholds = [Threshold(column=column, above=high) for column, high in highs]
            yield from cases(frame, int(origin), horizon, thresholds)


def glucose(path: Path) -> Iterator[Case]:
    """Every hour after the first day, where glucose is not low yet and no reading is missing."""
    for frame in tvnn.read(path).frames:
        for origin in range(288, len(frame) - 12, 12):
            hour = frame.slice(origin - 12, origin + 12)
            if (
                hour.values[11, 0] >= 70
                and np.isfinite(hour.values).all()
                and not hour.axis.jumps().size
            ):
                yield from cases(frame, origin, 12, [Threshold(below=70)])


def white_noise() -> Iterator[Case]:
    for seed in range(1000):
        frame = Frame.from_values(["y"], np.random.default_rng(seed).normal(size=324))
        yield from cases(frame, 300, 24, [Threshold(above=3)])


def rare_events() -> Iterator[Case]:
    """Poisson counts at steady rates, from one in 300 rows to one in 30."""
    for seed, rate in enumerate(np.geomspace(1 / 300, 1 / 30, 1000)):
        frame = Frame.from_values(["y"], np.random.default_rng(seed).poisson(rate, 330))
        yield from cases(frame, 300, 30, [Threshold(above=0)])


def report(title: str, found: list[Case]) -> None:
    stated, independent, happened = np.transpose(found)
    fifths = np.minimum(5 * stated, 4).astype(int)
    rows = [
        [f"{n / 5:.1f} to {(n + 1) / 5:.1f}", own.sum(), stated[own].mean(), happened[own].mean()]
        for n in range(5)
        if (own := fifths == n).any()
    ]
    print_table(title, ["Stated chance", "Cases", "Mean stated", "Observed"], rows)
    print(f"The mean chance is {stated.mean():.3f}, and the frequency {happened.mean():.3f}.")
    guesses = (stated, independent, happened.mean())
    header = ["Paths", "Independent steps", "The overall frequency"]
    print_table("Brier score", header, [[np.mean((each - happened) ** 2) for each in guesses]])


def ratio(call: Callable[..., object], **extra: object) -> float:
    """Of median times, with the two calls interleaved."""
    seconds: list[list[float]] = [[], []]
    for _ in range(40):
        for times, options in zip(seconds, ({}, extra), strict=True):
            started = time.process_time()
            call(**options)
            times.append(time.process_time() - started)
    return statistics.median(seconds[1]) / statistics.median(seconds[0])


def cost(path: Path, horizon: int) -> list[object]:
    data = tvnn.read(path)
    table = pd.read_csv(path)

    def engine(events: Events | None = None) -> object:
        return pipeline.forecast(load_base(), [Query(data.frames[0], horizon, events=events)])

    def library(**options: object) -> object:
        return tvnn.forecast(table, horizon, progress=False, **options)

    ratios = ratio(engine, events=Events(samples=1000)), ratio(library, samples=1000)
    return [path.stem, len(data.columns), horizon, *ratios]


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    report("Above the recent 85th percentile at any step", list(suite(folder / "suite")))
    report("Under 70 mg/dL within an hour", list(glucose(folder / "series" / "cgm_hall2018.csv")))
    report("White noise above 3 SD within 24 steps", list(white_noise()))
    report("A rare event within 30 steps", list(rare_events()))
    sets = (("suite/cgm_type2_broll", 12), ("benchmark/ili", 8), ("benchmark/ili", 24))
    print_table(
        "The time of 1,000 paths over that of one forecast",
        ["Series", "Columns", "Horizon", "In the model", "In tvnn.forecast"],
        [cost(folder / f"{name}.csv", horizon) for name, horizon in sets],
    )


if __name__ == "__main__":
    main()
