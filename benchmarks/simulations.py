"""`tvnn/base` on new simulations: its bands by how far ahead, and other weights beside it."""

from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.report import command_line, print_table
from benchmarks.tasks import LEVELS, Array
from tvnn.series.frame import Frame
from tvnn_forecast.inference.forecaster import Forecaster
from tvnn_forecast.inference.loading import load_base, load_pretrained
from tvnn_forecast.inference.pipeline import Query, forecast_one
from tvnn_forecast.pretraining.corpus import Pool

SEED = 2**32
"""Past the seeds that `tvnn pretrain` takes."""
TABLES = 400
COLUMNS = 3
CONTEXTS = (16, 88, 512)
SPANS = ((1, 16), (17, 64), (65, 256), (257, 576))


def misses(forecaster: Forecaster, tables: Array, rows: int, horizon: int) -> Array:
    """The truth less each quantile, [tables, levels, steps, columns], with no dates given."""
    frames = [Frame.from_values(map(str, range(COLUMNS)), table[:rows]) for table in tables]
    made = np.array(
        [forecast_one(forecaster, Query(frame, horizon, LEVELS)).quantiles for frame in frames]
    )
    return tables[:, None, rows : rows + horizon] - made


def pinball(forecaster: Forecaster, tables: Array) -> Array:
    """For each context, table and column, over the first 16 steps."""
    apart = np.array([misses(forecaster, tables, rows, 16) for rows in CONTEXTS])
    return (apart * (np.array(LEVELS)[:, None, None] - (apart < 0))).mean(axis=(2, 3))


def main() -> None:
    parser = command_line(__doc__, data=False)
    parser.add_argument("weights", type=Path, nargs="*", help="folders that `tvnn pretrain` wrote")
    folders = parser.parse_args().weights
    tables = Pool(np.random.default_rng(SEED), TABLES).values[:, :COLUMNS].swapaxes(1, 2)
    lines = []
    for rows in CONTEXTS:
        apart = misses(load_base(), tables, rows, SPANS[-1][1])
        inside = (apart[:, LEVELS.index(0.1)] >= 0) & (apart[:, LEVELS.index(0.9)] <= 0)
        lines.append(
            [rows, *(f"{inside[:, first - 1 : last].mean():.0%}" for first, last in SPANS)]
        )
    steps = [f"Steps {first}–{last}" for first, last in SPANS]
    print_table("What the 80% band covers", ["Rows given", *steps], lines)
    shipped = pinball(load_base(), tables)
    scored = shipped > 0  # A column that never moves has no loss to compare.
    ratios = [gmean(pinball(load_pretrained(f), tables)[scored] / shipped[scored]) for f in folders]
    rows_out = [[each.name, f"{ratio:.3f}"] for each, ratio in zip(folders, ratios, strict=True)]
    print_table("Pinball loss ÷ that of `tvnn/base`", ["Weights", "Geometric mean"], rows_out)


if __name__ == "__main__":
    main()
