"""What a `point-1` graph lacks: a screen for wrong cells, and bounds on its forecasts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tvnn.schemas.common import Notice
from tvnn.series.arrays import Flags, Floats
from tvnn.series.frame import Frame
from tvnn_forecast.inference.notices import on_ignored_cells
from tvnn_forecast.inference.runners.point_arrays import Scaling

BOUND_RANGES = 2.0
"""A forecast stays within this many ranges of all that training and the context have shown."""
SURGE_RANGES = 100.0
"""The same beyond a newest row that is itself a record, so that an outbreak comes through."""
OTHER_UNITS = (1e-5, 30.0)
"""Outside these multiples of training's largest value, a column is taken to be in other units."""
COUNTED_ROWS = 32
"""A column whose newest rows are all whole numbers is taken to hold counts."""
SCREENED_ROWS = 1024
OUTLIER_RANGES = 4.0
"""A lone cell is taken for an error if it lies this many ranges outside the others."""
ROWS_PER_OUTLIER, MAX_OUTLIERS = 64, 3


@dataclass(frozen=True, eq=False)
class Bounds:
    """Every array is [batch, 1, columns]. The model sees (x − shift) / factor."""

    shift: Floats | None
    factor: Floats | None
    floor: Floats
    """0 where the column cannot be negative, and −∞ elsewhere."""
    lowest: Floats
    highest: Floats
    surging: Flags
    flat: Flags

    @classmethod
    def of(cls, contexts: Floats, scaling: Scaling) -> Self:
        by_column = np.ascontiguousarray(contexts.swapaxes(1, 2))  # Far quicker to reduce.
        low, high = by_column.min(axis=2)[:, None], by_column.max(axis=2)[:, None]
        last, newest = contexts[:, -1:], by_column[..., -COUNTED_ROWS:]
        rising, falling = last >= high, last <= low
        counts = (newest == np.rint(newest)).all(axis=2)[:, None]
        has_floor = (np.minimum(low, scaling.low) >= 0) & (scaling.fades | counts)
        shift = factor = None
        if (crossed := scaling.fades & (low < 0)).any():
            # Training saw a floor that this series disproves: lift it clear of the roots.
            shift = np.where(crossed, 2 * low - (high - low), 0.0)
            low, high = low - shift, high - shift
        ratio = np.maximum(-low, high) / scaling.size
        other_units = (ratio > OTHER_UNITS[1]) | ((ratio < OTHER_UNITS[0]) & (high > low))
        if other_units.any():
            factor = np.where(other_units, ratio, 1.0)
            low, high = low / factor, high / factor
        low, high = np.minimum(low, scaling.low), np.maximum(high, scaling.high)
        width = high - low
        lowest = low - width * np.where(falling, SURGE_RANGES, BOUND_RANGES)
        highest = high + width * np.where(rising, SURGE_RANGES, BOUND_RANGES)
        floor = np.where(has_floor, 0.0, -np.inf)
        return cls(shift, factor, floor, lowest, highest, rising | falling, rising & falling)

    @property
    def rescaled(self) -> Flags:
        """[batch, columns]."""
        return np.zeros_like(self.flat[:, 0]) if self.factor is None else self.factor[:, 0] != 1

    def to_model(self, values: Floats) -> Floats:
        values = values if self.shift is None else values - self.shift
        return values if self.factor is None else values / self.factor

    def to_user(self, values: Floats) -> Floats:
        """For [batch, rows, columns], or with levels before the batch."""
        values = values if self.factor is None else values * self.factor
        return np.maximum(values if self.shift is None else values + self.shift, self.floor)

    def bound(self, forecast: Floats) -> tuple[Floats, Flags]:
        """The forecast within its bounds, and for each series whether they acted."""
        forecast = np.maximum(forecast, self.floor)
        held = np.minimum(np.maximum(forecast, self.lowest), self.highest)
        acted = held != forecast
        any_acted: Flags = acted.reshape(len(acted), -1).any(axis=1)
        if any_acted.any():
            # Growth that reaches the bound stays there: after it, the model sees a false plateau.
            first = np.take_along_axis(held, acted.argmax(axis=1)[:, None], axis=1)
            held = np.where(np.maximum.accumulate(acted, axis=1) & self.surging, first, held)
        return held, any_acted


def without_wrong_cells(frame: Frame, scaling: Scaling) -> tuple[Frame, list[Notice]]:
    """Empties the lone outliers among the newest rows, unless training saw values like them."""
    newest = frame.values[-SCREENED_ROWS:]
    outside = (newest < scaling.low) | (newest > scaling.high)
    if not len(suspects := np.flatnonzero(outside.any(axis=0))):
        return frame, []
    wrong = np.zeros_like(outside)
    wrong[:, suspects] = outside[:, suspects] & ~_inliers(newest.T[suspects]).T
    values = frame.values.copy()
    values[-len(newest) :][wrong] = np.nan
    return replace(frame, values=values), on_ignored_cells(frame, frame.columns, wrong.T)


def _inliers(values: Floats) -> Flags:
    """Of [columns, rows]. The range that judges a cell leaves out the few most extreme ones, unless
    a neighbour bears them out. Only a floor at zero can rule out the newest row."""
    observed, absent = values == values, -1e35
    count = observed.sum(axis=1, keepdims=True)
    sides = np.where(observed, [values, -values], absent)
    sides = np.pad(sides, ((0, 0), (0, 0), (MAX_OUTLIERS, 0)), constant_values=absent)
    trimmed = np.minimum(-(-count // ROWS_PER_OUTLIER), MAX_OUTLIERS)
    common = np.take_along_axis(np.sort(sides), -1 - trimmed[None], axis=2)
    lasting = np.minimum(sides[..., 1:], sides[..., :-1]).max(axis=2, keepdims=True)
    edges = np.maximum(common, lasting)
    reach = OUTLIER_RANGES * (edges + np.abs(edges) / count).sum(axis=0)
    high, depth = np.maximum(edges + reach, sides[..., -1:])
    depth = np.where(edges[1] <= 0, np.minimum(depth, 0), depth)
    return np.asarray((values <= high) & (values >= -depth))
