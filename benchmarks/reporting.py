"""Simulated surveillance: epidemic curves, and the delays with which their cases are reported."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tvnn.series.arrays import Floats

START = pd.Timestamp("2023-01-07")


@dataclass(frozen=True)
class Reporting:
    """Each case is reported after a delay, whose hazard varies from one day to the next."""

    level: float = 300
    mean_delay: float = 4
    days: int = 1  # Between rows.
    weekend: float = 1  # The hazard on Sundays and Mondays, against other days'.
    drift: float = 0  # How far the logarithm of the hazard wanders.
    retracted: float = 0  # Reports that are later withdrawn, for each true case.
    every: int = 1  # Rows between versions.

    def triangle(self, rows: int, seed: int) -> Floats:
        """[rows, delays]: each row's total so far."""
        random, delays = np.random.default_rng(seed), round(6 * self.mean_delay) + 1
        time, wave = np.arange(rows + delays), 100 if self.days == 1 else 40
        curve = np.sin(2 * np.pi * (time / wave + random.random()))
        curve += random.normal(0, 0.02 * self.days**0.5, len(time)).cumsum()
        weekday = np.where(time % 7 < 2, self.weekend, 1)
        mean = (self.level * np.exp(curve) * weekday**0.3)[:rows]
        final = random.poisson(mean * random.gamma(200, 1 / 200, rows))
        wander = self.drift * np.sin(2 * np.pi * (time / (1.7 * wave) + random.random()))
        pace = weekday * np.exp(wander + random.normal(0, 0.15, len(time))) / (self.mean_delay + 1)
        waiting, false = final, random.poisson(self.retracted * final)
        totals = np.empty((rows, delays))
        for delay in range(delays):
            hazard = pace[delay : delay + rows] * (1.5 if delay < 2 else 0.8)
            waiting = random.binomial(waiting, np.exp(-hazard) * (delay < delays - 1))
            totals[:, delay] = final - waiting + false
            false = random.binomial(false, 0.6 * (delay < delays - 2))
        return totals

    def versions(self, rows: int, seed: int) -> pd.DataFrame:
        """`as_of, date, cases`, up to the date of the last row."""
        totals = self.triangle(rows, seed)
        row, delay = np.indices((rows, totals.shape[1] + self.every - 1)).reshape(2, -1)
        days = {"as_of": row + delay, "date": row}
        table = pd.DataFrame(
            {n: START + pd.to_timedelta(d * self.days, "D") for n, d in days.items()}
        )
        table["cases"] = totals[row, delay.clip(max=totals.shape[1] - 1)]
        return table[(row + delay < rows) & ((row + delay) % self.every == 0)]


PROCESSES = {
    "Daily": Reporting(),
    "Daily, slow weekends": Reporting(weekend=0.3),
    "Daily, slow weekends, changing delays": Reporting(weekend=0.3, drift=0.5),
    "Daily, about 4 cases": Reporting(level=4, weekend=0.5),
    "Daily, published weekly": Reporting(every=7),
    "Weekly": Reporting(1000, mean_delay=1, days=7),
    "Weekly, about 10 cases": Reporting(10, mean_delay=1, days=7),
    "Weekly, revised down": Reporting(1000, mean_delay=0.5, days=7, retracted=0.5),
}
