"""The fastest rate of simulated growth curves, and the newest rate of influenza.

python -m benchmarks.growth DATA_FOLDER
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table
from tvnn.series.arrays import Floats

# The logarithm, from the time, the rate, the whole rise and the lag. Its ceiling is 0.
CURVES: dict[str, Callable[[Floats, float, float, float], Floats]] = {
    "Logistic": lambda t, r, a, lag: -np.log1p(np.expm1(a) * np.exp(-r * t)),
    "Gompertz": lambda t, r, a, lag: -a * np.exp(-r * t / a),
    "Logistic with lag": lambda t, r, a, lag: a / (1 + np.exp(4 * r / a * (lag - t) + 2)) - a,
    "Gompertz with lag": lambda t, r, a, lag: a * np.expm1(-np.exp(r * np.e / a * (lag - t) + 1)),
    "Baranyi, which is not fitted": lambda t, r, a, lag: (
        -np.log1p(np.expm1(a) / (1 + np.exp(-r * lag) * np.expm1(r * t)))
    ),
}


def plate(shape: str, rows: int, wells: int, additive: bool = False) -> tuple[pd.DataFrame, Floats]:
    """24 hours with noise of 2% of the value, or of the plateau; and the true fastest rates."""
    random = np.random.default_rng(100)
    hours, fine = np.linspace(0, 24, rows), np.linspace(0, 24, 5000)
    table, rates = {"time_h": hours}, []
    for well in range(wells):
        drawn = random.uniform([0.4, 2.5, 1], [1, 5, 6])
        clean = np.exp(CURVES[shape](hours, *drawn))
        table[f"w{well}"] = random.normal(clean, 0.02 * (1 if additive else clean))
        rates.append(np.gradient(CURVES[shape](fine, *drawn), fine).max())
    return pd.DataFrame(table), np.array(rates)


def score(shape: str, rows: int, additive: bool) -> str:
    table, truth = plate(shape, rows, 100, additive)
    found = tvnn.growth(table, progress=False).to_frame()
    errors = (found["max_rate"] / truth - 1).abs().fillna(1)
    covered = (found["max_rate_low"] <= truth) & (truth <= found["max_rate_high"])
    return f"{errors.median():.1%}, {(errors <= 0.1).sum()}, {covered.sum()}"


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    settings = [(97, False), (25, False), (97, True)]
    print_table(
        "Of 100 curves: the median error, those within 10%, and those in their interval",
        ["Curve", "Every 15 minutes", "Every hour", "Noise of 2% of the plateau"],
        [[shape, *(score(shape, *each) for each in settings)] for shape in CURVES],
    )
    flu = pd.read_csv(folder / "series" / "flusight_hospital_admissions.csv")
    rows = []
    for date in ("2025-12-13", "2026-03-28"):
        [now] = tvnn.growth(
            flu.query(f"location == 'US' and date <= '{date}'")[["date", "value"]]
        ).growth
        rows.append([date, now.rate, now.rate_low, now.rate_high, now.rate_start])
    print_table("US admissions, per week", ["Data up to", "Rate", "Low", "High", "From"], rows)


if __name__ == "__main__":
    main()
