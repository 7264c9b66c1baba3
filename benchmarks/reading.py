"""Time and peak memory of reading a clean CSV, beside pandas.

    python benchmarks/reading.py

Each reading runs in a new process, the readers take turns, and medians are reported. Time is CPU
time. Memory is the growth of the peak resident size over what the imports left.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from tvnn.tables.read import read_table

SIZES = (100_000, 1_000_000)
COLUMNS = 10
READERS = {
    "tvnn": read_table,
    "pandas": lambda path: pd.read_csv(path, parse_dates=["time"]),
    "pandas, times left as text": pd.read_csv,
}


def write_csv(path: Path, rows: int) -> None:
    """One row a minute of random walks, to four decimals."""
    walks = np.random.default_rng(0).normal(size=(rows, COLUMNS)).cumsum(axis=0).round(4)
    times = pd.date_range("2020-01-01", periods=rows, freq="min", name="time")
    pd.DataFrame(walks, index=times, columns=[f"x{n}" for n in range(COLUMNS)]).to_csv(path)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def measure(reader: str, path: Path) -> None:
    before, start = peak_megabytes(), time.process_time()
    READERS[reader](path)
    print(time.process_time() - start, peak_megabytes() - before)


def in_new_process(*arguments: object) -> list[float]:
    command = [sys.executable, __file__, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command).split()]


def report(repeats: int) -> None:
    results = {}
    print("| Rows | Reader | CPU seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            path = Path(folder) / f"{rows}.csv"
            # A child inherits its parent's peak, so this process must stay small.
            in_new_process("--write", path, rows)
            turns = [
                [in_new_process("--measure", r, path) for r in READERS] for _ in range(repeats)
            ]
            for reader, runs in zip(READERS, zip(*turns, strict=True), strict=True):
                seconds, megabytes = results[rows, reader] = [
                    median(x) for x in zip(*runs, strict=True)
                ]
                print(f"| {rows:,} | {reader} | {seconds:.2f} | {megabytes:.0f} |", flush=True)
    small, large = (results[rows, "tvnn"] for rows in SIZES)
    slower, larger = (after / before for before, after in zip(small, large, strict=True))
    print(f"\nTen times the rows: {slower:.1f}× the time, {larger:.1f}× the memory.")
    for peer in list(READERS)[1:]:
        ratios = (f"{results[rows, 'tvnn'][0] / results[rows, peer][0]:.2f}×" for rows in SIZES)
        print(f"Time beside {peer}: {' and '.join(ratios)}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_csv(Path(options.write[0]), int(options.write[1]))
    elif options.measure:
        measure(options.measure[0], Path(options.measure[1]))
    else:
        report(options.repeats)
