"""The page's built-in examples. They are simulated, so no data ships with the product."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial

import numpy as np

from tvnn.errors import NotFoundError, quote, quote_some
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.step import Step
from tvnn.tables.write import frame_csv
from tvnn_forecast.examples.simulate import SystemName, simulate

WEEKS_IN_YEAR = 52.18
ROWS = 2500
PAPER_SETS: tuple[SystemName, ...] = ("gene", "proteomics")
"""The examples that have labels. The demo has a forecaster and a classifier for each."""
TRAINING_ROWS = 2000
"""The demo trains on these, which leaves rows that its models can be scored on."""


def weekly_cases() -> Frame:
    """Winter waves of varying size and timing, counted with over-dispersion."""
    random, weeks = np.random.default_rng(0), np.arange(6 * 52 + 18)
    viruses = {"influenza": (22, 4.5, 900), "rsv": (17, 5.5, 350)}  # Peak week, width, height.
    counts = []
    for peak, width, height in viruses.values():
        peaks = peak + WEEKS_IN_YEAR * np.arange(7) + random.normal(0, 1.2, 7)
        heights = height * random.lognormal(0, 0.2, 7)
        mean = height / 40 + np.exp(-(((weeks[:, None] - peaks) / width) ** 2) / 2) @ heights
        counts.append(random.poisson(mean * random.gamma(200, 1 / 200, len(weeks))))
    saturdays = [str(date(2019, 8, 31) + timedelta(weeks=week)) for week in weeks.tolist()]
    return Frame.from_array(list(viruses), np.transpose(counts).astype(float), saturdays)[0]


def growth_plate() -> Frame:
    """Logistic growth, which a drug slows more in each later column of wells."""
    random, hours = np.random.default_rng(0), np.arange(73) / 4
    wells = [f"{row}{column}" for row in "ABC" for column in range(1, 5)]
    rates = np.tile([0.8, 0.6, 0.45, 0.3], 3) * random.lognormal(0, 0.04, len(wells))
    plateaus = random.normal(1.1, 0.04, len(wells))
    density = plateaus / (1 + (plateaus / 0.01 - 1) * np.exp(-rates * hours[:, None]))
    read = density * random.lognormal(0, 0.01, density.shape)
    return _in_hours(wells, read.round(4), hours)


def clock_genes() -> Frame:
    """Six genes with a daily rhythm, each at its own phase, and two with none."""
    random, hours = np.random.default_rng(0), np.arange(96.0)
    peaks = {"Bmal1": 23, "Per1": 11, "Per2": 14, "Cry1": 19, "Nr1d1": 6, "Dbp": 10}
    swings = random.uniform(0.5, 1, len(peaks))
    waves = swings * np.cos(2 * np.pi * (hours[:, None] - list(peaks.values())) / 24)
    logs = np.pad(waves, ((0, 0), (0, 2))) + random.normal(0, 0.12, (len(hours), len(peaks) + 2))
    levels = np.exp(logs) * random.uniform(100, 900, len(peaks) + 2)
    return _in_hours([*peaks, "Actb", "Gapdh"], levels.round(1), hours)


def _in_hours(columns: list[str], values: Floats, hours: Floats) -> Frame:
    frame = Frame.from_array(columns, values, hours.tolist())[0]
    step = Step(kind="number", size=frame.axis.step.size, unit="hour")
    return replace(frame, axis=replace(frame.axis, step=step))


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    time_name: str
    make: Callable[[], Frame]


def _paper_set(name: SystemName) -> Frame:
    frame = simulate(name, rows=ROWS, labels=True)
    # Steps as times, which is how the example's CSV reads.
    return replace(frame, axis=replace(frame.axis, step=Step(kind="number", unit="")))


EXAMPLES = {
    "cases": Example("Weekly cases", "six winters of influenza and RSV", "week_end", weekly_cases),
    "plate": Example("Growth plate", "12 wells at four doses of a drug", "time_h", growth_plate),
    "clock": Example("Clock genes", "6 clock genes and 2 controls, hourly", "time_h", clock_genes),
    "gene": Example(
        "Gene expression",
        "3 genes that switch between a stable state and chaos",
        "step",
        partial(_paper_set, "gene"),
    ),
    "proteomics": Example(
        "Protein levels",
        "32 noisy proteins that follow one oscillation",
        "step",
        partial(_paper_set, "proteomics"),
    ),
}


def example(name: str) -> Frame:
    """An example's rows. Those of the paper's sets are labelled with their regimes."""
    if name not in EXAMPLES:
        raise NotFoundError(f"There is no example {quote(name)}. Examples: {quote_some(EXAMPLES)}.")
    return EXAMPLES[name].make()


def example_csv(name: str) -> str:
    return frame_csv(replace(example(name), labels=None), EXAMPLES[name].time_name)
