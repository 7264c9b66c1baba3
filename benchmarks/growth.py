"""The fastest rate on simulated plates, false curves, and the newest rate of influenza.

python -m benchmarks.growth DATA_FOLDER
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table
from tvnn.series.arrays import Floats

WELLS = 88
# The logarithm, from the time, the rate, the whole rise and the lag. Its ceiling is 0.
CURVES: dict[str, Callable[[Floats, float, float, float], Floats]] = {
    "Logistic": lambda t, r, a, lag: -np.log1p(np.expm1(a) * np.exp(-r * t)),
    "Logistic after a lag": lambda t, r, a, lag: (
        -np.log1p(np.expm1(a) * np.exp(-r * (t - lag).clip(0)))
    ),
    "Gompertz": lambda t, r, a, lag: -a * np.exp(-r * t / a),
    "Logistic with lag": lambda t, r, a, lag: a / (1 + np.exp(4 * r / a * (lag - t) + 2)) - a,
    "Gompertz with lag": lambda t, r, a, lag: a * np.expm1(-np.exp(r * np.e / a * (lag - t) + 1)),
    "Baranyi": lambda t, r, a, lag: (
        -np.log1p(np.expm1(a) / (1 + np.exp(-r * lag) * np.expm1(r * t)))
    ),
}


def plate(
    shape: str, wells: int, background: float = 0, blanks: int = 0, rows: int = 97
) -> tuple[pd.DataFrame, Floats]:
    """24 hours, with the blanks last; and the true fastest rates.

    Noise is 1% of the cells plus 0.002. Backgrounds vary by 2% between wells.
    """
    random = np.random.default_rng(100)
    hours, fine = np.linspace(0, 24, rows), np.linspace(0, 24, 5000)
    table, rates = {"time_h": hours}, []
    for well in range(wells + blanks):
        drawn = random.uniform([0.4, 3, 1], [1, 5, 6])
        cells = np.exp(CURVES[shape](hours, *drawn)) * (well < wells)
        level = background * random.normal(1, 0.02)
        table[f"w{well}"] = random.normal(level + cells, 0.002 + 0.01 * cells).round(3)
        rates.append(np.gradient(CURVES[shape](fine, *drawn), fine).max())
    return pd.DataFrame(table), np.array(rates[:wells])


def score(shape: str, **settings: Any) -> str:
    table, truth = plate(shape, WELLS, **settings)
    found = tvnn.growth(table, progress=False).to_frame()[:WELLS]
    close = (found["max_rate"] / truth - 1).abs() <= 0.1
    covered = (found["max_rate_low"] <= truth) & (truth <= found["max_rate_high"])
    return f"{close.mean():.0%}, {covered.mean():.0%}"


def not_growth(columns: int) -> dict[str, Floats]:
    """48 hourly rows of each."""
    random, hours = np.random.default_rng(100), np.arange(48)[:, None]
    noise = random.normal(size=(48, columns))
    waves = np.cos((hours - random.uniform(0, 24, columns)) * np.pi / 12)
    return {
        "White noise": 10 + noise,
        "Random walk": 30 + noise.cumsum(axis=0),
        "Geometric random walk": np.exp(0.1 * noise.cumsum(axis=0)),
        "Drifting blank": (0.09 + 0.005 * hours / 48 + 0.0003 * noise).round(3),
        "Warming incubator": 37 - 12 * np.exp(-hours / 2) + 0.05 * noise,
        "Circadian gene": np.exp(waves + 0.05 * noise),
    }


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    settings: dict[str, dict[str, Any]] = {
        "Background and 8 blanks": {"background": 0.09, "blanks": 8},
        "The same, hourly": {"background": 0.09, "blanks": 8, "rows": 25},
        "Background, no blanks": {"background": 0.09},
        "No background": {},
    }
    print_table(
        f"Of {WELLS} curves: the fastest rates within 10%, and those in their interval",
        ["Curve", *settings],
        [[shape, *(score(shape, **each) for each in settings.values())] for shape in CURVES],
    )
    rows: list[list[object]] = []
    for name, values in not_growth(500).items():
        table = pd.DataFrame(values, pd.RangeIndex(48, name="hour")).add_prefix("c")
        found = tvnn.growth(table, progress=False).to_frame()
        timed = found[["doubling_time", "halving_time"]].notna().any(axis=1)
        rows.append([name, f"{found['curve'].notna().mean():.1%}", f"{timed.mean():.1%}"])
    print_table("Of 500 columns", ["Values", "With a curve", "Doubling or halving"], rows)

    raw = tvnn.read(folder / "exports" / "biotek_epoch2.csv").frames[0]
    wells = pd.DataFrame(raw.values, pd.Index(raw.axis.times(), name="time"), raw.columns)
    first, second = (
        tvnn.growth(each, progress=False).to_frame()["max_rate"]
        for each in (wells, wells.sub(wells[["A1", "A2", "A3"]].mean(axis=1), axis=0))
    )
    most = (first / second - 1).abs().max()
    print(
        f"BioTek: {first.count()} curves raw, {second.count()} less its blank, within {most:.1%}\n"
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
