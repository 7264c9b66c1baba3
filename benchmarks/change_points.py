"""Change points found, missed and invented, and how the time grows with the rows.

python -m benchmarks.change_points [DATA_FOLDER]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.random import Generator

from tvnn.results.text import table_text
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.analyse import modes_and_change_points
from tvnn_forecast.analysis.dynamics.change_points import find_regimes
from tvnn_forecast.analysis.dynamics.regimes import describe_regimes
from tvnn_forecast.analysis.dynamics.standardised import Standardised
from tvnn_forecast.examples.simulate import lorenz, pendulum

Case = tuple[Floats, Sequence[int]]  # Values, and the first row of each new regime.
Measure = Callable[[Generator, Floats], Floats]

TOLERANCE = 24
SEEDS = range(100, 120)  # The rule's constants were chosen on seeds 0 to 9.
NULL_SEEDS = range(100, 200)
ROWS = 2000


def oscillator(
    random: Generator, noise: float, columns: int = 3, rows: int = 300, regimes: int = 10
) -> Case:
    """A unit wave whose period, between 10 and 40 rows, jumps by 10% or more every `rows` rows."""
    periods = [random.uniform(10, 40)]
    while len(periods) < regimes:
        if abs(np.log((period := random.uniform(10, 40)) / periods[-1])) > 0.1:
            periods.append(period)
    phase = np.cumsum(2 * np.pi / np.repeat(periods, rows))
    clean = np.column_stack([np.sin(phase), np.cos(phase), 0.5 * np.sin(phase + 1)])[:, :columns]
    return clean + random.normal(0, noise, clean.shape), range(rows, rows * regimes, rows)


def autoregression(shocks: Floats, memory: Floats | float) -> Floats:
    values, memories = shocks.copy(), np.broadcast_to(memory, len(shocks))
    for row in range(1, len(values)):
        values[row] += memories[row] * values[row - 1]
    return values


def memory_switch(random: Generator) -> Case:
    memory = np.repeat([0.9, 0.3, 0.9, -0.3], 500)
    return autoregression(random.normal(size=(ROWS, 1)), memory), [500, 1000, 1500]


def level_shift(random: Generator) -> Case:
    return random.normal(np.repeat([0.0, 3.0, 0.0], 300))[:, None], [300, 600]


def size_switch(random: Generator) -> Case:
    shocks = random.normal(size=(1600, 2)) * np.repeat([1, 2.5, 1, 0.4], 400)[:, None]
    return autoregression(shocks, 0.5), [400, 800, 1200]


def swell(random: Generator) -> Case:
    return random.normal(size=(ROWS, 2)) * np.geomspace(1, 8, ROWS)[:, None], []


def lorenz_run(random: Generator, switching: bool) -> Case:
    rhos = np.where((np.arange(ROWS) // 400 % 2 == 0) & switching, 15.0, 28.0)
    states = lorenz(rhos, random.normal([5.0, 7.0, 22.0]))
    return random.normal(states, 0.1), range(400, ROWS, 400) if switching else []


def noisy_pendulum(random: Generator) -> Case:
    return random.normal(pendulum(ROWS, random.uniform(0.8, 3)), random.uniform(0, 0.3)), []


def epidemics(random: Generator) -> Case:
    """Weekly counts with one outbreak a year, each of its own size, date and length."""
    peaks = random.normal(np.arange(20, 1000, 52), 3)
    spans = (np.arange(1000)[:, None] - peaks) / random.uniform(3, 6, len(peaks))
    wave = np.exp(-0.5 * spans**2) @ random.lognormal(0, 0.5, len(peaks))
    return random.poisson(20 + np.outer(wave, [500, 250, 100])).astype(float), []


def heavy_tails(random: Generator) -> Case:
    return autoregression(random.standard_t(3, size=(ROWS, 2)), 0.8), []


def random_walk(random: Generator) -> Case:
    return random.normal(size=(ROWS, 2)).cumsum(axis=0), []


def steps(random: Generator, levels: Sequence[float], measure: Measure) -> Case:
    """Each level holds for 40 to 150 rows."""
    lengths = random.integers(40, 150, len(levels))
    return measure(random, np.repeat(levels, lengths)), lengths.cumsum()[:-1].tolist()


def spiky(random: Generator, levels: Floats) -> Floats:
    return random.normal(levels) + 25 * (random.random(len(levels)) < 0.04)


def unchanging(random: Generator, make: Measure) -> Case:
    """`make` is given a time from 0 to 1, of 80 to 1,000 rows."""
    return make(random, np.linspace(0, 1, random.choice([80, 120, 200, 400, 1000]))), []


def logistic_map(random: Generator, time: Floats) -> Floats:
    states = accumulate(time[1:], lambda x, _: 3.99 * x * (1 - x), initial=random.uniform(0.1, 0.9))
    return np.array(list(states))


STEPS: dict[str, tuple[Sequence[float], Measure]] = {
    **{f"a step of {size:g} SD": ([0, size], Generator.normal) for size in (1, 2, 3, 10, 1000)},
    "steps with no noise": ([5, 11, 2, 5], lambda _, levels: levels),
    "a staircase of 5 SD": ([0, 5, 10, 15, 20], Generator.normal),
    "steps of 3 to 5 SD, with spikes": ([0, 3, 0, 4, -1], spiky),
    "counts, 5 to 15 and back": ([5, 15, 5], Generator.poisson),
    "counts, 0.2 to 2 and back": ([0.2, 2, 0.2], Generator.poisson),
}
NOISE: dict[str, Measure] = {
    "white noise": lambda r, t: r.normal(size=len(t)),
    "AR(1) noise": lambda r, t: autoregression(r.normal(size=len(t)), r.uniform(0.5, 0.95)),
    "short random walk": lambda r, t: r.normal(size=len(t)).cumsum(),
    "Poisson counts": lambda r, t: r.poisson(r.choice([0.1, 0.5, 2, 50]), len(t)),
}
SMOOTH: dict[str, Measure] = {
    "straight line": lambda r, t: r.normal(t * r.choice([2, 5, 10, 100])),
    "exponential growth": lambda r, t: r.lognormal(t * r.uniform(1, 6), r.choice([0, 0.02, 0.1])),
    "logistic growth": lambda r, t: r.normal(
        np.tanh((t - 0.5) * r.uniform(4, 15)), r.choice([0, 0.02, 0.1])
    ),
    "sine wave": lambda r, t: r.normal(np.sin(t * r.uniform(20, 80)), r.choice([0, 0.1, 0.5])),
    "square wave": lambda r, t: r.normal(np.sign(np.sin(t * r.uniform(40, 60))), 0.1),
    "logistic map": logistic_map,
}
UNCHANGING = {name: partial(unchanging, make=make) for name, make in (NOISE | SMOOTH).items()}

CASES: dict[str, Callable[[Generator], Case]] = {
    **{f"period jumps, noise {n}": partial(oscillator, noise=n) for n in (0, 0.03, 0.1, 0.3)},
    "period jumps, noise 0.1, one column": partial(oscillator, noise=0.1, columns=1),
    "period jumps every 100 rows, noise 0.05": partial(oscillator, noise=0.05, rows=100),
    "autocorrelation jumps": memory_switch,
    "level jumps by 3 standard deviations": level_shift,
    "size jumps 2.5-fold": size_switch,
    "size swells smoothly": swell,
    "Lorenz, ρ between 15 and 28": partial(lorenz_run, switching=True),
    "Lorenz, ρ 28": partial(lorenz_run, switching=False),
    "pendulum": noisy_pendulum,
    "yearly epidemics": epidemics,
    "heavy-tailed noise": heavy_tails,
    "random walk": random_walk,
    **{name: partial(steps, levels=each[0], measure=each[1]) for name, each in STEPS.items()},
}


def score(case: Case) -> tuple[int, int, int]:
    """Changes that there are, changes found within `TOLERANCE` rows, and other change points."""
    values, truth = case
    series = Standardised.of(frame_of(values))
    points = list((series and find_regimes(series)) or ())[1:]
    return len(truth), *hits(points, truth)


def claims(case: Case) -> tuple[bool, bool]:
    """Whether any regime is said to have a cycle, and whether any is said to rise or fall."""
    words = " ".join(
        each.description for each in describe_regimes([frame_of(case[0])]).response.regimes
    )
    return "A cycle" in words, " rises " in words or " falls " in words


def frame_of(values: Floats) -> Frame:
    table = values.reshape(len(values), -1).astype(float)
    return Frame.from_values([f"c{at}" for at in range(table.shape[1])], table)


def hits(points: Sequence[int], truth: Sequence[int], within: int = TOLERANCE) -> tuple[int, int]:
    found = sum(any(abs(point - row) <= within for point in points) for row in truth)
    return found, len(points) - found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="holds benchmark/drift.csv")
    folder = parser.parse_args().data
    rows: list[list[object]] = []
    for name, truth in [("drift", range(300, 3000, 300)), ("proteomics", [])] if folder else []:
        values = np.loadtxt(folder / "benchmark" / f"{name}.csv", delimiter=",", skiprows=1)
        rows.append([f"{name}.csv", 1, *score((values[:, 1:], truth))])
    for name, make in CASES.items():
        scores = [score(make(np.random.default_rng(seed))) for seed in SEEDS]
        rows.append([name, len(SEEDS), *np.sum(scores, axis=0).tolist()])
    print(table_text(["series", "runs", "changes", "found", "false"], rows))

    rows = []
    for name, make in UNCHANGING.items():
        cases = [make(np.random.default_rng(seed)) for seed in NULL_SEEDS]
        totals = np.sum([(score(case)[2], *claims(case)) for case in cases], axis=0)
        rows.append([name, len(cases), *totals.tolist()])
    print()
    print(table_text(["series", "runs", "false", "with a cycle", "with a trend"], rows))

    rows = []
    for regimes in (33, 333):
        case = oscillator(np.random.default_rng(SEEDS[0]), 0.03, regimes=regimes)
        frame = Frame.from_values("abc", case[0])
        start = time.process_time()
        points = modes_and_change_points(frame)[1]
        rows.append([len(frame), len(case[1]), len(points), time.process_time() - start])
    print()
    print(table_text(["rows", "changes", "reported", "CPU seconds, with the modes"], rows))


if __name__ == "__main__":
    main()
