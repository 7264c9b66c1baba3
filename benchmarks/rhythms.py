"""Rhythms found and invented, and how the time grows with the columns.

python -m benchmarks.rhythms DATA_FOLDER
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

import tvnn
from benchmarks.change_points import autoregression
from benchmarks.report import command_line, print_table
from tvnn.schemas.rhythms import RhythmsSettings
from tvnn.series.arrays import Floats
from tvnn.series.frame import Frame
from tvnn_forecast.analysis.rhythms.analyse import find_rhythms

Shape = tuple[int, int]


def red(random: Generator, shape: Shape, memory: float = 0.5) -> Floats:
    return autoregression(random.normal(size=(50 + shape[0], shape[1])), memory)[50:]


NOISES: dict[str, Callable[[Generator, Shape], Floats]] = {
    "White": lambda random, shape: random.normal(size=shape),
    "AR(1), 0.5": red,
    "AR(1), 0.5, on a line": lambda r, shape: red(r, shape) + np.arange(shape[0])[:, None] / 5,
    "AR(1), 0.9": lambda random, shape: red(random, shape, 0.9),
    "AR(1), 0.9, under white": lambda r, shape: red(r, shape, 0.9) + r.normal(0, 2, shape),
    "AR(1), 0.9, in one column of ten": lambda random, shape: np.where(
        np.arange(shape[1]) % 10, red(random, shape, 0), red(random, shape, 0.9)
    ),
    "Random walk": lambda random, shape: red(random, shape, 1),
}


def every_two_hours(values: Floats) -> Frame:
    names = [f"g{n}" for n in range(values.shape[1])]
    return Frame.from_array(names, values, [f"CT{18 + 2 * n}" for n in range(len(values))])[0]


def field(values: Floats, name: str, period: float | None = None) -> Floats:
    found = find_rhythms([every_two_hours(values)], RhythmsSettings(period=period)).rhythms
    return np.array([getattr(each, name) for each in found], float)


def liver_among_noise(folder: Path, seed: int, noise: str = "White") -> Floats:
    path = folder / "series" / "circadian_mouse_liver_genes_in_rows.csv"
    genes = pd.read_csv(path, index_col=0).to_numpy().T[::2]
    return np.hstack([genes, 100 + 10 * NOISES[noise](np.random.default_rng(seed), (24, 190))])


def cosine_peaks(values: Floats) -> Floats:
    """By ordinary least squares at 24 hours."""
    angles = 2 * np.pi * (18 + 2 * np.arange(len(values))) / 24
    _, a, b = np.linalg.lstsq(np.column_stack([angles**0, np.cos(angles), np.sin(angles)]), values)[
        0
    ]
    return np.arctan2(b, a) * 24 / (2 * np.pi) % 24


def hours_apart(first: Floats, second: Floats) -> Floats:
    return np.abs((first - second + 12) % 24 - 12)


def main() -> None:
    folder, rows = command_line(__doc__).parse_args().data, []
    for noise in ("White", "AR(1), 0.5"):
        for period in (None, 24):
            tables = [liver_among_noise(folder, seed, noise) for seed in range(10)]
            found = np.array([field(each, "q", period) < 0.05 for each in tables])
            off = hours_apart(field(tables[0], "peak", period), cosine_peaks(tables[0]))[:10]
            counts = found[:, :10].sum(axis=1).min(), found[:, 10:].sum(axis=1).mean()
            rows.append([noise, period or "searched", *counts, off.max()])
    header = ["Noise", "Period", "Found, at worst", "False, on average", "Peaks off by, hours"]
    print_table("Ten liver genes among 190 of noise, over 10 seeds", header, rows)

    liver = tvnn.rhythms(folder / "series" / "circadian_mouse_liver_genes_in_rows.csv")
    print(f"The ten alone, every hour: {liver.summary()}\n")

    rows = []
    for name, make in NOISES.items():
        tables = [make(np.random.default_rng(100), (length, 2000)) for length in (24, 48, 240)]
        shares = [
            np.mean(field(each, "p", period) < 0.05) for each in tables for period in (None, 24)
        ]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    header = [f"{n} rows, {period}" for n in (24, 48, 240) for period in ("searched", "given")]
    print_table("Of 2,000 columns of noise, those with p < 0.05", ["Noise", *header], rows)

    rows = []
    for genes in (2000, 2000, 20_000):
        frame = every_two_hours(red(np.random.default_rng(0), (24, genes)))
        started = time.process_time()
        find_rhythms([frame], RhythmsSettings())
        rows.append([genes, time.process_time() - started])
    print_table("Time, for 24 rows", ["Genes", "CPU seconds"], rows[1:])


if __name__ == "__main__":
    main()
