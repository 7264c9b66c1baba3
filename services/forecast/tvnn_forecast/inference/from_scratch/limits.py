"""What a batch of contexts allows its forecasts: their units, their floor and their bounds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tvnn.series.arrays import Flags, Floats
from tvnn_forecast.inference.from_scratch.scaling import Scaling

REACH = 2.0
"""A forecast stays within this many ranges of all that training and the context have shown."""
SURGE_REACH = 100.0
"""The reach beyond a newest row that is itself a record, so that an outbreak comes through."""
FOREIGN_SIZES = (1e-5, 30.0)
"""Outside these multiples of training's largest value, a column is taken to be in other units."""
COUNTED_ROWS = 32
"""A column whose newest rows are all whole numbers is taken to hold counts."""


@dataclass(frozen=True, eq=False)
class Limits:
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
        foreign = (ratio > FOREIGN_SIZES[1]) | ((ratio < FOREIGN_SIZES[0]) & (high > low))
        if foreign.any():
            factor = np.where(foreign, ratio, 1.0)
            low, high = low / factor, high / factor
        low, high = np.minimum(low, scaling.low), np.maximum(high, scaling.high)
        width = high - low
        lowest = low - width * np.where(falling, SURGE_REACH, REACH)
        highest = high + width * np.where(rising, SURGE_REACH, REACH)
        floor = np.where(has_floor, 0.0, -np.inf)
        return cls(shift, factor, floor, lowest, highest, rising | falling, rising & falling)

    @property
    def foreign(self) -> Flags | None:
        """[batch, columns]: which were rescaled, if any."""
        return None if self.factor is None else self.factor[:, 0] != 1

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
