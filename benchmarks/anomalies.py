"""Outbreaks that are inserted into simulated seasonal counts, beside the EARS C2 rule.

python -m benchmarks.anomalies
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

import tvnn
from benchmarks.report import command_line, print_table
from tvnn.series.arrays import Floats

ROWS, OUTBREAK_ROWS, OUTBREAKS = 208, 6, 3


class Counts(NamedTuple):
    """Negative binomial, with a yearly cycle if they are weekly, and a weekly one too if daily."""

    level: float
    dispersion: float
    days: int = 7
    season: float = 0.6

    def draw(self, seed: int) -> tuple[Floats, Floats, list[int]]:
        """With no outbreak; with outbreaks of 3 to 5 times the mean; and where those start."""
        random, days = np.random.default_rng(seed), self.days * np.arange(ROWS)
        mean = self.level * np.exp(self.season * np.sin(2 * np.pi * (days / 365 + random.random())))
        mean *= np.where(days % 7 > 4, 0.6, 1)
        starts = 64 + 48 * np.arange(OUTBREAKS) + random.integers(0, 24, OUTBREAKS)
        raised = mean.copy()
        for start in starts:
            raised[start : start + OUTBREAK_ROWS] *= random.uniform(3, 5)
        noise = random.gamma(self.dispersion, 1 / self.dispersion, ROWS)
        return random.poisson(mean * noise), random.poisson(raised * noise), starts.tolist()

    def flags(self, counts: Floats) -> Floats:
        """1 above the band, and -1 below it."""
        dates = pd.date_range("2020-01-06", periods=ROWS, freq=f"{self.days}D")
        found = tvnn.anomalies(pd.DataFrame({"date": dates, "cases": counts}), progress=False)
        flags = np.zeros(ROWS)
        for each in found.anomalies:
            flags[dates.get_loc(each.time)] = np.sign(each.value - each.expected)
        return flags


SETTINGS = {
    "Weekly, about 5": Counts(5, 50),
    "Weekly, about 20": Counts(20, 20),
    "Weekly, about 200, strong season": Counts(200, 30, season=1.5),
    "Daily, about 50": Counts(50, 20, days=1),
}


def ears_c2(counts: Floats) -> Floats:
    """Standard deviations above the mean of seven rows that end two rows earlier."""
    baselines = sliding_window_view(counts[:-3], 7)
    spread = np.maximum(baselines.std(axis=1, ddof=1), 0.5)
    return np.append(np.zeros(9), (counts[9:] - baselines.mean(axis=1)) / spread)


def score(setting: Counts, seeds: range) -> list[str]:
    quiet, raised, starts = zip(*map(setting.draw, seeds), strict=True)
    false = np.array([setting.flags(each) for each in quiet])[:, 9:]
    # C2 looks only for rises, so it is given as many false alarms as we raise above the band.
    limit = np.quantile([ears_c2(each)[9:] for each in quiet], 1 - np.mean(false > 0))
    cells = [np.mean(false != 0), np.mean(false > 0)]
    for alarms in ([setting.flags(c) > 0 for c in raised], [ears_c2(c) > limit for c in raised]):
        pairs = zip(alarms, starts, strict=True)
        during = np.array([own[at : at + OUTBREAK_ROWS] for own, ats in pairs for at in ats])
        cells += [during[:, :2].any(axis=1).mean(), during.mean()]
    return [f"{each:.1%}" for each in cells]


def main() -> None:
    command_line(__doc__, data=False).parse_args()
    measures = ("outbreaks found in two rows", "their rows flagged")
    print_table(
        f"Of 40 series of {ROWS} rows",
        [
            "Counts",
            "False flags",
            "Of them above",
            *(f"{n}: {m}" for n in ("tvnn", "C2") for m in measures),
        ],
        ([name, *score(setting, range(300, 340))] for name, setting in SETTINGS.items()),
    )


if __name__ == "__main__":
    main()
