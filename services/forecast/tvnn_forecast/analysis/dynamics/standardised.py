"""A series made ready for analysis: its runs end to end, each column at unit variance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tvnn.series.arrays import Flags, Floats, Integers
from tvnn.series.frame import Frame
from tvnn.series.gaps import runs
from tvnn_forecast.inference.runners.point_arrays import Scaling

# A column's long gap holds one value, which would pass for a regime and flatten the modes.
MIN_OBSERVED = 0.5
MAX_FILLED = 0.1


@dataclass(frozen=True, eq=False)
class Standardised:
    columns: tuple[str, ...]  # Those that vary and have enough values.
    sparse: tuple[str, ...]  # Those left out for having too few.
    values: Floats
    means: Floats
    scales: Floats  # Standard deviations, in the columns' own units.
    lengths: tuple[int, ...]  # Of the runs.
    rows: Integers  # Where each row lies in the frame.
    measured: Flags  # Rows that were measured, rather than filled in.

    @classmethod
    def of(cls, frame: Frame) -> Self | None:
        """None if no column varies."""
        pieces = runs(frame)
        if not pieces:
            return None
        values = np.concatenate([run.values for run in pieces])
        observed = np.concatenate([run.observed for run in pieces])
        counts = observed.sum(axis=0)
        full = counts >= MIN_OBSERVED * counts.max()
        kept = np.flatnonzero(full & (np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)))
        if len(kept) == 0:
            return None
        values = values[:, kept]
        scaling = replace(Scaling.fit(values), center=values.mean(axis=0))
        return cls(
            columns=tuple(frame.columns[index] for index in kept),
            sparse=tuple(frame.columns[index] for index in np.flatnonzero(~full)),
            values=scaling.apply(values),
            means=scaling.center,
            scales=scaling.scale,
            lengths=tuple(len(run.values) for run in pieces),
            rows=np.concatenate([np.arange(run.start, run.stop) for run in pieces]),
            measured=observed[:, kept].mean(axis=1) >= 1 - MAX_FILLED,
        )
