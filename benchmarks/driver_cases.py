"""Simulated targets with known drivers. The first column is the target."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.tasks import Array, Dataset, Task, rolling_task

Random = np.random.Generator


def wander(random: Random, rows: int, memory: float) -> Array:
    """An autoregression of unit variance."""
    shocks = random.standard_normal(rows + 200) * (1 - memory**2) ** 0.5
    return np.asarray(lfilter([1], [1, -memory], shocks)[200:])


def delayed(driver: Array, peak: float, shape: float = 2) -> Array:
    """Through a gamma-shaped response of unit area."""
    lags = np.arange(int(8 * peak)) / peak
    response = lags**shape * np.exp(-shape * lags)
    return np.asarray(lfilter(response / response.sum(), [1], driver))


def season(rows: int, period: float, shift: float = 0) -> Array:
    return np.sin(2 * np.pi * (np.arange(rows) / period - shift))


def holidays(random: Random) -> list[Array]:
    """Daily visits in waves. A holiday halves them, and the next day makes some of it up."""
    flag = 1.0 * (random.random(700) < 0.04)
    level = 4 + 0.8 * delayed(wander(random, 700, 0.98), 4) + 0.2 * season(700, 7)
    return [1.0 * random.poisson(np.exp(level + lfilter([-0.7, 0.2], [1], flag))), flag]


def meals(random: Random) -> list[Array]:
    """Glucose, which meals raise and doses lower, over hours."""
    meal, dose = (random.random((2, 1200)) < 0.02) * random.uniform(20, 90, (2, 1200))
    level = 130 + 12 * delayed(wander(random, 1200, 0.95), 2) + random.normal(0, 2, 1200)
    return [level + 20 * delayed(meal, 9) - 12 * delayed(dose, 16), meal, dose / 10]


def weather(random: Random) -> list[Array]:
    """Weekly cases that follow warmth after a month, and have a season of their own."""
    warmth = 12 + 8 * season(400, 52.18) + 3 * wander(random, 400, 0.6)
    level = 3.5 + 0.08 * delayed(warmth - 12, 4) + 0.4 * season(400, 52.18, 0.3)
    return [1.0 * random.poisson(np.exp(level + 0.15 * wander(random, 400, 0.8))), warmth]


def heat_and_cold(random: Random) -> list[Array]:
    """Daily counts that rise at once with heat, and slowly with cold."""
    warmth = 12 + 10 * season(1500, 365.24) + 5 * wander(random, 1500, 0.7)
    level = 0.02 * (warmth - 20).clip(min=0) + 0.015 * delayed((10 - warmth).clip(min=0), 4)
    return [1.0 * random.poisson(200 * np.exp(level + 0.03 * wander(random, 1500, 0.9))), warmth]


def short_record(random: Random) -> list[Array]:
    """Monthly abundance, which follows the rain of the months before."""
    rain = np.exp(0.5 * season(90, 12) + 0.6 * random.standard_normal(90))
    level = season(90, 12, 0.2) + lfilter([0, 0.5, 0.3], [1], np.log(rain))
    return [30 * np.exp(level + 0.4 * wander(random, 90, 0.5)), rain]


def stimuli(random: Random) -> list[Array]:
    """A signal of either sign, in which a response overshoots."""
    flag = 1.0 * (random.random(800) < 0.1)
    noise = delayed(wander(random, 800, 0.6), 1)
    return [noise + 8 * delayed(flag, 3, 5) - 4 * delayed(flag, 8, 8), flag]


def season_again(random: Random) -> list[Array]:
    """The driver shares the target's season, and has no effect."""
    level = 4 + season(300, 52.18) + 0.3 * wander(random, 300, 0.9)
    driver = season(300, 52.18, 0.05) + 0.3 * wander(random, 300, 0.7)
    return [1.0 * random.poisson(np.exp(level)), driver]


def epidemic(random: Random) -> list[Array]:
    """Daily reports, in waves of very different heights. A holiday loses most of them."""
    flag = 1.0 * (random.random(500) < 0.05)
    level = 5 + 2 * delayed(wander(random, 500, 0.98), 16) + 0.05 * wander(random, 500, 0.5)
    return [1.0 * random.poisson(np.exp(level - flag)), flag]


def shifts(random: Random) -> list[Array]:
    """A few weeks of daily counts, and a flag for the weekends, when they halve."""
    flag = 1.0 * (np.arange(36) % 7 > 4)
    return [1.0 * random.poisson(100 * (1 - flag / 2)), flag]


CASES: dict[Callable[[Random], list[Array]], tuple[str, int]] = {
    holidays: ("D", 14),
    meals: ("5min", 24),
    weather: ("7D", 8),
    heat_and_cold: ("D", 14),
    short_record: ("MS", 6),
    stimuli: ("2s", 10),
    epidemic: ("D", 7),
    shifts: ("D", 4),
    season_again: ("7D", 8),
}
"""Each with its step and horizon."""


def simulated_task(case: Callable[[Random], list[Array]], seed: int) -> Task:
    values, (step, horizon) = np.transpose(case(np.random.default_rng(seed))), CASES[case]
    times = [at.isoformat() for at in pd.date_range("2010-01-01", periods=len(values), freq=step)]
    names = ["target", *(f"driver{at}" for at in range(1, values.shape[1]))]
    return rolling_task(Dataset(case.__name__, names, values, times), horizon)
