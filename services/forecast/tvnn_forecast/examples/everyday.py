"""Small simulated tables in the shapes that clinics and benches produce."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn.series.step import Step

WEEKS_IN_YEAR = 52.18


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
