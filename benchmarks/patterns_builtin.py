"""How often `tvnn/patterns` is right on real windows, on chaos that it never saw, and on noise.

python -m benchmarks.patterns_builtin DATA_FOLDER
"""

from pathlib import Path

import numpy as np
import pandas as pd

import tvnn
from benchmarks.report import command_line, print_table

NULL_LENGTHS = (16, 32, 64, 128, 256)
NULL_SERIES = 200


def labels_of(columns: np.ndarray) -> pd.DataFrame:
    """Of each column of [rows, columns], as one window."""
    names = [f"x{index}" for index in range(columns.shape[1])]
    table = pd.DataFrame(columns, columns=names)
    return tvnn.classify(table, window=len(table), time_column="none", progress=False).to_frame()


def real_windows(data: Path) -> pd.DataFrame:
    windows, answers = pd.read_csv(data / "regimes" / "windows.csv"), []
    for each in windows.itertuples():
        table = pd.read_csv(data / "suite" / f"{each.series}.csv").iloc[:, 1:]
        values = table.iloc[each.first_row : each.first_row + each.rows, [each.column]].to_numpy()
        own, rescaled = labels_of(np.hstack([values, 1e-3 * values + 273.15])).itertuples()
        right = own.label in each.labels.split()
        answers.append((own.label, right, own.unfamiliar, own.label == rescaled.label))
    return windows.join(pd.DataFrame(answers, columns=["label", "right", "unfamiliar", "same"]))


def false_cycles(seed: int) -> dict[str, list[float]]:
    """At each length, the share of series with no cycle that are called oscillating or chaotic."""
    rng = np.random.default_rng(seed)
    kinds = {
        "White noise": lambda shape: rng.normal(size=shape),
        "Poisson counts": lambda shape: rng.poisson(np.geomspace(0.5, 200, shape[1]), shape),
        "Random walks": lambda shape: rng.normal(size=shape).cumsum(axis=0),
    }
    return {
        kind: [
            labels_of(make((rows, NULL_SERIES)))["label"].isin(["oscillating", "chaotic"]).mean()
            for rows in NULL_LENGTHS
        ]
        for kind, make in kinds.items()
    }


def main() -> None:
    data = command_line(__doc__).parse_args().data
    real = real_windows(data)
    systems = pd.read_csv(data / "regimes" / "chaotic_systems.csv", index_col=0)
    chaos = labels_of(systems.to_numpy())
    rows = [
        ["Real windows, right", real["right"].sum(), len(real)],
        ["Real windows, unfamiliar", real["unfamiliar"].sum(), len(real)],
        ["Real windows, the same label in other units", real["same"].sum(), len(real)],
        ["Chaotic systems, called chaotic", (chaos["label"] == "chaotic").sum(), len(chaos)],
    ]
    print_table("tvnn/patterns", ["", "Count", "Of"], rows)
    wrong = real.loc[~real["right"], ["series", "first_row", "rows", "labels", "label"]]
    print_table("Its errors on real windows", list(wrong), wrong.to_numpy().tolist())
    rows = [[kind, *(f"{share:.1%}" for share in own)] for kind, own in false_cycles(0).items()]
    print_table("Called oscillating or chaotic", ["Rows", *map(str, NULL_LENGTHS)], rows)


if __name__ == "__main__":
    main()
