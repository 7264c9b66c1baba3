"""What a trained model fixes of its Koopman matrices: their coordinates, and a segment's rows.

Both are fitted on frames without their outliers.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tvnn.series.frame import Frame
from tvnn_forecast.analysis.dynamics.seasons import autocorrelation
from tvnn_forecast.inference.components import leading_directions, with_fixed_signs
from tvnn_forecast.inference.runners.quantile_operators import SEGMENT, SUMMARY_SIZE, Coordinates

MOST_ROWS = 1000


def fit_coordinates(frames: Sequence[Frame]) -> Coordinates:
    values = pd.DataFrame(np.concatenate([frame.values for frame in frames]))
    center, spread = values.mean().fillna(0).to_numpy(), values.std(ddof=0).to_numpy()
    spread = np.where(spread > 1e-12 * np.abs(center), spread, np.abs(center) + (center == 0))
    sample = values.to_numpy()[:: -(-len(values) // MOST_ROWS)]
    sample = np.nan_to_num((sample - center) / spread)
    energies, directions = leading_directions(sample, SUMMARY_SIZE)
    kept = max(1, int((energies > 1e-6 * energies.sum()).sum()))
    # Components that hold only rounding error are left small, not blown up to size 1.
    sizes = np.maximum(np.sqrt(energies[:kept] / len(sample)), 0.1)
    return Coordinates(center, spread, with_fixed_signs(directions[:, :kept]), sizes)


def choose_segment(frames: Sequence[Frame], coordinates: Coordinates) -> int:
    """The paper's 8 rows. Fewer for a short series; more where single rows are mostly noise."""
    longest = sorted(frames, key=len, reverse=True)[:64]
    if len(longest[0]) < 1000:
        return SEGMENT if len(longest[0]) >= 64 else SEGMENT // 2
    rows = ((frame.values - coordinates.center) / coordinates.spread for frame in longest)
    runs = (pd.DataFrame(each).ffill().fillna(0).to_numpy() for each in rows)
    if autocorrelation(runs, 1)[1] >= 0.5:
        return SEGMENT
    return (4 if sum(map(len, frames)) >= 8000 else 2) * SEGMENT
