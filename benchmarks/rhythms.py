"""Rhythms and differences, found and invented, and the time beside a plain cosinor's.

python -m benchmarks.rhythms DATA_FOLDER
"""

import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import expit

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
    "Logistic growth": lambda r, shape: (
        r.normal(0, 0.02, shape)
        + expit(
            (np.linspace(0, 1, shape[0])[:, None] - r.uniform(0.2, 0.7, shape[1]))
            * r.uniform(8, 40, shape[1])
        )
    ),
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


def squares(terms: Sequence[ArrayLike], values: Floats) -> Floats:
    return np.asarray(np.linalg.lstsq(np.column_stack(terms), values)[1], float)


def cosinor(hours: Floats, values: Floats) -> Floats:
    """The q-values of the F test of a 24-hour cosine. `values` is [samples, genes]."""
    level, angles, freedom = hours**0, hours * np.pi / 12, len(hours) - 3
    ratio = squares([level], values) / squares([level, np.cos(angles), np.sin(angles)], values)
    return stats.false_discovery_control(stats.f.sf((ratio - 1) * freedom / 2, 2, freedom))


def interaction(hours: Floats, values: Floats, group: Floats) -> Floats:
    """The p-values of the F test of that cosine's interaction with a group of 0 or 1."""
    cos, sin, freedom = np.cos(hours * np.pi / 12), np.sin(hours * np.pi / 12), len(hours) - 6
    shared = [hours**0, group, cos, sin]
    ratio = squares(shared, values) / squares([*shared, group * cos, group * sin], values)
    return np.asarray(stats.f.sf((ratio - 1) * freedom / 2, 2, freedom))


def liver_groups(table: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each sample's hour, and whether it is of normal chow."""
    parts = table.columns.str.extract(r"(\w+)_ZT(\d+)")
    return parts[1].to_numpy(float), (parts[0] == "NC").to_numpy(float)


def two_diets(path: Path) -> None:
    result, table = tvnn.rhythms(path, period=24), pd.read_csv(path, index_col=0)
    hours, diet = liver_groups(table)
    plain = [cosinor(hours[diet == n], table.to_numpy().T[diet == n]) < 0.05 for n in (0, 1)]
    either = table[plain[0] | plain[1]]
    differing = stats.false_discovery_control(interaction(hours, either.to_numpy().T, diet)) < 0.05
    ours = result.comparisons_frame().set_index("column")["q"][either.index[differing]] < 0.05
    print(f"{result.summary()}\nA plain cosinor: {plain[0].sum()} in HFD, {plain[1].sum()} in NC.")
    print(f"Of the {differing.sum()} that a plain interaction test finds: {ours.sum()}.")
    shares = []
    for seed in range(200):
        order = np.lexsort((np.random.default_rng(seed).random(len(hours)), hours))
        shuffled = table.iloc[::10, order].set_axis(table.columns[hours.argsort()], axis=1)
        shares.append(np.mean(tvnn.rhythms(shuffled, period=24).comparisons_frame()["p"] < 0.05))
    mean, median, most = np.mean(shares), np.median(shares), max(shares)
    print(f"Every tenth gene, diets shuffled 200 times. p < 0.05: {mean:.1%} on average, ", end="")
    print(f"{median:.1%} in the median, {most:.1%} at most.\n")


def plain_analysis(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, index_col=0)
    (hours, diet), values = liver_groups(table), table.to_numpy().T
    found = {f"q{n}": cosinor(hours[diet == n], values[diet == n]) for n in (0, 1)}
    return pd.DataFrame(found | {"p": interaction(hours, values, diet)}, table.index)


def speed() -> None:
    """As a program, the plain analysis is this file's own functions, with only their imports."""
    names = [f"{diet}_ZT{t}_{n}" for diet in ("NC", "HFD") for t in range(0, 24, 4) for n in "123"]
    values = np.random.default_rng(0).normal(6, 0.3, (20_000, 36))
    table = pd.DataFrame(values, [f"G{n:08}" for n in range(20_000)], names)
    table.iloc[:4000] += 0.5 * np.cos(liver_groups(table)[0] * np.pi / 12)
    functions = map(
        inspect.getsource, (squares, cosinor, interaction, liver_groups, plain_analysis)
    )
    script = "from __future__ import annotations\nimport numpy as np, pandas as pd\n"
    script += "from scipy import stats\n" + "".join(functions)
    script += "plain_analysis('in.csv').to_csv('out.csv')"
    command = ["-m", "tvnn_cli", "rhythms", "in.csv", "--period", "24", "-o", "out.csv"]
    with TemporaryDirectory() as folder:
        table.round(2).to_csv(path := Path(folder, "in.csv"), index_label="gene")
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        jobs: list[Callable[[], object]] = [
            lambda: run([sys.executable, *command]),
            lambda: run([sys.executable, "-c", script]),
            lambda: tvnn.rhythms(path, period=24),
            lambda: plain_analysis(path),
        ]
        times = np.median([[cpu_seconds(job) for job in jobs] for _ in range(5)], axis=0)
    pairs = zip(
        ("As a program, from file to file", "In a running Python"), times.reshape(2, 2), strict=True
    )
    rows = [[name, ours, plain, ours / plain] for name, (ours, plain) in pairs]
    print_table("CPU seconds for 20,000 genes in two groups", ["", "tvnn", "Plain", "Ratio"], rows)


def cpu_seconds(job: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    job()
    return sum(os.times()[:4]) - before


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

    two_diets(folder / "designs" / "liver_two_diets.csv")
    speed()


if __name__ == "__main__":
    main()
