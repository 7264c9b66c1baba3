"""`tvnn/base`, and the default recipe, against Chronos-2 on eight more series."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from benchmarks.peers.chronos import CHRONOS_2, chronos
from benchmarks.product import in_process, trained_on
from benchmarks.report import command_line, print_table
from benchmarks.tasks import Dataset, coverage, rolling_pinball, rolling_rmse, rolling_task
from tvnn.series.gaps import runs
from tvnn.tables.options import ReadOptions
from tvnn.tables.read import read_table

MOST_ROWS = 8000


class Source(NamedTuple):
    """Wide files give their first columns only: Chronos-2's time grows with each."""

    file: str
    horizon: int
    columns: slice
    series: int = 0
    transpose: bool = False


SOURCES = {
    "gut": Source("series/gut_microbiome_david2014.csv", 7, slice(6)),
    "glucose-1": Source("series/cgm_hall2018.csv", 12, slice(1)),
    "glucose-2": Source("series/cgm_hall2018.csv", 12, slice(1), series=1),
    "wastewater": Source("exports/rki_wastewater_long.tsv", 4, slice(2, 3)),
    "growth": Source("series/growth_curves_od600.csv", 8, slice(6)),
    "circadian": Source("series/circadian_mouse_liver_genes_in_rows.csv", 4, slice(10), 0, True),
    "yeast": Source("series/yeast_metabolic_cycle_genes_in_rows.csv", 4, slice(20), 0, True),
    "eeg": Source("exports/eeg_fp1.edf", 32, slice(1)),
}


def read(folder: Path, name: str, source: Source) -> Dataset:
    """The longest run without a long gap. Short gaps are interpolated, alike for every method."""
    table = read_table(folder / source.file, ReadOptions(transpose=source.transpose))
    frame = table.frames[source.series]
    frame = frame.select(frame.columns[source.columns])
    run = max(runs(frame), key=lambda each: len(each.values))
    times = frame.axis.times(run.start, run.stop)
    values = run.values[:MOST_ROWS]
    # The score divides by each column's early range, and a blank well has none.
    kept = np.flatnonzero(np.ptp(values[: int(0.7 * len(values))], axis=0))
    return Dataset(name, [frame.columns[at] for at in kept], values[:, kept], times[:MOST_ROWS])


def main() -> None:
    folder = command_line(__doc__).parse_args().data
    rows, ratios, covered = [], [], []
    for name, source in SOURCES.items():
        task = rolling_task(read(folder, name, source), source.horizon)
        ours, theirs = in_process(task), chronos(task, model=CHRONOS_2)
        ratios.append([by(task, ours) / by(task, theirs) for by in (rolling_pinball, rolling_rmse)])
        trained = in_process(task, trained_on(task, seed=0)[0])
        ratios[-1].append(rolling_pinball(task, trained) / rolling_pinball(task, theirs))
        covered.append([coverage(task, ours), coverage(task, theirs)])
        shape = "{:,} × {}".format(*task.data.values.shape)
        rows.append([name, shape, task.horizon, len(task.origins)])
    rows.append(["All", *[""] * 3])
    ratios.append(gmean(ratios))
    covered.append(np.mean(covered, axis=0).tolist())
    print_table(
        "Errors ÷ Chronos-2's, with their geometric mean",
        [
            *("Set", "Rows × columns", "Horizon", "Origins", "Pinball", "RMSE", "Pinball, trained"),
            *("80% covers", "Chronos-2's covers"),
        ],
        [
            [*row, *(f"{ratio:.2f}" for ratio in pair), *(f"{share:.0%}" for share in shares)]
            for row, pair, shares in zip(rows, ratios, covered, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
